"""Validation splits that share no text with training."""

import random
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

from .records import Record


class Splits(NamedTuple):
    """Checkpoints are chosen on `validation`; scores are reported on `test`."""

    train: list[Record]
    validation: list[Record]
    test: list[Record]


def linked_groups(records: Sequence[Record]) -> list[list[int]]:
    """The indices of records that a shared text or group ties together."""
    parents: dict[Hashable, Hashable] = {}

    def root(key: Hashable) -> Hashable:
        while (parent := parents.setdefault(key, key)) != key:
            parents[key] = parents[parent]
            key = parent
        return key

    for record in records:
        for key in (*record.keys[1:], *([] if record.group is None else [("group", record.group)])):
            parents[root(key)] = root(record.keys[0])
    linked = defaultdict(list)
    for i, record in enumerate(records):
        linked[root(record.keys[0])].append(i)
    return list(linked.values())


def hold_out(records: Sequence[Record], size: int) -> tuple[list[Record], list[Record]]:
    """Set about `size` records aside. Linked records stay on one side."""
    groups = linked_groups(records)
    held: set[int] = set()
    for indices in random.Random(0).sample(groups, len(groups)):
        if len(held) + len(indices) <= size and len(indices) <= max(size // 10, 1):
            held.update(indices)
    return [r for i, r in enumerate(records) if i not in held], [records[i] for i in sorted(held)]


def hold_out_sentences(phrases: Sequence[Record], size: int) -> tuple[list[Record], list[Record]]:
    """For a treebank whose rows are phrases of longer rows: set whole sentences aside, and drop their phrases."""
    everything = "\n".join(record.texts[0] for record in phrases)
    held: list[Record] = []
    for record in random.Random(0).sample(phrases, len(phrases)):
        if len(held) < size and record.texts[0].count(" ") >= 9 and everything.count(record.texts[0]) == 1:
            held.append(record)
    sentences = [record.texts[0].split() for record in held]
    parts = {tuple(words[i:j]) for words in sentences for j in range(len(words) + 1) for i in range(j)}
    return [record for record in phrases if tuple(record.texts[0].split()) not in parts], held


def sample(records: Sequence[Record], size: int) -> list[Record]:
    return random.Random(0).sample(records, min(size, len(records)))


def separate(sets: Mapping[str, Splits]) -> dict[str, Splits]:
    """Across all sets, drop rows that repeat a test row, and validation rows that share a text with training."""
    tested = {record.keys for splits in sets.values() for record in splits.test}
    train = {name: [record for record in splits.train if record.keys not in tested] for name, splits in sets.items()}
    trained = {key for records in train.values() for record in records for key in record.keys}
    return {
        name: Splits(
            train[name],
            [record for record in validation if record.keys not in tested and trained.isdisjoint(record.keys)],
            test,
        )
        for name, (_, validation, test) in sets.items()
    }

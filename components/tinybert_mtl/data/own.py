"""A user's task, read, checked and split."""

import zlib
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from .labelled import Labelled, read_labelled
from .labels import label_key, usual_spellings
from .records import DataError, Record, Slot
from .splits import Splits, linked_groups, separate
from .tasks import GRADED_KINDS, Task, as_name

_DEV_SHARE, _MAX_DEV = 0.1, 4000
_VALIDATION_SHARE, _MAX_VALIDATION = 0.05, 1000
_MAX_LISTED_CLASSES = 20


@dataclass
class OwnTask:
    """`splits.test` is the dev set whose scores are reported."""

    name: str
    kind: str
    pairs: bool
    multi_label: bool
    symmetric: bool
    splits: Splits
    n_unlabelled: int
    n_repeating_dev: int = 0

    @property
    def slot(self) -> Slot:
        if self.kind in GRADED_KINDS:
            return "reference"
        if self.kind == "tagger":
            slots: dict[str, Slot] = {"pos": "pos", "tagger": "tag"}
            return slots.get(self.name, "value")
        return "value" if self.kind == "regressor" else "spans" if self.kind == "ner" else "named_cats"


def load_tasks(tasks: Sequence[Task], taken_names: Sequence[str]) -> list[OwnTask]:
    own: list[OwnTask] = []
    for described in tasks:
        own.append(_load(described, [*taken_names, *(other.name for other in own)]))
    separated = separate({task.name: task.splits for task in own})
    for task in own:
        splits = separated[task.name]
        task.splits, task.n_repeating_dev = splits, len(task.splits.train) - len(splits.train)
        if not splits.train:
            raise ValueError(f"Every training row of '{task.name}' repeats a dev row. Give a dev file of other texts.")
    return own


def _load(task: Task, taken_names: Sequence[str]) -> OwnTask:
    train = read_labelled(task, task.train)
    dev = read_labelled(replace(task, kind=train.kind, multi_label=train.multi_label), task.dev) if task.dev else None
    _check_variety(train)
    spellings = usual_spellings(dev.names() if dev else []) | {label_key(name): name for name in train.names()}
    if dev:
        dev.rename(spellings)
    name = task.name or train.suggested_name
    if not task.name and name in taken_names:
        name = as_name(task.train.name.split(".")[0])
    if name in taken_names:
        raise ValueError(f"The name '{name}' is taken. Give the task from {task.train} another one.")
    records, test = (train.records, dev.records) if dev else _stratified(train, train.records, _DEV_SHARE, _MAX_DEV)
    splits = Splits(*_stratified(train, records, _VALIDATION_SHARE, _MAX_VALIDATION), test)
    classes = sorted(spellings.values())
    named = Splits(*(as_gold(train, part, name, classes, symmetric=task.symmetric) for part in splits))
    return OwnTask(name, train.kind, train.pairs, train.multi_label, task.symmetric, named, train.n_unlabelled)


def as_gold(
    labelled: Labelled, records: Sequence[Record], name: str, classes: Sequence[str], *, symmetric: bool
) -> list[Record]:
    """Records with their label under the head's name, and with each class known to be true or false."""

    def gold(label: Any) -> Any:
        if labelled.kind not in ("textcat", "pair_classifier"):
            return label
        if not labelled.multi_label and len(classes) > _MAX_LISTED_CLASSES:
            return {label[0]: 1.0}  # to a head, one label alone says that the others are false
        return {other: float(other in label) for other in classes}

    ordered = not (symmetric and labelled.pairs)
    return [replace(record, labels={name: gold(record.labels[labelled.kind])}, ordered=ordered) for record in records]


def _check_variety(labelled: Labelled) -> None:
    kind, first = labelled.kind, labelled.records[0]
    if kind in GRADED_KINDS:
        return
    if kind == "ner":
        if not labelled.names():
            raise DataError(labelled.path, first.line, "no text has an entity, so there is nothing to learn.")
        return
    values = {record.labels[kind] for record in labelled.records} if kind == "regressor" else set(labelled.names())
    if len(values) < 2:
        problem = f"every label from here on is {next(iter(values), 'empty')}, so there is nothing to learn."
        raise DataError(labelled.path, first.line, problem)
    if kind in ("textcat", "pair_classifier") and len(values) > min(max(len(labelled.records) / 2, 20), 1000):
        problem = (
            f"there are {len(values):,} different labels in {len(labelled.records):,} rows. Is this the label column?"
        )
        raise DataError(labelled.path, None, problem)


def _stratified(
    labelled: Labelled, records: Sequence[Record], share: float, most: int
) -> tuple[list[Record], list[Record]]:
    """Set aside the same share of each class. Repeated texts stay on one side, and no class leaves training."""
    counts = Counter(labelled.names())

    def stratum(record: Record) -> Hashable:
        label = record.labels[labelled.kind]
        if labelled.kind == "tagger" or not labelled.has_names:
            return None
        names = (entity[2] for entity in label) if labelled.kind == "ner" else label
        return min(names, key=lambda name: (counts[name], name), default=None)

    strata = [stratum(record) for record in records]
    share = min(share, most / len(records))
    room = {key: max(round(size * share), size >= 5) for key, size in Counter(strata).items()}
    # Ordered by their text, so that tasks on the same texts set mostly the same ones aside.
    groups = sorted(linked_groups(records), key=lambda group: zlib.crc32(records[group[0]].keys[0].encode()))
    held: set[int] = set()
    for group in groups:
        needed = Counter(strata[i] for i in group)
        if all(n <= room[key] for key, n in needed.items()):
            room.update({key: room[key] - n for key, n in needed.items()})
            held.update(group)
    return [r for i, r in enumerate(records) if i not in held], [records[i] for i in sorted(held)]

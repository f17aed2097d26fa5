"""The corpus on disk: `<split>/<set>/<n>.spacy`, described by `corpus.json`."""

import hashlib
import random
from collections.abc import Collection, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import spacy
import srsly
from spacy.tokens import Doc, DocBin
from spacy.util import minibatch
from spacy.vocab import Vocab

from ..docs import pair_boundary
from ..folders import replace_folder
from ..formats import FORMAT, check_format
from .records import DataError, Record, Slot
from .splits import Splits

# Training holds one shard of each set in memory.
SHARD_SIZE = 15_000
_MANIFEST = "corpus.json"


def write_corpus(folder: Path, sets: Mapping[str, Splits], slots: Mapping[str, Slot], meta: Mapping[str, Any]) -> None:
    """`meta` is passed on to the meta of every pipeline trained on this corpus."""
    with replace_folder(folder, marker=_MANIFEST) as incoming:
        _write(incoming, sets, slots, meta)


def _write(folder: Path, sets: Mapping[str, Splits], slots: Mapping[str, Slot], meta: Mapping[str, Any]) -> None:
    nlp = spacy.blank("en")
    checksum = hashlib.sha256()
    for name, splits in sets.items():
        for split, records in splits._asdict().items():
            if len(records) > SHARD_SIZE:  # a smaller set keeps its order, so that neighbours can be joined
                records = random.Random(0).sample(records, len(records))
            for i, shard in enumerate(minibatch(records, SHARD_SIZE)):
                docs = [record.to_doc(nlp, slots) for record in shard]
                has_data = any(doc.user_data for doc in docs)  # even empty user data takes ten times as long to read
                data = DocBin(["TAG", "POS", "ENT_IOB", "ENT_TYPE"], store_user_data=has_data, docs=docs).to_bytes()
                (folder / split / name).mkdir(parents=True, exist_ok=True)
                (folder / split / name / f"{i}.spacy").write_bytes(data)
                checksum.update(data)
    train = [record for splits in sets.values() for record in splits.train]
    manifest = {
        "format": FORMAT,
        "checksum": checksum.hexdigest(),
        "sets": {name: dict(zip(Splits._fields, map(len, splits), strict=True)) for name, splits in sets.items()},
        "unlabelled": [name for name, splits in sets.items() if not any(map(_teaches, splits.train))],
        "shard_size": SHARD_SIZE,
        "labels": {task: sorted({n for r in train for n in r.label_names(task, slot)}) for task, slot in slots.items()},
        "meta": dict(meta),
    }
    srsly.write_json(folder / _MANIFEST, manifest)


def _teaches(record: Record) -> bool:
    return bool(record.labels) or record.kind == "match"


class Corpus:
    def __init__(self, folder: Path) -> None:
        if not (folder / _MANIFEST).exists():
            raise DataError(folder / _MANIFEST, None, "the file is missing. Run `spacy project run corpus` first.")
        self.folder = folder
        self.manifest: Any = srsly.read_json(folder / _MANIFEST)
        check_format(self.manifest, f"The corpus {folder}")

    def sizes(self, split: str, sets: Collection[str] | None = None) -> dict[str, int]:
        """The number of docs in each set, or in each of `sets`, that has this split."""
        known = self.manifest["sets"]
        if sets is not None and not known.keys() & set(sets):
            raise ValueError(f"The corpus {self.folder} has none of the sets {list(sets)}, but only {list(known)}.")
        return {name: sizes[split] for name, sizes in known.items() if sizes[split] and (sets is None or name in sets)}

    def shard_sizes(self, split: str, name: str) -> list[int]:
        total, size = self.sizes(split)[name], self.manifest["shard_size"]
        return [min(size, total - start) for start in range(0, total, size)]

    def shard(self, split: str, name: str, index: int, vocab: Vocab) -> Iterator[Doc]:
        return DocBin().from_disk(self.folder / split / name / f"{index}.spacy").get_docs(vocab)

    def docs(self, split: str, name: str, vocab: Vocab) -> Iterator[Doc]:
        for index in range(len(self.shard_sizes(split, name))):
            yield from self.shard(split, name, index, vocab)

    def sample(self, vocab: Vocab, n: int) -> Iterator[Doc]:
        """About `n` training docs, from all sets alike, with some long enough to fill a window."""
        sizes = self.sizes("train")
        n_docs = n // len(sizes)
        for name, size in sizes.items():
            stride = max(min(size, self.manifest["shard_size"]) // n_docs, 1)
            docs = list(islice(self.docs("train", name, vocab), 0, stride * n_docs, stride))
            yield from docs
            if pair_boundary(docs[0]) is None:
                yield Doc(vocab, words=[token.text for doc in docs[:16] for token in doc])

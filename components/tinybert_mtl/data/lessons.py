"""Teachers' cached outputs on a corpus's training docs: `<pipe>/<set>/<shard>.npy`, described by `<pipe>/teacher.json`.

A file has a row of half floats for each doc of its shard, or for each token. NaN is what the teacher cannot say.
"""

import shutil
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np
import srsly
from spacy.tokens import Doc

from ..formats import FORMAT, check_format
from .corpus import Corpus

_MANIFEST = "teacher.json"


class Lessons:
    def __init__(self, folder: Path, corpus: Corpus) -> None:
        self.folder, self._corpus = folder, corpus
        self.manifests: dict[str, Any] = {}

    def path(self, pipe: str, name: str, shard: int) -> Path:
        return self.folder / pipe / name / f"{shard}.npy"

    def prepare(self, pipe: str, origin: Mapping[str, Any], plan: Mapping[str, Any]) -> None:
        """`origin` is all that the rows depend on: cached ones of another origin are thrown away. `plan` has the
        teacher's `settings`, the `shards` as [set, number], and whether rows go `by_token`."""
        origin = {"corpus": self._corpus.manifest["checksum"], **origin}
        path = self.folder / pipe / _MANIFEST
        if path.exists() and self._manifest(pipe)["origin"] != origin:
            shutil.rmtree(path.parent)
        path.parent.mkdir(parents=True, exist_ok=True)
        srsly.write_json(path.with_suffix(".incoming"), {"format": FORMAT, "origin": origin, **plan})
        path.with_suffix(".incoming").replace(path)

    def write(self, pipe: str, name: str, shard: int, rows: np.ndarray) -> None:
        path = self.path(pipe, name, shard)
        path.parent.mkdir(exist_ok=True)
        incoming = path.with_suffix(".incoming.npy")
        np.save(incoming, rows.astype(np.float16, copy=False))
        incoming.replace(path)

    def open(self, settings: Mapping[str, Any]) -> Self:
        """Check that each pipe's lessons are whole, and were made on this corpus with its teacher's `settings`. From
        then on, `read` gives them."""
        for pipe, wanted in settings.items():
            manifest: Any = self._manifest(pipe) if (self.folder / pipe / _MANIFEST).exists() else {"settings": None}
            checksum = self._corpus.manifest["checksum"]
            is_current = manifest["settings"] == wanted and manifest["origin"]["corpus"] == checksum
            if not is_current or not all(self.path(pipe, *shard).exists() for shard in manifest["shards"]):
                raise ValueError(
                    f"The lessons for '{pipe}' in {self.folder} are missing or unfinished, or come from another "
                    "corpus or teacher. Run `tinybert-mtl teach` on this config first."
                )
            self.manifests[pipe] = manifest
        return self

    def n_shards(self, name: str) -> int:
        """How many of a set's shards, from the first on, have lessons."""
        return len({i for manifest in self.manifests.values() for other, i in manifest["shards"] if other == name})

    def width(self, pipe: str) -> int:
        return np.load(self.path(pipe, *self.manifests[pipe]["shards"][0]), mmap_mode="r").shape[1]

    def read(self, name: str, shard: int, docs: Sequence[Doc]) -> dict[str, list[np.ndarray]]:
        """By pipe, each doc's rows. They stay on disk until they are used. A doc's single row has one dimension."""
        extents = list(pairwise(np.cumsum([0, *map(len, docs)]).tolist()))
        found = {}
        for pipe, manifest in self.manifests.items():
            if [name, shard] in manifest["shards"]:
                rows = np.asarray(np.load(self.path(pipe, name, shard), mmap_mode="r"))
                found[pipe] = [rows[start:stop] for start, stop in extents] if manifest["by_token"] else list(rows)
        return found

    def _manifest(self, pipe: str) -> Any:
        manifest: Any = srsly.read_json(self.folder / pipe / _MANIFEST)
        check_format(manifest, f"The lessons in {self.folder / pipe}")
        return manifest

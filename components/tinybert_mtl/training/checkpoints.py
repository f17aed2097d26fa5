"""A run's folder. It is kept apart from `spacy train --output`, which is emptied at every start.

latest/best/        the best pipeline so far
latest/run.json     which run this is, and how far it got
latest/checkpoint   the state to resume from; gone once the run has finished
earlier-1/ ...      what `latest` held when a different run began
"""

import hashlib
import os
import shutil
from itertools import count
from pathlib import Path
from typing import Any

import spacy
import srsly
from spacy.language import Language

from ..formats import FORMAT, check_format


def fingerprint(nlp: Language) -> str:
    """Runs with the same config, corpus, teachers and first weights are the same run, on whichever device."""
    config = nlp.config.interpolate()
    for component in config["components"].values():
        component.pop("gpu", None)
    starts = [settings.get("start_from") for settings in config["initialize"]["components"].values()]
    starts += [component.get("model", {}).get("backbone") for component in config["components"].values()]
    identity = [
        config,
        *map(nlp.meta.get, ("corpus_checksum", "backbone", "teachers")),
        *map(weights_checksum, filter(None, starts)),
    ]
    return hashlib.sha256(srsly.json_dumps(identity, sort_keys=True).encode()).hexdigest()


class RunFolder:
    def __init__(self, root: Path, run_fingerprint: str) -> None:
        import filelock  # spaCy imports this module, and en_litemul must run with nothing but spaCy

        root.mkdir(parents=True, exist_ok=True)
        self._lock = filelock.FileLock(root / ".lock", timeout=0)
        try:
            self._lock.acquire()
        except filelock.Timeout:
            raise ValueError(f"Another run is writing to {root}. Wait for it, or change paths.output.") from None
        self._root, self._latest, self._fingerprint = root, root / "latest", run_fingerprint
        self.best = self._latest / "best"

    def close(self) -> None:
        self._lock.release()

    def summary(self) -> dict[str, Any] | None:
        """What `latest` says of this run; None if it holds another, or nothing."""
        path = self._latest / "run.json"
        summary: Any = srsly.read_json(path) if path.exists() else {}
        if summary.get("fingerprint") != self._fingerprint or not self.best.exists():
            return None
        check_format(summary, f"The run in {self._latest}")
        return summary

    def checkpoint(self) -> Any:
        return srsly.read_msgpack(self._latest / "checkpoint")

    def save(self, summary: dict[str, Any], *, best: Language | None, checkpoint: dict[str, Any] | None) -> Path | None:
        """Write aside, then rename, so that no file is ever half written. Returns where another run was moved to."""
        incoming = self._root / ".incoming"
        shutil.rmtree(incoming, ignore_errors=True)
        incoming.mkdir()
        if best is not None:
            save_without_words(best, incoming / "best")
        if checkpoint is not None:
            srsly.write_msgpack(incoming / "checkpoint", checkpoint)
        srsly.write_json(incoming / "run.json", {"format": FORMAT, "fingerprint": self._fingerprint, **summary})
        files = sorted(path for path in incoming.rglob("*") if path.is_file())  # the best first, the summary last
        for path in files:
            with path.open("r+b") as file:
                os.fsync(file.fileno())
        earlier = None
        if self.summary() is None:
            if self._latest.exists():
                earlier = next(path for n in count(1) if not (path := self._root / f"earlier-{n}").exists())
                self._latest.rename(earlier)
            incoming.rename(self._latest)
        else:
            # No system can swap two folders in one step, but a run's checkpoints all have the same files.
            for path in files:
                path.replace(self._latest / path.relative_to(incoming))
            shutil.rmtree(incoming)
        if checkpoint is None:
            (self._latest / "checkpoint").unlink(missing_ok=True)
        return earlier


def load_weights(nlp: Language, folder: Path) -> None:
    """Give each pipe that has a model the weights of its namesake in a saved pipeline."""
    for name, pipe in nlp.pipeline:
        if hasattr(pipe, "model"):
            if not (folder / name / "model").exists():
                raise ValueError(f"{folder} holds no trained pipe '{name}' to start from.")
            pipe.from_disk(folder / name, exclude=["vocab"])  # type: ignore[attr-defined]


def weights_checksum(source: str) -> str:
    """Of a pipeline's or a checkpoint's folder. A hub name stands for itself."""
    checksum = hashlib.sha256()
    for path in sorted(path for path in Path(source).rglob("*") if path.is_file()):
        with path.open("rb") as file:
            checksum.update(hashlib.file_digest(file, "sha256").digest())
    return checksum.hexdigest() if Path(source).is_dir() else source


def save_without_words(nlp: Language, folder: Path) -> None:
    """Reading a corpus puts every word of it into the vocab, so that is left behind."""
    nlp.to_disk(folder, exclude=["vocab"])
    nlp.vocab.to_disk(folder / "vocab", exclude=["strings"])
    strings = spacy.blank(nlp.lang or "xx").vocab.strings
    for labels in nlp.pipe_labels.values():
        for label in labels:
            strings.add(label)
    strings.to_disk(folder / "vocab" / "strings.json")

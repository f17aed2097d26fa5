"""Running a config's teachers over its corpus, once."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Protocol

import filelock
import numpy as np
import spacy
from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import load_meta, load_model_from_config
from thinc.api import Config
from tqdm import tqdm

from ..data.corpus import Corpus
from ..data.lessons import Lessons
from ..docs import batch_docs
from ..encoders.backbone import public_name
from ..heads.base import Head
from ..training.checkpoints import weights_checksum
from ..training.teachers import Teacher, add_labels, lessons_of, teachers_of
from .pipeline_teacher import PipelineTeacher

Shard = tuple[str, int]
_BATCH_DOCS = 1024


class Source(Protocol):
    def teach(self, docs: Sequence[Doc], pupils: Mapping[Head, Teacher]) -> dict[Head, np.ndarray]:
        """For each pupil, a row per doc or per token, with the pupil's own columns."""


def teach(config: Config, *, gpu: int = -1) -> None:
    """Whatever is cached already is skipped, so a stopped job resumes. Several processes can share the work."""
    nlp = load_model_from_config(config, auto_fill=True)
    corpus = Corpus(Path(config.interpolate()["corpora"]["train"]["path"]))
    add_labels(nlp, corpus)
    by_source: dict[str, dict[Head, Teacher]] = defaultdict(dict)
    for name, teacher in teachers_of(nlp).items():
        if not isinstance(pupil := nlp.get_pipe(name), Head):
            raise ValueError(f"Only heads of tinybert-mtl can be taught, and '{name}' is none.")
        by_source[teacher.source][pupil] = teacher
    if not by_source:
        raise ValueError("The config has no [teachers].")
    lessons = lessons_of(nlp, corpus)
    lessons.folder.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(lessons.folder / ".lock"):
        plans = {source: _plan(nlp, corpus, lessons, source, pupils) for source, pupils in by_source.items()}
    for source, plan in plans.items():
        _teach_shards(corpus, lessons, source, plan, gpu)


def _plan(
    nlp: Language, corpus: Corpus, lessons: Lessons, source: str, pupils: Mapping[Head, Teacher]
) -> dict[Shard, dict[Head, Teacher]]:
    """Who is taught on each shard. All docs of a set are of one kind."""
    samples = {name: next(corpus.docs("train", name, nlp.vocab)) for name in corpus.sizes("train")}
    identity = {"teacher": _public_name(source), "checksum": weights_checksum(source)}
    plan: dict[Shard, dict[Head, Teacher]] = defaultdict(dict)
    for pupil, teacher in pupils.items():
        shards = [
            (name, i)
            for name, sample in samples.items()
            if pupil.applies_to(sample) and (teacher.sets is None or name in teacher.sets)
            for i in range(len(corpus.shard_sizes("train", name)))[: teacher.n_shards(name)]
        ]
        # A set of extra text is empty if its files were not in the data folder.
        if not shards and not any(
            name in corpus.manifest["sets"] and name not in samples for name in teacher.sets or ()
        ):
            raise ValueError(f"[teachers.{pupil.name}] leaves no set that it can read. There are {list(samples)}.")
        lessons.prepare(
            pupil.name,
            {**identity, "head": teacher.head, "labels": teacher.labels, "outputs": list(pupil.outputs)},
            {"settings": asdict(teacher), "shards": shards, "by_token": pupil.model.reads == "token"},
        )
        for shard in shards:
            plan[shard][pupil] = teacher
    return plan


def _teach_shards(
    corpus: Corpus, lessons: Lessons, source: str, plan: Mapping[Shard, dict[Head, Teacher]], gpu: int
) -> None:
    def untaught(shard: Shard) -> dict[Head, Teacher]:
        return {
            pupil: teacher for pupil, teacher in plan[shard].items() if not lessons.path(pupil.name, *shard).exists()
        }

    if not (shards := list(filter(untaught, plan))):
        return
    model = _load(source, gpu)
    with tqdm(total=len(shards), desc=source, unit="shard", disable=None) as bar:
        # First the shards that no other process is busy with; then wait for the others, in case one of them stops.
        for timeout in (0, -1):
            for name, i in shards:
                try:
                    with filelock.FileLock(lessons.folder / f".{name}-{i}.lock", timeout=timeout):
                        if pupils := untaught((name, i)):
                            docs = corpus.shard("train", name, i, spacy.blank("en").vocab)
                            parts = [model.teach(batch, pupils) for batch in batch_docs(docs, _BATCH_DOCS)]
                            for pupil in pupils:
                                lessons.write(pupil.name, name, i, np.concatenate([part[pupil] for part in parts]))
                            bar.update()
                except filelock.Timeout:
                    continue


def _public_name(source: str) -> str:
    meta = Path(source, "meta.json")
    return f"a pipeline on {load_meta(meta).get('backbone')}" if meta.exists() else public_name(source)


def _load(source: str, gpu: int) -> Source:
    if Path(source, "config.cfg").exists() or (source.isidentifier() and spacy.util.is_package(source)):
        return PipelineTeacher(spacy.load(source), gpu)
    from .checkpoint_teacher import CheckpointTeacher

    return CheckpointTeacher(source, gpu)

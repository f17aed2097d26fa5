"""The `[teachers]` section of a config: who teaches each pipe, and on which sets."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path

from spacy.language import Language

from ..data.corpus import Corpus
from ..data.lessons import Lessons


@dataclass(frozen=True)
class Teacher:
    source: str
    """One of our pipelines, or a checkpoint of transformers with a classification head: a name or a folder."""
    head: str | None = None
    """Which of a pipeline's heads teaches. By default, the namesake of the pipe that learns."""
    labels: list[str] | None = None
    """What a checkpoint's outputs mean, if its own names for them are not the pipe's."""
    sets: list[str] | None = None
    """By default, all that the pipe can read."""
    max_shards: int | dict[str, int] | None = None
    """Of each set, or by set. A teacher's states take two bytes for each number of each token."""

    def n_shards(self, name: str) -> int | None:
        return self.max_shards.get(name) if isinstance(self.max_shards, dict) else self.max_shards


def teachers_of(nlp: Language) -> dict[str, Teacher]:
    """By the name of the pipe that learns."""
    config = nlp.config.interpolate()
    keys = [field.name for field in dataclasses.fields(Teacher)]
    teachers = {}
    for pipe, settings in (config.get("teachers") or {}).items():
        if settings is None:
            continue
        if not isinstance(settings, dict) or "source" not in settings or not set(settings) <= set(keys):
            raise ValueError(f"[teachers.{pipe}] needs a `source`, and may have only the keys {keys}.")
        if pipe not in nlp.pipe_names:
            raise ValueError(f"[teachers.{pipe}] names no pipe. The pipes are {nlp.pipe_names}.")
        teachers[pipe] = Teacher(**settings)
    return teachers


def lessons_of(nlp: Language, corpus: Corpus) -> Lessons:
    folder = nlp.config.interpolate()["paths"].get("lessons")
    if not folder:
        raise ValueError("A config with [teachers] needs paths.lessons, the folder for their outputs.")
    return Lessons(Path(folder), corpus)


def open_lessons(nlp: Language, corpus: Corpus) -> Lessons | None:
    """None if the config has no teachers."""
    settings = {pipe: dataclasses.asdict(teacher) for pipe, teacher in teachers_of(nlp).items()}
    return lessons_of(nlp, corpus).open(settings) if settings else None


def add_labels(nlp: Language, corpus: Corpus) -> None:
    """Give each head the labels that the config lists for it, or else those of the corpus."""
    listed = nlp.config.interpolate()["initialize"]["components"]
    for name, pipe in nlp.pipeline:
        if name in corpus.manifest["labels"]:
            for label in listed.get(name, {}).get("labels") or corpus.manifest["labels"][name]:
                pipe.add_label(label)  # type: ignore[attr-defined]

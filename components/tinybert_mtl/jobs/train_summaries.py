"""Fitting an extractive summariser, or fine-tuning one that writes."""

from collections.abc import Callable
from typing import Any

from spacy.language import Language

from ..data.own import OwnTask
from ..encoders.backbone import resolve_backbone
from ..training.recipe import Recipe
from .add_ons import pipeline_of


def _rows(task: OwnTask, split: str) -> list[tuple[str, str]]:
    return [(record.texts[0], record.labels[task.name]) for record in getattr(task.splits, split)]


def add_extractor(nlp: Language, task: OwnTask) -> None:
    pipe: Any = nlp.add_pipe("mtl_summary", task.name)
    pipe.fit(*zip(*_rows(task, "train"), strict=True))


def train_writer(task: OwnTask, recipe: Recipe, say: Callable[[str], None]) -> Language:
    nlp = pipeline_of("summary", [resolve_backbone(recipe.backbone)], task.name, warm_start=True)
    from ..training.seq2seq import fine_tune

    pipe: Any = nlp.get_pipe(task.name)
    train, validation = _rows(task, "train"), _rows(task, "validation")
    pipe.cfg["training"] = fine_tune(
        pipe.checkpoints[0], train, validation, minutes=recipe.minutes, gpu=recipe.gpu, say=say
    )
    nlp.meta.update(steps=pipe.cfg["training"]["steps"], description="Writes summaries", license="Not stated")
    return nlp

"""Running some heads, and the encoder they listen to, without the rest of their pipeline."""

from collections.abc import Iterable, Sequence
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc

from .add_on import AddOn
from .base import Head

Annotator = Head | AddOn


def heads_of(nlp: Language, *, objectives: bool = False) -> list[Head]:
    """The enabled ones; with `objectives`, those that only train too."""
    return [pipe for _, pipe in nlp.pipeline if isinstance(pipe, Head) and (objectives or not pipe.only_trains)]


def annotators_of(nlp: Language) -> list[Annotator]:
    """The enabled heads and add-ons."""
    return [pipe for _, pipe in nlp.pipeline if isinstance(pipe, Annotator) and not pipe.only_trains]


def run_encoder(nlp: Language, heads: Sequence[Head], docs: Iterable[Doc], *, batch_size: int) -> Iterable[Doc]:
    names = {head.name for head in heads}
    encoders: list[Any] = [pipe for _, pipe in nlp.pipeline if names & set(getattr(pipe, "listening_components", ()))]
    for encoder in encoders:
        docs = encoder.pipe(docs, batch_size=batch_size)
    return docs


def run_heads(nlp: Language, heads: Sequence[Head], docs: Iterable[Doc], *, batch_size: int) -> Iterable[Doc]:
    docs = run_encoder(nlp, heads, docs, batch_size=batch_size)
    for head in heads:
        docs = head.pipe(docs, batch_size=batch_size)
    return docs

"""Finding a pipeline's heads, and running some of them without the rest."""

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


def is_taken(nlp: Language, attribute: str) -> bool:
    """Whether a component already in the pipeline, ours or another's, writes `attribute`."""
    return any(
        attribute == pipe.cfg.get("owns") if isinstance(pipe, Head) else attribute in nlp.get_pipe_meta(name).assigns
        for name, pipe in nlp.components
    )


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

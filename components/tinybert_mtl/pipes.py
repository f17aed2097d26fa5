"""Finding a pipeline's components by their class."""

from typing import TypeVar

from spacy.language import Language

Pipe = TypeVar("Pipe")


def first_pipe(nlp: Language, kind: type[Pipe]) -> Pipe | None:
    """Among those that are enabled."""
    return next((pipe for _, pipe in nlp.pipeline if isinstance(pipe, kind)), None)

"""Finding a pipeline's components by their class."""

from spacy.language import Language


def first_pipe[Pipe](nlp: Language, kind: type[Pipe]) -> Pipe | None:
    """Among those that are enabled."""
    return next((pipe for _, pipe in nlp.pipeline if isinstance(pipe, kind)), None)

"""What the token tagger and the entity tagger share."""

from collections.abc import Sequence

import numpy as np
from spacy.attrs import LENGTH
from spacy.tokens import Doc
from spacy.training import Example


def has_same_tokens(example: Example) -> bool:
    """If so, gold carries over by position, without the cost of an alignment."""
    return np.array_equal(example.predicted.to_array(LENGTH), example.reference.to_array(LENGTH))


def token_offsets(doc: Doc) -> list[int]:
    """Where each token starts, and the last ends. White space is not counted: an example's docs may differ in it."""
    return np.cumsum([0, *(0 if token.is_space else len(token) for token in doc)]).tolist()


def one_hot(indices: Sequence[int | None], width: int) -> np.ndarray:
    """A row per index; all NaN for None."""
    rows = np.vstack([np.eye(width, dtype=np.float32), np.full(width, np.nan, dtype=np.float32)])
    return rows[[width if index is None else index for index in indices]]

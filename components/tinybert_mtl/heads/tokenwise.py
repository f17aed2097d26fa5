"""What the token tagger and the entity tagger share."""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise

import numpy as np
from spacy.tokens import Doc
from spacy.training import Example


def gold_tokens(example: Example) -> list[list[int]]:
    """For each predicted token, the gold tokens that it overlaps."""
    x2y = example.alignment.x2y
    indices = x2y.data.ravel().tolist()
    return [indices[start:stop] for start, stop in pairwise([0, *x2y.lengths.cumsum().tolist()])]


def token_offsets(doc: Doc) -> list[int]:
    """Where each token starts, and the last ends. White space is not counted: an example's docs may differ in it."""
    return np.cumsum([0, *(0 if token.is_space else len(token) for token in doc)]).tolist()


def one_hot(indices: Sequence[int | None], width: int) -> np.ndarray:
    """A row per index; all NaN for None."""
    return _one_hot_rows(width)[[width if index is None else index for index in indices]]


@cache
def _one_hot_rows(width: int) -> np.ndarray:
    return np.vstack([np.eye(width, dtype=np.float32), np.full(width, np.nan, dtype=np.float32)])

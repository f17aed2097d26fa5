"""The vectors that topics are found in: a text's meaning beside its words.

The encoder's last layer serves its heads, so on its own it groups texts by their tone more than by their subject.
"""

import hashlib
import math
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from spacy.attrs import IS_ALPHA, IS_STOP, LENGTH, LOWER
from spacy.tokens import Doc

from .vectors import token_vectors, units

Space = dict[str, Any]
"""The `origin` of the meanings, the `rarity` of each word that counts, and the `word_weight`."""
_WORD_WIDTH = 384


class Gist(NamedTuple):
    """The words that may name a topic (no stop words, links, mentions or numbers), and the mean of their vectors."""

    words: list[str]
    meaning: np.ndarray

    @classmethod
    def of(cls, doc: Doc) -> Gist:
        keys, is_alpha, is_stop, length = doc.to_array([LOWER, IS_ALPHA, IS_STOP, LENGTH]).T
        # "amp" is what is left of an HTML ampersand.
        kept = (is_alpha > is_stop) & (length > 1) & (keys != np.uint64(doc.vocab.strings["amp"]))
        vectors = token_vectors(doc)
        words = [doc.vocab.strings[key] for key in keys[kept].tolist()]
        return cls(words, (vectors[kept] if words else vectors).mean(axis=0))


def fit_space(gists: Sequence[Gist], *, min_texts: int, word_weight: float) -> Space:
    counts = Counter(word for gist in gists for word in dict.fromkeys(gist.words))
    return {
        "origin": np.mean([gist.meaning for gist in gists], axis=0).tolist(),
        "rarity": {word: math.log(len(gists) / n) for word, n in counts.items() if n >= min_texts},
        "word_weight": word_weight,
    }


def places(gists: Sequence[Gist], space: Space) -> np.ndarray:
    """A unit vector for each text."""
    words, rarity = np.zeros((len(gists), _WORD_WIDTH), dtype=np.float32), space["rarity"]
    for row, gist in zip(words, gists, strict=True):
        for word in dict.fromkeys(gist.words):
            if word in rarity:
                row += rarity[word] * _direction(word)
    meanings = np.array([gist.meaning for gist in gists]) - np.array(space["origin"], dtype=np.float32)
    return units(np.hstack([units(meanings), space["word_weight"] * units(words)]))


@lru_cache(20_000)
def _direction(word: str) -> np.ndarray:
    """From a hash, so that it is the same in every release and need not be stored."""
    bits = np.unpackbits(np.frombuffer(hashlib.shake_128(word.encode()).digest(_WORD_WIDTH // 8), np.uint8))
    return bits.astype(np.float32) * 2 - 1

"""The words and characters that LiteMuL knows. Words are kept as hashes, so no text of a corpus is stored."""

import unicodedata
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from spacy.tokens import Doc
from thinc.api import Ragged

from ..docs import words_and_spaces

_BOUNDARY, _N_ASCII = 0, 128
_CATEGORIES = ("Lu", "Ll", "Lo", "Nd", "Sc", "So", "Pd", "Pi", "Pf", "Po")
N_CHARACTERS = _N_ASCII + len(_CATEGORIES) + 1


class Lexicon(NamedTuple):
    """How much each word weighs in training and, optionally, a function that gives words their first vectors."""

    counts: Counter[str]
    vectors: Callable[[Sequence[str]], np.ndarray] | None = None


def lexicon_of(docs: Iterable[Doc]) -> Lexicon:
    return Lexicon(Counter(word for doc in docs for word in words_and_spaces(doc)[0]))


class Spelling(NamedTuple):
    max_words: int
    max_characters: int
    cased_words: bool
    cased_characters: bool

    def key(self, word: str) -> int:
        return zlib.crc32((word if self.cased_words else word.lower()).encode("utf-8", "replace"))

    def commonest(self, counts: Counter[str]) -> dict[int, str]:
        """By key, each in its usual spelling."""
        totals: Counter[int] = Counter()
        spellings: dict[int, str] = {}
        for word, count in counts.most_common():
            if is_visible(word):
                totals[self.key(word)] += count
                spellings.setdefault(self.key(word), word)
        return {key: spellings[key] for key in sorted(key for key, _ in totals.most_common(self.max_words))}

    def characters(self, words: Sequence[str]) -> Ragged:
        """Each word's first characters, after a boundary mark, and before one if they are all there."""
        rows = []
        for word in words:
            text = (word if self.cased_characters else word.lower())[: self.max_characters]
            codes = text.encode() if text.isascii() else map(_character, text)
            rows.append([_BOUNDARY, *codes, *[_BOUNDARY] * (len(word) <= self.max_characters)])
        return Ragged(np.array([code for row in rows for code in row]), np.array([*map(len, rows)], dtype=np.int32))


def is_visible(word: str) -> bool:
    """A character that this Python does not know yet may be a new emoji."""
    return word.isalnum() or any(kind == "Cn" or kind[0] not in "CZM" for kind in map(unicodedata.category, word))


def _character(character: str) -> int:
    """A letter loses its accent. Any other character outside ASCII stands for its category."""
    plain = ord(unicodedata.normalize("NFKD", character.replace("\u2019", "'"))[0])
    category = unicodedata.category(character)
    return plain if plain < _N_ASCII else _N_ASCII + (_CATEGORIES.index(category) + 1 if category in _CATEGORIES else 0)

"""spaCy tokens to word pieces."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from spacy.attrs import IS_SPACE, ORTH, SPACY
from spacy.tokens import Doc
from tokenizers import Tokenizer

from ..docs import pair_boundary, without_marks

# Beside its id, a piece carries its token's letter case and whether it starts the token. Shape 0 is [CLS] and [SEP].
N_SHAPES = 12
# A token of more pieces (a URL, a row of dashes) is read by its two ends, so it cannot crowd out its neighbours.
MAX_TOKEN_PIECES = 16
_MAX_CACHED_WORDS = 100_000


class Pieces(NamedTuple):
    """The pieces of several docs end to end. The tokens of doc `i` start at `doc_starts[i]`, and the pieces of
    token `j` at `token_starts[j]`; both end with the total."""

    ids: np.ndarray
    shapes: np.ndarray
    token_starts: np.ndarray
    doc_starts: list[int]


def _letter_case(word: str) -> int:
    if word.islower():
        return 1
    if word.istitle():
        return 2
    if word.isupper():
        return 3
    return 4 if word.lower() != word else 5


def _follows_space(doc: Doc) -> list[bool]:
    spaced = np.roll(doc.to_array([SPACY, IS_SPACE]).reshape(-1, 2).any(axis=1), 1)
    boundary = pair_boundary(doc)
    for start in (0,) if boundary is None else (1, boundary + 1):
        spaced[start : start + 1] = False
    return spaced.tolist()


class Piecer:
    """Splits each token on its own, so that a word is split once however often it occurs."""

    def __init__(self, tokenizer_json: str) -> None:
        self.tokenizer_json = tokenizer_json
        self._tokenizer = Tokenizer.from_str(tokenizer_json)
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._tokenizer.encode_special_tokens = True  # a typed [SEP] is text
        self.start_id, self.end_id = self._tokenizer.encode("").ids
        self.n_separators = len(self._tokenizer.encode("", "").ids) - 2
        """How many end markers stand between a pair's texts."""
        self._marks_spaces = self._tokenizer.encode(" a").ids != self._tokenizer.encode("a").ids
        self._codes: dict[int, list[int]] = {}

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return Piecer, (self.tokenizer_json,)

    def __call__(self, docs: Sequence[Doc]) -> Pieces:
        tokens = [self._doc_codes(doc) for doc in docs]
        codes = np.array([code for doc in tokens for token in doc for code in token], dtype=np.int64)
        token_starts = np.cumsum([0, *(len(token) for doc in tokens for token in doc)])
        return Pieces(codes // N_SHAPES, codes % N_SHAPES, token_starts, np.cumsum([0, *map(len, docs)]).tolist())

    def count(self, doc: Doc) -> int:
        return sum(map(len, self._doc_codes(doc)))

    def _doc_codes(self, doc: Doc) -> list[list[int]]:
        if len(self._codes) > _MAX_CACHED_WORDS:
            self._codes = {}  # replaced, not cleared: another thread may be reading the old one
        known = self._codes
        keys = doc.to_array(ORTH).tolist()
        if self._marks_spaces:
            keys = [-orth if spaced else orth for orth, spaced in zip(keys, _follows_space(doc), strict=True)]
        for key in keys:
            if key not in known:
                known[key] = self._word_codes(without_marks(doc.vocab.strings[abs(key)]), spaced=key < 0)
        return [known[key] for key in keys]

    def _word_codes(self, word: str, *, spaced: bool) -> list[int]:
        ids = self._tokenizer.encode(" " * spaced + word, add_special_tokens=False).ids if word.strip() else []
        if len(ids) > MAX_TOKEN_PIECES:
            ids = ids[: MAX_TOKEN_PIECES // 2] + ids[-MAX_TOKEN_PIECES // 2 :]
        shape = 2 * _letter_case(word)
        return [piece * N_SHAPES + shape + (i > 0) for i, piece in enumerate(ids)]

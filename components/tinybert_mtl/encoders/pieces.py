"""spaCy tokens to word pieces."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from spacy.attrs import IS_SPACE, ORTH, SPACY
from spacy.tokens import Doc
from tokenizers import Tokenizer

from ..docs import pair_boundary, without_marks
from .markers import Frame

# Beside its id, a piece carries its token's letter case and whether it starts the token. Shape 0 is for markers.
N_SHAPES = 12
# A token of more pieces (a URL, a row of dashes) is read by its two ends, so it cannot crowd out its neighbours.
MAX_TOKEN_PIECES = 16
_MAX_CACHED_WORDS = 100_000
_ADDED_SPACE = re.compile(r'("prepend_scheme":\s*)"(?:always|first)"')
# spaCy cuts the marks off a tag or an entity, so only the commonest of their names can be told from words.
_TWEET_CLUTTER = re.compile(r"(https?://|www\.|@)\S*|&#?\w+;?|</?\w+/?>?|/\w+|br/?|amp|[lg]t|quot|nbsp|[\W\d_]+")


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


def _spacing(doc: Doc, *, at_start: bool) -> list[bool]:
    """Whether each token follows a space. The first token of a text counts as `at_start`."""
    spaced = np.roll(doc.to_array([SPACY, IS_SPACE]).reshape(-1, 2).any(axis=1), 1)
    boundary = pair_boundary(doc)
    for start in (0,) if boundary is None else (1, boundary + 1):
        spaced[start : start + 1] = at_start
    return spaced.tolist()


def _plain_tokenizer(tokenizer_json: str) -> Tokenizer:
    tokenizer = Tokenizer.from_str(tokenizer_json)
    tokenizer.no_padding()
    tokenizer.no_truncation()
    tokenizer.encode_special_tokens = True  # a typed [SEP] is text
    return tokenizer


class Piecer:
    """Splits each token on its own, so that a word is split once however often it occurs. With `clean_tweets`, links,
    HTML, numbers, mentions and punctuation get no pieces."""

    def __init__(self, tokenizer_json: str, clean_tweets: bool = False) -> None:
        self.tokenizer_json, self._clean_tweets = tokenizer_json, clean_tweets
        self._tokenizer = self._unspaced = _plain_tokenizer(tokenizer_json)
        self.text_frame, self.pair_frame = (Frame.of(self._tokenizer, pair=pair) for pair in (False, True))
        # SentencePiece puts a space before whatever it is given, where byte-level BPE takes the text as it is.
        without_spaces, self._adds_spaces = _ADDED_SPACE.subn(r'\1"never"', tokenizer_json)
        if self._adds_spaces:
            self._unspaced = _plain_tokenizer(without_spaces)
        self._marks_spaces = self._tokenizer.encode(" a").ids != self._unspaced.encode("a").ids
        self._codes: dict[int, list[int]] = {}

    def __reduce__(self) -> tuple[type, tuple[str, bool]]:
        return Piecer, (self.tokenizer_json, self._clean_tweets)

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
            spacing = _spacing(doc, at_start=bool(self._adds_spaces))
            keys = [-orth if spaced else orth for orth, spaced in zip(keys, spacing, strict=True)]
        for key in keys:
            if key not in known:
                known[key] = self._word_codes(without_marks(doc.vocab.strings[abs(key)]), spaced=key < 0)
        return [known[key] for key in keys]

    def _word_codes(self, word: str, *, spaced: bool) -> list[int]:
        if not word.strip() or (self._clean_tweets and _TWEET_CLUTTER.fullmatch(word)):
            return []
        ids = (self._tokenizer if spaced else self._unspaced).encode(" " * spaced + word, add_special_tokens=False).ids
        if len(ids) > MAX_TOKEN_PIECES:
            ids = ids[: MAX_TOKEN_PIECES // 2] + ids[-MAX_TOKEN_PIECES // 2 :]
        shape = 2 * _letter_case(word)
        return [piece * N_SHAPES + shape + (i > 0) for i, piece in enumerate(ids)]

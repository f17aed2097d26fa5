"""Gold docs to training examples, varied the way real text varies."""

import random
from collections.abc import Callable, Sequence

from spacy.attrs import ENT_IOB, POS, TAG
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from spacy.vocab import Vocab

from ..docs import doc_kind, make_pair, pair_boundary, words_and_spaces

# Pieces of articles: the encoder's windows hold several sentences, so some examples must too.
_JOIN_SHARE = 0.1
_MAX_JOINED_TOKENS = 90
# Annotators' tokens differ from spaCy's, which are the ones users get.
_RETOKENIZE_SHARE = 0.4

Casing = Callable[[list[str], random.Random], list[str]]


def _as_is(words: list[str], rng: random.Random) -> list[str]:
    return words


def _lower(words: list[str], rng: random.Random) -> list[str]:
    return [word.lower() for word in words]


def _upper(words: list[str], rng: random.Random) -> list[str]:
    return [word.upper() for word in words]


def _scattered(words: list[str], rng: random.Random) -> list[str]:
    """Capitals at the start and here and there, as names and emphasis put them."""
    share = rng.choice([0.0, 0.1, 0.3, 1.0])
    capitals = [word[0].upper() + word[1:] if i == 0 or rng.random() < share else word for i, word in enumerate(words)]
    return [word.upper() if rng.random() < 0.03 else word for word in capitals]


# Case helps to tag tokens, but names typed without it must be found too. It must never decide a text's label.
_TOKEN_CASINGS: dict[Casing, float] = {_as_is: 0.85, _lower: 0.13, _upper: 0.02}
_TEXT_CASINGS: dict[Casing, float] = {_as_is: 0.3, _lower: 0.2, _scattered: 0.45, _upper: 0.05}
_PAIR_CASINGS: dict[Casing, float] = {_as_is: 0.85, _lower: 0.1, _scattered: 0.03, _upper: 0.02}


def plain_example(gold: Doc, vocab: Vocab | None = None) -> Example:
    """An example on the data's own tokens. `vocab` is that of the pipeline that will read it, if it is another."""
    return Example(Doc(gold.vocab if vocab is None else vocab, *words_and_spaces(gold)), gold)


def varied_example(nlp: Language, docs: Sequence[Doc], index: int, rng: random.Random, *, swap: bool) -> Example:
    """An example from `docs[index]`. With `swap`, a pair comes in either order."""
    gold = docs[index]
    boundary = pair_boundary(gold)
    if boundary is not None:
        kind = doc_kind(gold)
        if swap and kind in ("pair", "match") and rng.random() < 0.5:
            swapped = make_pair(nlp.vocab, gold[boundary + 1 :], gold[1:boundary], kind)
            swapped.cats, swapped.user_data, gold = gold.cats, gold.user_data, swapped
        return Example(_recased(gold, _PAIR_CASINGS, rng), gold)
    if gold.cats or any(isinstance(value, float) for value in gold.user_data.values()):
        return Example(_recased(gold, _TEXT_CASINGS, rng), gold)
    if not (gold.user_data or gold.spans or gold.to_array([TAG, POS, ENT_IOB]).any()):  # only a teacher labels it
        return Example(_recased(gold, _TOKEN_CASINGS, rng), gold)
    if rng.random() < _JOIN_SHARE and not gold.user_data:  # spaCy cannot join lists of tags
        gold = _joined(docs, index, rng.randint(_MAX_JOINED_TOKENS // 3, _MAX_JOINED_TOKENS))
    tokens = nlp.make_doc(gold.text) if rng.random() < _RETOKENIZE_SHARE else gold
    return Example(_recased(tokens, _TOKEN_CASINGS, rng), gold)


def _joined(docs: Sequence[Doc], start: int, max_tokens: int) -> Doc:
    stop, n_tokens = start + 1, len(docs[start])
    while stop < len(docs) and (n_tokens := n_tokens + len(docs[stop])) <= max_tokens:
        stop += 1
    return Doc.from_docs(list(docs[start:stop]))


def _recased(doc: Doc, casings: dict[Casing, float], rng: random.Random) -> Doc:
    words, spaces = words_and_spaces(doc)
    (casing,) = rng.choices(list(casings), list(casings.values()))
    if casing is not _as_is:
        # spaCy aligns an example's docs in lower case, and "ß" does not come back from upper case.
        words = [new if new.lower() == old.lower() else old for old, new in zip(words, casing(words, rng), strict=True)]
    return Doc(doc.vocab, words, spaces)

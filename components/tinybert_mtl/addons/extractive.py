"""Choosing the sentences of a summary.

A logistic model gives each of a text's words the probability that a person's summary holds it. Sentences are then added
for as long as they raise the expected overlap with that summary, so one that only repeats another is passed over.
"""

from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from spacy.attrs import IS_LOWER, IS_PUNCT, IS_SPACE, IS_STOP, LENGTH, LOWER, SENT_START
from spacy.pipeline import Sentencizer
from spacy.tokens import Doc, Span

from ..heads.losses import sigmoid
from .vectors import token_vectors, units

Salience = dict[str, Any]
"""The `weights` of a word's features, their `bias`, and the usual `length` of a summary in words."""
NEWS: Salience = {
    "weights": [1.155, -0.413, -0.084, -0.077, -0.14, -0.481, -0.167, -0.701, 0.067, 0.056, -0.076, 0.143],
    "bias": 2.894,
    "length": 40.4,
}
"""Fitted by `tinybert-mtl train --kind summary --base` on 820 training articles of CNN/DailyMail."""
# Text without full stops is cut into pieces of this length.
_MAX_SENTENCE_TOKENS = 100
_MIN_SENTENCE_WORDS = 5
_SENTENCIZER = Sentencizer()


class _Words(NamedTuple):
    """A text's distinct words. `places` has a row with a sentence and a word for each word in each sentence."""

    keys: np.ndarray
    features: np.ndarray
    places: np.ndarray
    sentence_lengths: np.ndarray


def sentences(doc: Doc) -> Iterator[Span]:
    """The doc's own, or else the sentencizer's."""
    is_start = doc.to_array(SENT_START) == 1 if doc.has_annotation("SENT_START") else _SENTENCIZER.predict([doc])[0]
    starts = np.flatnonzero(is_start).tolist()
    for start, end in zip(starts, [*starts[1:], len(doc)], strict=False):
        yield from (doc[i : min(i + _MAX_SENTENCE_TOKENS, end)] for i in range(start, end, _MAX_SENTENCE_TOKENS))


def _standardised(values: np.ndarray) -> np.ndarray:
    """Encoders differ in the range of their cosines."""
    return (values - values.mean()) / (values.std() + 1e-6)


def _words(doc: Doc, spans: Sequence[Span]) -> _Words:
    attributes = doc.to_array([LOWER, IS_PUNCT, IS_SPACE, IS_STOP, IS_LOWER, LENGTH])
    (tokens,) = (attributes[:, 1] + attributes[:, 2] == 0).nonzero()
    is_stop, is_lower, length = attributes[tokens, 3:].T.astype(float)
    sentence = np.repeat(np.arange(len(spans)), [*map(len, spans)])[tokens]
    keys, first, word, counts = np.unique_all(attributes[tokens, 0])
    vectors = token_vectors(doc)
    sums = np.array([vectors[span.start : span.end].sum(axis=0) for span in spans])
    gists = units(np.array([sums.sum(axis=0), sums[:2].sum(axis=0)]))  # of the whole text, and of its start

    def mean(values: np.ndarray) -> np.ndarray:
        return np.bincount(word, values) / counts

    def best(values: np.ndarray) -> np.ndarray:
        found = np.full(len(keys), -np.inf)
        np.maximum.at(found, word, values)
        return found

    norms = np.sqrt(np.einsum("ij,ij->i", vectors, vectors)) + 1e-9
    features = [
        np.log(counts),
        np.log(counts) * is_stop[first],
        is_stop[first],
        mean(is_lower),
        np.log(length[first]),
        np.log1p(sentence[first]),
        sentence[first] == 0,
        np.full(len(keys), np.log(len(tokens))),
        *(best(_standardised(np.einsum("ij,j->i", units(sums), gist))[sentence]) for gist in gists),
        *(mean(_standardised((np.einsum("ij,j->i", vectors, gist) / norms)[tokens])) for gist in gists),
    ]
    places = np.column_stack(np.divmod(np.unique(sentence * len(keys) + word), len(keys)))
    return _Words(keys, np.column_stack(features), places, np.bincount(sentence, minlength=len(spans)))


def _has_words(doc: Doc) -> bool:
    return not all(token.is_punct or token.is_space for token in doc)


def best_sentences(doc: Doc, salience: Salience, n: int | None) -> list[Span]:
    """`n` of them, or as many as are worth it, in the order of the text."""
    if not _has_words(doc):
        return []
    spans = list(sentences(doc))
    _, features, places, lengths = _words(doc, spans)
    chances = sigmoid(features @ salience["weights"] + salience["bias"])
    is_open = lengths >= (_MIN_SENTENCE_WORDS if np.count_nonzero(lengths >= _MIN_SENTENCE_WORDS) >= (n or 1) else 1)
    chosen: list[int] = []
    overlap, length = 0.0, salience["length"]
    while is_open.any() and len(chosen) != n:
        gains = np.bincount(places[:, 0], chances[places[:, 1]], len(spans))
        shares = np.where(is_open, (overlap + gains) / (length + lengths), -1)
        best = int(shares.argmax())
        if n is None and chosen and shares[best] <= overlap / length:
            break
        chosen.append(best)
        overlap, length, is_open[best] = overlap + gains[best], length + lengths[best], False
        chances[places[places[:, 0] == best, 1]] = 0
    return [spans[i] for i in sorted(chosen)]


def fit_salience(docs: Iterable[Doc], summaries: Sequence[str]) -> Salience:
    from sklearn.linear_model import LogisticRegression
    from spacy.lang.en import English

    features, held, lengths = [], [], []
    for doc, summary in zip(docs, English().pipe(summaries), strict=True):
        if _has_words(doc):
            words = _words(doc, list(sentences(doc)))
            features.append(words.features)
            held.append(np.isin(words.keys, summary.to_array(LOWER)))
            lengths.append(sum(not (token.is_punct or token.is_space) for token in summary))
    if not held or len(np.unique(np.concatenate(held))) < 2:
        raise ValueError("To learn from them, the summaries must hold some of their texts' words, but not all.")
    model = LogisticRegression(max_iter=500).fit(np.concatenate(features), np.concatenate(held))
    return {"weights": model.coef_[0].tolist(), "bias": float(model.intercept_[0]), "length": fmean(lengths)}

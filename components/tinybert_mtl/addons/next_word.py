"""`doc._.next_word`: ranked words for a blank, or for the end of a text."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean
from typing import Any

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc

from ..heads.add_on import AddOn
from ..heads.textcat import Prediction
from ..heads.voting import ballots, fit_votes
from ..pipes import first_pipe
from .language_model import Blank, LanguageModel, Words

DEFAULT_CHECKPOINT = "FacebookAI/roberta-base"
_BLANK = re.compile(r"(?<!\w)_{2,}(?!\w)|\[MASK\]|<mask>")


class WordPredictor(AddOn):
    """With several checkpoints, each votes for its best word. A word's score is then its share of the votes."""

    shape = "labels"
    measures = {"acc": "accuracy", "listed": "among the candidates"}  # noqa: RUF012

    def predict(self, docs: Sequence[Doc]) -> list[Any]:
        opinions = self._opinions([doc.text for doc in docs], self.cfg["votes"])
        return [[*map(list, self._ranked(own, self.cfg["votes"]))] for own in opinions]

    def read(self, owner: Doc) -> list[Prediction] | None:
        found = super().read(owner)
        return found and [Prediction(*word) for word in found]

    def fit(self, texts: Sequence[str], words: Sequence[str]) -> None:
        """Weigh the checkpoints by how often they give the right word for each text's blank."""
        rows = list(zip(self._opinions(texts, [1.0] * len(self.checkpoints)), words, strict=True))

        def accuracy(votes: Any) -> float:
            return fmean(_grades(self._ranked(opinions, votes), word)[0] for opinions, word in rows)

        self.cfg["votes"] = fit_votes(len(self.checkpoints), accuracy)

    def _opinions(self, texts: Sequence[str], votes: Sequence[float]) -> list[tuple[Words, ...]]:
        blanks = [*map(_blank, texts)]
        by_model: Iterable[list[Words]] = (
            model.candidates(blanks, self.cfg["n"]) if vote else [Counter() for _ in blanks]
            for model, vote in zip(self.checkpoints, votes, strict=True)
        )
        return list(zip(*by_model, strict=True))

    def _ranked(self, opinions: Sequence[Words], votes: Sequence[float]) -> list[Prediction]:
        """Spellings that differ in case are one word, shown as the likeliest of them that has a capital."""
        columns: dict[str, int] = {}
        for word in (word for own in opinions for word in own):
            columns.setdefault(word.casefold(), len(columns))
        shares = np.zeros((len(opinions), len(columns)))
        spellings: dict[str, str] = {}
        for row, own in zip(shares, opinions, strict=True):
            likeliest = {word.casefold(): word for word, _ in reversed(own.most_common())}
            spellings |= {key: word for key, word in likeliest.items() if spellings.get(key, key) == key}
            np.add.at(row, [columns[word.casefold()] for word in own], list(own.values()))
        if np.count_nonzero(votes) > 1:
            shares = ballots(shares, (shares == shares.max(axis=1, keepdims=True, initial=0)) & (shares > 0))
        scores = Counter(dict(zip(columns, np.average(shares, axis=0, weights=votes).tolist(), strict=True)))
        return [Prediction(spellings[key], score) for key, score in scores.most_common(self.cfg["n"]) if score]

    def in_words(self, doc: Doc, reference: str) -> tuple[str, str]:
        return reference, ", ".join(word for word, _ in self.read(doc) or ())

    def grades(self, doc: Doc, reference: str) -> Sequence[float]:
        return _grades(self.read(doc) or [], reference)


def _grades(ranked: Sequence[Prediction], reference: str) -> list[float]:
    words = [word.casefold() for word, _ in ranked]
    return [float(reference.casefold() in words[:1]), float(reference.casefold() in words)]


def _blank(text: str) -> Blank:
    """Without a full stop after it, a masked model would fill the blank with one."""
    before, *after = _BLANK.split(text)
    if len(after) > 1:
        raise ValueError(f"A text may have one blank, but {text!r:.80} has {len(after)}.")
    return before, "".join(after).rstrip() or "."


def predictor_of(nlp: Language) -> WordPredictor:
    pipe = first_pipe(nlp, WordPredictor)
    if pipe is None:
        raise ValueError(
            f"None of the enabled pipes {nlp.pipe_names} predicts words. Add an `mtl_next_word` pipe, or name a "
            "language model in place of the pipeline."
        )
    return pipe


def next_words(nlp: Language, text: str) -> list[Prediction] | None:
    """Words for the blank `___` in `text`, or for its end, best first. None for an empty text.

    >>> next_words(nlp, "The capital of France is ___.")[0].label
    'Paris'
    """
    return next(next_words_many(nlp, [text]))


def next_words_many(nlp: Language, texts: Iterable[str]) -> Iterator[list[Prediction] | None]:
    """Like `next_words` for many texts: lazy, batched, and in input order."""
    pipe = predictor_of(nlp)
    return map(pipe.read, pipe.pipe(map(nlp.make_doc, texts), batch_size=nlp.batch_size))


@Language.factory("mtl_next_word", default_config={"checkpoints": [DEFAULT_CHECKPOINT], "n": 5})
def make_word_predictor(nlp: Language, name: str, checkpoints: list[str], n: int) -> WordPredictor:
    if not checkpoints or n < 1:
        raise ValueError(f"'{name}' needs at least one checkpoint, and an `n` of at least 1.")
    pipe = WordPredictor(nlp, name, n=n, votes=[1.0] * len(checkpoints))
    pipe.checkpoints = [*map(LanguageModel, checkpoints)]
    return pipe

"""One head on one set: its scores, a table by label, and its mistakes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Any

import numpy as np
from spacy.scorer import PRFScore
from spacy.training import Example

from ..data.records import Record
from ..docs import doc_texts, has_same_tokens
from ..heads.ner import EntityTagger
from ..heads.per_label import label_scores, macro
from ..heads.regressor import Regressor
from ..heads.textcat import TextClassifier
from .confidence import Choices
from .mistakes import Marks, mistake
from .scores import Score, measure_of
from .significance import Tally, f_score, pearson_tally, recall

NOTHING = "(none)"


@dataclass
class Assessment:
    """`examples` are annotated, and all have a label for `head`. `records` are their rows in a user's file."""

    data: str
    head: Any
    examples: list[Example]
    records: Sequence[Record] | None = None

    @cached_property
    def _marks(self) -> list[tuple[Marks, Marks]]:
        examples = [] if isinstance(self.head, Regressor) else self.examples
        return [
            (self.head.marks(eg.predicted, eg.reference), self.head.marks(eg.reference, eg.reference))
            for eg in examples
        ]

    @cached_property
    def values(self) -> np.ndarray:
        """A regressor's predicted and gold values, as two rows."""
        return self.head.values(self.examples)

    @cached_property
    def tally(self) -> Tally:
        if isinstance(self.head, Regressor):
            return pearson_tally(*self.values)
        counts = np.array([(len(found & gold), len(found), len(gold)) for found, gold in self._marks])
        return Tally(counts, recall if measure_of(self.head) == "accuracy" else f_score)

    @cached_property
    def by_label(self) -> dict[str, PRFScore]:
        return label_scores(self._marks)

    @cached_property
    def choices(self) -> Choices | None:
        """None unless the head picks one label for each example, and has all of the gold's."""
        head = self.head
        if not isinstance(head, TextClassifier) or head.cfg["multi_label"]:
            return None
        golds = [gold for _, gold in head.labelled(self.examples)]
        if not all(map(head.knows, golds)):
            return None
        targets = np.array([*map(head.targets, golds)])
        blank = dict.fromkeys(head.labels, 1.0)
        rows = np.array([list((head.probabilities(eg.predicted) or blank).values()) for eg in self.examples])
        rows = np.where(np.isnan(targets), 0, np.maximum(rows, 1e-30))
        known = np.flatnonzero(rows.any(axis=0))
        probabilities = rows[:, known] / rows.sum(axis=1, keepdims=True)
        return Choices([head.labels[i] for i in known], probabilities, np.nanargmax(targets[:, known], axis=1))

    @cached_property
    def scores(self) -> dict[str, float]:
        """By measure, the main one first."""
        scores = {measure_of(self.head): float(self.tally.score())}
        if isinstance(self.head, TextClassifier):
            scores["macro F1"] = macro(self.by_label) or 0.0
        if isinstance(self.head, EntityTagger) and all(map(has_same_tokens, self.examples)):
            tags = [(self.head.iob_tags(eg.predicted), self.head.iob_tags(eg.reference)) for eg in self.examples]
            scores["token accuracy"] = fmean(a == b for pair in tags for a, b in zip(*pair, strict=True))
        if self.choices:
            scores["calibration error"] = self.choices.calibration_error()
        return scores

    @cached_property
    def rows(self) -> list[Score]:
        where = {"data": self.data, "rows": len(self.examples), "head": self.head.name}
        rows: list[Any] = [{**where, "measure": measure, "score": score} for measure, score in self.scores.items()]
        rows[0]["interval"] = list(self.tally.interval())
        return rows

    def confusion(self) -> Counter[tuple[str, str]]:
        """How often each gold label met each predicted one in the same place."""
        counts: Counter[tuple[str, str]] = Counter()
        for marks in self._marks:
            found, gold = ({place: label for label, place in side} for side in marks)
            counts.update((gold.get(place, NOTHING), found.get(place, NOTHING)) for place in found.keys() | gold.keys())
        return counts

    def mistakes(self) -> list[dict[str, Any]]:
        """Worst first: by the size of the error, the confidence in a wrong label, or the number of wrong tokens."""
        found = []
        for i, example in enumerate(self.examples):
            severity, gold, predicted = self._mistake(i)
            if severity:
                line, texts = (
                    (self.records[i].line, self.records[i].texts)
                    if self.records
                    else (None, doc_texts(example.reference))
                )
                where = {"line": line, **dict(zip(("text", "text2"), texts, strict=False))}
                found.append({**where, "gold": gold, "predicted": predicted, "severity": severity})
        return sorted(found, key=lambda row: -row["severity"])

    def _mistake(self, i: int) -> tuple[float, Any, Any]:
        return mistake(self.head, self.examples[i], *(self._marks[i] if self._marks else (set(), set())))

    def by_example(self) -> np.ndarray:
        """Higher is better: the negative squared error, or the negative number of mistakes."""
        if isinstance(self.head, Regressor):
            return -(np.subtract(*self.values) ** 2)
        n_right, n_found, n_gold = self.tally.rows.T
        return (2 * n_right - n_found - n_gold).astype(float)


class GradedAssessment(Assessment):
    """Of a component whose results are no labels."""

    @cached_property
    def _marks(self) -> list[tuple[Marks, Marks]]:
        return []

    @cached_property
    def _references(self) -> list[Any]:
        return [*map(self.head.gold, self.examples)]

    @cached_property
    def _grades(self) -> list[Sequence[float]]:
        return [self.head.grades(eg.predicted, gold) for eg, gold in zip(self.examples, self._references, strict=True)]

    @cached_property
    def tally(self) -> Tally:
        return Tally(np.array([(grades[0], 1) for grades in self._grades]), np.divide)

    @cached_property
    def scores(self) -> dict[str, float]:
        return dict(zip(self.head.measures.values(), self.head.totals(self._grades, self._references), strict=True))

    def _mistake(self, i: int) -> tuple[float, Any, Any]:
        gold, predicted = self.head.in_words(self.examples[i].predicted, self._references[i])
        return round(1 - self._grades[i][0], 4), gold, predicted

    def by_example(self) -> np.ndarray:
        return self.tally.rows[:, 0]

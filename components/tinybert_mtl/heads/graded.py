"""Scoring for results that are no labels: each row gets grades from 0 to 1, against a reference."""

from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Any

from spacy.tokens import Doc
from spacy.training import Example

from ..docs import reference_key


class Graded:
    name: str
    measures: dict[str, str]
    """The names of the grades, by the end of their score key. The main one is first."""

    def grades(self, doc: Doc, reference: Any) -> Sequence[float]:
        """In the order of `measures`."""
        raise NotImplementedError

    def in_words(self, doc: Doc, reference: Any) -> tuple[str, str]:
        """The reference and the result, for a list of mistakes."""
        raise NotImplementedError

    def totals(self, grades: Sequence[Sequence[float]], references: Sequence[Any]) -> Sequence[float]:
        return [fmean(column) for column in zip(*grades, strict=True)]

    @property
    def score_key(self) -> str:
        return f"{self.name}_{next(iter(self.measures))}"

    def gold(self, example: Example) -> Any | None:
        return example.reference.user_data.get(reference_key(self.name))

    def labelled(self, examples: Iterable[Example]) -> list[tuple[Example, Any]]:
        return [(example, gold) for example in examples if (gold := self.gold(example)) is not None]

    def score(self, examples: Iterable[Example], **kwargs: Any) -> dict[str, Any]:
        labelled = self.labelled(examples)
        grades = [self.grades(example.predicted, gold) for example, gold in labelled]
        totals = self.totals(grades, [gold for _, gold in labelled]) if labelled else [None] * len(self.measures)
        return {f"{self.name}_{key}": total for key, total in zip(self.measures, totals, strict=True)}

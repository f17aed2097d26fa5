"""One head on one set: its scores, a table by label, and its mistakes."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Any

import numpy as np
from spacy.language import Language
from spacy.scorer import PRFScore
from spacy.tokens import Doc
from spacy.training import Example

from ..data.augment import plain_example
from ..data.corpus import Corpus
from ..data.records import Record, Slot
from ..data.shipped import ARTICLES
from ..docs import doc_texts, has_same_tokens, words_and_spaces
from ..heads.base import Head
from ..heads.graded import Graded
from ..heads.ner import EntityTagger
from ..heads.per_label import label_scores, macro_f
from ..heads.regressor import Regressor
from ..heads.running import Annotator, heads_of
from ..heads.tagger import Tagger
from ..heads.textcat import TextClassifier
from .confidence import Choices
from .scores import Score, measure_of
from .significance import Tally, f_score, pearson_tally, recall

Marks = set[tuple[str, Hashable]]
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
        values = np.array([(self.head.read(eg.predicted), self.head.read(eg.reference)) for eg in self.examples], float)
        return np.nan_to_num(values, nan=self.head.cfg["low"]).T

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
            scores["macro F1"] = macro_f(self.by_label) or 0.0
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
        return sorted(found, key=lambda mistake: -mistake["severity"])

    def _mistake(self, i: int) -> tuple[float, Any, Any]:
        return _mistake(self.head, self.examples[i], *(self._marks[i] if self._marks else (set(), set())))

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


def _assessment(data: str, head: Annotator, examples: list[Example], records: list[Record] | None = None) -> Assessment:
    return (GradedAssessment if isinstance(head, Graded) else Assessment)(data, head, examples, records)


def gold_slot(head: Annotator) -> Slot:
    if isinstance(head, Graded):
        return "reference"
    if isinstance(head, Tagger) and head.cfg["owns"]:
        return "pos" if head.cfg["owns"] == "token.pos" else "tag"
    return "spans" if isinstance(head, EntityTagger) else "named_cats" if isinstance(head, TextClassifier) else "value"


def assess(nlp: Language, head: Annotator, records: Sequence[Record], data: str) -> Assessment:
    """Token tasks are scored on the file's own tokens."""
    record_of = {plain_example(record.to_doc(nlp, {head.name: gold_slot(head)})): record for record in records}
    _annotate(nlp, record_of)
    examples = [example for example, _ in head.labelled(record_of)]
    if not examples:
        raise ValueError(f"No row of {data} has a label for '{head.name}'.")
    return _assessment(data, head, examples, [record_of[example] for example in examples])


def assess_corpus(
    nlp: Language, corpus: Corpus, split: str = "test", sets: Sequence[str] | None = None
) -> Iterator[Assessment]:
    """Each head on each set that has labels for it. Token tasks are scored on the data's own tokens; whole articles go
    in as raw text."""
    for name in corpus.sizes(split, sets):
        yield from assess_docs(nlp, corpus.docs(split, name, nlp.vocab), name)


def assess_docs(nlp: Language, golds: Iterable[Doc], data: str, heads: Sequence[str] = ()) -> Iterator[Assessment]:
    """Each head, or each of `heads`, that the gold docs have labels for."""
    examples = [
        Example(nlp.make_doc(gold.text) if data == ARTICLES else Doc(nlp.vocab, *words_and_spaces(gold)), gold)
        for gold in golds
    ]
    chosen = [head for head in heads_of(nlp) if head.name in heads or not heads]
    labelled = {head: [example for example, _ in head.labelled(examples)] for head in chosen}
    _annotate(nlp, examples if any(labelled.values()) else ())
    yield from (_assessment(data, head, own) for head, own in labelled.items() if own)


def _annotate(nlp: Language, examples: Iterable[Example]) -> None:
    for doc in nlp.pipe(example.predicted for example in examples):
        doc.tensor = doc.tensor[:0].copy()  # a large set's vectors would take gigabytes


def _mistake(head: Head, example: Example, found: Marks, wanted_marks: Marks) -> tuple[float, Any, Any]:
    """How bad it is (0 if it is none), then the gold and the prediction where they differ."""
    predicted, gold = example.predicted, example.reference
    if isinstance(head, Regressor):
        value, wanted = head.read(predicted) or 0.0, head.read(gold) or 0.0
        return round(abs(value - wanted), 4), wanted, round(value, 4)
    if found == wanted_marks:
        return 0, None, None
    if isinstance(head, TextClassifier):
        probabilities = head.probabilities(predicted) or {}
        errors = [
            abs(probabilities.get(label, 0.0) - ((label, None) in wanted_marks)) for label, _ in found ^ wanted_marks
        ]
        gold_labels, labels = ("; ".join(sorted(label for label, _ in marks)) for marks in (wanted_marks, found))
        return round(sum(errors) / 2, 4), gold_labels, labels
    return len(found ^ wanted_marks), _words(gold, wanted_marks - found), _words(gold, found - wanted_marks)


def _words(doc: Doc, marks: set[tuple[str, Any]]) -> str:
    """Marks count characters without white space."""
    positions = [token.idx + i for token in doc if not token.is_space for i in range(len(token))]
    text, extents = doc.text, sorted((extent, label) for label, extent in marks)
    return "; ".join(f"{text[positions[start] : positions[end - 1] + 1]} ({label})" for (start, end), label in extents)

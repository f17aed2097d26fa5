"""One head on one set: its scores, a table by label, and its mistakes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from spacy.language import Language
from spacy.scorer import PRFScore
from spacy.tokens import Doc
from spacy.training import Example

from ..data.augment import plain_example
from ..data.records import Record, Slot
from ..heads.base import Head
from ..heads.ner import EntityTagger
from ..heads.per_label import macro_f
from ..heads.regressor import Regressor
from ..heads.tagger import Tagger
from ..heads.textcat import TextClassifier
from .scores import annotate_examples, measure_of


@dataclass
class Assessment:
    head: Head
    records: Sequence[Record]
    examples: list[Example]
    scores: dict[str, float]
    by_label: dict[str, PRFScore]

    def mistakes(self) -> list[dict[str, Any]]:
        """Worst first: by the size of the error, the confidence in a wrong label, or the number of wrong tokens."""
        found = []
        for record, example in zip(self.records, self.examples, strict=True):
            severity, gold, predicted = _mistake(self.head, example)
            if severity:
                texts = dict(zip(("text", "text2"), record.texts, strict=False))
                found.append({"line": record.line, **texts, "gold": gold, "predicted": predicted, "severity": severity})
        return sorted(found, key=lambda mistake: -mistake["severity"])


def gold_slot(head: Head) -> Slot:
    if isinstance(head, Tagger) and head.cfg["owns"]:
        return "pos" if head.cfg["owns"] == "token.pos" else "tag"
    return "spans" if isinstance(head, EntityTagger) else "named_cats" if isinstance(head, TextClassifier) else "value"


def assess(nlp: Language, head: Head, records: Sequence[Record]) -> Assessment:
    """Token tasks are scored on the file's own tokens."""
    examples = [plain_example(record.to_doc(nlp, {head.name: gold_slot(head)})) for record in records]
    annotate_examples(nlp, examples)
    scores = {measure_of(head): head.score(examples)[head.score_key] or 0.0}
    by_label = {} if isinstance(head, Regressor) else head.label_scores(examples)
    if isinstance(head, TextClassifier):
        scores["macro F1"] = macro_f(by_label) or 0.0
    return Assessment(head, records, examples, scores, by_label)


def _mistake(head: Head, example: Example) -> tuple[float, Any, Any]:
    """How bad it is (0 if it is none), then the gold and the prediction where they differ."""
    predicted, gold = example.predicted, example.reference
    if isinstance(head, Regressor):
        value, wanted = head.read(predicted) or 0.0, head.read(gold) or 0.0
        return round(abs(value - wanted), 4), wanted, round(value, 4)
    found, wanted_marks = head.marks(predicted, gold), head.marks(gold, gold)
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

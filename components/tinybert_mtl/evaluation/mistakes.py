"""What a head got wrong in one example."""

from collections.abc import Hashable
from typing import Any

from spacy.tokens import Doc
from spacy.training import Example

from ..heads.base import Head
from ..heads.regressor import Regressor
from ..heads.textcat import TextClassifier

Marks = set[tuple[str, Hashable]]


def mistake(head: Head, example: Example, found: Marks, wanted_marks: Marks) -> tuple[float, Any, Any]:
    """How bad it is (0 if it is none), then the gold and the prediction where they differ."""
    predicted, gold = example.predicted, example.reference
    if isinstance(head, Regressor):
        value, wanted = head.values([example])[:, 0].tolist()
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

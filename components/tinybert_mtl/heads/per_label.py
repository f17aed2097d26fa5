"""Precision, recall and F1 for each label."""

from collections import defaultdict
from collections.abc import Hashable, Iterable

from spacy.scorer import PRFScore


def label_scores(
    comparisons: Iterable[tuple[set[tuple[str, Hashable]], set[tuple[str, Hashable]]]],
) -> dict[str, PRFScore]:
    """From each example's predicted and gold sets of (label, where it stands)."""
    scores: dict[str, PRFScore] = defaultdict(PRFScore)
    for predicted, gold in comparisons:
        for label, _ in predicted & gold:
            scores[label].tp += 1
        for label, _ in predicted - gold:
            scores[label].fp += 1
        for label, _ in gold - predicted:
            scores[label].fn += 1
    return dict(sorted(scores.items()))


def overall(scores: dict[str, PRFScore]) -> PRFScore:
    return sum(scores.values(), PRFScore())


def macro(scores: dict[str, PRFScore], measure: str = "fscore") -> float | None:
    """The mean precision, recall or fscore of the labels that the gold has."""
    present = [getattr(score, measure) for score in scores.values() if score.tp + score.fn]
    return sum(present) / len(present) if present else None

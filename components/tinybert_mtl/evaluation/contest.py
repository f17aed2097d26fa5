"""Several models on the same examples: which is best, and whether the gaps are real."""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np
from scipy.stats import ttest_rel
from sklearn.metrics import roc_auc_score

from ..heads.per_label import macro
from .assessment import Assessment


class Gap(NamedTuple):
    """A score less another, its paired 95% bootstrap interval, and the p of a paired t-test over the examples."""

    gain: float
    low: float
    high: float
    p: float

    @classmethod
    def between(cls, one: Assessment, other: Assessment) -> Self:
        ours, theirs = one.by_example(), other.by_example()
        p = float(ttest_rel(ours, theirs).pvalue) if np.ptp(ours - theirs) else float(np.array_equal(ours, theirs))
        return cls(float(one.tally.score() - other.tally.score()), *one.tally.gain_interval(other.tally), p)

    def __str__(self) -> str:
        return f"{self.gain:+.4f} ({self.low:+.4f} to {self.high:+.4f})"


def macro_scores(assessment: Assessment) -> dict[str, float]:
    measures = {"macro precision": "precision", "macro recall": "recall", "macro F1": "fscore"}
    scores = {name: mean for name, own in measures.items() if (mean := macro(assessment.by_label, own)) is not None}
    if (choices := assessment.choices) and len(labels := np.unique(choices.gold)) > 1:
        scores["AUC"] = float(np.mean([roc_auc_score(choices.gold == i, choices.probabilities[:, i]) for i in labels]))
    return scores


def verdict(ensemble: Assessment, members: Mapping[str, Assessment]) -> str:
    """Against the member that scores best on the same examples."""
    name, best = max(members.items(), key=lambda member: member[1].tally.score())
    gap = Gap.between(ensemble, best)
    if gap.gain <= 0:
        return f"The ensemble does not beat its best member, {name}: {gap}. Use that member alone."
    if gap.low <= 0:
        return f"The ensemble does not clearly beat its best member, {name}: {gap} may be chance."
    return f"The ensemble beats its best member, {name}, by {gap}."

"""A score as it is stored, and the figures of the paper to set beside it."""

from collections.abc import Sequence
from typing import NotRequired, TypedDict

from ..heads.base import Head

_MEASURES = {"acc": "accuracy", "pearson": "Pearson", "f": "entity F1"}

# Le and Le's dev scores, by model and by the set's name in the corpus.
PAPER = {
    "TinyBERT, joint": {"sst2": 0.8704, "qqp": 0.8737, "stsb": 0.8624},
    "TinyBERT, then fine-tuned": {"sst2": 0.8922, "qqp": 0.8822, "stsb": 0.8690},
    "BERT-base, joint": {"sst2": 0.913, "qqp": 0.904, "stsb": 0.885},
    "BERT-base, single task": {"sst2": 0.927, "qqp": 0.913, "stsb": 0.894},
}
PAPER_TINYBERTS = ("TinyBERT, joint", "TinyBERT, then fine-tuned")


class Score(TypedDict):
    data: str
    rows: int
    head: str
    measure: str
    score: float
    interval: NotRequired[list[float]]
    """The 95% bootstrap interval of a head's main measure."""


def measure_of(head: Head) -> str:
    return "micro F1" if head.cfg.get("multi_label") else _MEASURES[head.score_key.rsplit("_", 1)[1]]


def main_scores(scores: Sequence[Score]) -> dict[str, Score]:
    """By set; of a set with several heads, the last."""
    return {row["data"]: row for row in scores if "interval" in row}

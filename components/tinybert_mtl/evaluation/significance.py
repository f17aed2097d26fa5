"""How far a score could move on another sample of the same size."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.stats import bootstrap

_RESAMPLES = 1000
_NUMBERS_AT_ONCE = 2_000_000


@dataclass
class Tally:
    """A score that follows from sums over examples. `rows` has each example's terms, and `formula` takes their sums."""

    rows: np.ndarray
    formula: Callable[..., np.ndarray]

    def score(self, indices: np.ndarray | slice = slice(None)) -> np.ndarray:
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.nan_to_num(
                self.formula(*(column[indices].sum(axis=-1) for column in self.rows.T)), posinf=0, neginf=0
            )

    def interval(self) -> tuple[float, float]:
        return _interval(self.score, len(self.rows))

    def gain_interval(self, other: Tally) -> tuple[float, float]:
        """For this score less the `other`, on the same examples."""
        return _interval(lambda indices: self.score(indices) - other.score(indices), len(self.rows))


def recall(n_right: np.ndarray, n_found: np.ndarray, n_gold: np.ndarray) -> np.ndarray:
    return n_right / n_gold


def f_score(n_right: np.ndarray, n_found: np.ndarray, n_gold: np.ndarray) -> np.ndarray:
    return 2 * n_right / (n_found + n_gold)


def pearson_tally(x: np.ndarray, y: np.ndarray) -> Tally:
    def pearson(
        n: np.ndarray, x: np.ndarray, y: np.ndarray, xx: np.ndarray, yy: np.ndarray, xy: np.ndarray
    ) -> np.ndarray:
        return (n * xy - x * y) / np.sqrt((n * xx - x**2) * (n * yy - y**2))

    x, y = x - x[0], y - y[0]  # large values would swamp their own spread
    return Tally(np.column_stack([np.ones(len(x)), x, y, x * x, y * y, x * y]), pearson)


def _interval(statistic: Callable[[np.ndarray], np.ndarray], n: int) -> tuple[float, float]:
    """The 95% percentile bootstrap interval, seeded."""
    if n < 2:
        return (float(statistic(np.arange(n))),) * 2
    low, high = bootstrap(
        (np.arange(n),),
        lambda indices, axis: statistic(indices),
        n_resamples=_RESAMPLES,
        batch=max(_NUMBERS_AT_ONCE // n, 1),
        method="percentile",
        rng=0,
    ).confidence_interval
    return float(low), float(high)

"""The weighted vote of Zhang and Shafiq 2024."""

from collections.abc import Callable

import numpy as np

# The members' mean probability only breaks ties.
_TIE_BREAK = 1e-3


def ballots(probabilities: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    return chosen * np.float32(1 - _TIE_BREAK) + probabilities * _TIE_BREAK


def fit_votes(n_members: int, score: Callable[[np.ndarray], float]) -> list[float]:
    """Each member's vote is its own score. The weakest are dropped in turn, and the best set is kept."""
    alone = np.array([max(score(votes), 1e-6) for votes in np.eye(n_members)])
    ranks = np.argsort(np.argsort(-alone, kind="stable"))
    return max((alone * (ranks < n) for n in range(1, n_members + 1)), key=score).tolist()

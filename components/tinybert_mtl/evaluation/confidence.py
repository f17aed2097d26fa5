"""How well a classifier's probabilities match how often it is right."""

from typing import NamedTuple

import numpy as np

N_BINS = 10


class Choices(NamedTuple):
    """Each example's probabilities over the `labels` that the gold chooses from, and the index of its gold label."""

    labels: list[str]
    probabilities: np.ndarray
    gold: np.ndarray

    def reliability(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each bin of the best label's probability that is not empty: its mean, the accuracy, and its share."""
        confidence, right = self.probabilities.max(axis=1), self.probabilities.argmax(axis=1) == self.gold
        _, bins, counts = np.unique(
            np.minimum((confidence * N_BINS).astype(int), N_BINS - 1), return_inverse=True, return_counts=True
        )
        return np.bincount(bins, confidence) / counts, np.bincount(bins, right) / counts, counts / len(bins)

    def calibration_error(self) -> float:
        confidence, accuracy, share = self.reliability()
        return float(np.abs(confidence - accuracy) @ share)

"""Losses. Each gives the mean over rows and its gradient, so token tasks and text tasks weigh alike.

NaN in a target means unknown, and draws no gradient.
"""

import numpy as np

Loss = tuple[float, np.ndarray]


def log_softmax(logits: np.ndarray) -> np.ndarray:
    shifted = logits - logits.max(axis=1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))


def cross_entropy(logits: np.ndarray, targets: np.ndarray) -> Loss:
    """Targets may be soft. The softmax runs over the known labels only."""
    known = ~np.isnan(targets)
    targets = np.where(known, targets, 0)
    log_probs = log_softmax(np.where(known, logits, -1e9))
    gradient = np.exp(log_probs) * targets.sum(axis=1, keepdims=True) - targets
    return float(-(targets * log_probs).sum()) / len(logits), gradient / len(logits)


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -logits))


def binary_cross_entropy(logits: np.ndarray, targets: np.ndarray, positive_weights: np.ndarray) -> Loss:
    """Each label on its own, summed over the labels."""
    known = ~np.isnan(targets)
    positive, negative = np.where(known, targets * positive_weights, 0), np.where(known, 1 - targets, 0)
    loss = positive * np.logaddexp(0, -logits) + negative * np.logaddexp(0, logits)
    return float(loss.sum()) / len(logits), (sigmoid(logits) * (positive + negative) - positive) / len(logits)


def squared_error(outputs: np.ndarray, targets: np.ndarray) -> Loss:
    errors = outputs - targets
    return float((errors**2).mean()), 2 * errors / errors.size

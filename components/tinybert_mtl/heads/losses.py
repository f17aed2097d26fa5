"""Losses. Each gives the mean over rows and its gradient, so token tasks and text tasks weigh alike.

NaN in a target means unknown, and draws no gradient.
"""

import numpy as np
from thinc.api import NumpyOps

Loss = tuple[float, np.ndarray]
_gemm = NumpyOps().gemm  # numpy's own would start threads that compete with PyTorch's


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


def softmax(logits: np.ndarray) -> np.ndarray:
    return np.exp(log_softmax(logits))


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


def distilled_cross_entropy(logits: np.ndarray, probabilities: np.ndarray, temperature: float) -> Loss:
    """Hinton et al. 2015: the squared temperature times the KL divergence of both softened distributions."""
    softened = probabilities ** (1 / temperature)
    softened /= np.nansum(softened, axis=1, keepdims=True)
    loss, gradient = cross_entropy(logits / temperature, softened)
    entropy = -float(np.nansum(softened * np.log(np.maximum(softened, 1e-30)))) / len(logits)
    return (loss - entropy) * temperature**2, gradient * temperature


def cosines(vectors: np.ndarray) -> np.ndarray:
    units = vectors / _norms(vectors)
    return _gemm(units, units, trans2=True)


def supervised_contrastive(vectors: np.ndarray, classes: np.ndarray, temperature: float) -> Loss:
    """Khosla et al. 2020, with the sum outside the logarithm: a mean over the rows that share their class with
    another."""
    alike = (classes[:, None] == classes).astype(np.float32)
    np.fill_diagonal(alike, np.nan)
    n_alike = np.nansum(alike, axis=1, keepdims=True)
    if not n_alike.any():
        return 0.0, np.zeros_like(vectors)
    loss, d_scaled = cross_entropy(cosines(vectors) / temperature, alike / np.maximum(n_alike, 1))
    norms = _norms(vectors)
    units = vectors / norms
    d_units = _gemm(((d_scaled + d_scaled.T) / temperature).astype(np.float32), units)
    factor = len(vectors) / np.count_nonzero(n_alike)
    return loss * factor, factor * (d_units - units * (d_units * units).sum(axis=1, keepdims=True)) / norms


def _norms(vectors: np.ndarray) -> np.ndarray:
    return np.linalg.norm(vectors, axis=1, keepdims=True) + np.float32(1e-9)

"""A linear-chain CRF over sequences laid end to end.

`transitions[i, j]` scores tag `j` after tag `i`. Its last row and column are for a sequence's start and end.
"""

import numpy as np

from ..encoders.packing import Packing


def crf_loss(
    logits: np.ndarray, targets: np.ndarray, lengths: np.ndarray, transitions: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray]:
    """The negative log likelihood per token, and its gradients for the logits and the transitions. Where a target is
    NaN, any tag is right."""
    packing = Packing(lengths)
    everything = _expectations(logits, packing, transitions)
    right = _expectations(np.where(targets == 0, -np.inf, logits), packing, transitions)
    loss, d_logits, d_transitions = ((a - b) / len(logits) for a, b in zip(everything, right, strict=True))
    return float(loss), d_logits.astype(np.float32), d_transitions.astype(np.float32)


def _expectations(logits: np.ndarray, packing: Packing, transitions: np.ndarray) -> tuple[np.ndarray, ...]:
    """The log of the paths' total weight, and how often a path is expected to take each tag and each transition.
    The forward-backward algorithm, with each step scaled to sum to 1."""
    peaks = logits.max(axis=1, keepdims=True)
    forward = np.exp(logits - peaks, dtype=np.float64)[packing.forwards]
    factors = np.exp(transitions, dtype=np.float64)
    steps, first = factors[:-1, :-1], packing.steps[0]
    is_last = np.isin(packing.forwards, packing.backwards[first])
    forward[is_last] *= factors[:-1, -1]
    emissions, scales = forward.copy(), np.empty((len(logits), 1))
    for before, now in [(None, first), *packing.links()]:
        forward[now] *= forward[before] @ steps if before else factors[-1, :-1]
        scales[now] = forward[now].sum(axis=1, keepdims=True)
        forward[now] /= scales[now]
    backward, counts = np.ones_like(forward), np.zeros_like(factors)
    for before, now in reversed(packing.links()):
        ahead = emissions[now] * backward[now] / scales[now]
        backward[before] = ahead @ steps.T
        counts[:-1, :-1] += forward[before].T @ ahead * steps
    shares = forward * backward
    counts[-1, :-1], counts[:-1, -1] = shares[first].sum(axis=0), shares[is_last].sum(axis=0)
    return np.log(scales).sum() + peaks.sum(dtype=np.float64), shares[packing.forwards.argsort()], counts


def marginals(logits: np.ndarray, lengths: np.ndarray, transitions: np.ndarray) -> np.ndarray:
    """Each token's probability of each tag."""
    return _expectations(logits, Packing(lengths), transitions)[1]


def viterbi(logits: np.ndarray, lengths: np.ndarray, transitions: np.ndarray) -> np.ndarray:
    """The tags of each sequence's best path."""
    packing = Packing(lengths)
    best = logits[packing.forwards]
    best[packing.steps[0]] += transitions[-1, :-1]
    steps = transitions[:-1, :-1]
    for before, now in packing.links():
        best[now] += (best[before, :, None] + steps).max(axis=1)
    tags = (best + transitions[:-1, -1]).argmax(axis=1)  # right for last rows; the others are found from them
    for before, now in reversed(packing.links()):
        tags[before] = (best[before] + steps.T[tags[now]]).argmax(axis=1)
    return tags[packing.forwards.argsort()]

"""Ways to weigh the tasks' losses against each other."""

import math
from collections.abc import Mapping

# Keeps a weight finite when a head has nothing left to learn from a batch.
_MIN_LOSS = 1e-3
_NEWEST_LOSS_SHARE = 0.02
_UNCERTAINTY_RATE = 0.02


class Balance:
    """`weights` takes a step's mean loss for each head that had labels. `state` is all it remembers."""

    def __init__(self) -> None:
        self.state: dict[str, float] = {}

    def weights(self, losses: Mapping[str, float]) -> dict[str, float]:
        raise NotImplementedError


class Dynamic(Balance):
    """Le and Le: `w_i = L_total / (T * L_i)` over `T` tasks."""

    def weights(self, losses: Mapping[str, float]) -> dict[str, float]:
        return {head: sum(losses.values()) / (len(losses) * max(loss, _MIN_LOSS)) for head, loss in losses.items()}


class MovingAverage(Balance):
    """Lakkapragada et al. 2022: one over the exponential moving average of each loss."""

    def weights(self, losses: Mapping[str, float]) -> dict[str, float]:
        for head, loss in losses.items():
            self.state[head] = _NEWEST_LOSS_SHARE * loss + (1 - _NEWEST_LOSS_SHARE) * self.state.get(head, loss)
        return {head: 1 / max(self.state[head], _MIN_LOSS) for head in losses}


class Uncertainty(Balance):
    """Kendall et al. 2018: each task adds `exp(-s) * L + s / 2`, and its log variance `s` is learnt by gradient
    descent."""

    def weights(self, losses: Mapping[str, float]) -> dict[str, float]:
        weights = {head: math.exp(-self.state.setdefault(head, 0.0)) for head in losses}
        for head, loss in losses.items():
            self.state[head] -= _UNCERTAINTY_RATE * (0.5 - weights[head] * max(loss, _MIN_LOSS))
        return weights


def make_balance(name: str) -> Balance | None:
    """None for "fixed", where each head's own `weight` is all there is."""
    kinds = {"dynamic": Dynamic, "moving_average": MovingAverage, "uncertainty": Uncertainty}
    if name != "fixed" and name not in kinds:
        raise ValueError(f"The trainer's `loss_balance` is '{name}'. Choose one of {['fixed', *kinds]}.")
    return kinds[name]() if name in kinds else None

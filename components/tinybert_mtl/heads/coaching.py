"""What a pipeline's trainer tells its heads about their losses."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple


class Term(NamedTuple):
    """A head's mean loss on a batch. `learn` sends its gradient back, times a factor."""

    head: str
    loss: float
    learn: Callable[[float], None]


@dataclass
class Coaching:
    by_share: bool = True
    """Whether a head's loss counts by the share of the batch that it has labels for."""
    logit_weight: float = 1.0
    temperature: float = 1.0
    waiting: list[Term] | None = None
    """If it is a list, terms wait there until the trainer has seen them all and can weigh them."""

    def submit(self, term: Term, *, balanced: bool) -> None:
        if balanced and self.waiting is not None:
            self.waiting.append(term)
        else:
            term.learn(1.0)

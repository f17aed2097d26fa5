"""The network of an ensemble's head: its members' own heads, and a way to combine what they say."""

from collections.abc import Callable
from typing import Any, Literal, get_args

import numpy as np
from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import Dropout, Linear, Model, Relu, chain, use_ops

from ..encoders.engine import Vectors
from ..encoders.packing import by_doc
from .losses import sigmoid
from .networks import build_head, probabilities
from .voting import ballots

Method = Literal["mean", "vote", "stacking"]
Answers = Literal["one_label", "any_labels", "value"]
_FLOOR = 1e-7


@registry.architectures("tinybert_mtl.EnsembleHead.v1")
def build_ensemble_head(members: dict[str, Any], orders: dict[str, list[int]], answers: str, method: str) -> Model:
    """`orders` says where the ensemble's outputs stand among each member's. A member with a vote of 0 is ignored."""
    if method not in get_args(Method) or answers not in get_args(Answers):
        raise ValueError(f"An ensemble needs a method among {get_args(Method)}, and answers among {get_args(Answers)}.")
    heads = [members[name] for name in sorted(members)]
    n_outputs = len(next(iter(orders.values())))
    opinions = Opinions(
        "opinions",
        _forward_opinions,
        init=_init_opinions,
        dims={"nO": len(heads) * n_outputs + 1},
        layers=heads,
        attrs={"answers": answers, "orders": [orders[name] for name in sorted(members)]},
    )
    opinions.channel = "tokens" if heads[0].reads == "token" else "summary"
    with use_ops("numpy"):
        stack = chain(Relu(20), Dropout(0.5), Relu(10, 20), Dropout(0.5), Linear(nI=10))
    average = Model(method, _forward_average, attrs={"answers": answers, "votes": [1.0] * len(heads)})
    return build_head(heads[0].reads, opinions, stack if method == "stacking" else average)


class Opinions(Model):
    """Gives the members' outputs side by side, and then a 1, in a row for each token or doc; zeros for a blank one."""

    channel: str


def _init_opinions(model: Model, X: list[Doc] | None = None, Y: Any = None) -> None:
    for member, order in zip(model.layers, model.attrs["orders"], strict=True):
        if not member.has_dim("nO"):
            member.set_dim("nO", len(order))
            member.initialize(X=X)


def _forward_opinions(model: Opinions, docs: list[Doc], is_train: bool) -> tuple[Vectors, Callable[[Any], None]]:
    answers = model.attrs["answers"]
    scores = [probabilities(head, docs) if answers == "one_label" else head.predict(docs) for head in model.layers]
    rows = np.hstack([own.logits[:, order] for own, order in zip(scores, model.attrs["orders"], strict=True)])
    read = np.any([own.read for own in scores], axis=0)[:, None]
    rows = np.hstack([sigmoid(rows) if answers == "any_labels" else rows, read], dtype=np.float32) * read
    return by_doc(rows, docs) if model.channel == "tokens" else list(rows[:, None]), lambda d_rows: None


def _forward_average(model: Model, rows: np.ndarray, is_train: bool) -> tuple[np.ndarray, Callable[[Any], Any]]:
    """Gives logits that the head decodes as it would its own, so entity tags come out valid."""
    votes, answers = np.array(model.attrs["votes"], dtype=np.float32), model.attrs["answers"]
    opinions = rows[:, :-1].reshape(len(rows), len(votes), -1)
    if model.name == "vote":
        chosen = opinions == opinions.max(axis=2, keepdims=True) if answers == "one_label" else opinions >= 0.5
        opinions = ballots(opinions, chosen)
    mean = np.einsum("rmo,m->ro", opinions, votes / votes.sum())
    if answers != "value":
        mean = np.log(mean + _FLOOR) - (np.log(1 - mean + 2 * _FLOOR) if answers == "any_labels" else 0)
    return mean, lambda d_logits: np.zeros_like(rows)

"""A head's part of one training step: from gold labels and lessons to its loss and gradients."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from spacy.tokens import Doc
from spacy.training import Example

from ..docs import lesson_key
from ..encoders.packing import read_lengths, with_zeros
from .coaching import Term
from .crf import crf_loss
from .networks import Scores

if TYPE_CHECKING:
    from .base import Head


def share_key(name: str) -> str:
    """The `losses` key for the share of each batch that a head had labels for: the divisor of its mean loss."""
    return f"{name}/share"


def learn_from(head: Head, examples: Sequence[Example], losses: dict[str, float]) -> None:
    golds, key = dict(head.labelled(examples)), lesson_key(head.name)
    lessons = {eg: eg.predicted.user_data[key] for eg in examples if key in eg.predicted.user_data}
    # A stock listener takes whole batches only, and its encoder may be waiting for this head's gradient.
    seen = [eg for eg in examples if eg in golds or eg in lessons] if head.has_our_listener else examples
    docs = [example.predicted for example in seen]
    if not any(map(len, docs)):
        return
    scores, backprop = head.model.begin_update(docs)
    targets = _stack(head, seen, {example: head.targets(gold) for example, gold in golds.items()})
    loss, d_logits, d_transitions = _gold_loss(head, docs, scores, targets)
    n_taught = len(golds.keys() | lessons.keys())
    if not n_taught:
        backprop(d_logits)
        return
    lesson_loss, d_lessons = head.loss_of_rows(docs, scores, _stack(head, seen, lessons), head.lesson_loss)
    # Each part is a mean over its own examples; together they are a mean over all.
    of_gold, of_lessons = len(golds) / n_taught, len(lessons) / n_taught * head.lesson_weight
    loss, d_logits = loss * of_gold + lesson_loss * of_lessons, d_logits * of_gold + d_lessons * of_lessons
    share = n_taught / len(examples) if head.coaching.by_share else 1.0
    losses[head.name] += loss * share
    losses[share_key(head.name)] = losses.get(share_key(head.name), 0.0) + share

    def learn(factor: float) -> None:
        backprop(d_logits * np.float32(factor * share * head.weight))
        if d_transitions is not None:
            head.model.inc_grad("transitions", d_transitions * np.float32(factor * share * head.weight * of_gold))
        head.has_gradient = True

    head.coaching.submit(Term(head.name, loss, learn), balanced=not head.only_trains)


def _stack(head: Head, seen: Sequence[Example], wanted: Mapping[Example, np.ndarray]) -> np.ndarray:
    """A row for each row of scores; NaN where nothing is wanted."""
    rows = head.rows([example.predicted for example in seen])
    width = next((own.shape[-1] for own in wanted.values()), 1)
    targets = np.full((rows[-1].stop, width), np.nan, dtype=np.float32)
    for example, own in zip(seen, rows, strict=True):
        if example in wanted:
            targets[own] = wanted[example]
    return targets


def _gold_loss(
    head: Head, docs: Sequence[Doc], scores: Scores, targets: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray | None]:
    """With the gradients of the logits and, if there is a CRF, of its transitions."""
    if head.model.transitions is None:
        return *head.loss_of_rows(docs, scores, targets, head.loss), None
    has_labels = [not np.isnan(targets[rows]).all() for rows in head.rows(docs)]
    read = scores.read & np.repeat(has_labels, [*map(len, docs)])
    if not read.any():
        return 0.0, np.zeros_like(scores.logits), None
    lengths = read_lengths(docs, read)
    loss, d_logits, d_transitions = crf_loss(scores.logits[read], targets[read], lengths, head.model.transitions)
    return loss, with_zeros(d_logits, read), d_transitions

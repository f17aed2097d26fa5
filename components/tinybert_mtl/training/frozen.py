"""Training heads on a frozen encoder: one pass over the texts, then the heads alone, without PyTorch."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from thinc.api import Adam, fix_random_seed, set_dropout_rate

from ..docs import batch_docs
from ..heads.base import Head
from ..heads.running import run_encoder

_BATCH_ROWS = 128
_MIN_STEPS_PER_ROUND = 100
_MAX_ROUNDS, _PATIENCE = 40, 4


def fit_frozen(
    nlp: Language,
    head: Head,
    train: Sequence[Example],
    validation: Sequence[Example],
    *,
    dropout: float,
    seconds_left: Callable[[], float],
) -> None:
    """Keeps the round with the best validation score, halving the rate after each round without gain."""
    fix_random_seed(0)
    head.initialize(lambda: train, nlp=nlp)
    features, targets = _features(nlp, head, train)
    docs = list(run_encoder(nlp, [head], (example.predicted for example in validation), batch_size=nlp.batch_size))
    output, optimizer, rng = head.model.layers[1], Adam(0.002, use_averages=False), np.random.default_rng(0)
    set_dropout_rate(output, dropout)
    best, best_score, n_stale = output.to_bytes(), -np.inf, 0
    for _ in range(_MAX_ROUNDS):
        n_epochs = -(-_MIN_STEPS_PER_ROUND * min(_BATCH_ROWS, len(targets)) // len(targets))
        order = np.concatenate([rng.permutation(len(targets)) for _ in range(n_epochs)])
        for rows in np.array_split(order, -(-len(order) // _BATCH_ROWS)):
            logits, backprop = output.begin_update(features[rows].astype(np.float32))
            backprop(head.loss(logits, targets[rows])[1].astype(np.float32))
            output.finish_update(optimizer)
        scores = rescore(head, validation, docs)
        score = sum(scores.get(key) or 0.0 for key in (head.score_key, f"{head.name}_macro_f"))
        n_stale = 0 if score > best_score else n_stale + 1
        if score >= best_score:
            best, best_score = output.to_bytes(), score
        if n_stale >= _PATIENCE or seconds_left() <= 0:
            break
        optimizer.learn_rate /= 2 if n_stale else 1
    output.from_bytes(best)


def _features(nlp: Language, head: Head, examples: Sequence[Example]) -> tuple[np.ndarray, np.ndarray]:
    features, targets = [], []
    golds = {example.predicted: gold for example, gold in head.labelled(examples)}
    for docs in batch_docs(run_encoder(nlp, [head], golds, batch_size=nlp.batch_size), nlp.batch_size):
        rows, read, _ = head.model.features(docs, head.model.layers[0].predict(docs))
        wanted = np.vstack([head.targets(golds[doc]) for doc in docs])
        known = read & ~np.isnan(wanted).all(axis=1)
        features.append(rows[known].astype(np.float16))
        targets.append(wanted[known].astype(np.float32))
        for doc in docs:
            doc.tensor = doc.tensor[:0].copy()
    return np.concatenate(features), np.concatenate(targets)


def rescore(head: Head, examples: Sequence[Example], docs: list[Doc]) -> dict[str, Any]:
    """Scores after a change to the head. `docs` are those of the examples, and have their vectors."""
    for doc in docs if head.cfg.get("owns") == "doc.ents" else ():
        doc.set_ents([])  # or the last round's entities would stay
    head.set_annotations(docs, head.predict(docs))
    return head.score(examples)

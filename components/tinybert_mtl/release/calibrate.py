"""Temperature scaling, so that a classifier's probabilities can be taken at their word."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize_scalar
from spacy.language import Language
from spacy.training import Example

from ..heads.base import Head
from ..heads.losses import cross_entropy
from ..heads.running import heads_of, run_encoder
from ..heads.textcat import TextClassifier

# Fewer mistakes than this cannot tell how sure a head should be.
_MIN_MISTAKES = 20
_BOUNDS = 0.05, 4.0


def calibrate(nlp: Language, validation: Sequence[Example], heads: Sequence[Head] = ()) -> None:
    """Divides each single-label classifier's last layer by the temperature that fits `validation` best. No text's
    best label changes."""
    for head in heads or heads_of(nlp):
        if not isinstance(head, TextClassifier) or head.cfg["multi_label"]:
            continue
        if labelled := [(example, gold) for example, gold in head.labelled(validation) if head.knows(gold)]:
            docs = run_encoder(nlp, [head], (example.predicted for example, _ in labelled), batch_size=nlp.batch_size)
            targets = np.array([head.targets(gold) for _, gold in labelled])
            temperature = best_temperature(head.model.predict(list(docs)).logits, targets)
            output = head.model.layers[1]
            last = output.layers[-1] if output.layers else output
            for name in last.param_names:
                last.set_param(name, last.get_param(name) / np.float32(temperature))


def best_temperature(logits: np.ndarray, targets: np.ndarray) -> float:
    chosen = np.where(np.isnan(targets), -np.inf, logits).argmax(axis=1)
    if (chosen != np.nanargmax(targets, axis=1)).sum() < _MIN_MISTAKES:
        return 1.0
    return minimize_scalar(lambda temperature: cross_entropy(logits / temperature, targets)[0], bounds=_BOUNDS).x

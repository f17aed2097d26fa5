"""Everything a run needs to go on as if it had never stopped."""

from collections.abc import Iterator
from typing import Any

from spacy.language import Language
from thinc.api import Model, to_numpy

from ..encoders.component import Encoder
from .trainer import Trainer

_MOMENTS = ("mom1", "mom2", "averages")


def capture(trainer: Trainer) -> dict[str, Any]:
    sgd: Any = trainer.sgd
    thinc = {}
    for name, key in _parameter_keys(trainer.nlp):
        moments = {kind: to_numpy(table[key]) for kind in _MOMENTS if key in (table := getattr(sgd, kind) or {})}
        thinc[name] = {"nr_update": sgd.nr_update[key], **moments}
    return {
        "models": {name: model.to_bytes() for name, model in _thinc_models(trainer.nlp)},
        "thinc": thinc,
        "balance": trainer.balance.state if trainer.balance else None,
        "encoder": trainer.optimizer.to_bytes() if trainer.optimizer else None,
    }


def restore(trainer: Trainer, state: dict[str, Any]) -> None:
    sgd: Any = trainer.sgd
    for name, model in _thinc_models(trainer.nlp):
        model.from_bytes(state["models"][name])
    for name, key in _parameter_keys(trainer.nlp):
        stored = state["thinc"][name]
        sgd.nr_update[key] = stored["nr_update"]
        for kind in _MOMENTS:
            table = getattr(sgd, kind)
            if table and key in table and kind not in stored:
                del table[key]
            elif kind in stored:
                table[key] = stored[kind].copy()
    if trainer.balance:
        trainer.balance.state = dict(state["balance"])
    if trainer.optimizer:
        trainer.optimizer.from_bytes(state["encoder"])


def _thinc_models(nlp: Language) -> Iterator[tuple[str, Model]]:
    for name, pipe in nlp.pipeline:
        model = pipe.engine.thinc_network if isinstance(pipe, Encoder) else getattr(pipe, "model", None)
        if isinstance(model, Model):
            yield name, model


def _parameter_keys(nlp: Language) -> Iterator[tuple[str, tuple[int, str]]]:
    """A lasting name for each key of Thinc's optimiser, whose node ids differ from process to process."""
    for name, model in _thinc_models(nlp):
        for i, node in enumerate(model.walk()):
            for parameter in node.param_names:
                yield f"{name}/{i}/{parameter}", (node.id, parameter)

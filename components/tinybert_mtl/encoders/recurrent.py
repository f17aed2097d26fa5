"""An LSTM with dropout on its inputs and its state. Thinc's own has neither."""

from collections.abc import Callable
from typing import Any

import numpy as np
from spacy.util import registry
from thinc.api import Model, NumpyOps, Ragged, glorot_uniform_init

from .packing import Packing

_OPS = NumpyOps()


@registry.layers("tinybert_mtl.LSTM.v1")
def build_lstm(units: int, bidirectional: bool = True, dropout: float = 0.0, recurrent_dropout: float = 0.0) -> Model:
    """Each direction has `units`. A sequence keeps its dropout masks from step to step (Gal and Ghahramani 2016)."""
    return Model(
        "lstm",
        _forward,
        init=_init,
        dims={"nO": units * (1 + bidirectional), "nI": None},
        params={"W": None, "U": None, "b": None},
        attrs={"directions": 1 + bidirectional, "rates": [dropout, recurrent_dropout]},
    )


def _init(model: Model, X: Ragged, Y: Any = None) -> None:
    """The gates stand in the order input, forget, output, candidate."""
    model.set_dim("nI", X.dataXd.shape[1])
    directions = model.attrs["directions"]
    units = model.get_dim("nO") // directions
    for name, n_inputs in (("W", model.get_dim("nI")), ("U", units)):
        model.set_param(name, np.stack([glorot_uniform_init(_OPS, (n_inputs, 4 * units)) for _ in range(directions)]))
    model.set_param("b", np.tile(np.repeat(np.array([0, 1, 0, 0], dtype=np.float32), units), (directions, 1, 1)))


def _forward(model: Model, X: Ragged, is_train: bool) -> tuple[Ragged, Callable[[Ragged], Ragged]]:
    """Arrays have an axis for the directions first, and their rows in the order of the packing."""
    W, U, b = map(model.get_param, ("W", "U", "b"))
    directions, units, _ = U.shape
    packing = Packing(X.lengths)
    order = np.stack([packing.forwards, packing.backwards][:directions])
    places = np.concatenate([np.arange(step.stop - step.start) for step in packing.steps])
    kept_inputs, kept_states = (
        _OPS.get_dropout_mask((directions, len(X.lengths), width), rate * is_train)[:, places]
        for width, rate in zip((W.shape[1], units), model.attrs["rates"], strict=True)
    )
    inputs = X.dataXd[order] * kept_inputs
    gates = inputs @ W + b
    states, cells, earlier_states, earlier_cells = np.zeros((4, *order.shape, units), dtype=gates.dtype)
    i, f, o, g = np.split(gates, 4, axis=2)
    steps: list[tuple[slice | None, slice]] = [(None, packing.steps[0]), *packing.links()]
    for before, now in steps:
        if before:
            earlier_states[:, now], earlier_cells[:, now] = states[:, before] * kept_states[:, now], cells[:, before]
            gates[:, now] += earlier_states[:, now] @ U
        gates[:, now, : 3 * units] = 0.5 + 0.5 * np.tanh(0.5 * gates[:, now, : 3 * units])  # the sigmoid
        np.tanh(g[:, now], out=g[:, now])
        cells[:, now] = f[:, now] * earlier_cells[:, now] + i[:, now] * g[:, now]
        states[:, now] = o[:, now] * np.tanh(cells[:, now])
    unpack = np.arange(directions)[:, None], order.argsort(axis=1)

    def backprop(dY: Ragged) -> Ragged:
        d_states = dY.dataXd.reshape(-1, directions, units)[order, unpack[0]]
        d_cells, squashed = np.zeros_like(cells), np.tanh(cells)
        through_output = o * (1 - squashed**2)
        d_gates = np.stack(
            [g * i * (1 - i), earlier_cells * f * (1 - f), squashed * o * (1 - o), i * (1 - g**2)], axis=2
        )
        for before, now in reversed(steps):
            d_cell = d_cells[:, now] + d_states[:, now] * through_output[:, now]
            d_gates[:, now] *= np.stack([d_cell, d_cell, d_states[:, now], d_cell], axis=2)
            if before:
                d_cells[:, before] = d_cell * f[:, now]
                d_states[:, before] += d_gates[:, now].reshape(directions, -1, 4 * units) @ U.mT * kept_states[:, now]
        d_gates = d_gates.reshape(gates.shape)
        model.inc_grad("W", inputs.mT @ d_gates)
        model.inc_grad("U", earlier_states.mT @ d_gates)
        model.inc_grad("b", d_gates.sum(axis=1, keepdims=True))
        return Ragged((d_gates @ W.mT * kept_inputs)[unpack].sum(axis=0), X.lengths)

    return Ragged(np.hstack(list(states[unpack])), X.lengths), backprop

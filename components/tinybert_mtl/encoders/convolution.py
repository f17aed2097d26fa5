"""Convolutions over sequences laid end to end. Unlike Thinc's, they need no padding to keep the sequences apart."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from spacy.util import registry
from thinc.api import Model, Ragged

Backprop = Callable[[Ragged], Ragged]


@registry.layers("tinybert_mtl.CNN.v1")
def build_cnn(units: int, window: int = 3) -> Model:
    """One convolution."""
    if window % 2 == 0:
        raise ValueError(f"A convolution's window must be odd, not {window}.")
    return _convolution(units, range(-(window // 2), window // 2 + 1))


@registry.layers("tinybert_mtl.ResidualCNN.v1")
def build_residual_cnn(units: int, dilations: list[int]) -> Model:
    """A projection, then `x + convolution(relu(x))` for each dilation."""
    blocks = [_convolution(units, (-step, 0, step), scale=0.5) for step in dilations]
    return Model(
        "residual-cnn",
        _forward_stack,
        init=_init_stack,
        dims={"nO": units},
        layers=[_convolution(units, (0,)), *blocks],
    )


def _init_stack(model: Model, X: Ragged, Y: Any = None) -> None:
    for layer in model.layers:
        X = layer.initialize(X=X).predict(X)


def _forward_stack(model: Model, X: Ragged, is_train: bool) -> tuple[Ragged, Backprop]:
    projected, backprop_projection = model.layers[0](X, is_train)
    states, callbacks = projected.data, []
    for block in model.layers[1:]:
        active = np.maximum(states, 0)
        change, callback = _convolve(block, active, X.lengths)
        states += change
        callbacks += [(active, callback)] if is_train else []

    def backprop(dY: Ragged) -> Ragged:
        d_states = dY.data
        for active, callback in reversed(callbacks):
            d_states = d_states + callback(d_states) * (active > 0)
        return backprop_projection(Ragged(d_states, X.lengths))

    return projected, backprop


def _convolution(units: int, offsets: Sequence[int], scale: float = 1.0) -> Model:
    return Model(
        "convolution",
        _forward,
        init=_init,
        dims={"nO": units},
        params={"W": None, "b": None},
        attrs={"offsets": list(offsets), "scale": scale},
    )


def _init(model: Model, X: Ragged, Y: Any = None) -> None:
    shape = X.data.shape[1] * len(model.attrs["offsets"]), model.get_dim("nO")
    model.set_param("W", np.random.normal(0, model.attrs["scale"] / shape[0] ** 0.5, shape).astype(np.float32))
    model.set_param("b", np.zeros(shape[1], dtype=np.float32))


def _forward(model: Model, X: Ragged, is_train: bool) -> tuple[Ragged, Backprop]:
    Y, backprop = _convolve(model, X.data, X.lengths)
    return Ragged(Y, X.lengths), lambda dY: Ragged(backprop(dY.data), X.lengths)


def _convolve(
    model: Model, X: np.ndarray, lengths: np.ndarray
) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
    W, offsets = model.get_param("W"), model.attrs["offsets"]
    neighbours = _neighbours(tuple(lengths.tolist()), tuple(offsets))
    windows = _gather(X, neighbours)
    Y = windows @ W
    Y += model.get_param("b")

    def backprop(dY: np.ndarray) -> np.ndarray:
        model.inc_grad("W", windows.T @ dY)
        model.inc_grad("b", dY.sum(axis=0))
        # A row is seen by the rows at the opposite offsets, and the offsets are symmetric.
        d_windows = (dY @ W.T).reshape(len(X), len(offsets), -1)
        return sum(_gather(d_windows[:, -1 - i], neighbours[:, i]) for i in range(len(offsets)))  # type: ignore[return-value]

    return Y, backprop


def _gather(X: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    return np.concatenate([X, np.zeros((1, X.shape[1]), X.dtype)]).take(neighbours, axis=0).reshape(len(X), -1)


def _neighbours(lengths: tuple[int, ...], offsets: tuple[int, ...]) -> np.ndarray:
    """For each row, the rows at `offsets` from it; -1 outside its sequence. Single short texts share theirs."""
    return (_find_cached if len(lengths) == 1 and lengths[0] <= 100 else _find_neighbours)(lengths, offsets)


def _find_neighbours(lengths: tuple[int, ...], offsets: tuple[int, ...]) -> np.ndarray:
    stops = np.repeat(np.cumsum(lengths), lengths)[:, None]
    rows = np.arange(len(stops))[:, None] + offsets
    return np.where((rows < stops) & (rows >= stops - np.repeat(lengths, lengths)[:, None]), rows, -1)


_find_cached = lru_cache(1024)(_find_neighbours)

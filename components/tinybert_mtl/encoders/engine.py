"""What every engine shares: the way from docs through windows to vectors."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np
from spacy.tokens import Doc
from thinc.api import Shim

from .pieces import Piecer
from .windows import Batch, Windows

Vectors = list[np.ndarray]
Channel = Literal["tokens", "summary", "embeddings"]
"""The last layer's state of each token; that of `[CLS]`, as one row; or each token's state before the first layer."""
Reading = dict[Channel, Vectors]


class Update(NamedTuple):
    """`backward` sends whatever has been added to `gradients` into the network."""

    reading: Reading
    gradients: Reading
    backward: Callable[[], None]


class Engine(Shim):
    """Holds a transformer. Subclasses say how to run, store and load it."""

    piecer: Piecer
    width: int
    backbone: str
    can_learn = False

    def __init__(self, window: int) -> None:
        super().__init__(None)
        if window < 8:
            raise ValueError(f"The encoder's window must hold at least 8 pieces, not {window}.")
        self.window = window

    def batches(self, windows: Windows) -> list[Batch]:
        raise NotImplementedError

    def run(self, batches: Sequence[Batch], *, embeddings: bool) -> Iterable[np.ndarray]:
        """The last layer's states for each batch, with the `embeddings` beside them if those are wanted. The work may
        go on in the background until they are read."""
        raise NotImplementedError

    def speed_up(self, gpu: int) -> None:
        """Trade some precision for speed, for training and teaching, on the GPU `gpu` if it can and that is not -1."""

    def plan(self, docs: Sequence[Doc]) -> tuple[Windows, list[Batch]]:
        if not hasattr(self, "piecer"):
            raise ValueError("The encoder has no weights yet. Call nlp.initialize(), or load a trained pipeline.")
        windows = Windows(docs, self.piecer, self.window)
        return windows, self.batches(windows)

    def submit(self, docs: Sequence[Doc], channels: Collection[Channel]) -> Callable[[], Reading]:
        """Start on `docs`. The returned function waits for their vectors."""
        windows, batches = self.plan(docs)
        states = self.run(batches, embeddings="embeddings" in channels)
        return lambda: self.split(windows, windows.pool(batches, states, self.pooled_width(channels)), channels)

    def pooled_width(self, channels: Collection[Channel]) -> int:
        return self.width * (1 + ("embeddings" in channels))

    def split(self, windows: Windows, pooled: np.ndarray, channels: Collection[Channel]) -> Reading:
        last, first = pooled[:, : self.width], pooled[:, self.width :]
        return {
            channel: windows.summary_rows(last)
            if channel == "summary"
            else windows.token_rows(last if channel == "tokens" else first)
            for channel in channels
        }

    def begin_update(self, docs: Sequence[Doc], channels: Collection[Channel], *, dropout: float) -> Update:
        raise ValueError(
            "An exported encoder cannot learn. Train from the folder it was exported from, or list it under both "
            "training.frozen_components and training.annotating_components."
        )

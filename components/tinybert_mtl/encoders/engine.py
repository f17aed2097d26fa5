"""What every engine shares: the way from docs through windows to token vectors."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
from spacy.tokens import Doc
from thinc.api import Shim

from .pieces import Piecer
from .windows import Batch, Windows

Vectors = list[np.ndarray]


class Engine(Shim):
    """Holds a transformer. Subclasses say how to run, store and load it."""

    piecer: Piecer
    width: int
    backbone: str

    def __init__(self, window: int) -> None:
        super().__init__(None)
        if window < 8:
            raise ValueError(f"The encoder's window must hold at least 8 pieces, not {window}.")
        self.window = window

    @staticmethod
    def batches(windows: Windows) -> list[Batch]:
        raise NotImplementedError

    def run(self, batches: Sequence[Batch]) -> Iterable[np.ndarray]:
        """The last layer's states for each batch. The work may go on in the background until they are read."""
        raise NotImplementedError

    def plan(self, docs: Sequence[Doc]) -> tuple[Windows, list[Batch]]:
        if not hasattr(self, "piecer"):
            raise ValueError("The encoder has no weights yet. Call nlp.initialize(), or load a trained pipeline.")
        windows = Windows(docs, self.piecer, self.window)
        return windows, self.batches(windows)

    def submit(self, docs: Sequence[Doc]) -> Callable[[], Vectors]:
        """Start on `docs`. The returned function waits for their token vectors."""
        windows, batches = self.plan(docs)
        states = self.run(batches)
        return lambda: windows.pool(batches, states, self.width)

    def begin_update(self, docs: Sequence[Doc]) -> tuple[Vectors, Callable[[Vectors], None]]:
        raise ValueError(
            "An exported encoder cannot learn. Train from the folder it was exported from, or list it under both "
            "training.frozen_components and training.annotating_components."
        )

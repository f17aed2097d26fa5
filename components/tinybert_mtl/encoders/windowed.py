"""What the transformer engines share: the way from docs through windows to vectors."""

from collections.abc import Callable, Collection, Iterable, Sequence

import numpy as np
from spacy.tokens import Doc

from .engine import NO_WEIGHTS, Channel, Engine, Reading
from .pieces import Piecer
from .windows import Batch, Windows


class WindowedEngine(Engine):
    piecer: Piecer

    def __init__(self, window: int, clean_tweets: bool) -> None:
        super().__init__()
        if window < 8:
            raise ValueError(f"The encoder's window must hold at least 8 pieces, not {window}.")
        self.window, self.clean_tweets = window, clean_tweets

    def batches(self, windows: Windows) -> list[Batch]:
        raise NotImplementedError

    def run(self, batches: Sequence[Batch], *, embeddings: bool) -> Iterable[np.ndarray]:
        """The last layer's states for each batch, with the `embeddings` beside them if those are wanted. The work may
        go on in the background until they are read, and each may be overwritten once the next is."""
        raise NotImplementedError

    def measure(self, doc: Doc) -> int:
        return 2 + (self.piecer.count(doc) if hasattr(self, "piecer") else len(doc))

    def plan(self, docs: Sequence[Doc]) -> tuple[Windows, list[Batch]]:
        if not hasattr(self, "piecer"):
            raise ValueError(NO_WEIGHTS)
        windows = Windows(docs, self.piecer, self.window)
        return windows, self.batches(windows)

    def submit(self, docs: Sequence[Doc], channels: Collection[Channel]) -> Callable[[], Reading]:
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

"""Word pieces to windows that fit the encoder, and the windows' states back to token vectors."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np
from spacy.tokens import Doc
from thinc.api import NumpyOps

from ..docs import doc_kind, pair_boundary
from .pieces import Piecer

_OPS = NumpyOps()


class Batch(NamedTuple):
    """Windows as rows. `tokens` gives each position's row in the pooled states."""

    ids: np.ndarray
    shapes: np.ndarray
    segments: np.ndarray
    mask: np.ndarray
    tokens: np.ndarray

    @property
    def inputs(self) -> list[np.ndarray]:
        return [self.ids, self.shapes, self.segments, self.mask]


def text_windows(start: int, stop: int, room: int, breaks: Sequence[int]) -> Iterator[range]:
    """Cover a text's pieces. A window ends at a sentence break in its second half or, with none there, overlaps
    the next by a quarter."""
    while stop - start > room:
        n_before = bisect_right(breaks, start + room)
        if n_before and breaks[n_before - 1] > start + room // 2:
            yield range(start, breaks[n_before - 1])
            start = breaks[n_before - 1]
        else:
            yield range(start, start + room)
            start += room - room // 4
    if stop > start:
        yield range(start, stop)


def pair_windows(first: range, second: range, room: int) -> Iterator[tuple[range, range]]:
    """Cover both texts, sliding over them in step: start beside start, end beside end. A short text stands whole in
    every window."""
    if not first or not second:
        return
    sizes = [min(len(text), max(room // 2, room - len(other))) for text, other in ((first, second), (second, first))]
    n_windows = max(-(-len(first) // sizes[0]), -(-len(second) // sizes[1]))

    def part(text: range, size: int, i: int) -> range:
        offset = i * (len(text) - size) // max(n_windows - 1, 1)
        return text[offset : offset + size]

    for i in range(n_windows):
        yield part(first, sizes[0], i), part(second, sizes[1], i)


class Windows:
    """The encoder's input for some docs, in windows of at most `size` pieces."""

    def __init__(self, docs: Sequence[Doc], piecer: Piecer, size: int) -> None:
        pieces = piecer(docs)
        self._size, self._doc_starts, self._n_separators = size, pieces.doc_starts, piecer.n_separators
        # Pooled states have a row for each token, a spare one, and one for each doc's start marker.
        self._spare = pieces.doc_starts[-1]
        self._n_pooled = self._spare + 1 + len(docs)
        # A window is a list of indices into these arrays, which end with the end marker, padding and the start markers.
        self._end, self._pad, first_start = range(len(pieces.ids), len(pieces.ids) + 3)
        self._ids = np.append(pieces.ids, [piecer.end_id, 0, *[piecer.start_id] * len(docs)])
        self._shapes = np.append(pieces.shapes, [0] * (2 + len(docs)))
        n_pieces = np.concatenate([np.diff(pieces.token_starts), [2], np.ones(len(docs), dtype=int)])
        self._tokens = np.repeat(np.arange(self._n_pooled, dtype=np.int32), n_pieces)
        self._rows = [
            [start, *row, self._end]
            for start, (doc, (first, stop)) in enumerate(
                zip(docs, pairwise(self._doc_starts), strict=True), first_start
            )
            for row in self._doc_rows(doc, pieces.token_starts[first : stop + 1])
        ]

    def _doc_rows(self, doc: Doc, token_starts: np.ndarray) -> list[Sequence[int]]:
        boundary = pair_boundary(doc)
        if boundary is None:
            return self._text_rows(doc, token_starts, 0, len(doc))
        if doc_kind(doc) == "match":
            return self._text_rows(doc, token_starts, 0, boundary) + self._text_rows(
                doc, token_starts, boundary, len(doc)
            )
        texts = range(token_starts[0], token_starts[boundary]), range(token_starts[boundary], token_starts[-1])
        between = [self._end] * self._n_separators
        return [[*a, *between, *b] for a, b in pair_windows(*texts, self._size - 2 - len(between))]

    def _text_rows(self, doc: Doc, token_starts: np.ndarray, first: int, end: int) -> list[Sequence[int]]:
        start, stop, room = int(token_starts[first]), int(token_starts[end]), self._size - 2
        breaks = []
        if stop - start > room:
            breaks = [
                int(token_starts[t.i + 1]) for t in doc[first:end] if t.text in (".", "!", "?") or "\n\n" in t.text
            ]
        return list(text_windows(start, stop, room, breaks))

    def tight_batches(self, max_pieces: int) -> Iterator[Batch]:
        """Windows of similar length together, each batch padded to its longest."""
        rows = sorted(self._rows, key=len, reverse=True)
        start = 0
        while start < len(rows):
            length = len(rows[start])
            stop = start + max(max_pieces // length, 1)
            yield self._batch(rows[start:stop], length)
            start = stop

    def regular_batches(self, max_pieces: int) -> Iterator[Batch]:
        """Batches in few shapes, for a runtime that spends time and memory on each new one. A window's padding
        follows from its own length alone, so its states do not depend on the windows beside it."""
        for length, group in groupby(sorted(self._rows, key=len, reverse=True), lambda row: self._padded(len(row))):
            rows = list(group)
            start = 0
            while start < len(rows):
                n_fitting = min(max(max_pieces // length, 1), len(rows) - start)
                stop = start + (1 << n_fitting.bit_length() - 1)
                yield self._batch(rows[start:stop], length)
                start = stop

    def _padded(self, length: int) -> int:
        """4, 8, 12 ... 32, 40, 48 ... 64, 80, 96 ..."""
        step = 1 << max((length - 1).bit_length() - 3, 2)
        return min(-(-length // step) * step, self._size)

    def _batch(self, rows: list[list[int]], length: int) -> Batch:
        index = np.array([row + [self._pad] * (length - len(row)) for row in rows])
        is_end, mask = index == self._end, index != self._pad
        segments = (is_end.cumsum(axis=1) - is_end) * mask
        return Batch(self._ids[index], self._shapes[index], segments, mask.astype(np.float32), self._tokens[index])

    def pool(self, batches: Sequence[Batch], states: Iterable[np.ndarray], width: int) -> np.ndarray:
        """Each token's mean state over its pieces, in every window that holds them, and each doc's mean state of the
        start marker. A token with no pieces (white space, invisible characters) gets zeros, which is how heads know
        to pass over it."""
        sums = np.zeros((self._n_pooled, width), dtype=np.float32)
        for batch, state in zip(batches, states, strict=True):
            _OPS.scatter_add(sums, batch.tokens.ravel(), state.reshape(-1, width))
        sums *= self._shares(batches)
        return sums

    def unpool(self, batches: Sequence[Batch], d_pooled: np.ndarray) -> list[np.ndarray]:
        """The gradient of `pool`."""
        d_sums = d_pooled * self._shares(batches)
        return [d_sums[batch.tokens] for batch in batches]

    def token_rows(self, pooled: np.ndarray) -> list[np.ndarray]:
        """A view for each doc."""
        return [pooled[start:stop] for start, stop in pairwise(self._doc_starts)]

    def summary_rows(self, pooled: np.ndarray) -> list[np.ndarray]:
        """A view of one row for each doc."""
        return list(pooled[self._spare + 1 :, None])

    def _shares(self, batches: Sequence[Batch]) -> np.ndarray:
        counts = np.bincount(
            np.concatenate([[self._spare], *(b.tokens.ravel() for b in batches)]), None, self._n_pooled
        )
        return 1 / np.maximum(counts, 1, dtype=np.float32)[:, None]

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


def _split(doc: Doc, token_starts: np.ndarray, first: int, end: int, room: int) -> Iterator[range]:
    """The windows over the tokens from `first` to `end`."""
    start, stop = int(token_starts[first]), int(token_starts[end])
    breaks = []
    if stop - start > room:
        breaks = [int(token_starts[t.i + 1]) for t in doc[first:end] if t.text in (".", "!", "?") or "\n\n" in t.text]
    return text_windows(start, stop, room, breaks)


class Windows:
    """The encoder's input for some docs, in windows of at most `size` pieces."""

    def __init__(self, docs: Sequence[Doc], piecer: Piecer, size: int) -> None:
        pieces = piecer(docs)
        self._size, self._doc_starts = size, pieces.doc_starts
        # Pooled states have a row for each token, a spare one, and one for each doc's summary.
        self._spare = pieces.doc_starts[-1]
        self._n_pooled = self._spare + 1 + len(docs)
        # A window is a list of indices into the arrays below: the pieces, the padding, then each doc's markers.
        self._pad = len(pieces.ids)
        markers, marker_rows = [(0, 0)], [self._spare]
        second_texts = np.zeros(self._pad, dtype=np.int64)
        self._rows: list[list[int]] = []
        for i, (doc, (first, stop)) in enumerate(zip(docs, pairwise(self._doc_starts), strict=True)):
            token_starts, boundary = pieces.token_starts[first : stop + 1], pair_boundary(doc)
            is_pair = boundary is not None and doc_kind(doc) != "match"
            frame = piecer.pair_frame if is_pair else piecer.text_frame
            own = range(self._pad + len(markers), self._pad + len(markers) + frame.size)
            start, end = own[: len(frame.start)], own[-len(frame.end) :]
            markers += [*frame.start, *frame.between, *frame.end]
            marker_rows += [self._spare] * len(own)
            marker_rows[-len(own) if start else -1] += 1 + i
            if is_pair:
                texts = range(token_starts[0], token_starts[boundary]), range(token_starts[boundary], token_starts[-1])
                second_texts[texts[1].start : texts[1].stop] = 1
                between = own[len(start) : -len(end)]
                room = size - len(own)
                if doc_kind(doc) == "question":
                    asked = texts[0][: room // 2]
                    context = _split(doc, token_starts, boundary or 0, len(doc), room - len(asked)) if asked else ()
                    parts: Iterable[tuple[range, range]] = ((asked, part) for part in context)
                else:
                    parts = pair_windows(*texts, room)
                self._rows += [[*start, *a, *between, *b, *end] for a, b in parts]
            else:
                for extent in pairwise([0, len(doc)] if boundary is None else [0, boundary, len(doc)]):
                    self._rows += [[*start, *a, *end] for a in _split(doc, token_starts, *extent, size - len(own))]
        marker_ids, marker_segments = np.array(markers).T
        self._ids, self._segments = np.append(pieces.ids, marker_ids), np.append(second_texts, marker_segments)
        self._shapes = np.append(pieces.shapes, np.zeros_like(marker_ids))
        self._tokens = np.append(np.arange(self._spare).repeat(np.diff(pieces.token_starts)), marker_rows).astype(
            np.int32
        )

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
        mask = (index != self._pad).astype(np.float32)
        return Batch(self._ids[index], self._shapes[index], self._segments[index], mask, self._tokens[index])

    def pool(self, batches: Sequence[Batch], states: Iterable[np.ndarray], width: int) -> np.ndarray:
        """Each token's mean state over its pieces, in every window that holds them, and each doc's mean state of its
        summary marker. A token with no pieces (white space, invisible characters) gets zeros, which is how heads know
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

"""Word pieces to windows that fit the encoder, and the windows' states back to token vectors."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise, starmap
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from spacy.tokens import Doc
from thinc.api import NumpyOps

from ..docs import doc_kind, pair_boundary
from .pieces import Piecer

_OPS = NumpyOps()
# Longer rows leave smaller gaps, but attention takes time with the square of a row's length.
_PACKED_ROW = 64
_WORTH_PACKING = 0.8
Row = list[list[int]]
"""Some windows, each as the indices of its pieces."""


class Batch(NamedTuple):
    """A row holds one window or several. `places` counts from 0 in each, and is 0 for padding, which `mask` leaves out.
    `tokens` gives each position's row in the pooled states."""

    ids: np.ndarray
    shapes: np.ndarray
    segments: np.ndarray
    places: np.ndarray
    mask: np.ndarray
    tokens: np.ndarray

    @property
    def inputs(self) -> list[np.ndarray]:
        return [self.ids, self.shapes, self.segments, self.places]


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


def _padded(length: int) -> int:
    """16, 32 ... 128, 160 ... A row that fills whole vector registers is rounded alike wherever a window stands in it,
    so a text's result does not depend on its neighbours."""
    step = 1 << max((length - 1).bit_length() - 3, 4)
    return -(-length // step) * step


def _by_length(rows: list[Row], max_pieces: int) -> list[tuple[list[Row], int]]:
    """Groups of at most `max_pieces` with their padding, each with the length of its longest row."""
    rows = sorted(rows, key=lambda row: -sum(map(len, row)))
    groups, start = [], 0
    while start < len(rows):
        length = sum(map(len, rows[start]))
        stop = start + max(max_pieces // length, 1)
        groups.append((rows[start:stop], length))
        start = stop
    return groups


class Windows:
    """The encoder's input for some docs, in windows of at most `size` pieces."""

    def __init__(self, docs: Sequence[Doc], piecer: Piecer, size: int) -> None:
        pieces = piecer(docs)
        self._doc_starts = pieces.doc_starts
        # Pooled states have a row for each token, a spare one, and one for each doc's summary.
        self._spare = pieces.doc_starts[-1]
        self._n_pooled = self._spare + 1 + len(docs)
        # A window is a list of indices into the arrays below: the pieces, the padding, then each doc's markers.
        self._pad = len(pieces.ids)
        markers, marker_rows = [(0, 0)], [self._spare]
        second_texts = np.zeros(self._pad, dtype=np.int64)
        self._windows: list[list[int]] = []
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
                self._windows += [[*start, *a, *between, *b, *end] for a, b in parts]
            else:
                for extent in pairwise([0, len(doc)] if boundary is None else [0, boundary, len(doc)]):
                    self._windows += [[*start, *a, *end] for a in _split(doc, token_starts, *extent, size - len(own))]
        marker_ids, marker_segments = np.array(markers).T
        self._ids, self._segments = np.append(pieces.ids, marker_ids), np.append(second_texts, marker_segments)
        self._shapes = np.append(pieces.shapes, np.zeros_like(marker_ids))
        self._tokens = np.append(np.arange(self._spare).repeat(np.diff(pieces.token_starts)), marker_rows).astype(
            np.int32
        )

    def tight_batches(self, max_pieces: int) -> Iterator[Batch]:
        """Rows of similar length together, each batch padded to its longest. Windows share rows if they differ so much
        in length that this pays for the wider attention."""
        apart = _by_length([[window] for window in self._windows], max_pieces)
        packed = _by_length([row for _, row in self._packed_rows()], max_pieces)
        n_apart, n_packed = (sum(len(rows) * length for rows, length in way) for way in (apart, packed))
        return starmap(self._batch, packed if n_packed < _WORTH_PACKING * n_apart else apart)

    def packed_batches(self, max_pieces: int) -> Iterator[Batch]:
        """Batches with little padding and in few shapes, for a runtime that spends time and memory on each new one."""
        for length, group in groupby(self._packed_rows(), itemgetter(0)):
            rows = [row for _, row in group]
            start = 0
            while start < len(rows):
                n_fitting = min(max(max_pieces // length, 1), len(rows) - start)
                stop = start + (1 << n_fitting.bit_length() - 1)
                yield self._batch(rows[start:stop], length)
                start = stop

    def _packed_rows(self) -> Iterator[tuple[int, Row]]:
        """Each row with its padded length, longest first. The longest window that still fits goes in next."""
        left = sorted(self._windows, key=len)
        n_left = sum(map(len, left))
        while left:
            row, length = [], _padded(max(len(left[-1]), min(n_left, _PACKED_ROW)))
            room = length
            while n_fitting := bisect_right(left, room, key=len):
                row.append(left.pop(n_fitting - 1))
                room -= len(row[-1])
            n_left -= length - room
            yield length, row

    def _batch(self, rows: list[Row], length: int) -> Batch:
        indices: list[int] = []
        places: list[int] = []
        for row in rows:
            for window in row:
                indices += window
                places += range(len(window))
            n_missing = -len(indices) % length
            indices += [self._pad] * n_missing
            places += [0] * n_missing
        index, place = np.array([indices, places], dtype=np.int64).reshape(2, -1, length)
        return Batch(
            self._ids[index], self._shapes[index], self._segments[index], place, index != self._pad, self._tokens[index]
        )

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

"""The rows of several sequences, laid end to end."""

from collections.abc import Sequence, Sized
from itertools import accumulate, pairwise

import numpy as np


def by_doc(rows: np.ndarray, docs: Sequence[Sized]) -> list[np.ndarray]:
    return [rows[start:stop] for start, stop in pairwise(accumulate(map(len, docs), initial=0))]


def read_lengths(docs: Sequence[Sized], read: np.ndarray) -> np.ndarray:
    """How many tokens are `read` in each doc that has any."""
    counts = np.bincount(np.repeat(np.arange(len(docs)), [*map(len, docs)])[read])
    return counts[counts > 0].astype(np.int32)


def with_zeros(rows: np.ndarray, read: np.ndarray) -> np.ndarray:
    """The rows of the tokens that were `read`, with zeros for those between them."""
    padded = np.zeros((len(read), rows.shape[1]), dtype=np.float32)
    padded[read] = rows
    return padded


class Packing:
    """An order in which a loop over time can take all sequences at once.

    `forwards` lists the first row of every sequence, longest sequence first, then every second row, and so on;
    `backwards` does the same from the ends. `steps` are the slices of both, each no longer than the last.
    """

    def __init__(self, lengths: np.ndarray) -> None:
        starts = np.cumsum(lengths) - lengths
        owners = np.repeat(np.arange(len(lengths)), lengths)
        times = np.arange(len(owners)) - starts[owners]
        self.forwards = np.lexsort((owners, -lengths[owners], times))
        self.backwards = (starts[owners] + lengths[owners] - 1 - times)[self.forwards]
        self.steps = [slice(*extent) for extent in pairwise([0, *np.bincount(times).cumsum().tolist()])]

    def links(self) -> list[tuple[slice, slice]]:
        """For each step but the first: the rows that come just before its own, and its own."""
        return [(slice(last.start, last.start + now.stop - now.start), now) for last, now in pairwise(self.steps)]

"""Decoding entity tags so that the sequence is always valid.

Tag 0 is "outside"; then each entity type has four: begin, inside, last and unit.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from .crf import viterbi

PREFIXES = "BILU"


@cache
def _grammar(n_tags: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Which tags may start a sequence, which may end one, and which may follow which."""
    kind, position = np.divmod(np.arange(n_tags) - 1, 4)  # "outside" comes out as a unit of no kind
    starts, ends = np.isin(position, (0, 3)), np.isin(position, (2, 3))
    follows = np.where(ends[:, None], starts, ~starts & (kind[:, None] == kind))
    return starts, ends, follows


@cache
def _penalties(n_tags: int) -> np.ndarray:
    """The grammar as the transitions of a CRF."""
    starts, ends, follows = _grammar(n_tags)
    return np.where(np.block([[follows, ends[:, None]], [starts, np.array(False)]]), np.float32(0), -np.inf)


def best_tags(logits: np.ndarray, starts: np.ndarray, transitions: np.ndarray | None = None) -> np.ndarray:
    """The best valid tags for several sequences laid end to end. `starts` marks the first token of each."""
    may_start, may_end, follows = _grammar(logits.shape[1])
    tags = logits.argmax(axis=1)
    if not len(tags):
        return tags
    sequences, penalties = starts.cumsum() - 1, _penalties(logits.shape[1])
    if transitions is not None:
        return viterbi(logits, np.bincount(sequences), penalties + transitions)
    # Where each token's own best tag gives a valid sequence, as it mostly does, no search can do better.
    valid = may_start[tags]
    valid[1:] = np.where(starts[1:], valid[1:] & may_end[tags[:-1]], follows[tags[:-1], tags[1:]])
    if valid.all() and may_end[tags[-1]]:
        return tags
    # The search takes a step for each token of the longest sequence, so long ones are cut where that loses nothing.
    sequences = (starts | _surely_outside(logits)).cumsum() - 1
    (broken,) = (~valid).nonzero()
    rows = np.isin(sequences, [*sequences[broken], *sequences[broken - 1], sequences[-1]])
    tags[rows] = viterbi(logits[rows], np.unique_counts(sequences[rows]).counts, penalties)
    return tags


def _surely_outside(logits: np.ndarray) -> np.ndarray:
    """Tokens that gain more by being outside than it costs to end an entity before them and begin one after."""
    begin, inside, last, unit = (logits[:, 1 + i :: len(PREFIXES)] for i in range(len(PREFIXES)))
    gains = logits[:, 0] - logits[:, 1:].max(axis=1)
    gains[1:] -= np.maximum(begin - unit, inside - last).max(axis=1, initial=0)[:-1]
    gains[:-1] -= np.maximum(inside - begin, last - unit).max(axis=1, initial=0)[1:]
    return gains > 0


def entities(tags: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The first token, last token and type of each entity in valid tags."""
    position = np.where(tags > 0, (tags - 1) % 4, -1)
    first, last = ((position == 0) | (position == 3)).nonzero()[0], (position >= 2).nonzero()[0]
    return first, last, (tags[first] - 1) // 4


def from_iob(probabilities: np.ndarray, names: Sequence[str]) -> tuple[np.ndarray, list[str]]:
    """One sequence's probabilities of IOB1 or IOB2 tags as those of BILUO tags, with their names. Tokens are taken to
    be independent."""
    by_name = dict(zip(names, probabilities.T, strict=True))
    nothing = np.zeros(len(probabilities))
    columns = {name: column for name, column in by_name.items() if name[1:2] != "-"}
    for label in dict.fromkeys(name[2:] for name in names if name[1:2] == "-"):
        begin, inside = by_name.get(f"B-{label}", nothing), by_name.get(f"I-{label}", nothing)
        after_own_kind, goes_on = np.append(0, begin + inside)[:-1], np.append(inside, 0)[1:]
        starts, continues = begin + inside * (1 - after_own_kind), inside * after_own_kind
        parts = starts * goes_on, continues * goes_on, continues * (1 - goes_on), starts * (1 - goes_on)
        columns |= {f"{prefix}-{label}": part for prefix, part in zip(PREFIXES, parts, strict=True)}
    return np.column_stack(list(columns.values())), list(columns)

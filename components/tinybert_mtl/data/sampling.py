"""An endless, repeatable mixture of a corpus's training sets that can start at any point."""

import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import count

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example

from ..docs import doc_kind, has_same_tokens, lesson_key
from .augment import plain_example, varied_example
from .corpus import Corpus
from .lessons import Lessons

# Examples are drawn in pools, which are sorted by length and cut into batches.
POOL_SIZE = 2000
Position = tuple[int, int]
"""A pool's number, and a batch's number in it."""


def sampling_shares(sizes: Mapping[str, int], exponent: float, boosts: Mapping[str, float]) -> dict[str, float]:
    """An exponent of 1 samples sets in proportion to their size, and 0 samples them equally."""
    weights = {name: size**exponent * boosts.get(name, 1.0) for name, size in sizes.items()}
    return {name: weight / sum(weights.values()) for name, weight in weights.items() if weight}


class _ShuffledSet:
    """A set's docs, epoch after epoch, with one shard in memory."""

    def __init__(self, corpus: Corpus, name: str, nlp: Language, seed: int, lessons: Lessons | None) -> None:
        self._corpus, self._name, self._nlp, self._seed, self._lessons = corpus, name, nlp, seed, lessons
        self._shard_sizes = corpus.shard_sizes("train", name)
        if lessons and name in corpus.manifest["unlabelled"]:
            self._shard_sizes = self._shard_sizes[: lessons.n_shards(name)]
        self._shard = lru_cache(1)(self._read_shard)
        self._order = lru_cache(1)(self._epoch_order)

    def _read_shard(self, shard: int) -> tuple[list[Doc], dict[str, list[np.ndarray]]]:
        docs = list(self._corpus.shard("train", self._name, shard, self._nlp.vocab))
        return docs, self._lessons.read(self._name, shard, docs) if self._lessons else {}

    def _epoch_order(self, epoch: int) -> list[tuple[int, int]]:
        rng = np.random.default_rng([self._seed, epoch])
        shards = rng.permutation(len(self._shard_sizes)).tolist()
        return [(shard, index) for shard in shards for index in rng.permutation(self._shard_sizes[shard]).tolist()]

    def draw(self, n_drawn: int, rng: random.Random | None, *, swap: bool = False) -> Example:
        """The next example: as it stands, or varied with `rng`."""
        epoch, offset = divmod(n_drawn, sum(self._shard_sizes))
        shard, index = self._order(epoch)[offset]
        docs, lessons = self._shard(shard)
        own = {pipe: rows[index] for pipe, rows in lessons.items()}
        by_token = any(rows.ndim == 2 for rows in own.values())
        if rng is None:
            example = plain_example(docs[index])
        else:
            example = varied_example(self._nlp, docs, index, rng, swap=swap and not by_token)
        is_joined = len(example.reference) != len(docs[index])
        for pipe, rows in own.items():
            if not is_joined and (rows.ndim == 1 or has_same_tokens(example)):
                example.predicted.user_data[lesson_key(pipe)] = rows
        return example


def equal_batches(
    corpus: Corpus, nlp: Language, names: Sequence[str], *, rows: int, seed: int, start: Position
) -> Iterator[tuple[Position, list[Example]]]:
    """Batches with the same number of rows from each set, as they stand. Smaller sets come round more often."""
    sets = [_ShuffledSet(corpus, name, nlp, seed, None) for name in names]
    for step in count(start[0]):
        yield (step, 0), [docs.draw(n, None) for docs in sets for n in range(step * rows, (step + 1) * rows)]


class Mixture:
    def __init__(
        self,
        corpus: Corpus,
        nlp: Language,
        shares: Mapping[str, float],
        *,
        seed: int,
        swap: bool,
        lessons: Lessons | None = None,
    ) -> None:
        self._shares, self._seed, self._swap = shares, seed, swap
        self._sets = {name: _ShuffledSet(corpus, name, nlp, seed, lessons) for name in shares}

    def batches(
        self, start: Position, max_size: int, measure: Callable[[Doc], int]
    ) -> Iterator[tuple[Position, list[Example]]]:
        """Batches of examples of similar length, from all sets, that `measure` at most `max_size` with padding."""
        for pool in count(start[0]):
            rng = random.Random(f"{self._seed}/{pool}")
            measured = [(measure(example.predicted), example) for example in self._pool(pool, rng)]
            rng.shuffle(measured)
            batches: list[list[Example]] = []
            # Matches get batches of their own, because the other matches of a batch are their counter-examples.
            for is_match in (False, True):
                batches.append([])
                for length, example in sorted(measured, key=lambda item: item[0]):
                    if (doc_kind(example.predicted) == "match") == is_match:
                        if (len(batches[-1]) + 1) * length > max_size:
                            batches.append([])
                        batches[-1].append(example)
            batches = [batch for batch in batches if batch]
            rng.shuffle(batches)
            yield from (((pool, i), batch) for i, batch in enumerate(batches) if (pool, i) >= start)

    def _pool(self, pool: int, rng: random.Random) -> Iterator[Example]:
        for name, share in self._shares.items():
            for n_drawn in range(int(pool * POOL_SIZE * share), int((pool + 1) * POOL_SIZE * share)):
                yield self._sets[name].draw(n_drawn, rng, swap=self._swap)

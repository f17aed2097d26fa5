"""An endless, repeatable mixture of a corpus's training sets that can start at any point."""

import random
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from itertools import count

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example

from ..docs import doc_kind
from .augment import varied_example
from .corpus import Corpus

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

    def __init__(self, corpus: Corpus, name: str, nlp: Language, seed: int) -> None:
        self._shard_sizes = corpus.shard_sizes("train", name)
        self._seed = seed
        self._shard = lru_cache(1)(lambda index: list(corpus.shard("train", name, index, nlp.vocab)))
        self._order = lru_cache(1)(self._epoch_order)

    def _epoch_order(self, epoch: int) -> list[tuple[int, int]]:
        rng = np.random.default_rng([self._seed, epoch])
        shards = rng.permutation(len(self._shard_sizes)).tolist()
        return [(shard, index) for shard in shards for index in rng.permutation(self._shard_sizes[shard]).tolist()]

    def draw(self, n_drawn: int) -> tuple[list[Doc], int]:
        """The shard that holds the next doc, and its index there."""
        epoch, offset = divmod(n_drawn, sum(self._shard_sizes))
        shard, index = self._order(epoch)[offset]
        return self._shard(shard), index


class Mixture:
    def __init__(self, corpus: Corpus, nlp: Language, shares: Mapping[str, float], *, seed: int, swap: bool) -> None:
        self._nlp, self._shares, self._seed, self._swap = nlp, shares, seed, swap
        self._sets = {name: _ShuffledSet(corpus, name, nlp, seed) for name in shares}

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
                yield varied_example(self._nlp, *self._sets[name].draw(n_drawn), rng, swap=self._swap)

"""What the benchmarks share."""

import random
import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from itertools import chain, islice
from typing import Any

from spacy.tokens import Doc
from spacy.vocab import Vocab
from wasabi import msg

from tinybert_mtl.data.corpus import Corpus
from tinybert_mtl.data.shipped import ARTICLES
from tinybert_mtl.docs import doc_kind

Job = Callable[[Any], object]
ROUNDS = 5


def median_rates(jobs: Mapping[str, Job], items: Sequence[Any]) -> dict[str, float]:
    """Items a second. The jobs take turns on new items each round, after one round of warming up."""
    rates: dict[str, list[float]] = {name: [] for name in jobs}
    for first in range(ROUNDS + 1):
        part = items[first :: ROUNDS + 1]
        for name, job in jobs.items():
            time.sleep(0.3)
            start = time.perf_counter()
            job(part)
            rates[name].append(len(part) / (time.perf_counter() - start))
    return {name: statistics.median(measured[1:]) for name, measured in rates.items()}


def single_texts(corpus: Corpus, split: str, vocab: Vocab, n: int) -> list[Doc]:
    sets = (islice(corpus.docs(split, name, vocab), 2000) for name in corpus.sizes(split) if name != ARTICLES)
    docs = [doc for doc in chain.from_iterable(sets) if doc_kind(doc) == "text"]
    docs = list({doc.text.lower(): doc for doc in reversed(docs)}.values())  # a repeat would be served from a cache
    return random.Random(0).sample(docs, min(n, len(docs)))


def report(title: str, rates: Mapping[str, float]) -> None:
    rows = [(name, f"{rate:,.0f}", f"{rates['ours'] / rate:.2f}x") for name, rate in rates.items()]
    msg.table(rows, header=(title, "texts/s", "ours is"), divider=True)

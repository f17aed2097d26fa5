"""What the benchmarks share."""

import random
import statistics
import subprocess
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple

import psutil
from spacy.tokens import Doc
from spacy.vocab import Vocab
from wasabi import msg

from tinybert_mtl.data.corpus import Corpus
from tinybert_mtl.data.shipped import ARTICLES
from tinybert_mtl.docs import doc_kind

Job = Callable[[Any], object]
ROUNDS = 5
_RATE = "a second"


def timed(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def watched(command: Sequence[str]) -> tuple[float, float]:
    """A program's seconds, and its peak memory in megabytes as seen every 10 ms. The peak that Linux records for a
    child includes its parent's."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(command, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        time.sleep(0.01)
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, process.memory_info().rss)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - start, peak / 1e6


def median_rates(jobs: Mapping[str, Job], items: Sequence[Any]) -> dict[str, float]:
    """Items a second. The jobs take turns on new items each round, after one round of warming up."""
    rates: dict[str, list[float]] = {name: [] for name in jobs}
    for first in range(ROUNDS + 1):
        part = items[first :: ROUNDS + 1]
        for name, job in jobs.items():
            time.sleep(0.3)
            rates[name].append(len(part) / timed(partial(job, part)))
    return {name: statistics.median(measured[1:]) for name, measured in rates.items()}


def single_texts(corpus: Corpus, split: str, vocab: Vocab, n: int) -> list[Doc]:
    sets = (islice(corpus.docs(split, name, vocab), 2000) for name in corpus.sizes(split) if name != ARTICLES)
    docs = [doc for doc in chain.from_iterable(sets) if doc_kind(doc) == "text"]
    docs = list({doc.text.lower(): doc for doc in reversed(docs)}.values())  # a repeat would be served from a cache
    return random.Random(0).sample(docs, min(n, len(docs)))


class Row(NamedTuple):
    """For any `unit` but a rate, less is better."""

    what: str
    peer: str
    ours: float
    theirs: float | None
    unit: str = _RATE

    @property
    def lead(self) -> float | None:
        return self.theirs and (self.ours / self.theirs) ** (1 if self.unit == _RATE else -1)


def rows_against(what: str, rates: Mapping[str, float]) -> list[Row]:
    return [Row(what, peer, rates["ours"], rate) for peer, rate in rates.items() if peer != "ours"]


def print_rows(title: str, rows: Iterable[Row]) -> None:
    """Each as soon as it is measured."""
    msg.divider(title)
    widths = 34, 26, 9, 9, 8, 8
    msg.row(("what", "peer", "ours", "peer", "unit", "our lead"), widths=widths)
    for row in rows:
        ours, theirs = (f"{n:,.{0 if n >= 100 else 2}f}" if n else "" for n in (row.ours, row.theirs))
        msg.row((row.what, row.peer, ours, theirs, row.unit, f"{row.lead:.2f}x" if row.lead else ""), widths=widths)

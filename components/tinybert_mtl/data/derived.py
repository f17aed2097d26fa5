"""Sets made from the rows of other sets, each split from the same split."""

import random
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any

from .records import Record
from .starter import PARAPHRASE

_SAME_MEANING = 4.0
_OTHER_MEANING = 3.3
_MAX_COPIES = 5000


def matches(records: Sequence[Record]) -> list[Record]:
    """The pairs that mean the same. Read apart, they teach `doc.vector`."""
    return [
        Record(record.texts, {}, kind="match")
        for record in records
        if record.labels.get("paraphrase") == PARAPHRASE["1"] or record.labels.get("similarity", 0) >= _SAME_MEANING
    ]


def paragraph_pairs(records: Sequence[Record]) -> Iterator[Record]:
    """Pairs of paragraphs, each side joined from the sides of scored sentence pairs. No public set has long pairs."""
    rng = random.Random(0)
    scored: list[tuple[Any, ...]] = [
        (record.labels["similarity"], *record.texts) for record in records if "similarity" in record.labels
    ]
    scored += [(5.0, first, first) for _, first, _ in scored[::4]]
    scored.sort(key=lambda pair: pair[0] + rng.gauss(0, 0.6))  # neighbours agree roughly, so their mean is a fair label
    while scored:
        scores, first, second = zip(*(scored.pop() for _ in range(min(rng.randint(1, 8), len(scored)))), strict=True)
        labels: dict[str, Any] = {"similarity": fmean(scores)}
        if not _OTHER_MEANING < fmean(scores) < _SAME_MEANING + 0.2:
            labels["paraphrase"] = PARAPHRASE[str(int(fmean(scores) > _SAME_MEANING))]
        yield Record((" ".join(first), " ".join(second)), labels)


def copies(records: Sequence[Record]) -> Iterator[Record]:
    """Texts of every kind and length beside themselves."""
    rng = random.Random(0)
    for record in rng.sample(records, min(len(records) // 10, _MAX_COPIES)):
        words = record.texts[0].split()
        text = " ".join(words[: rng.randint(1, 4)] if rng.random() < 0.2 else words)
        yield Record((text, text), {"similarity": 5.0, "paraphrase": PARAPHRASE["1"]})

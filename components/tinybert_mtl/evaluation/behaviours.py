"""The behavioural suite: what users expect of sentiment and comparisons, put to the public interface."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from spacy.language import Language

from ..data.tables import read_columns
from ..heads.comparison import compare_many
from .scores import Score
from .significance import Tally

IDENTICAL_SIMILARITY = 4.8


@dataclass
class Behaviour:
    """One kind of case: how many there are, and those that failed."""

    kind: str
    head: str
    n_cases: int
    failures: list[dict[str, Any]]

    @property
    def row(self) -> Score:
        passed = np.arange(self.n_cases) >= len(self.failures)
        tally = Tally(np.column_stack([passed, np.ones(self.n_cases)]), np.divide)
        return Score(
            data=f"behaviour: {self.kind}",
            rows=self.n_cases,
            head=self.head,
            measure="share passed",
            score=float(tally.score()),
            interval=list(tally.interval()),
        )


def check_behaviours(nlp: Language, folder: Path) -> Iterator[Behaviour]:
    """A part of the suite is left out if the pipeline lacks its heads."""
    parts = {"sentiment": (_sentiment, {"sentiment"}), "paraphrase": (_pairs, {"paraphrase", "similarity"})}
    for head, (check, needed) in parts.items():
        cases = defaultdict(list)
        for kind, passed, case in check(nlp, folder) if needed <= set(nlp.pipe_names) else ():
            cases[kind].append(None if passed else case)
        yield from (Behaviour(kind, head, len(own), list(filter(None, own))) for kind, own in cases.items())


def _sentiment(nlp: Language, folder: Path) -> Iterator[tuple[str, bool, dict[str, Any]]]:
    rows = list(read_columns(folder / "sentiment.tsv", ["kind", "text", "label"]))
    for row, doc in zip(rows, nlp.pipe(row.text("text") for row in rows), strict=True):
        gold, (label, score) = row.text("label"), doc._.sentiment
        yield row.text("kind"), label == gold, {"text": doc.text, "gold": gold, "predicted": f"{label} ({score:.2f})"}


def _pairs(nlp: Language, folder: Path) -> Iterator[tuple[str, bool, dict[str, Any]]]:
    rows = list(read_columns(folder / "pairs.tsv", ["kind", "text1", "text2", "paraphrase"]))
    pairs = [(row.text("text1"), row.text("text2")) for row in rows]
    for row, (first, second), result in zip(rows, pairs, compare_many(nlp, pairs), strict=True):
        gold = row.choice("paraphrase", {"0": False, "1": True})
        passed = (result.paraphrase >= 0.5) == gold and (first != second or result.similarity >= IDENTICAL_SIMILARITY)
        predicted = f"paraphrase {result.paraphrase:.2f}, similarity {result.similarity:.2f}"
        case = {"text": first, "text2": second, "gold": "paraphrase" if gold else "different", "predicted": predicted}
        yield row.text("kind"), passed, case

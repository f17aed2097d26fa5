"""Short runs of one config that each change one thing."""

from collections.abc import Mapping, Sequence

from ..evaluation.scores import Score, main_scores
from ..reports.page import Table

SETS = ("sst2", "qqp", "stsb", "conll2003", "tweebank_ner")


def table(title: str, results: Mapping[str, Sequence[Score]]) -> Table:
    rows, sets = [], [name for name in SETS if all(name in main_scores(scores) for scores in results.values())]
    for arm, scores in results.items():
        by_set = [main_scores(scores)[name]["score"] for name in sets]
        rows.append([arm, *by_set, sum(by_set) / len(by_set)])
    return Table(title, ["arm", *sets, "mean"], rows)

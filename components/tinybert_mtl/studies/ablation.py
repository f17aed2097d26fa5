"""Short runs of one config that each change one thing."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import srsly
from thinc.api import Config

from ..evaluation.scores import Score
from ..reports.page import Table
from .runs import main_scores, with_settings

SETS = ("sst2", "qqp", "stsb", "conll2003", "tweebank_ner")


def arms(config: Path, changes: Path, folder: Path, settings: Mapping[str, Any]) -> Iterator[tuple[str, Config]]:
    """`changes` is a YAML file with each arm's settings. A component that an arm adds goes before the last pipe."""
    listed: Any = srsly.read_yaml(changes)
    for name, own in listed.items():
        arm = with_settings(config, settings, own, {"paths.output": (folder / name).as_posix()})
        pipeline = arm["nlp"]["pipeline"]
        pipeline[-1:-1] = [pipe for pipe in arm["components"] if pipe not in pipeline]
        yield name, arm


def table(title: str, results: Mapping[str, Sequence[Score]]) -> Table:
    rows = []
    for arm, scores in results.items():
        by_set = [main_scores(scores)[name]["score"] for name in SETS]
        rows.append([arm, *by_set, sum(by_set) / len(by_set)])
    return Table(title, ["arm", *SETS, "mean"], rows)

"""One run of a config, as the project's workflows and studies make it."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import spacy
import srsly
from spacy.training.initialize import init_nlp
from spacy.training.loop import train
from spacy.util import load_config
from thinc.api import Config

from ..data.corpus import Corpus
from ..encoders.component import encoder_of
from ..evaluation.assess import assess_corpus
from ..evaluation.assessment import Assessment
from ..evaluation.behaviours import check_behaviours
from ..evaluation.scores import Score
from ..evaluation.significance import Tally
from ..reports.evaluation import report_evaluation

_EVALUATIONS = 10


def budget_settings(*, steps: int | None, minutes: float | None) -> dict[str, Any]:
    """None keeps the config's own."""
    settings: dict[str, Any] = {} if minutes is None else {"components.trainer.max_minutes": minutes}
    if steps is not None:
        frequency = max(steps // _EVALUATIONS, 1)
        settings["training.eval_frequency"] = frequency
        settings["training.max_steps"] = frequency * max(steps // frequency, 1)
        settings["training.patience"] = frequency * _EVALUATIONS // 2
    return settings


def with_settings(config: Path, *layers: Mapping[str, Any]) -> Config:
    """Keys are dotted. Unlike overrides, they may replace a whole section or add one. None removes a component."""
    loaded = load_config(config, interpolate=False)
    for key, value in (item for layer in layers for item in layer.items()):
        *sections, name = key.split(".")
        node = loaded
        for section in sections:
            node = node.setdefault(section, {})
        node[name] = deepcopy(value)
        if value is None and sections == ["components"]:
            del node[name]
    return loaded


def listed_arms(config: Path, changes: Path, folder: Path, settings: Mapping[str, Any]) -> Iterator[tuple[str, Config]]:
    """`changes` is a YAML file with each arm's settings. A component that an arm adds goes before the last pipe."""
    listed: Any = srsly.read_yaml(changes)
    for name, own in listed.items():
        arm = with_settings(config, settings, own, {"paths.output": (folder / name).as_posix()})
        pipeline = arm["nlp"]["pipeline"]
        pipeline[-1:-1] = [pipe for pipe in arm["components"] if pipe not in pipeline]
        yield name, arm


def train_config(config: Config) -> None:
    train(init_nlp(config), stdout=sys.stdout, stderr=sys.stderr)


@dataclass
class Evaluation:
    """Writes `scores.json` and `report.html` to `folder`."""

    corpus: Path
    folder: Path
    split: str = "test"
    sets: Sequence[str] | None = None
    behaviours: Path | None = None

    def run(self, pipeline: Path, *, gpu: int = -1) -> tuple[list[Score], dict[str, Tally]]:
        """Returns the tally of each set's last head too, for paired comparisons."""
        nlp = spacy.load(pipeline)
        if gpu >= 0 and (encoder := encoder_of(nlp)):
            encoder.engine.speed_up(gpu)
        tallies: dict[str, Tally] = {}

        def assessments() -> Iterator[Assessment]:
            for assessment in assess_corpus(nlp, Corpus(self.corpus), self.split, self.sets):
                tallies[assessment.data] = assessment.tally
                yield assessment

        behaviours = list(check_behaviours(nlp, self.behaviours)) if self.behaviours else []
        scores = report_evaluation(
            self.folder / "report.html", nlp.meta, assessments(), behaviours, on_benchmarks=self.split == "test"
        )
        srsly.write_json(self.folder / "scores.json", scores)
        return scores, tallies

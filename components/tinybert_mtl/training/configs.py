"""Changing a training config, and running it."""

import sys
from collections.abc import Iterator, Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any

import srsly
from spacy.training.initialize import init_nlp
from spacy.training.loop import train
from spacy.util import load_config
from thinc.api import Config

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

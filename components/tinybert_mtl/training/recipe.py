"""The spaCy config for a user's tasks."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spacy.util import load_model_from_config
from thinc.api import Config

from ..data.own import OwnTask
from ..heads.networks import default_model
from ..heads.running import heads_of

_BATCH_PIECES = 1024
# A paragraph with its question should fit one window, and a batch should still hold a dozen.
_ANSWER_WINDOW, _ANSWER_BATCH_PIECES = 384, 2048
# A teacher is all but sure of the answers it was trained on. Softened, it also ranks the other tokens.
_ANSWER_TEMPERATURE = 3.0
_PIECES_PER_CHARACTER = 0.3
# A laptop's pace, and a modest GPU's. They set only how often the run is evaluated: the trainer measures the real pace.
_PIECES_PER_MINUTE, _GPU_PIECES_PER_MINUTE = 256_000, 2_000_000
_EVALUATIONS = 12
_MIN_STEPS, _MAX_EPOCHS = 120, 5
# With this many texts, most words recur, and a classifier learns much faster if their embeddings learn too.
_MANY_TEXTS, _LEARNING_WORDS = 10_000, {"learn_rate": 1e-4, "word_factor": 15.0}


def head_config(task: OwnTask, *, hidden: int = 0) -> dict[str, Any]:
    reads = "Token" if task.kind in ("tagger", "ner", "answer") else "Pair" if task.pairs else "Text"
    config: dict[str, Any] = {
        "factory": f"mtl_{task.kind}",
        "model": {**default_model(f"tinybert_mtl.{reads}Head.v1"), "hidden": hidden},
    }
    labels = [record.labels[task.name] for record in task.splits.train]
    match task.kind:
        case "textcat":
            config.update(multi_label=task.multi_label, balance=0.5)
        case "pair_classifier":
            config.update(multi_label=task.multi_label, balance=0.5, symmetric=task.symmetric)
            config.update(positive="1" if set(labels[0]) == {"0", "1"} and not task.multi_label else None)
        case "regressor":
            config.update(low=min(labels), high=max(labels), symmetric=task.symmetric)
        case "tagger":
            config.update(attribute=task.slot if task.slot in ("pos", "tag") else "extension", weight=2.0)
        case "ner":
            config.update(weight=3.0)
    return config


@dataclass
class Recipe:
    """How to train an encoder. `minutes` is for the whole job, without the `teacher`'s work."""

    backbone: str
    minutes: float
    gpu: int = -1
    clean_tweets: bool = False
    teacher: str | None = None


def training_config(tasks: Sequence[OwnTask], recipe: Recipe, *, work: Path, minutes: float) -> Config:
    """Every setting is filled in, so that `spacy train` can repeat the run from it. `minutes` is for training alone."""
    asks = any(task.kind == "answer" for task in tasks)
    batch_pieces = _ANSWER_BATCH_PIECES if asks else _BATCH_PIECES
    n_characters = sum(len(text) + 8 for task in tasks for record in task.splits.train for text in record.texts)
    n_steps = max(_MAX_EPOCHS * n_characters * _PIECES_PER_CHARACTER / batch_pieces, _MIN_STEPS)
    pace = _PIECES_PER_MINUTE if recipe.gpu < 0 else _GPU_PIECES_PER_MINUTE
    frequency = max(int(min(n_steps, minutes * pace / batch_pieces) / _EVALUATIONS), 10)
    max_steps = int(n_steps // frequency) * frequency
    encoder = {
        "backbone": "${paths.backbone}",
        "clean_tweets": recipe.clean_tweets,
        **({"window": _ANSWER_WINDOW} if asks else {}),
    }
    learns_words = all(task.kind == "textcat" and len(task.splits.train) >= _MANY_TEXTS for task in tasks)
    components = {
        "sentencizer": {"factory": "sentencizer"},
        "transformer": {
            "factory": "mtl_encoder",
            "model": {"@architectures": "tinybert_mtl.TorchEncoder.v1", **encoder},
        },
        **{task.name: head_config(task) for task in tasks},
        "trainer": {
            "factory": "mtl_trainer",
            "max_steps": "${training.max_steps}",
            "max_minutes": minutes,
            "gpu": recipe.gpu,
            **(_LEARNING_WORDS if learns_words else {}),
            **({"temperature": _ANSWER_TEMPERATURE} if asks and recipe.teacher else {}),
        },
    }
    paths = {"backbone": recipe.backbone, "corpus": (work / "corpus").as_posix(), "output": work.as_posix()}
    if recipe.teacher:
        paths |= {"teacher": recipe.teacher, "lessons": (work / "lessons").as_posix()}
    if unfit := [path for path in paths.values() if "$" in path]:
        raise ValueError(f"A spaCy config cannot hold the '$' in {unfit[0]}. Use a path without one.")
    corpus = {"path": "${paths.corpus}"}
    config = {
        "paths": paths,
        "nlp": {"lang": "en", "pipeline": list(components), "batch_size": 512},
        "components": components,
        "corpora": {
            "train": {"@readers": "tinybert_mtl.Mixture.v1", "exponent": 0.7, "batch_pieces": batch_pieces, **corpus},
            "dev": {"@readers": "tinybert_mtl.Split.v1", "split": "validation", **corpus},
        },
        "training": {
            "dropout": 0.0,
            "max_epochs": -1,
            "max_steps": max_steps,
            "eval_frequency": frequency,
            "patience": 0,
            "batcher": {"@batchers": "tinybert_mtl.MixtureBatches.v1"},
            "logger": {"@loggers": "tinybert_mtl.RunLogger.v1", "output": "${paths.output}"},
            "optimizer": {"@optimizers": "Adam.v1", "learn_rate": 0.002, "use_averages": False},
        },
        "initialize": {"before_init": {"@callbacks": "tinybert_mtl.DescribeCorpus.v1", **corpus}},
    }
    if recipe.teacher:
        config["teachers"] = {task.name: {"source": "${paths.teacher}", "sets": [task.name]} for task in tasks}
    nlp = load_model_from_config(Config(config, is_interpolated=False), auto_fill=True)
    keys = [
        key for head in heads_of(nlp) for key in (head.score_key, *[f"{head.name}_macro_f"] * ("balance" in head.cfg))
    ]
    nlp.config["training"]["score_weights"] = dict.fromkeys(keys, 1.0) | dict.fromkeys(
        ["sents_f", "sents_p", "sents_r"]
    )
    return nlp.config

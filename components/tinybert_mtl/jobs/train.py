"""From a user's labelled files to a pipeline of their own."""

import importlib.util
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from spacy.language import Language

from ..data.augment import plain_example
from ..data.corpus import write_corpus
from ..data.own import OwnTask, load_tasks
from ..data.tasks import Task, as_name
from ..evaluation.assessment import Assessment, assess
from ..evaluation.baseline import baseline_scores
from ..folders import replace_folder
from ..heads.base import Head
from ..reports.evaluation import report_evaluation
from ..training.checkpoints import save_without_words
from ..training.frozen import fit_frozen
from ..training.recipe import head_config, training_config
from .pipelines import load_pipeline

TRAINING_CONFIG = "training.cfg"
_FROZEN_HIDDEN = 256
# Reading, the baseline, export and scoring, on a laptop. Estimated, not timed, so that a rerun is the same run.
_FIXED_MINUTES, _MINUTES_PER_ROW = 0.5, 1.5e-5


@dataclass
class Outcome:
    task: OwnTask
    assessment: Assessment | None
    baseline: dict[str, float]


def train_pipeline(
    tasks: Sequence[Task],
    output: Path,
    *,
    backbone: str,
    base: str | None,
    minutes: float,
    gpu: int,
    overwrite: bool,
    on_loaded: Callable[[list[OwnTask]], None],
) -> list[Outcome]:
    deadline = time.monotonic() + 60 * minutes
    _check_output(output, tasks, base, overwrite)
    if not base and not importlib.util.find_spec("spacy_transformers"):
        raise ValueError(
            "Training an encoder needs the `train` extra. Install it, or add heads to a pipeline with --base."
        )
    nlp = load_pipeline(base) if base else None
    own = load_tasks(tasks, nlp.component_names if nlp else ["sentencizer", "transformer", "trainer"])
    on_loaded(own)
    baselines = [baseline_scores(task) for task in own]
    meta = {"name": as_name(output.resolve().name).removeprefix("en_"), "version": "0.1.0"}
    sources = [{"name": task.train.name, "author": "", "license": ""} for task in tasks]
    work = _work_folder(output)
    if nlp:
        _add_heads(nlp, own, lambda: deadline - time.monotonic())
        nlp.meta.update(meta, curves=[], sources=[*nlp.meta.get("sources", ()), *sources])
        config = None
    else:
        n_rows = sum(len(records) for task in own for records in task.splits)
        budget = max(minutes - _FIXED_MINUTES - n_rows * _MINUTES_PER_ROW, minutes / 3)
        config = training_config(own, backbone=backbone, work=work, minutes=round(budget, 2), gpu=gpu)
        description = f"Trained for {', '.join(task.name for task in own)}"
        corpus_meta = {**meta, "description": description, "license": "Not stated", "sources": sources}
        write_corpus(work / "corpus", {t.name: t.splits for t in own}, {t.name: t.slot for t in own}, corpus_meta)
        config.to_disk(work / TRAINING_CONFIG, interpolate=False)
        nlp = _train_encoder(work)
    outcomes = [
        Outcome(t, assess(nlp, _head(nlp, t), t.splits.test, f"{t.name} dev") if t.splits.test else None, baseline)
        for t, baseline in zip(own, baselines, strict=True)
    ]
    assessments = [outcome.assessment for outcome in outcomes if outcome.assessment]
    nlp.meta["scores"] = [*nlp.meta.get("scores", ()), *(row for result in assessments for row in result.rows)]
    with replace_folder(output, marker="config.cfg") as folder:
        save_without_words(nlp, folder)
        if config:
            config.to_disk(folder / TRAINING_CONFIG, interpolate=False)
    report_evaluation(report_path(output), nlp.meta, assessments)
    return outcomes


def report_path(output: Path) -> Path:
    """Outside the pipeline, because it quotes the user's texts."""
    return _work_folder(output) / "report.html"


def _work_folder(output: Path) -> Path:
    return output.with_name(f"{output.name}.training")


def _check_output(output: Path, tasks: Sequence[Task], base: str | None, overwrite: bool) -> None:
    inputs = [path for task in tasks for path in (task.train, task.dev) if path] + ([Path(base)] if base else [])
    if inside := [path for path in inputs if path.exists() and path.resolve().is_relative_to(output.resolve())]:
        raise ValueError(f"The output {output} would replace the input {inside[0]}. Choose another folder.")
    if output.is_file() or (any(output.glob("*")) and not (output / "config.cfg").exists()):
        raise ValueError(f"{output} exists and is no pipeline. Choose another folder.")
    if any(output.glob("*")) and not overwrite:
        raise ValueError(f"{output} holds a pipeline. Choose another folder, or pass --overwrite.")


def _train_encoder(work: Path) -> Language:
    from spacy.training.initialize import init_nlp
    from spacy.training.loop import train
    from spacy.util import load_config, load_model

    from ..release.export import to_int8_on_corpus

    train(init_nlp(load_config(work / TRAINING_CONFIG)), stdout=sys.stdout, stderr=sys.stderr)
    return to_int8_on_corpus(load_model(work / "latest" / "best"), work / "corpus")


def _add_heads(nlp: Language, tasks: Sequence[OwnTask], seconds_left: Callable[[], float]) -> None:
    for task in tasks:
        config = head_config(task, hidden=_FROZEN_HIDDEN)
        nlp.add_pipe(config.pop("factory"), task.name, config=config)
        train, validation = (
            [plain_example(record.to_doc(nlp, {task.name: task.slot})) for record in records]
            for records in task.splits[:2]
        )
        fit_frozen(nlp, _head(nlp, task), train, validation, seconds_left=seconds_left)


def _head(nlp: Language, task: OwnTask) -> Head:
    return nlp.get_pipe(task.name)  # type: ignore[return-value]

"""From a user's labelled files to a pipeline of their own."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from spacy.language import Language
from spacy.util import load_config, load_model

from ..data.augment import plain_example
from ..data.corpus import write_corpus
from ..data.own import OwnTask, load_tasks
from ..data.tasks import Task
from ..distillation.teach import teach
from ..evaluation.assess import assess
from ..evaluation.assessment import Assessment
from ..evaluation.baseline import baseline_scores
from ..heads.base import Head
from ..release.calibrate import calibrate
from ..release.export import to_int8_on_corpus
from ..reports.evaluation import report_evaluation
from ..training.configs import train_config
from ..training.frozen import fit_frozen
from ..training.recipe import Recipe, head_config, training_config
from .pipelines import check_output, load_pipeline, own_meta, report_path, save_pipeline, work_folder
from .train_summaries import add_extractor, train_writer

TRAINING_CONFIG = "training.cfg"
OWN_PIPES = ("sentencizer", "transformer", "trainer")
_FROZEN_HIDDEN = 256
# Reading, the baseline, export and scoring, on a laptop. Estimated, not timed, so that a rerun is the same run.
_FIXED_MINUTES, _MINUTES_PER_ROW, _MINUTES_PER_SCORED_CHARACTER = 0.5, 1.5e-5, 1e-7


@dataclass
class Outcome:
    task: OwnTask
    assessment: Assessment | None
    baseline: dict[str, float]


def train_pipeline(
    tasks: Sequence[Task],
    output: Path,
    recipe: Recipe,
    *,
    base: str | None,
    overwrite: bool,
    on_loaded: Callable[[list[OwnTask]], None],
    say: Callable[[str], None],
) -> list[Outcome]:
    deadline = time.monotonic() + 60 * recipe.minutes
    check_output(output, task_files(tasks) + ([Path(base)] if base else []), overwrite)
    _check_kinds(tasks, has_base=bool(base))
    nlp = load_pipeline(base) if base else None
    own = load_tasks(tasks, nlp.component_names if nlp else OWN_PIPES)
    on_loaded(own)
    baselines = [baseline_scores(task) for task in own]
    if nlp:
        if any(task.kind == "answer" for task in own):
            raise ValueError("A frozen encoder has not learnt to read questions. Train answers without --base.")
        _add_heads(nlp, own, lambda: deadline - time.monotonic())
        meta = own_meta([task.train for task in tasks], output)
        nlp.meta.update(meta, curves=[], sources=[*nlp.meta.get("sources", ()), *meta["sources"]])
    elif own[0].kind == "summary":
        nlp = train_writer(own[0], recipe, say)
        nlp.meta.update(own_meta([task.train for task in tasks], output))
    else:
        nlp = train_encoder(tasks, own, output, recipe)
    with_config = not base and own[0].kind != "summary"
    assessments = {result.head.name: result for result in save_scored(nlp, own, output, with_config=with_config)}
    return [Outcome(task, assessments.get(task.name), baseline) for task, baseline in zip(own, baselines, strict=True)]


def _check_kinds(tasks: Sequence[Task], *, has_base: bool) -> None:
    for task in tasks:
        if task.kind in ("topic", "next_word"):
            command = "topics" if task.kind == "topic" else "next-word --fit"
            raise ValueError(f"The kind {task.kind} is not trained on labels. Use `tinybert-mtl {command}`.")
        if task.kind == "summary" and len(tasks) > 1 and not has_base:
            raise ValueError("A model that writes summaries shares no encoder, so it must be trained on its own.")


def task_files(tasks: Sequence[Task]) -> list[Path]:
    return [path for task in tasks for path in (task.train, task.dev) if path]


def save_scored(nlp: Language, own: Sequence[OwnTask], output: Path, *, with_config: bool) -> list[Assessment]:
    assessments = [assess(nlp, _head(nlp, t), t.splits.test, f"{t.name} dev") for t in own if t.splits.test]
    nlp.meta["scores"] = [*nlp.meta.get("scores", ()), *(row for result in assessments for row in result.rows)]
    save_pipeline(nlp, output, *[work_folder(output) / TRAINING_CONFIG] * with_config)
    report_evaluation(report_path(output), nlp.meta, assessments)
    return assessments


def train_encoder(tasks: Sequence[Task], own: Sequence[OwnTask], output: Path, recipe: Recipe) -> Language:
    """Returns the exported pipeline. A stopped run resumes."""
    if recipe.clean_tweets and any(task.kind in ("tagger", "ner", "answer") for task in own):
        raise ValueError(
            "--clean-tweets hides tokens from the encoder, so it cannot be used for a task that marks them."
        )
    work = work_folder(output)
    n_rows = sum(len(records) for task in own for records in task.splits)
    n_scored = sum(len(text) for task in own for record in task.splits.test for text in record.texts)
    overhead = _FIXED_MINUTES + n_rows * _MINUTES_PER_ROW + n_scored * _MINUTES_PER_SCORED_CHARACTER
    minutes = round(max(recipe.minutes - overhead, recipe.minutes / 3), 2)
    config = training_config(own, recipe, work=work, minutes=minutes)
    description = f"Trained for {', '.join(task.name for task in own)}"
    meta = {**own_meta([task.train for task in tasks], output), "description": description, "license": "Not stated"}
    write_corpus(work / "corpus", {t.name: t.splits for t in own}, {t.name: t.slot for t in own}, meta)
    config.to_disk(work / TRAINING_CONFIG, interpolate=False)
    if recipe.teacher:
        teach(load_config(work / TRAINING_CONFIG), gpu=recipe.gpu)
    train_config(load_config(work / TRAINING_CONFIG))
    return to_int8_on_corpus(load_model(work / "latest" / "best"), work / "corpus")


def _add_heads(nlp: Language, tasks: Sequence[OwnTask], seconds_left: Callable[[], float]) -> None:
    for task in tasks:
        if task.kind == "summary":
            add_extractor(nlp, task)
            continue
        config = head_config(task, hidden=_FROZEN_HIDDEN)
        nlp.add_pipe(config.pop("factory"), task.name, config=config)
        train, validation = (
            [plain_example(record.to_doc(nlp, {task.name: task.slot})) for record in records]
            for records in task.splits[:2]
        )
        fit_frozen(nlp, _head(nlp, task), train, validation, dropout=0.2, seconds_left=seconds_left)
        calibrate(nlp, validation, [_head(nlp, task)])


def _head(nlp: Language, task: OwnTask) -> Head:
    return nlp.get_pipe(task.name)  # type: ignore[return-value]

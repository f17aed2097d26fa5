"""Several backbones and pipelines on a user's tasks, compared in one report."""

import random
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import get_args

from ..data.own import OwnTask, load_tasks
from ..data.tasks import Task, as_name
from ..encoders.backbone import public_name
from ..evaluation.assessment import assess
from ..heads.combining import Method
from ..heads.running import heads_of
from ..reports.page import Section, write_report
from ..studies.comparison import Entrant, sections
from ..studies.costs import pipeline_cost
from ..training.ensemble import method_for
from .ensemble import build_ensemble
from .gold import read_gold
from .pipelines import check_output, load_pipeline, work_folder
from .train import OWN_PIPES, Recipe, save_scored, task_files, train_encoder


def run_study(
    tasks: Sequence[Task],
    output: Path,
    *,
    recipes: Sequence[Recipe],
    pipelines: Sequence[str],
    max_rows: int | None,
    ensembles: bool,
    on_loaded: Callable[[list[OwnTask]], None],
    say: Callable[[str], None],
) -> list[Section]:
    """Each recipe's pipeline goes to a folder of its own in `output`. Finished runs are not repeated."""
    if len(recipes) + len(pipelines) < 2:
        raise ValueError("A study compares at least two models. Name them with --backbone and --pipeline.")
    if ensembles and len(recipes) < 2:
        raise ValueError("--ensembles combines the backbones of the study, so it needs at least two.")
    if recipes and pipelines and not all(task.dev for task in tasks):
        raise ValueError("A trained pipeline may have seen any row of the training file. Give --dev to score on.")
    models = {name: name for name in pipelines}
    for name in pipelines:
        for task in tasks:
            read_gold(load_pipeline(name), _scored_file(task), {})  # fail before the training, not after it
    own = load_tasks(tasks, OWN_PIPES) if recipes else []
    for task in own:
        if max_rows and max_rows < len(task.splits.train):
            task.splits = task.splits._replace(train=random.Random(0).sample(task.splits.train, max_rows))
    if own:
        on_loaded(own)
    trained = {}
    for recipe in recipes:
        name = public_name(recipe.backbone) + ", cleaned" * recipe.clean_tweets
        folder = output / as_name(name)
        if str(folder) in trained.values():
            raise ValueError(f"Two backbones would both be saved in {folder}. Name each once.")
        if (folder / "config.cfg").exists() and not work_folder(folder).exists():
            raise ValueError(f"{folder} holds a pipeline that this study did not train. Choose another folder.")
        check_output(folder, task_files(tasks), overwrite=True)
        say(f"Training {name}.")
        save_scored(train_encoder(tasks, own, folder, recipe), own, folder, with_config=True)
        trained[name] = str(folder)
    models |= trained
    remarks: dict[str, list[str]] = {task.name: [] for task in own}
    if ensembles:
        models |= _ensembles(list(trained.values()), output, remarks, say)
    report = []
    for i, task in enumerate(tasks):
        entrants = {
            name: _enter(model, task, own[i] if name not in pipelines else None) for name, model in models.items()
        }
        title = own[i].name if own else next(iter(entrants.values())).assessment.head.name
        report += sections(title, entrants, remarks.get(title, []))
    write_report(output / "report.html", "A study of models", report)
    return report


def _scored_file(task: Task) -> Task:
    return replace(task, train=task.dev or task.train, dev=None, kind=None)


def _ensembles(
    members: list[str], output: Path, remarks: dict[str, list[str]], say: Callable[[str], None]
) -> dict[str, str]:
    heads = heads_of(load_pipeline(members[0]))
    built = {}
    for method in get_args(Method):
        if any(method_for(head, method) == method for head in heads):
            folder = output / f"ensemble_{method}"
            for result in build_ensemble(members, folder, method=method, overwrite=True, warn=say):
                remarks[result.ensemble.head.name].append(f"{method.title()}: {result.verdict}")
            built[f"ensemble: {method}"] = str(folder)
    return built


def _enter(model: str, task: Task, own: OwnTask | None) -> Entrant:
    nlp = load_pipeline(model)
    head, records = (nlp.get_pipe(own.name), own.splits.test) if own else read_gold(nlp, _scored_file(task), {})
    assessment = assess(nlp, head, records, task.train.name)  # type: ignore[arg-type]
    return Entrant(assessment, pipeline_cost(model, [record.texts for record in records]), nlp.meta.get("steps"))

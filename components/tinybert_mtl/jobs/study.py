"""Several backbones and pipelines on a user's tasks, compared in one report."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import get_args

from ..data.own import OwnTask, load_tasks
from ..data.splits import sample
from ..data.tasks import ADD_ON_KINDS, GRADED_KINDS, Task, as_name
from ..encoders.backbone import public_name
from ..evaluation.assess import assess
from ..evaluation.assessment import Assessment
from ..evaluation.contest import verdict
from ..heads.answers import AnswerFinder
from ..heads.combining import Method
from ..reports.page import Section, write_report
from ..studies.comparison import Entrant, sections
from ..studies.costs import pipeline_cost
from ..training.ensemble import method_for
from ..training.recipe import Recipe
from .ensemble import Combined, build_ensembles
from .entrants import with_add_on
from .gold import read_gold
from .pipelines import check_output, load_pipeline, save_pipeline, work_folder
from .train import OWN_PIPES, save_scored, task_files, train_encoder

_TITLE, _VOTE = "A study of models", "vote"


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
    if any(task.kind in ADD_ON_KINDS for task in tasks):
        return _add_on_study(
            tasks, output, [recipe.backbone for recipe in recipes], pipelines, max_rows, ensembles, say
        )
    if recipes and pipelines and not all(task.dev for task in tasks):
        raise ValueError("A trained pipeline may have seen any row of the training file. Give --dev to score on.")
    for name in pipelines:
        for task in tasks:
            read_gold(load_pipeline(name), _scored_file(task), {})  # fail before the training, not after it
    own = load_tasks(tasks, OWN_PIPES) if recipes else []
    for loaded in own:
        if not loaded.splits.test:
            raise ValueError(f"The task '{loaded.name}' has too few rows to set some aside. Give --dev to score on.")
        if max_rows and max_rows < len(loaded.splits.train):
            loaded.splits = loaded.splits._replace(train=sample(loaded.splits.train, max_rows))
    if own:
        on_loaded(own)
    folders: dict[str, str] = {}
    scored: dict[str, list[Assessment]] = {}
    for recipe in recipes:
        name = public_name(recipe.backbone) + ", cleaned" * recipe.clean_tweets
        folder = _own_folder(output, name, folders, tasks)
        say(f"Training {name}.")
        scored[name] = save_scored(train_encoder(tasks, own, folder, recipe), own, folder, with_config=True)
        folders[name] = str(folder)
    remarks: dict[str, list[str]] = {task.name: [] for task in own}
    built = _ensembles(folders, scored, output, say) if ensembles else {}
    names = {folder: name for name, folder in folders.items()}
    for method, (folder, results) in built.items():
        name = f"ensemble: {method}"
        folders[name], scored[name] = str(folder), [result.ensemble for result in results]
        for result in results:
            members = {names[member]: assessment for member, assessment in result.members.items()}
            remarks[result.ensemble.head.name].append(f"{method.title()}: {verdict(result.ensemble, members)}")
    report = []
    for i, task in enumerate(tasks):
        entrants = {name: _enter(name, _assess(name, task)) for name in pipelines}
        entrants |= {name: _enter(folder, scored[name][i]) for name, folder in folders.items()}
        title = own[i].name if own else next(iter(entrants.values())).assessment.head.name
        report += sections(title, entrants, remarks.get(title, []))
    write_report(output / "report.html", _TITLE, report)
    return report


def _own_folder(output: Path, name: str, taken: Mapping[str, str], tasks: Sequence[Task]) -> Path:
    folder = output / as_name(name)
    if str(folder) in taken.values():
        raise ValueError(f"Two models would both be saved in {folder}. Name each once.")
    if (folder / "config.cfg").exists() and not work_folder(folder).exists():
        raise ValueError(f"{folder} holds a pipeline that this study did not make. Choose another folder.")
    check_output(folder, task_files(tasks), overwrite=True)
    work_folder(folder).mkdir(parents=True, exist_ok=True)
    return folder


def _add_on_study(
    tasks: Sequence[Task],
    output: Path,
    backbones: Sequence[str],
    pipelines: Sequence[str],
    max_rows: int | None,
    with_vote: bool,
    say: Callable[[str], None],
) -> list[Section]:
    """Nothing is trained. Topics and votes are fitted on the task's file."""
    task, *others = tasks
    if others:
        raise ValueError(f"The kinds {list(ADD_ON_KINDS)} each need a study of their own.")
    if with_vote and not (task.kind == "next_word" and task.dev):
        raise ValueError("Of these kinds, only next_word has a vote. It is fitted on FILE, so it needs --dev too.")
    makers = {name: partial(with_add_on, task, pipeline=name) for name in pipelines}
    makers |= {public_name(name): partial(with_add_on, task, backbones=[name]) for name in backbones}
    makers |= {_VOTE: partial(with_add_on, task, backbones=backbones, say=say)} if with_vote else {}
    folders: dict[str, str] = {}
    entrants = {}
    for name, make in makers.items():
        say(f"Scoring {name}.")
        folder = _own_folder(output, public_name(name), folders, tasks)
        save_pipeline(make(), folder)
        folders[name] = str(folder)
        entrants[name] = _enter(folders[name], _assess(folders[name], task, max_rows))
    members = {name: entrants[public_name(name)].assessment for name in backbones}
    report = sections(str(task.kind), entrants, [verdict(entrants[_VOTE].assessment, members)] if with_vote else [])
    write_report(output / "report.html", _TITLE, report)
    return report


def _scored_file(task: Task) -> Task:
    return replace(task, train=task.dev or task.train, dev=None, kind=task.kind if task.kind in GRADED_KINDS else None)


def _ensembles(
    folders: Mapping[str, str], scored: Mapping[str, list[Assessment]], output: Path, say: Callable[[str], None]
) -> dict[Method, tuple[Path, list[Combined]]]:
    heads = [assessment.head for assessment in next(iter(scored.values()))]
    methods = [method for method in get_args(Method) if any(method_for(head, method) == method for head in heads)]
    outputs = {method: output / f"ensemble_{method}" for method in methods}
    by_folder = {folder: scored[name] for name, folder in folders.items()}
    say("Combining them.")
    built = build_ensembles(list(by_folder), outputs, scored=by_folder, overwrite=True, warn=say)
    return {method: (outputs[method], results) for method, results in built.items()}


def _assess(model: str, task: Task, max_rows: int | None = None) -> Assessment:
    nlp = load_pipeline(model)
    head, records = read_gold(nlp, _scored_file(task), {})
    return assess(nlp, head, sample(records, max_rows) if max_rows else records, task.train.name)


def _enter(model: str, assessment: Assessment) -> Entrant:
    rows = [record.texts for record in assessment.records or ()]
    cost = pipeline_cost(model, rows, asks=isinstance(assessment.head, AnswerFinder))
    return Entrant(assessment, cost, assessment.head.nlp.meta.get("steps"))

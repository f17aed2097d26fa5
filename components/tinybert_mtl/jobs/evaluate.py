"""Scoring a pipeline on a user's labelled file."""

from collections.abc import Mapping
from itertools import count
from pathlib import Path
from typing import NamedTuple

from ..data.tasks import Task
from ..evaluation.assess import assess
from ..evaluation.assessment import Assessment
from ..outputs.results import Entry, Layout
from ..outputs.target import Target
from ..reports.evaluation import report_evaluation
from .gold import read_gold
from .pipelines import load_pipeline

MAX_MISTAKES = 500


class Evaluated(NamedTuple):
    assessment: Assessment
    mistakes: Path | None
    report: Path


def evaluate_file(
    model: str, task: Task, *, label_map: Mapping[str, str], mistakes: Path | None, report: Path | None, overwrite: bool
) -> Evaluated:
    target = Target(
        mistakes or _free_name(task.train, "mistakes", ".csv", overwrite), source=task.train, overwrite=overwrite
    )
    report = report or _free_name(task.train, "report", ".html", overwrite)
    if report.suffix.lower() != ".html":
        raise ValueError(f"The report {report} must end in .html.")
    Target(report, source=task.train, overwrite=overwrite, documents=True)
    nlp = load_pipeline(model)
    head, records = read_gold(nlp, task, label_map)
    assessment = assess(nlp, head, records, task.train.name)
    worst = assessment.mistakes()[:MAX_MISTAKES]
    columns = ["line", "text", *["text2"] * (len(records[0].texts) == 2), "gold", "predicted", "severity"]
    target.write(
        (Entry(fields=mistake, results={}, doc=None) for mistake in worst), Layout(columns, {}, can_fail=False)
    )
    report_evaluation(report, nlp.meta, [assessment])
    return Evaluated(assessment, target.path, report)


def _free_name(source: Path, kind: str, suffix: str, overwrite: bool) -> Path:
    names = (Path(f"{source.name.split('.')[0]}-{kind}{f'-{n}' * (n > 1)}{suffix}") for n in count(1))
    return next(path for path in names if overwrite or not path.exists())

"""The report of one pipeline's evaluation."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..evaluation.assessment import Assessment
from ..evaluation.behaviours import Behaviour
from ..evaluation.scores import PAPER, PAPER_TINYBERTS, Score, main_scores
from ..heads.regressor import Regressor
from . import plots
from .page import Section, Table, write_report

_N_MISTAKES = 20
_MAX_CHARACTERS = 400


def report_evaluation(
    path: Path,
    meta: Mapping[str, Any],
    assessments: Iterable[Assessment],
    behaviours: Sequence[Behaviour] = (),
    *,
    on_benchmarks: bool = False,
) -> list[Score]:
    """Returns the scores that it shows. Those `on_benchmarks`, not on validation rows, are set beside the paper's."""
    scores: list[Score] = []
    sections = []
    for assessment in assessments:
        scores += assessment.rows
        sections.append(assessment_section(assessment, f"{assessment.data}: {assessment.head.name}"))
    scores += [behaviour.row for behaviour in behaviours]
    if behaviours:
        failures = [_mistakes(f"Failures: {b.kind} ({len(b.failures)})", b.failures) for b in behaviours]
        sections.append(Section("Behaviours", ["The cases are model-written and model-labelled."], details=failures))
    if evaluated := meta.get("curves", ())[1:]:  # step 0 would flatten the rest
        points = {head: [(step, by_head.get(head)) for step, by_head in evaluated] for head in evaluated[-1][1]}
        curves = plots.lines("Validation scores, up to the chosen checkpoint", points, xlabel="step")
        sections.insert(0, Section("Learning curves", plots=[curves]))
    name = f"{meta['lang']}_{meta['name']}"
    write_report(
        path, f"Evaluation of {name} {meta['version']}", [_overview(name, meta, scores, on_benchmarks), *sections]
    )
    return scores


def interval_text(score: Score) -> str:
    return "{:.3f} to {:.3f}".format(*score["interval"]) if "interval" in score else ""


def _overview(name: str, meta: Mapping[str, Any], scores: Sequence[Score], on_benchmarks: bool) -> Section:
    in_paper = {
        data: row for data, row in main_scores(scores).items() if on_benchmarks and data in PAPER[PAPER_TINYBERTS[0]]
    }
    models = PAPER_TINYBERTS if in_paper else ()
    rows = [
        (
            *(row["data"], row["rows"], row["head"], row["measure"], row["score"], interval_text(row)),
            *(PAPER[model].get(row["data"]) if "interval" in row else None for model in models),
        )
        for row in scores
    ]
    header = ["data", "rows", "head", "measure", "score", "95% interval", *(f"paper: {model}" for model in models)]
    return Section(
        "Scores",
        [f"Backbone: {meta.get('backbone', 'not stated')}. Intervals come from a bootstrap over rows."],
        [Table("", header, rows)],
        [plots.against_paper("Beside the paper", {name: in_paper})] if in_paper else [],
    )


def assessment_section(assessment: Assessment, title: str) -> Section:
    if isinstance(assessment.head, Regressor):
        drawn = [plots.scatter(*assessment.values)]
    elif assessment.head.cfg.get("multi_label") or not assessment.by_label:
        drawn = []
    else:
        drawn = [plots.confusion_matrix(assessment.confusion())]
    if assessment.choices:
        drawn += [plots.roc(assessment.choices), plots.calibration(assessment.choices)]
    details = [label_table(assessment), _mistakes("Worst mistakes", assessment.mistakes())]
    return Section(title, plots=drawn, details=details)


def label_table(assessment: Assessment) -> Table:
    rows = [(label, s.precision, s.recall, s.fscore, s.tp + s.fn) for label, s in assessment.by_label.items()]
    return Table("Scores by label", ("label", "precision", "recall", "F1", "gold"), rows)


def _mistakes(title: str, mistakes: Sequence[Mapping[str, Any]]) -> Table:
    shown = mistakes[:_N_MISTAKES]
    header = [key for key in ("line", "text", "text2", "gold", "predicted") if shown and shown[0].get(key) is not None]
    return Table(title, header, [[_cut(mistake[key]) for key in header] for mistake in shown])


def _cut(value: Any) -> Any:
    return f"{value[:_MAX_CHARACTERS]}…" if isinstance(value, str) and len(value) > _MAX_CHARACTERS else value

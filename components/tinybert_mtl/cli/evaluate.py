from pathlib import Path
from typing import Annotated

import typer

from .console import print_table, remark
from .options import LabelColumn, Overwrite, PairColumns, Sheet, TextColumns


def evaluate(
    model: Annotated[str, typer.Argument(metavar="PIPELINE", help="An installed pipeline or a pipeline's folder.")],
    path: Annotated[Path, typer.Argument(metavar="FILE", help="A labelled file.")],
    task: Annotated[str | None, typer.Option(help="The head to score, if the file suits several.")] = None,
    text_columns: TextColumns = None,
    pair_columns: PairColumns = None,
    label_column: LabelColumn = None,
    sheet: Sheet = None,
    label_map: Annotated[
        list[str] | None,
        typer.Option("--map", metavar="OLD=NEW", help="Read a label of the file as one of the head's."),
    ] = None,
    mistakes: Annotated[
        Path | None, typer.Option("--output", "-o", help="The file of worst mistakes. [default: FILE-mistakes.csv]")
    ] = None,
    report: Annotated[Path | None, typer.Option(help="The HTML report. [default: FILE-report.html]")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Score a pipeline on a labelled file, and write its worst mistakes and a report."""
    from ..data.tasks import Task
    from ..jobs.evaluate import evaluate_file
    from ..reports.evaluation import interval_text, label_table

    if any("=" not in pair for pair in label_map or ()):
        raise typer.BadParameter("write it as OLD=NEW", param_hint="--map")
    described = Task(
        path,
        name=task,
        text_columns=tuple(text_columns or ()),
        pair_columns=tuple(pair_columns or ()),
        label_column=label_column,
        sheet=sheet,
    )
    translations = dict(pair.split("=", 1) for pair in label_map or ())
    result = evaluate_file(
        model, described, label_map=translations, mistakes=mistakes, report=report, overwrite=overwrite
    )
    scores = [
        (row["head"], row["rows"], row["measure"], row["score"], interval_text(row)) for row in result.assessment.rows
    ]
    print_table(("head", "rows", "measure", "score", "95% interval"), scores)
    if (by_label := label_table(result.assessment)).rows:
        print_table(by_label.header, by_label.rows)
    remark(f"The worst mistakes are in {result.mistakes}, and the report is in {result.report}.")

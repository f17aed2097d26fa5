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
    overwrite: Overwrite = False,
) -> None:
    """Score a pipeline on a labelled file, and list its worst mistakes."""
    from ..data.tasks import Task
    from ..jobs.evaluate import evaluate_file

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
    result, written = evaluate_file(model, described, label_map=translations, mistakes=mistakes, overwrite=overwrite)
    scores = [(result.head.name, len(result.records), *score) for score in result.scores.items()]
    print_table(("head", "rows", "measure", "score"), scores)
    if result.by_label:
        rows = [(label, s.precision, s.recall, s.fscore, s.tp + s.fn) for label, s in result.by_label.items()]
        print_table(("label", "precision", "recall", "F1", "gold"), rows)
    remark(f"The worst mistakes are in {written}.")

from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from .console import print_table, remark
from .options import LabelColumn, Overwrite, PairColumns, Sheet, TextColumns


class Method(StrEnum):
    MEAN = "mean"
    VOTE = "vote"
    STACKING = "stacking"


def ensemble(
    members: Annotated[list[str], typer.Argument(metavar="PIPELINE...", help="Installed pipelines or folders.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder for the ensemble.")],
    method: Annotated[Method, typer.Option(help="How the members' answers are combined.")] = Method.MEAN,
    fit: Annotated[
        Path | None, typer.Option(help="Labelled rows that no member trained on. [default: their validation rows]")
    ] = None,
    test: Annotated[Path | None, typer.Option(help="The file to report scores on. [default: their dev rows]")] = None,
    task: Annotated[str | None, typer.Option(help="The head that the files are for, if they suit several.")] = None,
    text_columns: TextColumns = None,
    pair_columns: PairColumns = None,
    label_column: LabelColumn = None,
    sheet: Sheet = None,
    overwrite: Overwrite = False,
) -> None:
    """Combine trained pipelines into one, and say whether it beats the best of them."""
    from ..data.tasks import Task
    from ..jobs.ensemble import build_ensembles

    columns = tuple(text_columns or ()), tuple(pair_columns or ())
    fit_file, test_file = (
        Task(path, None, task, None, *columns, label_column, sheet=sheet) if path else None for path in (fit, test)
    )
    results = build_ensembles(
        members,
        {method.value: output},
        fit_file=fit_file,
        test_file=test_file,
        overwrite=overwrite,
        warn=partial(remark, warning=True),
    )
    for result in results[method.value]:
        ((measure, score), *_), has_votes = result.ensemble.scores.items(), result.method == "vote"
        rows = [
            (name, own.scores[measure], result.votes[name] if has_votes else "") for name, own in result.members.items()
        ]
        header = (result.ensemble.head.name, measure, "vote" * has_votes)
        print_table(header, [*rows, (f"ensemble ({result.method})", score, "")])
        typer.echo(result.verdict)
    remark(f"Saved the ensemble to {output}.")

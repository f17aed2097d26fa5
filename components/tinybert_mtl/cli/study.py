from pathlib import Path
from typing import Annotated

import typer

from .console import print_sections, print_tasks, remark
from .options import Dev, Gpu, Kind, LabelColumn, MultiLabel, Name, PairColumns, Sheet, Symmetric, TextColumns


def study(
    path: Annotated[Path, typer.Argument(metavar="FILE", help="A labelled file, or a YAML list of tasks.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder for the pipelines and the report.")],
    backbones: Annotated[
        list[str] | None, typer.Option("--backbone", help="A hub name or a folder to train. Repeat it.")
    ] = None,
    pipelines: Annotated[
        list[str] | None, typer.Option("--pipeline", help="A trained pipeline to score. Repeat it.")
    ] = None,
    minutes: Annotated[float, typer.Option(min=0.01, help="The time that each backbone gets.")] = 10,
    rows: Annotated[
        int | None, typer.Option(min=1, help="Train on this many rows of each task; if nothing trains, score them.")
    ] = None,
    ensembles: Annotated[bool, typer.Option("--ensembles", help="Combine the backbones in each way too.")] = False,
    cleaned: Annotated[
        list[str] | None, typer.Option("--cleaned", help="A backbone to train as with `train --clean-tweets`.")
    ] = None,
    text_columns: TextColumns = None,
    pair_columns: PairColumns = None,
    label_column: LabelColumn = None,
    sheet: Sheet = None,
    dev: Dev = None,
    name: Name = None,
    kind: Kind = None,
    multi_label: MultiLabel = False,
    symmetric: Symmetric = False,
    gpu: Gpu = -1,
) -> None:
    """Compare backbones and trained pipelines on your labels. An interrupted study resumes when run again."""
    from ..data.tasks import Task, listed_tasks
    from ..jobs.study import run_study
    from ..training.recipe import Recipe

    columns = tuple(text_columns or ()), tuple(pair_columns or ())
    recipes = [
        Recipe(backbone, minutes, gpu, clean)
        for clean, own in ((False, backbones), (True, cleaned))
        for backbone in own or ()
    ]
    sections = run_study(
        listed_tasks(Task(path, dev, name, kind, *columns, label_column, multi_label, symmetric, sheet)),
        output,
        recipes=recipes,
        pipelines=pipelines or [],
        max_rows=rows,
        ensembles=ensembles,
        on_loaded=print_tasks,
        say=remark,
    )
    print_sections(sections)
    remark(f"The report is in {output / 'report.html'}.")

from pathlib import Path
from typing import Annotated

import typer

from .console import print_table, print_tasks, remark
from .options import (
    CleanTweets,
    Dev,
    Gpu,
    Kind,
    LabelColumn,
    MultiLabel,
    Name,
    Overwrite,
    PairColumns,
    Sheet,
    Symmetric,
    TextColumns,
)


def train(
    path: Annotated[Path, typer.Argument(metavar="FILE", help="A labelled file, or a YAML list of tasks.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder for the pipeline.")],
    text_columns: TextColumns = None,
    pair_columns: PairColumns = None,
    label_column: LabelColumn = None,
    sheet: Sheet = None,
    dev: Dev = None,
    name: Name = None,
    kind: Kind = None,
    multi_label: MultiLabel = False,
    symmetric: Symmetric = False,
    backbone: Annotated[str | None, typer.Option(help="A hub name or a folder. [default: TinyBERT]")] = None,
    base: Annotated[
        str | None, typer.Option(metavar="PIPELINE", help="Add heads to this pipeline, leaving its encoder as it is.")
    ] = None,
    teacher: Annotated[
        str | None, typer.Option(help="A fine-tuned checkpoint or a pipeline to learn from too.")
    ] = None,
    minutes: Annotated[float, typer.Option(min=0.01, help="The time that the whole command may take.")] = 10,
    clean_tweets: CleanTweets = False,
    gpu: Gpu = -1,
    overwrite: Overwrite = False,
) -> None:
    """Train a pipeline on your own labels. An interrupted run resumes when run again."""
    from ..data.tasks import Task, listed_tasks
    from ..encoders.backbone import USE_DEFAULT
    from ..jobs.pipelines import report_path
    from ..jobs.train import train_pipeline
    from ..training.recipe import Recipe

    if base and (backbone or clean_tweets or teacher):
        raise typer.BadParameter("--backbone, --clean-tweets and --teacher are for a new encoder", param_hint="--base")
    columns = tuple(text_columns or ()), tuple(pair_columns or ())
    tasks = listed_tasks(Task(path, dev, name, kind, *columns, label_column, multi_label, symmetric, sheet))
    outcomes = train_pipeline(
        tasks,
        output,
        Recipe(backbone or USE_DEFAULT, minutes, gpu, clean_tweets, teacher),
        base=base,
        overwrite=overwrite,
        on_loaded=print_tasks,
        say=remark,
    )
    rows = []
    for outcome in outcomes:
        if outcome.assessment is None:
            remark(f"'{outcome.task.name}' has too few rows to set any aside, so it has no score.", warning=True)
            continue
        for measure, score in outcome.assessment.scores.items():
            rows.append((outcome.task.name, measure, score, outcome.baseline.get(measure, "-")))
    print_table(("task", "dev measure", "this model", "TF-IDF + linear"), rows)
    remark(f"Saved the pipeline to {output}, and its report to {report_path(output)}.")

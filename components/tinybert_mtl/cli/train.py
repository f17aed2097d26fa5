from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .console import print_table, remark
from .options import LabelColumn, Overwrite, PairColumns, Sheet, TextColumns

if TYPE_CHECKING:
    from ..data.own import OwnTask

_KINDS = "textcat, pair_classifier, regressor, tagger or ner. [default: from the file]"


def train(
    path: Annotated[Path, typer.Argument(metavar="FILE", help="A labelled file, or a YAML list of tasks.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder for the pipeline.")],
    text_columns: TextColumns = None,
    pair_columns: PairColumns = None,
    label_column: LabelColumn = None,
    sheet: Sheet = None,
    dev: Annotated[Path | None, typer.Option(help="The file to report scores on. [default: a tenth of FILE]")] = None,
    name: Annotated[str | None, typer.Option(help="The head's name. [default: the label column's]")] = None,
    kind: Annotated[str | None, typer.Option(help=_KINDS)] = None,
    multi_label: Annotated[bool, typer.Option("--multi-label", help="A row has any number of labels.")] = False,
    symmetric: Annotated[
        bool, typer.Option("--symmetric", help="The order of a pair's texts does not matter.")
    ] = False,
    backbone: Annotated[str | None, typer.Option(help="A hub name or a folder. [default: TinyBERT]")] = None,
    base: Annotated[
        str | None, typer.Option(metavar="PIPELINE", help="Add heads to this pipeline, leaving its encoder as it is.")
    ] = None,
    minutes: Annotated[float, typer.Option(min=0.01, help="The time that the whole command may take.")] = 10,
    gpu: Annotated[int, typer.Option(help="The GPU to train on; -1 is the CPU.")] = -1,
    overwrite: Overwrite = False,
) -> None:
    """Train a pipeline on your own labels. An interrupted run resumes when run again."""
    from ..data.tasks import Task, read_tasks
    from ..encoders.backbone import USE_DEFAULT
    from ..jobs.train import report_path, train_pipeline

    if base and backbone:
        raise typer.BadParameter("--base brings its own encoder", param_hint="--backbone")
    columns = tuple(text_columns or ()), tuple(pair_columns or ())
    tasks = [Task(path, dev, name, kind, *columns, label_column, multi_label, symmetric, sheet)]
    if path.suffix.lower() in (".yml", ".yaml"):
        if tasks != [Task(path)]:
            raise typer.BadParameter("with a YAML file, describe each task there and not with options")
        tasks = read_tasks(path)
    outcomes = train_pipeline(
        tasks,
        output,
        backbone=backbone or USE_DEFAULT,
        base=base,
        minutes=minutes,
        gpu=gpu,
        overwrite=overwrite,
        on_loaded=_print_tasks,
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


def _print_tasks(tasks: "list[OwnTask]") -> None:
    rows = [(t.name, t.kind, *map(len, t.splits), t.n_unlabelled, t.n_repeating_dev) for t in tasks]
    print_table(("task", "kind", "train", "validation", "dev", "no label or text", "dropped (repeats dev)"), rows)

from pathlib import Path
from typing import Annotated

import typer

from .console import print_sections, remark
from .options import DEFAULT_MODEL, Input, Model, Overwrite, Sheet, TextColumns


def topics(
    path: Input,
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder for the pipeline with the topics.")],
    model: Model = DEFAULT_MODEL,
    max_topics: Annotated[int | None, typer.Option(min=2, help="Merge topics until this many are left.")] = None,
    min_size: Annotated[int, typer.Option(min=2, help="The least number of different texts in a topic.")] = 10,
    word_weight: Annotated[float, typer.Option(min=0, help="How much shared words count beside meaning.")] = 2,
    seed: Annotated[int, typer.Option(min=0, help="Another seed gives other topics.")] = 0,
    text_columns: TextColumns = None,
    sheet: Sheet = None,
    overwrite: Overwrite = False,
) -> None:
    """Find the topics of a file's texts. `annotate --model OUTPUT` then gives any text its topic."""
    from ..jobs.pipelines import report_path
    from ..jobs.topics import find_topics

    section = find_topics(
        path,
        output,
        model=model,
        text_columns=text_columns or (),
        sheet=sheet,
        overwrite=overwrite,
        max_topics=max_topics,
        min_size=min_size,
        word_weight=word_weight,
        seed=seed,
    )
    print_sections([section])
    remark(f"Saved the pipeline to {output}, and the table and map of its topics to {report_path(output)}.")

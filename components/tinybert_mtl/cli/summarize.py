from functools import partial
from typing import Annotated

import typer

from .console import finish
from .options import DEFAULT_MODEL, Input, Model, Overwrite, Sheet, TableOutput, TextColumns


def summarize(
    path: Input,
    output: TableOutput = None,
    model: Model = DEFAULT_MODEL,
    checkpoint: Annotated[
        str | None, typer.Option(help="A sequence-to-sequence model that writes the summaries, in place of --model.")
    ] = None,
    sentences: Annotated[int | None, typer.Option(min=1, help="How many to pick. [default: as many as help]")] = None,
    whole: Annotated[bool, typer.Option("--whole", help="INPUT is one text, not a text on each line.")] = False,
    text_columns: TextColumns = None,
    sheet: Sheet = None,
    overwrite: Overwrite = False,
) -> None:
    """Add a summary to every row. Each text file in a folder is one row."""
    from ..data.text import read_text
    from ..jobs.add_ons import for_summaries
    from ..jobs.annotate import annotate_file, annotate_texts

    load = partial(for_summaries, model, checkpoint, sentences)
    if whole:
        annotate_texts({"text": read_text(path)}, output, load, source=path, overwrite=overwrite)
        return
    tally = annotate_file(path, output, load, text_columns=text_columns or (), sheet=sheet, overwrite=overwrite)
    finish(f"Rows written: {tally.n_rows:,}", tally)

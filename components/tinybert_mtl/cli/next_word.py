from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from .console import finish, remark
from .options import Overwrite, Sheet, TableOutput, TextColumns, names_a_file


def next_word(
    text: Annotated[str, typer.Argument(metavar="TEXT", help="A text, or a file of texts (- for standard input).")],
    output: TableOutput = None,
    checkpoints: Annotated[
        list[str] | None,
        typer.Option("--checkpoint", help="A masked or causal model. Repeat it for a vote. [default: roberta-base]"),
    ] = None,
    model: Annotated[str | None, typer.Option("--model", "-m", help="A pipeline that predicts words.")] = None,
    candidates: Annotated[int, typer.Option(min=1, max=100, help="How many words to list.")] = 5,
    fit: Annotated[Path | None, typer.Option(help="Running text on which to weigh the checkpoints' votes.")] = None,
    text_columns: TextColumns = None,
    sheet: Sheet = None,
    overwrite: Overwrite = False,
) -> None:
    """Rank whole words for the blank ___ in a text, or for its end."""
    from ..jobs.add_ons import for_next_words
    from ..jobs.annotate import annotate_file, annotate_texts

    if model and checkpoints:
        raise typer.BadParameter("a pipeline brings its own checkpoints", param_hint="--checkpoint")
    load = partial(for_next_words, model, checkpoints or (), candidates, fit, remark)
    if not names_a_file(text):
        annotate_texts({"text": text}, output, load, overwrite=overwrite)
        return
    tally = annotate_file(Path(text), output, load, text_columns=text_columns or (), sheet=sheet, overwrite=overwrite)
    finish(f"Rows written: {tally.n_rows:,}", tally)

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from .console import finish
from .options import Model, Overwrite, Sheet, TableOutput, names_a_file


def answer(
    first: Annotated[
        str, typer.Argument(metavar="QUESTION", help="A question, or a file of questions with their contexts.")
    ],
    model: Model,
    context: Annotated[str | None, typer.Argument(metavar="[CONTEXT]", help="The text that holds the answer.")] = None,
    output: TableOutput = None,
    question_column: Annotated[str, typer.Option(help="The column with the question.")] = "question",
    context_column: Annotated[str, typer.Option(help="The column with the context.")] = "context",
    head: Annotated[str | None, typer.Option(help="The head that answers, if there are several.")] = None,
    sheet: Sheet = None,
    overwrite: Overwrite = False,
) -> None:
    """Find the answer to a question in a context, or to every question in a table or a SQuAD file."""
    from ..jobs.add_ons import for_answers
    from ..jobs.annotate import annotate_file, annotate_texts

    load = partial(for_answers, model, head)
    if context is not None:
        annotate_texts({"question": first, "context": context}, output, load, overwrite=overwrite)
        return
    if not names_a_file(first):
        raise typer.BadParameter("a question needs the text that holds its answer", param_hint="CONTEXT")
    columns = question_column, context_column
    tally = annotate_file(Path(first), output, load, text_columns=columns, sheet=sheet, pairs=True, overwrite=overwrite)
    finish(f"Questions answered: {tally.n_rows - tally.n_failed:,}", tally)

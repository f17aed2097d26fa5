from pathlib import Path
from typing import Annotated

import typer

from .console import finish
from .options import DEFAULT_MODEL, Model, Overwrite, PairColumns, Sheet, TableOutput


def compare(
    first: Annotated[str, typer.Argument(metavar="A", help="A text, or a file of pairs (- for standard input).")],
    second: Annotated[str | None, typer.Argument(metavar="[B]", help="The other text.")] = None,
    output: TableOutput = None,
    model: Model = DEFAULT_MODEL,
    pair_columns: PairColumns = None,
    sheet: Sheet = None,
    overwrite: Overwrite = False,
) -> None:
    """Score the similarity of two texts, or of every pair in a file."""
    from ..jobs.annotate import all_results, annotate_file, annotate_texts

    load = all_results(model, pairs=True)
    if second is not None:
        annotate_texts({"text1": first, "text2": second}, output, load, overwrite=overwrite)
        return
    tally = annotate_file(
        Path(first), output, load, text_columns=pair_columns or (), sheet=sheet, pairs=True, overwrite=overwrite
    )
    finish(f"Pairs written: {tally.n_rows:,}", tally)

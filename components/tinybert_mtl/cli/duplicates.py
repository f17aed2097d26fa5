from typing import Annotated

import typer

from .console import finish
from .options import DEFAULT_MODEL, Input, Model, Overwrite, Sheet, TableOutput, TextColumns


def duplicates(
    path: Input,
    output: TableOutput = None,
    model: Model = DEFAULT_MODEL,
    text_columns: TextColumns = None,
    sheet: Sheet = None,
    threshold: Annotated[float, typer.Option(min=0, max=1, help="The probability from which a pair counts.")] = 0.5,
    candidates: Annotated[int, typer.Option(min=1, max=1000, help="Neighbours to check for each text.")] = 4,
    head: Annotated[str, typer.Option(help="The pair classifier that decides.")] = "paraphrase",
    overwrite: Overwrite = False,
) -> None:
    """List the rows that say the same, group by group."""
    from ..jobs.duplicates import write_duplicates

    n_groups, tally = write_duplicates(
        path,
        output,
        model=model,
        text_columns=text_columns or (),
        sheet=sheet,
        overwrite=overwrite,
        threshold=threshold,
        n_candidates=candidates,
        head=head,
    )
    finish(f"Groups found: {n_groups:,}, with {tally.n_rows - tally.n_failed:,} rows", tally)

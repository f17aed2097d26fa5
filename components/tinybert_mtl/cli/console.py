"""What commands print. Results go to standard output, and remarks to standard error."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import typer
from wasabi import table

if TYPE_CHECKING:
    from ..jobs.annotate import Tally

SOME_ROWS_FAILED = 3


def remark(text: str, *, warning: bool = False) -> None:
    typer.secho(text, fg="yellow" if warning else "green", err=True)


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    cells = [[f"{cell:.4f}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows]
    aligns: Any = ["l" if isinstance(cell, str) else "r" for cell in rows[0]] if rows else None
    typer.echo(table(cells, header=header, divider=True, aligns=aligns, max_col=60))


def finish(summary: str, tally: "Tally") -> None:
    remark(summary + (f" ({tally.n_resumed:,} from the interrupted run)" if tally.n_resumed else "") + ".")
    if tally.n_failed:
        remark(
            f"{tally.n_failed:,} of the rows failed, and have an `error`. The first: {tally.first_problem}",
            warning=True,
        )
        raise typer.Exit(SOME_ROWS_FAILED)

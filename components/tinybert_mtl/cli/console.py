"""What commands print. Results go to standard output, and remarks to standard error."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import typer
from wasabi import table

if TYPE_CHECKING:
    from ..data.own import OwnTask
    from ..jobs.annotate import Tally
    from ..reports.page import Section

SOME_ROWS_FAILED = 3


def remark(text: str, *, warning: bool = False) -> None:
    typer.secho(text, fg="yellow" if warning else "green", err=True)


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    cells = [
        [f"{cell:.4f}" if isinstance(cell, float) else "" if cell is None else str(cell) for cell in row]
        for row in rows
    ]
    aligns: Any = ["l" if isinstance(cell, str) else "r" for cell in rows[0]] if rows else None
    typer.echo(table(cells, header=header, divider=True, aligns=aligns, max_col=60))


def finish(summary: str, tally: Tally) -> None:
    remark(summary + (f" ({tally.n_resumed:,} from the interrupted run)" if tally.n_resumed else "") + ".")
    if tally.n_failed:
        remark(
            f"{tally.n_failed:,} of the rows failed, and have an `error`. The first: {tally.first_problem}",
            warning=True,
        )
        raise typer.Exit(SOME_ROWS_FAILED)


def print_tasks(tasks: list[OwnTask]) -> None:
    rows = [(t.name, t.kind, *map(len, t.splits), t.n_unlabelled, t.n_repeating_dev) for t in tasks]
    print_table(("task", "kind", "train", "validation", "dev", "no label or text", "dropped (repeats dev)"), rows)


def print_sections(sections: Sequence[Section]) -> None:
    """The text and the tables of a report."""
    for section in sections:
        if section.text or section.tables:
            typer.secho(f"\n{section.title}", bold=True)
            typer.echo("\n".join(section.text))
        for own in section.tables:
            typer.echo(own.title, nl=False)
            print_table(own.header, own.rows)

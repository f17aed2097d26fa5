"""A grid of cells (a sheet, a CSV file) to rows: finding the header and naming the columns."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from .records import DataError
from .rows import LABEL_COLUMNS, PAIR_COLUMNS, TEXT_COLUMNS, TOKEN_COLUMNS, Row, Table, fold

MAX_TITLE_ROWS = 20


class GridRow(NamedTuple):
    line: int
    cells: list[Any]
    problem: str | None = None


def is_filled(cell: Any) -> bool:
    return cell is not None and bool(str(cell).strip())


def sure_names(wanted: Sequence[str]) -> set[str]:
    return {fold(name) for name in wanted or ["text"]}


def known_names(wanted: Sequence[str]) -> set[str]:
    return {
        fold(name) for name in chain(wanted, TEXT_COLUMNS, LABEL_COLUMNS, TOKEN_COLUMNS, *PAIR_COLUMNS) if len(name) > 1
    }


def grid_table(
    path: Path, read: Callable[[], Iterator[GridRow]], wanted: Sequence[str], *, n_rows: int | None
) -> Table:
    """`wanted` are column names that the caller knows of. They help to tell the header from a title above it."""

    def filled_rows() -> Iterator[GridRow]:
        return (row for row in read() if any(map(is_filled, row.cells)))

    top = list(islice(filled_rows(), MAX_TITLE_ROWS))
    if not top:
        raise DataError(path, None, "the file is empty.")
    n_above = _header_index(top, wanted)
    header = top[n_above].cells
    columns = _column_names(header)
    # Spreadsheets pad with columns that have neither a name nor content.
    padding = [name for name, cell in zip(columns, header, strict=True) if not is_filled(cell)]
    padding = [name for name in padding if not _is_used(columns.index(name), islice(filled_rows(), n_above, None))]

    def rows() -> Iterator[Row]:
        for line, cells, problem in islice(filled_rows(), n_above + 1, None):
            names = columns
            if any(map(is_filled, cells[len(columns) :])) or not set(columns[len(cells) :]) <= set(padding):
                problem = problem or f"the row has {len(cells)} cells, but the header has {len(columns)}."
                names = _column_names([*header, *[None] * (len(cells) - len(columns))])
            yield Row(path, line, {n: cell for n, cell in zip(names, cells, strict=False) if n not in padding}, problem)

    return Table(path, [name for name in columns if name not in padding], rows, n_rows and max(n_rows - n_above - 1, 0))


def _is_used(index: int, rows: Iterator[GridRow]) -> bool:
    return any(any(map(is_filled, row.cells[index : index + 1])) for row in rows)


def _header_index(top: Sequence[GridRow], wanted: Sequence[str]) -> int:
    """The widest row with a known column name, down to the first full row; titles are narrower than their table."""
    widths = [sum(map(is_filled, row.cells)) for row in top]
    first_full = widths.index(max(widths))
    # Below that, a cell such as "question" is more likely a value.
    names = [
        known_names(wanted) if i <= first_full else sure_names(wanted) for i in range(min(first_full + 4, len(top)))
    ]
    headers = [i for i, known in enumerate(names) if any(fold(str(cell)) in known for cell in top[i].cells)]
    if headers:
        return max(headers, key=lambda i: widths[i])
    return next(i for i, width in enumerate(widths) if 2 * width > max(widths))


def _column_names(header: Sequence[Any]) -> list[str]:
    names: dict[str, None] = {}
    for position, cell in enumerate(header, 1):
        name = str(cell).strip() if is_filled(cell) else f"column_{position}"
        while name in names:
            name += f"_{position}"
        names[name] = None
    return list(names)

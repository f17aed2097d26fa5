"""CSV and TSV."""

import csv
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Literal

import clevercsv

from .grid import MAX_TITLE_ROWS, GridRow, grid_table, is_filled, known_names, sure_names
from .rows import Table, fold
from .text import MAX_ROW_CHARACTERS, read_lines, suffix_of

csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARACTERS))
_DELIMITERS = "\t;,|"
_NO_DELIMITER = "\x1f"  # a table of one column, whose commas are text


def delimited_table(path: Path, wanted: Sequence[str]) -> Table:
    delimiter = _delimiter(path, wanted)
    # Quoting can only be judged on the whole file: GLUE's files take quotes as plain text, and leave some unclosed.
    n_rows, n_faults = _survey(_read(path, delimiter, quoted=True))
    quoted = not n_faults or n_faults <= _survey(_read(path, delimiter, quoted=False))[1]
    table = grid_table(path, partial(_read, path, delimiter, quoted=quoted), wanted, n_rows=n_rows)
    table.delimiter = delimiter
    return table


def _delimiter(path: Path, wanted: Sequence[str]) -> str:
    """A header with a known column name settles it; only other files are left to the sniffer."""
    lines = [line[:2000].replace("\0", "") for _, line in islice(read_lines(path), 60) if line.strip()]
    known = known_names(wanted)
    top = [line.replace('"', "") for line in lines[:MAX_TITLE_ROWS]]
    for line in top:
        for delimiter in _DELIMITERS:
            if delimiter in line and not known.isdisjoint(map(fold, line.split(delimiter))):
                return delimiter
        if fold(line) in sure_names(wanted):
            return _NO_DELIMITER
    if not known.isdisjoint(map(fold, top[:3])):
        return _NO_DELIMITER
    dialect = clevercsv.Detector().detect("".join(lines), delimiters=_DELIMITERS) if lines else None
    return (dialect and dialect.delimiter) or ("\t" if suffix_of(path) == ".tsv" else ",")


def _survey(rows: Iterator[GridRow]) -> tuple[int, int]:
    """The number of rows, and of those that are broken or differ from the usual width."""
    widths = Counter(-1 if row.problem else len(row.cells) for row in rows if any(map(is_filled, row.cells)))
    return widths.total(), widths.total() - max((n for width, n in widths.items() if width > 0), default=0)


def _read(path: Path, delimiter: str, *, quoted: bool) -> Iterator[GridRow]:
    lines = read_lines(path)
    taken: list[tuple[int, str]] = []
    again: deque[tuple[int, str]] = deque()

    def next_line() -> str | None:
        if (line := again.popleft() if again else next(lines, None)) is None:
            return None
        taken.append(line)
        return line[1]

    quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    while True:
        try:
            for cells in csv.reader(iter(next_line, None), delimiter=delimiter, quoting=quoting, strict=True):
                yield GridRow(taken[0][0], cells)
                taken.clear()
            return
        except csv.Error as error:
            # An unclosed quote has swallowed the rows after it. They are read again.
            number, line = taken[0]
            yield GridRow(number, line.rstrip("\n").split(delimiter), f"the row's quotes are broken ({error}).")
            again.extendleft(reversed(taken[1:]))
            taken.clear()

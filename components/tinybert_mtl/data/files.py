"""Text files and tables."""

import csv
import io
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import charset_normalizer

from .records import DataError

T = TypeVar("T")


def read_lines(path: Path) -> Iterator[str]:
    """The file's lines, whatever its encoding and line ends."""
    if not path.is_file():
        raise DataError(path, None, "the file is missing.")
    text = charset_normalizer.from_path(path).best()
    if text is None:
        raise DataError(path, None, "this is not a text file.")
    return io.StringIO(str(text), newline=None)


@dataclass
class Row:
    path: Path
    line: int
    cells: dict[str, str]

    def text(self, column: str) -> str:
        return self.cells[column].strip()

    def choice(self, column: str, meanings: Mapping[str, T]) -> T:
        value = self.text(column).casefold()
        if value not in meanings:
            raise DataError(self.path, self.line, f"{column} is '{value}', but must be one of {list(meanings)}.")
        return meanings[value]

    def number(self, column: str, *, low: float, high: float) -> float:
        try:
            value = float(self.text(column))
        except ValueError:
            value = math.nan
        if not low <= value <= high:
            problem = f"{column} is '{self.text(column)}', but must be a number from {low} to {high}."
            raise DataError(self.path, self.line, problem)
        return value


def read_tsv(path: Path, columns: Sequence[str], *, quoted: bool = False) -> Iterator[Row]:
    """The rows under a header that has `columns`. Unless the file is `quoted`, a double quote is plain text."""
    reader = csv.reader(read_lines(path), "excel-tab", quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE)
    rows = (cells for cells in reader if any(cell.strip() for cell in cells))
    try:
        header = [name.strip().casefold() for name in next(rows, [])]
        if not set(columns) <= set(header):
            problem = f"the tab-separated columns must include {list(columns)}, but are {header}."
            raise DataError(path, reader.line_num or None, problem)
        for cells in rows:
            if len(cells) != len(header):
                raise DataError(path, reader.line_num, f"the row has {len(cells)} cells, but the header {len(header)}.")
            yield Row(path, reader.line_num, dict(zip(header, cells, strict=True)))
    except csv.Error as error:
        raise DataError(path, reader.line_num, f"{error}.") from error

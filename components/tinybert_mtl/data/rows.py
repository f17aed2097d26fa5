"""Rows with named columns, whichever kind of file they came from."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .records import DataError

TEXT_COLUMNS = (
    *("text", "body", "review", "review text", "sentence", "tweet", "original tweet", "content", "message"),
    *("comment", "description", "question", "feedback"),
)
LABEL_COLUMNS = (
    *("label", "labels", "sentiment", "class", "category", "target", "stars", "rating", "score", "similarity"),
    "is duplicate",
)
PAIR_COLUMNS = (
    *((f"{name} 1", f"{name} 2") for name in ("text", "sentence", "question")),
    *((f"{name} a", f"{name} b") for name in ("text", "sentence")),
    ("premise", "hypothesis"),
    ("first", "second"),
    ("a", "b"),
)
TOKEN_COLUMNS = ("word", "token", "words", "tokens")


def fold(name: str) -> str:
    """Column names match without letter case, spaces or underscores."""
    return re.sub(r"[\s_-]+", "", name.casefold())


@dataclass
class Row:
    """`problem` says why the row cannot be used. Its cells then hold whatever could be read."""

    path: Path
    line: int
    cells: dict[str, Any]
    problem: str | None = None

    def error(self, problem: str) -> DataError:
        return DataError(self.path, self.line, problem)

    def text(self, column: str) -> str:
        value = self.cells.get(column)
        return "" if value is None else str(value).strip()

    def choice[T](self, column: str, meanings: Mapping[str, T]) -> T:
        value = self.text(column).casefold()
        if value not in meanings:
            raise self.error(f"{column} is '{value}', but must be one of {list(meanings)}.")
        return meanings[value]

    def number(self, column: str, *, low: float = -math.inf, high: float = math.inf) -> float:
        value = as_number(self.text(column))
        if value is None or not low <= value <= high:
            bounds = f" from {low} to {high}" if math.isfinite(low) else ""
            raise self.error(f"{column} is '{self.text(column)}', but must be a number{bounds}.")
        return value


def as_number(text: str) -> float | None:
    """A finite number with a decimal point or comma."""
    text = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-").replace(",", ".")
    return float(text) if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d\d?)?", text) else None


@dataclass
class Table:
    """`rows` reads the file afresh at each call. `n_rows` may count blank rows; it is None for a stream."""

    path: Path
    columns: list[str]
    rows: Callable[[], Iterator[Row]]
    n_rows: int | None
    delimiter: str | None = None

    def match(self, name: str) -> str | None:
        return name if name in self.columns else next((c for c in self.columns if fold(c) == fold(name)), None)

    def column(self, name: str) -> str:
        if (column := self.match(name)) is None:
            raise DataError(self.path, None, f"there is no column '{name}'. The columns are {self.columns}.")
        return column

    def obvious(self, names: Sequence[str], what: str, option: str) -> str:
        """The one column with a name among `names`, or the one with the first of them."""
        found = [column for name in names if (column := self.match(name))]
        if len(found) == 1 or self.match(names[0]):
            return found[0]
        raise DataError(
            self.path, None, f"which column holds the {what}? Name it with {option}. The columns are {self.columns}."
        )

    def text_columns(self, names: Sequence[str]) -> list[str]:
        if names:
            return [self.column(name) for name in names]
        # An "article" is often a product's number, so it is the text only if no other column could be.
        obvious = TEXT_COLUMNS if any(map(self.match, TEXT_COLUMNS)) else ("article", "document")
        return self.columns if len(self.columns) == 1 else [self.obvious(obvious, "text", "--text-column")]

    def obvious_pair(self) -> list[str] | None:
        return next(([self.column(n) for n in names] for names in PAIR_COLUMNS if all(map(self.match, names))), None)

    def pair_columns(self, names: Sequence[str]) -> list[str]:
        columns = [self.column(name) for name in names] or self.obvious_pair() or self.columns
        if len(columns) != 2:
            problem = f"which two columns hold the texts? Give --pair-column twice. The columns are {self.columns}."
            raise DataError(self.path, None, problem)
        return columns

    def sound_rows(self) -> Iterator[Row]:
        """For training data, where a bad row stops everything."""
        for row in self.rows():
            if row.problem:
                raise row.error(row.problem)
            yield row


def joined_text(row: Row, columns: Sequence[str]) -> str:
    """The columns as paragraphs. One column is passed on as it is, so that offsets count in the user's own text."""
    return "\n\n".join(str(row.cells[column]) for column in columns if row.text(column))

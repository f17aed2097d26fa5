"""The input of a command (a file, a folder or standard input) as rows, each with its text or pair of texts."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from .records import DataError
from .rows import Row, Table, joined_text
from .tables import TABLE_SUFFIXES, open_table, standard_input
from .text import STANDARD_INPUT, read_text, suffix_of

MAX_TEXT_CHARACTERS = 1_000_000


class Item(NamedTuple):
    """A row's own fields, and its texts or the reason why it has none."""

    fields: dict[str, Any]
    texts: tuple[str, ...]
    problem: str | None


@dataclass
class Source:
    tables: list[tuple[Table, list[str]]]
    pairs: bool
    folder: Path | None = None

    @property
    def columns(self) -> list[str]:
        own = dict.fromkeys(column for table, _ in self.tables for column in table.columns)
        return [*([free_name("file", own, "source_")] if self.folder else []), *own]

    @property
    def n_rows(self) -> int | None:
        counts = [table.n_rows for table, _ in self.tables]
        return None if None in counts else sum(filter(None, counts))

    def __iter__(self) -> Iterator[Item]:
        file_column = self.columns[:1]
        for table, columns in self.tables:
            origin = {file_column[0]: table.path.relative_to(self.folder).as_posix()} if self.folder else {}
            for row in table.rows():
                texts = tuple(
                    joined_text(row, group) for group in ([[c] for c in columns] if self.pairs else [columns])
                )
                problem = row.problem or unusable_text(row, columns, MAX_TEXT_CHARACTERS)
                yield Item(origin | row.cells, () if problem else texts, problem and f"line {row.line}: {problem}")


def free_name(name: str, taken: Any, prefix: str) -> str:
    while name in taken:
        name = prefix + name
    return name


def unusable_text(row: Row, columns: Sequence[str], limit: int) -> str | None:
    if not any(column in row.cells for column in columns):
        return f"the row has no field {' or '.join(columns)}."
    if any(isinstance(row.cells.get(column), list | dict | bytes) for column in columns):
        return f"{' or '.join(columns)} is not text."
    text = joined_text(row, columns)
    if len(text) > limit:
        return f"the text has {len(text):,} characters, and the limit is {limit:,}."
    try:
        text.encode()
    except UnicodeEncodeError:
        return "the text holds half of a surrogate pair, which is no Unicode character."
    return None


@contextmanager
def open_source(
    path: Path, text_columns: Sequence[str] = (), *, sheet: str | None = None, pairs: bool = False
) -> Iterator[Source]:
    def with_columns(table: Table) -> tuple[Table, list[str]]:
        if table.n_rows == 0 and not table.columns:
            return table, []
        return table, table.pair_columns(text_columns) if pairs else table.text_columns(text_columns)

    if path == STANDARD_INPUT:
        with standard_input(text_columns, lines=not pairs) as table:
            yield Source([with_columns(table)], pairs)
    elif path.is_dir():
        files = sorted(file for file in path.rglob("*") if file.is_file() and not _is_hidden(file.relative_to(path)))
        if not files:
            raise DataError(path, None, "the folder holds no files.")
        tables = [
            with_columns(open_table(file, text_columns, sheet=sheet if ".xls" in suffix_of(file) else None))
            if pairs or suffix_of(file) in TABLE_SUFFIXES
            else (Table(file, ["text"], partial(_document, file), 1), ["text"])
            for file in files
        ]
        yield Source(tables, pairs, path)
    else:
        yield Source([with_columns(open_table(path, text_columns, sheet=sheet, lines=not pairs))], pairs)


def _is_hidden(path: Path) -> bool:
    return any(part.startswith((".", "~$")) or part in ("Thumbs.db", "desktop.ini", "__MACOSX") for part in path.parts)


def _document(path: Path) -> Iterator[Row]:
    """A file in a folder that is no table is one text."""
    if suffix_of(path) not in (".txt", ".text", ".md", ""):
        yield Row(path, 1, {}, f"{suffix_of(path)} files cannot be read.")
    else:
        try:
            yield Row(path, 1, {"text": read_text(path)})
        except DataError as error:
            yield Row(path, 1, {}, error.problem)

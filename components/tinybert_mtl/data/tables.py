"""Opening any file of rows."""

import json
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any

from .delimited import delimited_table
from .grid import GridRow, grid_table, is_filled, known_names
from .records import DataError
from .rows import Row, Table, fold
from .squad import is_squad, squad_table
from .text import STANDARD_INPUT, open_bytes, read_lines, suffix_of

TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".json", ".xlsx", ".xlsm", ".parquet")
_MAX_NESTING = 50
_MAX_UNPACKED_BYTES = 4 * 2**30


def open_table(path: Path, wanted: Sequence[str] = (), *, sheet: str | None = None, lines: bool = False) -> Table:
    """By the file's extension. With `lines`, a file of no table's extension is a text per line, unless columns are
    `wanted`."""
    suffix = suffix_of(path)
    if sheet is not None and suffix not in (".xlsx", ".xlsm"):
        raise DataError(path, None, "only xlsx files have sheets.")
    if suffix in (".xlsx", ".xlsm"):
        return _sheet_table(path, sheet, wanted)
    if suffix == ".parquet":
        return _parquet_table(path)
    if suffix in (".xls", ".ods", ".numbers"):
        raise DataError(path, None, f"{suffix} files cannot be read. Save the sheet as xlsx or CSV.")
    if is_squad(path):
        return squad_table(path)
    first = next((line.lstrip() for _, line in read_lines(path) if line.strip()), "")
    if suffix in (".jsonl", ".ndjson", ".json") or first.startswith('{"'):
        if (suffix == ".json" and first.rstrip() in ("[", "{")) or first.startswith("[{"):
            raise DataError(path, 1, "this is one JSON document. Save it as JSON Lines: an object on each line.")
        columns: dict[str, None] = {}
        n_rows = 0
        for row in _json_rows(path):
            columns |= dict.fromkeys(() if row.problem else row.cells)
            n_rows += 1
        return Table(path, list(columns), partial(_json_rows, path), n_rows)
    if lines and not wanted and suffix not in TABLE_SUFFIXES:
        return Table(path, ["text"], partial(_line_rows, path), sum(1 for _ in _line_rows(path)))
    return delimited_table(path, wanted)


def read_columns(path: Path, names: Sequence[str]) -> Iterator[Row]:
    """The rows of a file whose layout is known, with their cells under exactly these `names`."""
    table = open_table(path, names)
    columns = {name: table.column(name) for name in names}
    for row in table.sound_rows():
        yield Row(path, row.line, {name: row.cells.get(column) for name, column in columns.items()})


@contextmanager
def standard_input(wanted: Sequence[str], *, lines: bool) -> Iterator[Table]:
    """Plain lines are streamed. A table must be seen whole, so it goes through a temporary file."""
    stream: Any = sys.stdin.buffer
    if lines and not wanted and not stream.peek(8).lstrip(b"\xef\xbb\xbf \r\n").startswith(b'{"'):
        yield Table(STANDARD_INPUT, ["text"], partial(_line_rows, STANDARD_INPUT, stream), None)
        return
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "standard input")
        with path.open("wb") as file:
            shutil.copyfileobj(stream, file)
        yield open_table(path, wanted)


def _line_rows(path: Path, stream: IO[bytes] | None = None) -> Iterator[Row]:
    return (Row(path, n, {"text": line.rstrip("\n")}) for n, line in read_lines(path, stream=stream) if line.strip())


def _json_rows(path: Path) -> Iterator[Row]:
    for number, line in read_lines(path):
        if not (line := line.strip().lstrip("\ufeff")):  # joined files bring their byte-order marks along
            continue
        try:
            cells = json.loads(line)
            if not isinstance(cells, dict):
                raise ValueError("it is not an object")
            if line.count("[") + line.count("{") > _MAX_NESTING and _depth(cells) > _MAX_NESTING:
                raise RecursionError
            yield Row(path, number, cells)
        except RecursionError:
            yield Row(path, number, {"raw": line}, f"the JSON is nested more than {_MAX_NESTING} deep.")
        except ValueError as error:
            yield Row(path, number, {"raw": line}, f"the line is not valid JSON Lines: {getattr(error, 'msg', error)}.")


def _depth(value: Any) -> int:
    children = value.values() if isinstance(value, dict) else value if isinstance(value, list) else None
    return 0 if children is None else 1 + max(map(_depth, children), default=0)


def _sheet_table(path: Path, sheet: str | None, wanted: Sequence[str]) -> Table:
    import openpyxl

    @contextmanager
    def workbook() -> Iterator[Any]:
        try:
            with open_bytes(path) as file:
                if sum(member.file_size for member in zipfile.ZipFile(file).infolist()) > _MAX_UNPACKED_BYTES:
                    raise DataError(path, None, "the workbook unpacks to more than 4 GiB. Save the sheet as CSV.")
                with closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as book:
                    yield book
        except (zipfile.BadZipFile, KeyError, SyntaxError) as error:
            raise DataError(path, None, f"this is not an xlsx file, or it is damaged or locked ({error}).") from error

    with workbook() as book:
        titles = [page.title for page in book.worksheets]
        if sheet is None:
            tops = {
                page.title: {fold(str(cell)) for row in islice(page.values, 100) for cell in row if is_filled(cell)}
                for page in book.worksheets
                if page.sheet_state == "visible"
            }
            with_columns = [title for title, cells in tops.items() if cells & known_names(wanted)]
            chosen = with_columns or [title for title, cells in tops.items() if cells] or titles[:1]
        else:
            chosen = [title for title in titles if title.strip().casefold() == sheet.strip().casefold()]
        if len(chosen) != 1:
            raise DataError(path, None, f"name one of the sheets {titles} with --sheet.")
        n_rows = book[chosen[0]].max_row

    def read() -> Iterator[GridRow]:
        with workbook() as book:
            page = book[chosen[0]]
            page.reset_dimensions()  # some programs state a wrong size
            width = 0
            for number, cells in enumerate(page.iter_rows(), 1):
                width = max(width, len(cells))
                yield GridRow(number, [*map(_cell_value, cells), *[None] * (width - len(cells))])

    return grid_table(path, read, wanted, n_rows=n_rows)


def _cell_value(cell: Any) -> Any:
    if type(cell.value) is int and len(cell.number_format) > 1 and not cell.number_format.strip("0"):
        return str(cell.value).zfill(len(cell.number_format))  # an id shown as 007
    return cell.value


def _parquet_table(path: Path) -> Table:
    import pyarrow
    import pyarrow.parquet

    @contextmanager
    def parquet() -> Iterator[Any]:
        try:
            with open_bytes(path) as file:
                yield pyarrow.parquet.ParquetFile(file, buffer_size=2**20, pre_buffer=False)
        except pyarrow.ArrowException as error:
            raise DataError(path, None, f"this is not a parquet file, or it is damaged ({error}).") from error

    def rows() -> Iterator[Row]:
        with parquet() as file:
            records = (cells for batch in file.iter_batches(1024, use_threads=False) for cells in batch.to_pylist())
            yield from (Row(path, number, cells) for number, cells in enumerate(records, 1))

    with parquet() as file:
        return Table(path, file.schema_arrow.names, rows, file.metadata.num_rows)

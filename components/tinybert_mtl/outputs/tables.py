"""JSON Lines, and the flat formats: CSV, TSV and xlsx."""

import csv
import datetime
import decimal
import json
import math
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

from .results import ERROR, Entry, Layout

XLSX_MAX_CELL, XLSX_MAX_ROWS = 32_767, 1_048_575
# The shapes that have a score, with the key of their other column.
_SCORED = {"label": "label", "answer": "text"}
_SIGNED_NUMBER = re.compile(r"[-+]?\d*[.,]?\d+([eE][-+]?\d+)?")


def json_safe(value: Any) -> Any:
    """Cells of sheets and parquet files hold more types than JSON has."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None if math.isnan(value) else str(value)
    if isinstance(value, dict):
        return {str(key): json_safe(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(json_safe, value))
    if isinstance(value, datetime.datetime) and value.time() == datetime.time() and not value.tzinfo:
        value = value.date()  # a sheet stores dates as midnights
    if isinstance(value, decimal.Decimal):
        return format(value, "f")
    return value.hex() if isinstance(value, bytes) else str(value)


def json_line(value: Any) -> bytes:
    # Half a surrogate pair, which only a JSON input can bring, goes back out as the escape it came as.
    return json.dumps(value, ensure_ascii=False).encode("utf-8", "backslashreplace") + b"\n"


def write_json_lines(file: IO[bytes], entries: Iterable[Entry], layout: Layout) -> None:
    names = layout.free_names([*layout.shapes, ERROR], ignore_case=False)
    for entry in entries:
        file.write(json_line(entry["fields"] | {names[name]: value for name, value in entry["results"].items()}))


def write_csv(path: Path, entries: Iterable[Entry], layout: Layout, *, delimiter: str) -> None:
    # Excel takes a file without the byte-order mark for cp1252.
    with path.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows(map(_not_a_formula, row) for row in _flat_rows(entries, layout))


def _not_a_formula(cell: Any) -> Any:
    starts_one = isinstance(cell, str) and (cell.lstrip().startswith(tuple("=+-@")) or cell.startswith(tuple("\t\r")))
    return f"'{cell}" if starts_one and not _SIGNED_NUMBER.fullmatch(cell) else cell


def write_xlsx(path: Path, entries: Iterable[Entry], layout: Layout) -> None:
    import xlsxwriter

    with xlsxwriter.Workbook(path, {"constant_memory": True, "use_zip64": True}) as book:
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        for number, row in enumerate(_flat_rows(entries, layout)):
            for column, cell in enumerate(row):
                if isinstance(cell, str) or (isinstance(cell, int) and abs(cell) >= 10**15):  # Excel keeps 15 digits
                    fault = sheet.write_string(number, column, str(cell).encode("utf-8", "backslashreplace").decode())
                else:
                    fault = sheet.write(number, column, cell)
                if fault:
                    raise xlsx_limit_error(number)


def xlsx_limit_error(row_number: int) -> ValueError:
    return ValueError(
        f"Row {row_number:,} does not fit an xlsx file, which holds {XLSX_MAX_ROWS:,} rows and {XLSX_MAX_CELL:,} "
        "characters a cell. Write CSV or JSON Lines instead."
    )


def _flat_rows(entries: Iterable[Entry], layout: Layout) -> Iterator[list[Any]]:
    """The header, then a row per entry."""
    shapes = {**layout.shapes, ERROR: "value"} if layout.can_fail else layout.shapes
    flat = [f"{name}{part}" for name, shape in shapes.items() for part in ["", *["_score"] * (shape in _SCORED)]]
    yield [*layout.columns, *layout.free_names(flat, ignore_case=True).values()]
    for entry in entries:
        fields = entry["fields"]
        cells = [fields.get(column) for column in layout.columns]
        results = dict(entry["results"])
        if stray := {name: value for name, value in fields.items() if name not in layout.columns}:
            results[ERROR] = f"{results.get(ERROR)} It also holds: {json.dumps(stray, ensure_ascii=False)}"
        for name, shape in shapes.items():
            cells += _flat_cells(shape, results.get(name))
        yield [json.dumps(cell, ensure_ascii=False) if isinstance(cell, list | dict) else cell for cell in cells]


def _flat_cells(shape: str, value: Any) -> list[Any]:
    if shape in _SCORED:
        return [value[_SCORED[shape]], value["score"]] if value else [None, None]
    if value is None or shape == "value":
        return [value]
    if shape == "tokens":
        return [" ".join(f"{t['text']}/{t['pos'] or t['tag']}" for t in value if t["text"].strip())]
    return ["; ".join(f"{item['text']} ({item['label']})" if shape == "spans" else item["label"] for item in value)]

"""Grouping the duplicate rows of an input."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from tqdm import tqdm

from ..data.sources import open_source
from ..heads.duplicates import find_duplicates
from ..outputs.results import ERROR, Entry, Layout
from ..outputs.tables import json_safe
from ..outputs.target import Target
from .annotate import Tally
from .pipelines import load_pipeline


def write_duplicates(
    path: Path,
    output: Path | None,
    *,
    model: str,
    text_columns: Sequence[str],
    sheet: str | None,
    overwrite: bool,
    threshold: float,
    n_candidates: int,
    head: str,
) -> tuple[int, Tally]:
    """Writes each row that has a duplicate with its `group` and its `row` number, group by group, and then the rows
    that could not be read. Returns the number of groups too."""
    target = Target(output, source=path, overwrite=overwrite)
    with open_source(path, text_columns, sheet=sheet) as source:
        items, layout = list(source), Layout(source.columns, {"group": "value", "row": "value"})
    groups = find_duplicates(
        load_pipeline(model),
        ("".join(item.texts) for item in items),
        threshold=threshold,
        n_candidates=n_candidates,
        head=head,
        progress=partial(tqdm, leave=False, disable=None),
    )
    results: list[tuple[int, dict[str, Any]]] = [
        *((i, {"group": number, "row": i + 1}) for number, group in enumerate(groups, 1) for i in group),
        *((i, {"row": i + 1, ERROR: item.problem}) for i, item in enumerate(items) if item.problem),
    ]
    tally = Tally()
    entries = (Entry(fields=json_safe(items[i].fields), results=result, doc=None) for i, result in results)
    target.write(tally.count(entries), layout)
    return len(groups), tally

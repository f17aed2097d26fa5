"""A task as a user describes it, and the YAML list of them."""

import dataclasses
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import srsly

from ..formats import FORMAT, check_format
from .records import DataError
from .rows import as_number
from .text import read_text

ADD_ON_KINDS = ("summary", "topic", "next_word")
GRADED_KINDS = ("answer", *ADD_ON_KINDS)
"""Their labels are references to grade a result against, and no classes."""
KINDS = ("textcat", "pair_classifier", "regressor", "tagger", "ner", *GRADED_KINDS)


@dataclass
class Task:
    """Whatever is left out is worked out from the `train` file."""

    train: Path
    dev: Path | None = None
    name: str | None = None
    kind: str | None = None
    text_columns: tuple[str, ...] = ()
    pair_columns: tuple[str, ...] = ()
    label_column: str | None = None
    multi_label: bool = False
    symmetric: bool = False
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.kind is not None:
            self.kind = self.kind.removeprefix("mtl_").replace("-", "_")
            if self.kind not in KINDS:
                raise ValueError(f"'{self.kind}' is no kind of task. Choose one of {list(KINDS)}.")

    @property
    def columns(self) -> list[str]:
        return [*self.text_columns, *self.pair_columns, *filter(None, [self.label_column])]


def as_name(text: str) -> str:
    """A head's name from a column's or a file's."""
    name = re.sub(r"[^a-z0-9]+", "_", text.casefold()).strip("_")
    return name if name.isidentifier() else f"task_{name}".rstrip("_")


def listed_tasks(task: Task) -> list[Task]:
    """The task itself, or those in its file if that is YAML."""
    if task.train.suffix.lower() not in (".yml", ".yaml"):
        return [task]
    if task != Task(task.train):
        raise ValueError("With a YAML file, describe each task there and not with options.")
    return read_tasks(task.train)


def read_tasks(path: Path) -> list[Task]:
    """Paths in the file count from its folder."""
    text = read_text(path)
    try:
        listed: Any = srsly.yaml_loads(text)
    except (ValueError, RecursionError) as error:
        raise DataError(path, None, str(error)) from error
    if isinstance(listed, dict):
        check_format({"format": as_number(str(listed.get("format", FORMAT)))}, str(path))
        listed = listed.get("tasks")
    if not isinstance(listed, list) or not listed or not all(isinstance(entry, dict) for entry in listed):
        raise DataError(path, None, "expected `tasks:` and a list of tasks, each with at least `train: FILE`.")
    tasks = []
    for number, entry in enumerate(listed, 1):
        try:
            tasks.append(_task(entry, path.parent))
        except ValueError as error:
            raise DataError(path, None, f"task {number}: {error}") from error
    return tasks


def _task(entry: dict[Any, Any], folder: Path) -> Task:
    keys = [field.name for field in dataclasses.fields(Task)]
    settings: dict[str, Any] = {}
    for given, value in entry.items():
        key = str(given).strip().casefold().replace("-", "_")
        key = "text_columns" if key == "text_column" else key
        if key not in keys:
            raise ValueError(f"'{given}' is not one of the keys {keys}.")
        if value is None:
            continue
        if key in ("multi_label", "symmetric"):
            if not isinstance(value, bool):
                raise ValueError(f"{key} must be true or false.")
            settings[key] = value
        elif key.endswith("_columns"):
            settings[key] = tuple(map(str, value if isinstance(value, list) else [value]))
        elif isinstance(value, list | dict):
            raise ValueError(f"{key} must be one value.")
        else:
            settings[key] = folder / Path(str(value)).expanduser() if key in ("train", "dev") else str(value)
    if "train" not in settings:
        raise ValueError("it needs `train: FILE`.")
    return Task(**settings)

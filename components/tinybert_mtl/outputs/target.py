"""Where results go, and the rule that they replace nothing by accident."""

import sys
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from .documents import write_conllu, write_docbin, write_page
from .results import Entry, Layout
from .tables import write_csv, write_json_lines, write_xlsx


def _write_json_file(path: Path, entries: Iterable[Entry], layout: Layout) -> None:
    with path.open("wb") as file:
        write_json_lines(file, entries, layout)


Writer = Callable[[Path, Iterable[Entry], Layout], None]
_TABLES: dict[str, Writer] = {
    ".jsonl": _write_json_file,
    ".ndjson": _write_json_file,
    ".csv": partial(write_csv, delimiter=","),
    ".tsv": partial(write_csv, delimiter="\t"),
    ".xlsx": write_xlsx,
}
_DOCUMENTS: dict[str, Writer] = {".conllu": write_conllu, ".spacy": write_docbin, ".html": write_page}


class Target:
    """A file in the format of its extension or, with no `path`, JSON Lines on standard output."""

    def __init__(self, path: Path | None, *, source: Path, overwrite: bool, documents: bool = False) -> None:
        self.path = None if path == Path("-") else path
        self.suffix = self.path.suffix.lower() if self.path else ".jsonl"
        self.holds_docs = self.suffix in _DOCUMENTS
        if self.path is None:
            return
        writers = _TABLES | _DOCUMENTS if documents else _TABLES
        if self.suffix not in writers:
            raise ValueError(f"The output {self.path} must end in one of {', '.join(writers)}.")
        if self.path.exists() and source.exists() and self.path.samefile(source):
            raise ValueError(f"The output {self.path} is the input. Choose another name.")
        if source.is_dir() and self.path.resolve().is_relative_to(source.resolve()):
            raise ValueError(
                f"The output {self.path} is inside the input folder, and would be read as input next time."
            )
        if self.path.is_dir() or (self.path.exists() and not overwrite):
            raise ValueError(
                f"{self.path} exists. Choose another name{'' if self.path.is_dir() else ', or pass --overwrite'}."
            )
        self.path.parent.mkdir(parents=True, exist_ok=True)

    def write(self, entries: Iterable[Entry], layout: Layout) -> None:
        if self.path is None:
            write_json_lines(sys.stdout.buffer, entries, layout)
            sys.stdout.buffer.flush()
            return
        incoming = self.path.with_name(f".{self.path.name}.incoming")
        try:
            (_TABLES | _DOCUMENTS)[self.suffix](incoming, entries, layout)
            incoming.replace(self.path)
        finally:
            incoming.unlink(missing_ok=True)

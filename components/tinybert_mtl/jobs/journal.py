"""Finished rows on disk, from which a killed job resumes and every output format is written."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import filelock

from ..data.sources import Item
from ..formats import FORMAT
from ..outputs.results import Entry
from ..outputs.tables import json_line


class Journal:
    """`<output>.partial`: a line that says which job this is, then an entry per line."""

    def __init__(self, output: Path, job: dict[str, Any]) -> None:
        self.path = output.with_name(f"{output.name}.partial")
        self._header = json_line({"tinybert-mtl journal": FORMAT, **job})
        self._lock = filelock.FileLock(output.with_name(f".{output.name}.lock"), timeout=0)
        self.n_resumed = 0

    def __enter__(self) -> Journal:
        try:
            self._lock.acquire()
        except filelock.Timeout:
            raise ValueError(f"Another job is writing {self.path}.") from None
        self._file = self.path.open("a+b")
        return self

    def __exit__(self, error_type: type | None, *_: object) -> None:
        self._file.close()
        if error_type is None:
            self.path.unlink()
        self._lock.release()
        Path(self._lock.lock_file).unlink(missing_ok=True)

    def resume(self, items: Iterator[Item]) -> Iterator[Item]:
        """Keep the entries that are whole and still match the input, row by row. Returns the rows left to do."""
        self._file.seek(0)
        header = self._file.readline()
        if not header.startswith(self._header[:20]) and not self._header.startswith(header):
            raise ValueError(f"{self.path} is in the way. Move it, or choose another output.")
        n_bytes = len(header) if header == self._header else 0
        for item in items if n_bytes else ():
            line = self._file.readline()
            if not (line.startswith(json_line({"fields": item.fields})[:-2] + b', "results"') and _is_whole(line)):
                items = chain([item], items)
                break
            n_bytes += len(line)
            self.n_resumed += 1
        self._file.truncate(n_bytes)
        self._file.write(b"" if n_bytes else self._header)
        return items

    def append(self, entries: Iterable[Entry]) -> None:
        self._file.writelines(map(json_line, entries))
        self._file.flush()

    def entries(self) -> Iterator[Entry]:
        self._file.seek(0)
        self._file.readline()
        return map(json.loads, self._file)


def _is_whole(line: bytes) -> bool:
    return line.endswith(b"\n") and b"\0" not in line  # a power cut can leave zeros

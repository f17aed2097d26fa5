"""A file's bytes as numbered lines, in flat memory."""

import codecs
import gzip
import io
import json
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from .records import DataError

MAX_ROW_CHARACTERS = 8_000_000
STANDARD_INPUT = Path("-")

# A stream cannot be judged whole, and real exports are UTF-8 with a few stray bytes as often as they are cp1252. So
# each byte that is not UTF-8 is read as Windows reads it.
codecs.register_error(
    "windows",
    lambda error: (error.object[error.start : error.end].decode("cp1252", "replace"), error.end),  # type: ignore[union-attr]
)


def suffix_of(path: Path) -> str:
    """The extension that says what a file holds, gzipped or not."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def open_bytes(path: Path) -> IO[bytes]:
    if not path.is_file():
        raise DataError(path, None, "the file is missing.")
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")  # type: ignore[return-value]


@contextmanager
def open_text(path: Path, *, stream: IO[bytes] | None = None) -> Iterator[IO[str]]:
    try:
        with io.BufferedReader(stream or open_bytes(path)) as data:  # type: ignore[type-var]
            head = data.peek(1024)[:1024]
            encoding = json.detect_encoding(head)  # by the byte-order mark or the pattern of zeros; else UTF-8
            if encoding == "utf-8" and b"\0" in head and re.search(b"[\1-\10]", head):
                raise DataError(path, None, "this is not a text file.")
            yield io.TextIOWrapper(data, encoding, errors="windows")
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise DataError(path, None, f"the gzip data is damaged ({error}).") from error


def read_lines(path: Path, *, stream: IO[bytes] | None = None) -> Iterator[tuple[int, str]]:
    """Each line with its number, ending in "\\n" whatever the file's line ends."""
    with open_text(path, stream=stream) as text:
        for number, line in enumerate(iter(lambda: text.readline(MAX_ROW_CHARACTERS + 1), ""), 1):
            if len(line) > MAX_ROW_CHARACTERS:
                raise DataError(path, number, f"the line is longer than {MAX_ROW_CHARACTERS:,} characters.")
            yield number, line


def read_text(path: Path, limit: int = MAX_ROW_CHARACTERS) -> str:
    """A whole file, or all of standard input."""
    with open_text(path, stream=sys.stdin.buffer if path == STANDARD_INPUT else None) as file:
        text = file.read(limit + 1)
    if len(text) > limit:
        raise DataError(path, None, f"the file has more than {limit:,} characters. Split it.")
    return text

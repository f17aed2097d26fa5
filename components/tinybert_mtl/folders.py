"""Replacing a folder of results."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replace_folder(folder: Path, *, marker: str) -> Iterator[Path]:
    """Give an empty folder that takes the place of `folder` once it is written. A folder that lacks the file
    `marker` is not one of ours, and is left alone."""
    folder = folder.resolve()
    if any(folder.glob("*")) and not (folder / marker).exists():
        raise ValueError(f"{folder} holds other files and would be replaced. Move them away first.")
    incoming = folder.with_name(f".{folder.name}-incoming")
    shutil.rmtree(incoming, ignore_errors=True)
    incoming.mkdir(parents=True)
    try:
        yield incoming
        shutil.rmtree(folder, ignore_errors=True)
        incoming.rename(folder)
    finally:
        shutil.rmtree(incoming, ignore_errors=True)

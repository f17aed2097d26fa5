"""Importing what only an extra installs."""

from importlib import import_module
from typing import Any


class MissingExtraError(ModuleNotFoundError, ValueError):
    """A `ValueError` too, so that commands report it without a traceback."""


def import_extra(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(f"This needs {error.name}. Install tinybert-mtl with its `{extra}` extra.") from error

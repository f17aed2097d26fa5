"""Calling a script's steps from project.yml, whose variables arrive as plain arguments."""

import os
import sys
from collections.abc import Callable
from typing import Any


def auto[T](value: str, kind: Callable[[str], T]) -> T | None:
    return None if value == "auto" else kind(value)


def run_step(*steps: Callable[..., Any]) -> None:
    """The first argument names the step."""
    # On Windows, `spacy project` passes on the quotes that hold a path with spaces together.
    arguments = [argument.strip('"') if os.name == "nt" else argument for argument in sys.argv[2:]]
    try:
        {step.__name__: step for step in steps}[sys.argv[1]](*arguments)
    except (ValueError, OSError) as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)

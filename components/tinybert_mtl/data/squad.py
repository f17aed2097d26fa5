"""SQuAD's nested JSON as a table with a row for each question."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .records import DataError
from .rows import Row, Table
from .text import open_text, read_text

_START = re.compile(r'\s*\{.*?"data"\s*:\s*\[\s*\{.*?"paragraphs"\s*:', re.DOTALL)
_MAX_CHARACTERS = 500_000_000


def is_squad(path: Path) -> bool:
    with open_text(path) as text:
        return bool(_START.match(text.read(1000)))


def squad_table(path: Path) -> Table:
    """A row's line is the number of its question. `answers` has the layout of the Hugging Face data sets."""
    text = read_text(path, _MAX_CHARACTERS)
    try:
        rows = [Row(path, number, cells) for number, cells in enumerate(_questions(json.loads(text)), 1)]
    except json.JSONDecodeError as error:
        raise DataError(path, error.lineno, f"the JSON is damaged: {error.msg}.") from error
    except (LookupError, TypeError, AttributeError, RecursionError) as error:
        raise DataError(path, None, f"this is not laid out as SQuAD is ({error!r}).") from error
    return Table(path, ["id", "question", "context", "answers"], lambda: iter(rows), len(rows))


def _questions(squad: Any) -> Iterator[dict[str, Any]]:
    for paragraph in (paragraph for article in squad["data"] for paragraph in article["paragraphs"]):
        for asked in paragraph["qas"]:
            answers = {key: [own.get(key) for own in asked.get("answers") or ()] for key in ("text", "answer_start")}
            yield {
                "id": asked.get("id"),
                "question": asked["question"],
                "context": paragraph["context"],
                "answers": answers,
            }

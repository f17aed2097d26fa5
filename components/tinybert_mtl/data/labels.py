"""A column of labels as classes or as scores."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

from .rows import Row, as_number

# Whole numbers with more values than this are scores, not classes.
_MAX_NUMBERED_CLASSES = 20
_GROUPED_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


def label_key(label: str) -> str:
    """Spellings of one label share a key: "Positive " and "positive", "4" and "4,0"."""
    number = as_number(label.strip())
    if number is not None and not re.match(r"0\d", label.strip()):
        return f"{number:.15g}"
    key = " ".join(unicodedata.normalize("NFKC", label).casefold().split())
    return key.removesuffix(".") if key[:-1].isalpha() else key


def usual_spellings(labels: Iterable[str]) -> dict[str, str]:
    """Each key's most frequent spelling; a number's plain one."""
    spellings = Counter(" ".join(label.split()) for label in labels)
    usual = {label_key(label): label for label, _ in sorted(spellings.items(), key=lambda item: item[::-1])}
    return {key: label if as_number(key) is None else key for key, label in usual.items()}


def has_label(row: Row, column: str) -> bool:
    if row.text(column).casefold() in ("nan", "#n/a", "#value!", "#ref!", "#div/0!"):
        raise row.error(f"{column} is {row.text(column)}. Leave the cell empty if the row has no label.")
    return bool(row.text(column))


def look_like_scores(rows: Sequence[Row], column: str) -> bool:
    numbers = [as_number(row.text(column)) for row in rows]
    known = {number for number in numbers if number is not None}
    # A few cells that are no numbers are faults to report, not a sign that these are classes.
    if numbers.count(None) > len(numbers) / 2:
        return False
    return len(known) > _MAX_NUMBERED_CLASSES or not all(number.is_integer() for number in known)


def read_scores(rows: Sequence[Row], column: str, delimiter: str | None) -> list[float]:
    with_comma = [row for row in rows if "," in row.text(column)]
    if with_comma and delimiter != ";" and all(_GROUPED_THOUSANDS.fullmatch(row.text(column)) for row in with_comma):
        raise with_comma[0].error(
            f"{column} is '{with_comma[0].text(column)}', a decimal or thousands. Write it without a comma."
        )
    return [row.number(column) for row in rows]


def read_classes(row: Row, column: str, *, multi_label: bool) -> list[str]:
    value = row.cells[column]
    labels = value if isinstance(value, list) else re.split("[;|,]", str(value)) if multi_label else [value]
    if any(isinstance(label, list | dict) for label in labels):
        raise row.error(f"{column} must be a label or a list of labels.")
    return [str(label) for label in labels if str(label).strip()]

"""Files with a token per line: CoNLL entity columns and CoNLL-U."""

import re
from collections.abc import Iterator, Mapping
from itertools import groupby
from pathlib import Path

from spacy.parts_of_speech import IDS as UNIVERSAL_TAGS
from spacy.training import iob_to_biluo, tags_to_entities

from .files import read_lines
from .records import DataError, Record

_ENTITY_TAG = re.compile(r"O|[BILU]-\S+")
_CONLLU_COLUMNS = {"upos": 3, "xpos": 4}


def _blocks(path: Path) -> Iterator[list[tuple[int, str]]]:
    for filled, lines in groupby(enumerate(read_lines(path), 1), key=lambda line: bool(line[1].strip())):
        if filled:
            yield [(number, line.strip()) for number, line in lines]


def read_entity_columns(path: Path, task: str) -> Iterator[Record]:
    """A token in the first column and its IOB1, IOB2 or BILUO tag in the last. A record's group is its article."""
    article = 0
    for block in _blocks(path):
        words, tags = [], []
        for number, line in block:
            cells = re.split("[ \t]+", line)
            if cells[0] == "-DOCSTART-":
                article += 1
            elif len(cells) > 1 and _ENTITY_TAG.fullmatch(cells[-1]):
                words.append(cells[0])
                tags.append(cells[-1])
            else:
                raise DataError(path, number, f"expected a token and a tag such as O or B-PER, but found '{line:.80}'.")
        if words:
            spans = [(first, last + 1, label) for label, first, last in tags_to_entities(iob_to_biluo(tags))]
            yield Record.from_words(words, {task: spans}, group=article)


def read_conllu(path: Path, tasks: Mapping[str, str]) -> Iterator[Record]:
    """`tasks` gives each task's column, "upos" or "xpos"."""
    for block in _blocks(path):
        rows: list[list[str]] = []
        spaces: list[bool] = []
        multiword: dict[int, bool] = {}
        for number, line in block:
            if line.startswith("#"):
                continue
            cells = line.split("\t")
            if len(cells) != 10 or not cells[1] or not re.fullmatch(r"\d+([-.]\d+)?", cells[0]):
                raise DataError(
                    path, number, f"expected the ten tab-separated CoNLL-U columns, but found '{line:.80}'."
                )
            if cells[3] != "_" and cells[3] not in UNIVERSAL_TAGS:
                raise DataError(path, number, f"'{cells[3]}' is not a Universal Dependencies part of speech.")
            space = "SpaceAfter=No" not in cells[9]
            if "-" in cells[0]:
                first, last = map(int, cells[0].split("-"))
                multiword = {i: space and i == last for i in range(first, last + 1)}
            elif "." not in cells[0]:  # empty nodes are not in the text
                rows.append(cells)
                spaces.append(multiword.get(int(cells[0]), space))
        if rows:
            columns = {task: [row[_CONLLU_COLUMNS[column]] for row in rows] for task, column in tasks.items()}
            labels = {task: [None if tag == "_" else tag for tag in tags] for task, tags in columns.items()}
            yield Record.from_words([row[1] for row in rows], labels, spaces=spaces)

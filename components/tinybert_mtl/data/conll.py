"""Files with a token per line: CoNLL entity columns and CoNLL-U."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path

from spacy.parts_of_speech import IDS as UNIVERSAL_TAGS

from .records import DataError, Record
from .text import read_lines

# IOB1, IOB2, BILUO and IOBES.
ENTITY_TAG = re.compile(r"O|[BILUES]-\S+", re.IGNORECASE)
_CONLLU_COLUMNS = {"upos": 3, "xpos": 4}


def _blocks(path: Path) -> Iterator[list[tuple[int, str]]]:
    for filled, lines in groupby(read_lines(path), key=lambda line: bool(line[1].strip())):
        if filled:
            yield [(number, line.strip(" \t\n")) for number, line in lines]


def has_entity_tags(lines: Sequence[str]) -> bool:
    return sum(bool(ENTITY_TAG.fullmatch(line.split()[-1])) for line in lines) > len(lines) / 2


def tagged_record(path: Path, tokens: Sequence[tuple[int, str, str]], *, entities: bool) -> Record:
    """From each token's line, word and tag. The label's key is "ner" or "tagger"."""
    lines, words, tags = zip(*tokens, strict=True)
    if not entities:
        return Record.from_words(words, {"tagger": [tag or None for tag in tags]}, line=lines[0])
    for line, tag in zip(lines, tags, strict=True):
        if not ENTITY_TAG.fullmatch(tag):
            raise DataError(path, line, f"expected an entity tag such as O or B-PER, but found '{tag:.80}'.")
    spans: list[tuple[int, int, str]] = []
    is_open = False
    for i, tag in enumerate(tags):
        prefix, label = tag[0].upper(), tag[2:]
        if is_open and prefix in "ILE" and label.casefold() == spans[-1][2].casefold():
            spans[-1] = (spans[-1][0], i + 1, spans[-1][2])
        elif prefix != "O":
            spans.append((i, i + 1, label))
        is_open = prefix in "BI"
    return Record.from_words(words, {"ner": spans}, line=lines[0])


def read_columns_of_tokens(path: Path, *, entities: bool, column: int = -1) -> Iterator[Record]:
    """A token in the first column, its tag in `column`, and a blank line between sentences."""
    return (record for _, record in _read_sentences(path, entities, column))


def read_articles(path: Path) -> Iterator[list[Record]]:
    """The sentences between -DOCSTART- lines, with their entities."""
    for _, sentences in groupby(_read_sentences(path, entities=True), key=lambda sentence: sentence[0]):
        yield [record for _, record in sentences]


def _read_sentences(path: Path, entities: bool, column: int = -1) -> Iterator[tuple[int, Record]]:
    article = 0
    for block in _blocks(path):
        tokens = []
        for number, line in block:
            cells = re.split("[ \t]+", line)
            if cells[0] == "-DOCSTART-":
                article += 1
            elif len(cells) < 2:
                raise DataError(path, number, f"expected a token and its tag, but found '{line:.80}'.")
            else:
                tokens.append((number, cells[0], cells[column]))
        if tokens:
            yield article, tagged_record(path, tokens, entities=entities)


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
            yield Record.from_words([row[1] for row in rows], labels, spaces=spaces, line=block[0][0])

"""Token tasks in tables and JSON Lines: a token a row, lists of tokens and tags, or character offsets."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import Any

import spacy

from .conll import ENTITY_TAG, tagged_record
from .records import Record
from .rows import TOKEN_COLUMNS, Row, Table, as_number

TAG_COLUMNS = ("tag", "tags", "ner", "ner tags", "label", "labels", "entity", "pos", "upos")
SENTENCE_COLUMNS = ("sentence #", "sentence id", "sentence", "sent id", "sentence idx", "sentence number")
SPAN_COLUMNS = ("ents", "entities", "spans", "label", "labels")


def has_tokens(table: Table) -> bool:
    column = next(filter(None, map(table.match, TOKEN_COLUMNS)), None)
    if column is None:
        return False
    return isinstance(_first_value(table, column), list) or any(map(table.match, SENTENCE_COLUMNS))


def span_column(table: Table, label_column: str | None) -> str | None:
    for column in filter(None, map(table.match, [label_column] if label_column else SPAN_COLUMNS)):
        value = None if table.delimiter else _first_value(table, column)
        if isinstance(value, list) and isinstance(value[0], list | dict):
            return column
    return None


def _first_value(table: Table, column: str) -> Any:
    return next((row.cells[column] for row in table.sound_rows() if row.cells.get(column)), None)


def read_token_table(table: Table, tag_column: str, *, entities: bool | None) -> Iterator[Record]:
    """With `entities` None, tags that all look like entity tags are read as such."""
    words_column = table.obvious(TOKEN_COLUMNS, "tokens", "the name 'token'")
    sentences = list(_sentences(table, words_column, tag_column))
    if entities is None:
        tags = [tag for sentence in sentences for _, _, tag in sentence if tag]
        entities = sum(bool(ENTITY_TAG.fullmatch(tag)) for tag in tags) > len(tags) / 2
    for sentence in sentences:
        yield tagged_record(table.path, sentence, entities=entities)


def _sentences(table: Table, words_column: str, tag_column: str) -> Iterator[list[tuple[int, str, str]]]:
    id_column = next(filter(None, map(table.match, SENTENCE_COLUMNS)), "")
    sentence: list[tuple[int, str, str]] = []
    current = ""
    for row in table.sound_rows():
        words, tags = row.cells.get(words_column), row.cells.get(tag_column)
        if isinstance(words, list):
            if tags is not None and (not isinstance(tags, list) or len(tags) != len(words) or not all(words)):
                raise row.error(f"{tag_column} must list one tag for each of the {len(words)} tokens, none empty.")
            if tags:
                yield [(row.line, str(word), str(tag or "")) for word, tag in zip(words, tags, strict=True)]
            continue
        # The sentence's id may stand on its first row only.
        if row.text(id_column) not in ("", current):
            yield from [sentence] if sentence else []
            sentence, current = [], row.text(id_column)
        if words is None or words == "":
            raise row.error(f"{words_column} is empty.")
        sentence.append((row.line, row.text(words_column) or str(words), row.text(tag_column)))
    yield from [sentence] if sentence else []


def offset_record(row: Row, text: str, column: str) -> Record:
    """An entity that cuts a token splits it."""
    if not isinstance(row.cells[column], list):
        raise row.error(f"{column} must be a list of entities.")
    entities = sorted({_entity(row, text, entity) for entity in row.cells[column]})
    for (_, end, _), (start, _, _) in pairwise(entities):
        if start < end:
            raise row.error(f"two entities overlap at character {start}. Put overlapping types in separate tasks.")
    doc = _tokenizer()(text)
    gaps = {token.idx + len(token) for token in doc if token.whitespace_}
    cuts = {0, len(text), *gaps, *(token.idx for token in doc), *(i for entity in entities for i in entity[:2])}
    extents = [(start, end) for start, end in pairwise(sorted(cuts)) if start not in gaps]
    first, last = ({extent[side]: i for i, extent in enumerate(extents)} for side in (0, 1))
    spans = [(first[start], last[end] + 1, label) for start, end, label in entities]
    words, spaces = [text[start:end] for start, end in extents], [end in gaps for _, end in extents]
    return Record((text,), {"ner": spans}, words, spaces, line=row.line)


def _entity(row: Row, text: str, entity: Any) -> tuple[int, int, str]:
    parts: Sequence[Any] = entity if isinstance(entity, list) else ()
    if isinstance(entity, dict):
        parts = [entity.get(key, entity.get(f"{key}_offset")) for key in ("start", "end", "label")]
    offsets = [as_number(str(offset)) for offset in parts[:2]]
    if len(parts) != 3 or not str(parts[2] or "").strip() or not all(o is not None and o.is_integer() for o in offsets):
        raise row.error(f"an entity must have a start, an end and a label, but one is {entity!r:.80}.")
    start, end = (int(offset or 0) for offset in offsets)
    if not 0 <= start < end <= len(text) or not text[start:end].strip():
        raise row.error(f"the entity from {start} to {end} is empty or outside the text of {len(text)} characters.")
    covered = text[start:end]
    return end - len(covered.lstrip()), start + len(covered.rstrip()), str(parts[2]).strip()


@cache
def _tokenizer() -> Any:
    return spacy.blank("en").tokenizer

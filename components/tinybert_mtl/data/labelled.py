"""A user's labelled file as records, whatever its layout."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from .conll import has_entity_tags, read_columns_of_tokens, read_conllu
from .labels import has_label, label_key, look_like_scores, read_classes, read_scores, usual_spellings
from .records import DataError, Record
from .references import QUESTION_COLUMNS, REFERENCE_COLUMNS, last_word_records, read_reference
from .rows import LABEL_COLUMNS, Row, Table, joined_text
from .sources import unusable_text
from .squad import is_squad
from .tables import TABLE_SUFFIXES, open_table
from .tasks import GRADED_KINDS, Task, as_name
from .text import read_lines, suffix_of
from .token_tables import TAG_COLUMNS, has_tokens, offset_record, read_token_table, span_column

# Training keeps every window of a text in memory for the backward pass.
MAX_TRAINING_CHARACTERS = 50_000
_LABEL_THEN_TEXT = re.compile(r"(?:__label__(\S+)|(-?\d+)) (.*\S.*)")


@dataclass
class Labelled:
    """Records whose one label stands under the key `kind`: classes, a score, tags, entities or a reference."""

    path: Path
    kind: str
    suggested_name: str
    records: list[Record]
    n_unlabelled: int = 0
    multi_label: bool = False

    @property
    def pairs(self) -> bool:
        return len(self.records[0].texts) == 2 and self.kind != "answer"

    @property
    def has_names(self) -> bool:
        return self.kind not in ("regressor", *GRADED_KINDS)

    def names(self) -> list[str]:
        """Every use of a class, a tag or an entity type."""
        labels = [label for r in self.records for label in r.labels[self.kind]] if self.has_names else []
        return [label[2] if self.kind == "ner" else label for label in labels if label]

    def rename(self, spellings: dict[str, str]) -> None:
        """`spellings` gives the name for each label key."""
        renamed = {name: spellings[label_key(name)] for name in set(self.names())}
        for record in self.records if renamed else ():
            labels = record.labels[self.kind]
            if self.kind == "ner":
                record.labels[self.kind] = [(start, end, renamed[name]) for start, end, name in labels]
            else:
                record.labels[self.kind] = [renamed.get(name) for name in labels]


def read_labelled(task: Task, path: Path) -> Labelled:
    labelled = _read(task, path)
    if task.kind not in (None, labelled.kind):
        raise DataError(path, None, f"the file holds a task of the kind {labelled.kind}, not {task.kind}.")
    if not labelled.records:
        raise DataError(path, None, "no row has both a text and a label.")
    for record in labelled.records:
        if sum(map(len, record.texts)) > MAX_TRAINING_CHARACTERS:
            raise DataError(
                path, record.line, f"a labelled text may have {MAX_TRAINING_CHARACTERS:,} characters at most."
            )
    if labelled.has_names:
        spellings = usual_spellings(labelled.names())
        if list(spellings) == ["-1"]:
            raise DataError(
                path, labelled.records[0].line, "every label is -1, as in a test set whose labels are withheld."
            )
        labelled.rename(spellings)
    return labelled


def _read(task: Task, path: Path) -> Labelled:
    if task.kind == "next_word":
        table = open_table(path, task.text_columns, sheet=task.sheet, lines=True)
        columns = table.text_columns(task.text_columns)
        paragraphs = ((row.line, joined_text(row, columns)) for row in table.sound_rows())
        return Labelled(path, task.kind, task.kind, list(last_word_records(paragraphs)))
    if suffix_of(path) in TABLE_SUFFIXES or task.kind in GRADED_KINDS or is_squad(path):
        return _from_table(task, open_table(path, task.columns, sheet=task.sheet))
    top = [line.strip() for _, line in islice(read_lines(path), 500)]
    filled = [line for line in top if line]
    if suffix_of(path) == ".conllu" or any(
        line.startswith("1\t") and line.count("\t") == 9 for line in filled[:9] if "" in top
    ):
        column = (task.label_column or "upos").casefold()
        if column not in ("upos", "xpos"):
            raise DataError(path, None, f"the label column of a CoNLL-U file is upos or xpos, not '{column}'.")
        records = list(read_conllu(path, {"tagger": column}))
        kept = [record for record in records if any(record.labels["tagger"])]
        return Labelled(path, "tagger", "pos" if column == "upos" else "tagger", kept, len(records) - len(kept))
    if filled and not task.columns and all(map(_LABEL_THEN_TEXT.fullmatch, filled)):
        return _from_table(task, _label_then_text(path))
    in_blocks = "" in top and all(len(line.split()) <= 6 for line in filled) and not filled[0].startswith("{")
    if not task.columns and (suffix_of(path) in (".conll", ".iob", ".bio") or in_blocks):
        kind = task.kind if task.kind in ("ner", "tagger") else "ner" if has_entity_tags(filled) else "tagger"
        return Labelled(path, kind, kind, list(read_columns_of_tokens(path, entities=kind == "ner")))
    return _from_table(task, open_table(path, task.columns, sheet=task.sheet))


def _label_then_text(path: Path) -> Table:
    def rows() -> Any:
        for number, line in read_lines(path):
            if parts := _LABEL_THEN_TEXT.fullmatch(line.strip()):
                yield Row(path, number, {"label": parts[1] or parts[2], "text": parts[3]})
            elif line.strip():
                yield Row(path, number, {}, "expected a label, a space and a text.")

    return Table(path, ["label", "text"], rows, None)


def _from_table(task: Task, table: Table) -> Labelled:
    def label_column(obvious: Sequence[str]) -> str:
        return (
            table.column(task.label_column) if task.label_column else table.obvious(obvious, "label", "--label-column")
        )

    asks = all(map(table.match, QUESTION_COLUMNS)) and any(map(table.match, REFERENCE_COLUMNS["answer"]))
    if (kind := task.kind or ("answer" if asks and not task.columns else "")) in GRADED_KINDS:
        return _with_references(task, table, kind, label_column(REFERENCE_COLUMNS[kind]))
    if column := span_column(table, task.label_column):
        texts = table.text_columns(task.text_columns)
        rows, n_unlabelled = _labelled_rows(table, [texts], column)
        return Labelled(
            table.path, "ner", "ner", [offset_record(r, joined_text(r, texts), column) for r in rows], n_unlabelled
        )
    if task.kind in ("ner", "tagger") or (task.kind is None and not task.text_columns and has_tokens(table)):
        column = label_column(TAG_COLUMNS)
        records = list(read_token_table(table, column, entities=task.kind == "ner" if task.kind else None))
        kind = next(iter(records[0].labels)) if records else "ner"
        return Labelled(table.path, kind, "ner" if kind == "ner" else f"{as_name(column)}_tag", records)
    pairs = task.pair_columns or task.kind == "pair_classifier" or (not task.text_columns and table.obvious_pair())
    if pairs and task.kind != "textcat":
        groups = [[column] for column in table.pair_columns(task.pair_columns or task.text_columns)]
    else:
        groups = [table.text_columns(task.text_columns)]
    column = label_column(LABEL_COLUMNS)
    rows, n_unlabelled = _labelled_rows(table, groups, column)
    labels: Iterable[Any]
    multi_label = task.multi_label or any(isinstance(row.cells[column], list) for row in rows)
    if task.kind == "regressor" or (task.kind is None and not multi_label and look_like_scores(rows, column)):
        kind, labels = "regressor", read_scores(rows, column, table.delimiter)
    else:
        kind = "pair_classifier" if len(groups) == 2 else "textcat"
        labels = (read_classes(row, column, multi_label=multi_label) for row in rows)
    records = [
        Record(tuple(joined_text(row, group).strip() for group in groups), {kind: label}, line=row.line)
        for row, label in zip(rows, labels, strict=True)
    ]
    return Labelled(table.path, kind, as_name(column), records, n_unlabelled, multi_label)


def _with_references(task: Task, table: Table, kind: str, column: str) -> Labelled:
    if kind == "answer":
        groups = [[name] for name in table.pair_columns(task.pair_columns or QUESTION_COLUMNS)]
    else:
        groups = [table.text_columns(task.text_columns)]
    rows, n_unlabelled = _labelled_rows(table, groups, column)
    records = []
    for row in rows:
        texts = tuple(joined_text(row, group) for group in groups)
        if reference := read_reference(kind, row, column, texts):
            records.append(Record(texts, {kind: reference}, kind="question", line=row.line))
    return Labelled(table.path, kind, kind, records, n_unlabelled + len(rows) - len(records))


def _labelled_rows(table: Table, groups: Sequence[Sequence[str]], label_column: str) -> tuple[list[Row], int]:
    """The rows with a label and every text, and the number of the others."""
    if any(label_column in group for group in groups):
        raise DataError(table.path, None, f"the column '{label_column}' cannot be both text and label.")
    rows, n_others = [], 0
    for row in table.sound_rows():
        if has_label(row, label_column) and all(joined_text(row, group) for group in groups):
            for group in groups:
                if problem := unusable_text(row, group, MAX_TRAINING_CHARACTERS):
                    raise row.error(problem)
            rows.append(row)
        else:
            n_others += 1
    return rows, n_others

"""The labels of the graded tasks: answers, summaries, keywords and last words."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any
from urllib.parse import unquote

import spacy
from spacy.language import Language

from ..docs import without_marks
from .records import Record
from .rows import Row, as_number

REFERENCE_COLUMNS = {
    "answer": ("answers", "answer"),
    "summary": ("summary", "highlights", "abstract", "label"),
    "topic": ("keyword", "topic", "label"),
}
QUESTION_COLUMNS = ("question", "context")
_ASIDE = re.compile(r"\([^()]*\)|\[[^][]*\]")
_LAST_WORD = re.compile(r"(?<=\s)([^\W_]+)([.!?]['\"\u2019\u201d]*)$")
_MIN_WORDS = 3


@cache
def sentence_splitter() -> Language:
    nlp = spacy.blank("en")
    nlp.add_pipe("sentencizer")
    return nlp


def read_reference(kind: str, row: Row, column: str, texts: tuple[str, ...]) -> Any:
    """None if the row has none."""
    if kind == "answer":
        return _answer(row, column, texts[1])
    return unquote(row.text(column)) if kind == "topic" else row.text(column)


def _answer(row: Row, column: str, context: str) -> dict[str, Any] | None:
    """All right answers, and where the first stands in the context. A stated offset only chooses among the places that
    have the answer's text, because editors and line ends shift offsets."""
    given: Any = row.cells[column]
    if isinstance(given, dict):
        starts = _as_list(given.get("answer_start")) or [None]
        given = [{"text": text, "answer_start": starts[0]} for text in _as_list(given.get("text"))]
    answers = [own if isinstance(own, dict) else {"text": own} for own in _as_list(given)]
    answers = [own for own in answers if own.get("text") is not None and str(own["text"]).strip()]
    if not answers:
        return None
    texts = [without_marks(str(own["text"])).strip() for own in answers]
    stated, context = as_number(str(answers[0].get("answer_start"))), without_marks(context)
    wording = r"\s+".join(map(re.escape, texts[0].split()))
    places = list(re.finditer(wording, context)) or list(re.finditer(wording, context, re.IGNORECASE))
    if not places:
        raise row.error(f"the answer {texts[0]!r:.80} is not in its context.")

    def misfit(place: re.Match[str]) -> tuple[bool, float]:
        is_cut = context[place.start() - 1 : place.start()].isalnum() or context[place.end() :][:1].isalnum()
        return is_cut and place.start() != stated, abs(place.start() - (stated or 0))

    return {"texts": texts, "extent": list(min(places, key=misfit).span())}


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def last_word_records(paragraphs: Iterable[tuple[int, str]]) -> Iterator[Record]:
    """Each sentence with a blank for its last word. Asides in brackets, such as "(Applause.)", are left out."""
    for line, paragraph in paragraphs:
        spoken = _ASIDE.sub(" ", unicodedata.normalize("NFC", paragraph))
        for sentence in sentence_splitter()(" ".join(spoken.split())).sents:
            last = _LAST_WORD.search(text := sentence.text)
            if last and len(text.split()) >= _MIN_WORDS and "__" not in text:
                yield Record((f"{text[: last.start()]}___{last[2]}",), {"next_word": last[1]}, line=line)

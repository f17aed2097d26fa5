"""How pairs and the annotations of named tasks are kept in a Doc, for gold data and predictions alike."""

from collections.abc import Iterable, Iterator
from typing import Literal

from spacy.attrs import LENGTH, ORTH, SPACY
from spacy.strings import get_string_id
from spacy.tokens import Doc, Span
from spacy.training import Example
from spacy.vocab import Vocab

# Unicode noncharacters. The marks are part of the text because `spacy evaluate` keeps nothing else of its input.
PairKind = Literal["pair", "match", "question"]
"""The texts of a "match" are read each on its own. A "question" comes before its context."""
MARKS: dict[PairKind, str] = {"pair": "\ufdd0", "match": "\ufdd1", "question": "\ufdd2"}
_KIND_OF_MARK = {get_string_id(mark): kind for kind, mark in MARKS.items()}
_NO_MARKS = dict.fromkeys(map(ord, MARKS.values()))

# Components hold a batch's token vectors at once, so long texts come in smaller batches.
MAX_BATCH_TOKENS = 32_000


def without_marks(word: str) -> str:
    return word if word.isascii() else word.translate(_NO_MARKS)


def words_and_spaces(text: Doc | Span) -> tuple[list[str], list[bool]]:
    """Several times as fast as asking each token."""
    rows = text.to_array([ORTH, SPACY]).reshape(-1, 2)  # type: ignore[union-attr]
    strings = text.vocab.strings
    return [strings[orth] for orth in rows[:, 0].tolist()], rows[:, 1].astype(bool).tolist()


def make_pair(vocab: Vocab, first: Doc | Span, second: Doc | Span, kind: PairKind = "pair") -> Doc:
    """One Doc that holds both texts, each after a mark."""
    words: list[str] = []
    spaces: list[bool] = []
    for text in (first, second):
        if spaces:
            spaces[-1] = True
        words.append(MARKS[kind])
        spaces.append(True)
        for word, space in zip(*words_and_spaces(text), strict=True):
            if word := without_marks(word):
                words.append(word)
                spaces.append(space)
    return Doc(vocab, words=words, spaces=spaces)


def in_fixed_order(texts: Iterable[Doc | Span]) -> list[Doc | Span]:
    """Reading a pair in one order whichever way it came makes its scores exactly symmetric."""
    return sorted(texts, key=lambda text: words_and_spaces(text)[0])


def pair_boundary(doc: Doc) -> int | None:
    """The index of the mark before a pair's second text; None for a single text, even one with stray marks."""
    if len(doc) < 2 or (mark := doc[0].orth) not in _KIND_OF_MARK:
        return None
    orths = doc.to_array(ORTH).tolist()
    return orths.index(mark, 1) if orths.count(mark) == 2 else None


def doc_kind(doc: Doc) -> Literal["text"] | PairKind:
    return "text" if pair_boundary(doc) is None else _KIND_OF_MARK[doc[0].orth]


def doc_texts(doc: Doc) -> tuple[str, ...]:
    """Its text, or the two of a pair."""
    boundary = pair_boundary(doc)
    return (doc.text,) if boundary is None else (doc[1:boundary].text, doc[boundary + 1 :].text)


def has_same_tokens(example: Example) -> bool:
    """If so, gold carries over by position, without the cost of an alignment."""
    return example.predicted.to_array(LENGTH).tobytes() == example.reference.to_array(LENGTH).tobytes()


def iob_tags(n_tokens: int, entities: Iterable[tuple[int, int, str]]) -> list[str]:
    """In IOB2, from each entity's first token, end and label."""
    tags = ["O"] * n_tokens
    for start, end, label in entities:
        tags[start:end] = [f"B-{label}", *[f"I-{label}"] * (end - start - 1)]
    return tags


def named_key(task: str, label: str) -> str:
    """The `doc.cats` key of a classifier that does not own the plain labels."""
    return f"{task}/{label}"


def value_key(task: str) -> str:
    """The `doc.user_data` key of a regressor's number or a tagger's list of tags."""
    return f"tinybert_mtl/{task}"


def reference_key(task: str) -> str:
    """The `doc.user_data` key of what a task's result is graded against."""
    return f"tinybert_mtl.reference/{task}"


def lesson_key(task: str) -> str:
    """The `doc.user_data` key under which a training doc carries a teacher's rows for a head."""
    return f"tinybert_mtl.lesson/{task}"


def batch_docs(docs: Iterable[Doc], max_docs: int, max_tokens: int = MAX_BATCH_TOKENS) -> Iterator[list[Doc]]:
    batch: list[Doc] = []
    n_tokens = 0
    for doc in docs:
        batch.append(doc)
        n_tokens += len(doc)
        if len(batch) >= max_docs or n_tokens >= max_tokens:
            yield batch
            batch, n_tokens = [], 0
    if batch:
        yield batch

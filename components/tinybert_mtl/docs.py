"""How pairs and the annotations of named tasks are kept in a Doc, for gold data and predictions alike."""

from collections.abc import Iterable, Iterator

from spacy.attrs import ORTH
from spacy.strings import get_string_id
from spacy.tokens import Doc, Span
from spacy.vocab import Vocab

# A Unicode noncharacter. The mark is part of the text because `spacy evaluate` keeps nothing else of its input.
PAIR_MARK = "\ufdd0"
_MARK_ID = get_string_id(PAIR_MARK)

# Components hold a batch's token vectors at once, so long texts come in smaller batches.
MAX_BATCH_TOKENS = 32_000


def make_pair(vocab: Vocab, first: Doc | Span, second: Doc | Span) -> Doc:
    """One Doc that holds both texts, each after a mark."""
    words: list[str] = []
    spaces: list[bool] = []
    for text in (first, second):
        if spaces:
            spaces[-1] = True
        words.append(PAIR_MARK)
        spaces.append(True)
        for token in text:
            if word := token.text.replace(PAIR_MARK, ""):
                words.append(word)
                spaces.append(bool(token.whitespace_))
    return Doc(vocab, words=words, spaces=spaces)


def in_fixed_order(texts: Iterable[Doc | Span]) -> list[Doc | Span]:
    """Reading a pair in one order whichever way it came makes its scores exactly symmetric."""
    return sorted(texts, key=lambda text: [token.text for token in text])


def pair_boundary(doc: Doc) -> int | None:
    """The index of the mark before a pair's second text; None for a single text, even one with stray marks."""
    if len(doc) < 2 or doc[0].orth != _MARK_ID:
        return None
    (marks,) = (doc.to_array(ORTH) == _MARK_ID).nonzero()
    return int(marks[1]) if len(marks) == 2 else None


def named_key(task: str, label: str) -> str:
    """The `doc.cats` key of a classifier that does not own the plain labels."""
    return f"{task}/{label}"


def value_key(task: str) -> str:
    """The `doc.user_data` key of a regressor's number or a tagger's list of tags."""
    return f"tinybert_mtl/{task}"


def batch_docs(docs: Iterable[Doc], max_docs: int) -> Iterator[list[Doc]]:
    batch: list[Doc] = []
    n_tokens = 0
    for doc in docs:
        batch.append(doc)
        n_tokens += len(doc)
        if len(batch) >= max_docs or n_tokens >= MAX_BATCH_TOKENS:
            yield batch
            batch, n_tokens = [], 0
    if batch:
        yield batch

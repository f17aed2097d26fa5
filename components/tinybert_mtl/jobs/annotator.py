"""Rows to entries, in flat memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from itertools import takewhile
from typing import Any

from spacy.language import Language

from ..data.sources import Item
from ..heads.answering import answer_many
from ..heads.comparison import compare_many
from ..heads.running import Annotator, annotators_of
from ..heads.tagger import Tagger
from ..outputs.results import ERROR, Entry, doc_data, doc_results, plain, result_name

_MAX_CHUNK_ROWS, _MAX_CHUNK_CHARACTERS = 8192, 1_000_000
# Common words are worth remembering. Once the vocab has this many, new ones are dropped after each chunk.
_MAX_REMEMBERED_WORDS = 200_000


def chunks(items: Iterator[Item]) -> Iterator[list[Item]]:
    """They start small, so that the first results come soon."""
    chunk: list[Item] = []
    n_characters, max_rows = 0, 64
    for item in items:
        chunk.append(item)
        n_characters += sum(len(value) for value in item.fields.values() if isinstance(value, str))
        if len(chunk) >= max_rows or n_characters >= _MAX_CHUNK_CHARACTERS:
            yield chunk
            chunk, n_characters, max_rows = [], 0, min(4 * max_rows, _MAX_CHUNK_ROWS)
    if chunk:
        yield chunk


def in_order(futures: Iterable[Any], n_ahead: Callable[[], int]) -> Iterator[list[Entry]]:
    """The results of lazily submitted chunks, with `n_ahead` more kept in hand."""
    pending: deque[Any] = deque()
    for future in futures:
        pending.append(future)
        while len(pending) > n_ahead():
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def annotate_here(
    nlp: Language, chunks: Iterable[list[Item]], shapes: dict[str, str], *, with_docs: bool
) -> Iterator[list[Entry]]:
    """In a second thread, so that the encoder does not wait while rows are read and written."""
    pool = ThreadPoolExecutor(1)
    try:
        yield from in_order(
            (pool.submit(annotate_chunk, nlp, c, shapes, with_docs=with_docs) for c in chunks), lambda: 1
        )
    finally:
        pool.shutdown(cancel_futures=True)


def annotate_chunk(nlp: Language, items: Sequence[Item], shapes: dict[str, str], *, with_docs: bool) -> list[Entry]:
    try:
        with nlp.memory_zone() if len(nlp.vocab.strings) > _MAX_REMEMBERED_WORDS else nullcontext():
            done = iter(_annotate(nlp, [item for item in items if not item.problem], shapes, with_docs))
        return [_failed(item, item.problem) if item.problem else next(done) for item in items]
    except Exception as error:
        if len(items) == 1:
            return [_failed(items[0], f"{type(error).__name__}: {error}")]
    # One row must not take the others with it.
    halves = items[: len(items) // 2], items[len(items) // 2 :]
    return [entry for half in halves for entry in annotate_chunk(nlp, half, shapes, with_docs=with_docs)]


def _annotate(nlp: Language, items: Sequence[Item], shapes: dict[str, str], with_docs: bool) -> list[Entry]:
    if items and len(items[0].texts) == 2:
        pairs, (first, shape) = ((item.texts[0], item.texts[1]) for item in items), next(iter(shapes.items()))
        if shape == "answer":
            results = ({first: found} for found in answer_many(nlp, pairs, head=first))
        else:
            results = (vars(comparison) for comparison in compare_many(nlp, pairs))
        return [
            Entry(fields=item.fields, results={name: plain(result[name]) for name in shapes}, doc=None)
            for item, result in zip(items, results, strict=True)
        ]
    heads = {result_name(head): head for head in annotators_of(nlp)}
    unseen = [] if with_docs or "tokens" in shapes else _taggers_that_no_pipe_reads(nlp)
    docs = nlp.pipe((item.texts[0] for item in items), disable=unseen)
    return [
        Entry(fields=item.fields, results=doc_results(doc, heads, shapes), doc=doc_data(doc) if with_docs else None)
        for item, doc in zip(items, docs, strict=True)
    ]


def _taggers_that_no_pipe_reads(nlp: Language) -> list[str]:
    """None of our pipes reads `token.tag_` or `token.pos_`, but a user's may."""
    last = takewhile(lambda named: isinstance(named[1], Annotator), reversed(nlp.pipeline))
    return [name for name, pipe in last if isinstance(pipe, Tagger) and pipe.cfg["owns"]]


def _failed(item: Item, problem: str) -> Entry:
    return Entry(fields=item.fields, results={ERROR: problem}, doc=None)

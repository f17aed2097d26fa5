"""Comparing texts with a pipeline's pair heads."""

from collections.abc import Iterable, Iterator
from itertools import tee
from types import SimpleNamespace

from spacy.language import Language
from spacy.tokens import Doc, Span

from ..docs import in_fixed_order, make_pair
from .base import Head
from .running import heads_of, run_heads

Text = str | Doc | Span


class Comparison(SimpleNamespace):
    """A field per pair head: `similarity` (0 to 5) and `paraphrase` (a probability) in `en_tinybert_mtl`.

    The fields are None if either text is blank.
    """


def compare(nlp: Language, first: Text, second: Text) -> Comparison:
    """Score two texts with every pair head.

    >>> compare(nlp, "How do I learn Go?", "What is the best way to learn Go?").paraphrase > 0.5
    True
    """
    return next(compare_many(nlp, [(first, second)]))


def compare_many(
    nlp: Language, pairs: Iterable[tuple[Text, Text]], *, batch_size: int | None = None
) -> Iterator[Comparison]:
    """Like `compare` for many pairs: lazy, batched, and in input order.

    >>> [result.similarity > 3 for result in compare_many(nlp, [("A dog runs.", "A dog is running.")])]
    [True]
    """
    heads = [head for head in heads_of(nlp) if head.reads_pairs]
    if not heads:
        raise ValueError(f"None of the enabled pipes {nlp.pipe_names} compares two texts.")

    def fields(group: list[Head], texts: Iterable[list[Doc | Span]]) -> Iterator[dict[str, object]]:
        if group[0].cfg["symmetric"]:
            texts = map(in_fixed_order, texts)
        docs = (make_pair(nlp.vocab, first, second) for first, second in texts)
        for doc in run_heads(nlp, group, docs, batch_size=batch_size or nlp.batch_size):
            yield {head.name: head.read(doc) for head in group}

    groups = [group for way in (True, False) if (group := [head for head in heads if head.cfg["symmetric"] == way])]
    copies = tee((tokenize_pair(nlp, pair) for pair in pairs), len(groups))
    return (
        Comparison(**{name: value for part in parts for name, value in part.items()})
        for parts in zip(*map(fields, groups, copies, strict=True), strict=True)
    )


def rank(nlp: Language, query: Text, candidates: Iterable[Text], *, by: str = "similarity") -> list[Comparison]:
    """Compare `query` with each candidate, best first. A result also has the candidate's `text` and `index`.

    >>> rank(nlp, "A dog runs.", ["Prices fell.", "A dog is running."])[0].index
    1
    """
    if isinstance(candidates, Text):
        raise TypeError("`candidates` must be a list of texts, not one text.")
    texts, tokens = list(candidates), tokenize(nlp, query)
    results = list(compare_many(nlp, ((tokens, text) for text in texts)))
    for index, (result, text) in enumerate(zip(results, texts, strict=True)):
        if not isinstance(getattr(result, by, ""), float | None):
            raise ValueError(f"Cannot rank by '{by}'. Set `by` to a number among the fields {list(vars(result))}.")
        result.index, result.text = index, text if isinstance(text, str) else text.text
    return sorted(results, key=lambda result: (getattr(result, by) is not None, getattr(result, by)), reverse=True)


def tokenize_pair(nlp: Language, pair: tuple[Text, Text]) -> list[Doc | Span]:
    if isinstance(pair, Text) or len(pair) != 2:
        raise TypeError(f"Each pair must hold two texts, but one is {pair!r:.80}.")
    return [tokenize(nlp, text) for text in pair]


def tokenize(nlp: Language, text: Text) -> Doc | Span:
    if not isinstance(text, Text):
        raise TypeError(f"A text must be a str, a Doc or a Span, not {type(text).__name__}.")
    return nlp.make_doc(text) if isinstance(text, str) else text

"""Finding texts that say the same."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

import numpy as np
from spacy.language import Language

from ..docs import without_marks
from ..garbage import rare_collections
from .base import Head
from .comparison import compare_many
from .running import run_encoder

# Neighbours further apart than this are not worth a pass of the pair head.
_MIN_COSINE = 0.6
# A text stands in several pairs, and need not be tokenised for each.
_MAX_KEPT_DOCS = 10_000

Progress = Callable[..., Iterable]


@rare_collections()
def find_duplicates(
    nlp: Language,
    texts: Iterable[str],
    *,
    threshold: float = 0.5,
    n_candidates: int = 4,
    head: str = "paraphrase",
    progress: Progress = lambda items, **_: items,
) -> list[list[int]]:
    """Groups of the indices of texts that say the same, in input order. A text with no duplicate is in no group.

    Copies are collapsed first. Each other text's `n_candidates` nearest vectors are then scored by the pair classifier
    `head`, and accepted from a probability of `threshold`. `progress` wraps the slow loops, as `tqdm` does.

    >>> find_duplicates(nlp, ["How do I learn Go?", "Where is Oslo?", "How can I learn Go?"])
    [[0, 2]]
    """
    pipe = nlp.get_pipe(head) if head in nlp.pipe_names else None
    if not isinstance(pipe, Head) or pipe.cfg.get("positive") is None:
        raise ValueError(f"The pipeline has no pair classifier '{head}' with a `positive` label: {nlp.pipe_names}.")
    if isinstance(texts, str):
        raise TypeError("`texts` must be a list of texts, not one text.")
    if n_candidates < 1 or not 0 <= threshold <= 1:
        raise ValueError("`n_candidates` must be at least 1, and `threshold` from 0 to 1.")
    copies: dict[str, list[int]] = defaultdict(list)
    distinct = []
    for index, text in enumerate(texts):
        if not isinstance(text, str):
            raise TypeError(f"Text {index} is a {type(text).__name__}, not a str.")
        if key := " ".join(without_marks(text).casefold().split()):
            copies[key].append(index)
            distinct += [text] * (len(copies[key]) == 1)
    candidates = _near_pairs(nlp, pipe, distinct, n_candidates, progress)
    tokens = lru_cache(_MAX_KEPT_DOCS)(nlp.make_doc)
    results = compare_many(nlp, ((tokens(distinct[a]), tokens(distinct[b])) for a, b in candidates))
    scores = [getattr(result, head) or 0.0 for result in progress(results, total=len(candidates), desc="confirming")]
    indices = list(copies.values())
    groups = (
        sorted(i for text in group for i in indices[text])
        for group in _cluster(len(distinct), candidates, scores, threshold)
    )
    return sorted(group for group in groups if len(group) > 1)


def _near_pairs(nlp: Language, head: Head, texts: Sequence[str], n: int, progress: Progress) -> list[tuple[int, int]]:
    from usearch.index import Index

    if len(texts) < 2:
        return []
    docs = run_encoder(nlp, [head], map(nlp.make_doc, texts), batch_size=nlp.batch_size)
    vectors = np.array([doc.vector for doc in progress(docs, total=len(texts), desc="reading")])
    index = Index(ndim=vectors.shape[1], metric="cos", dtype="f16")
    index.add(np.arange(len(texts)), vectors, threads=1)  # one thread builds the same graph every time
    found = index.search(vectors, n + 1)
    pairs: set[tuple[int, int]] = set()
    for text, (keys, distances, count) in enumerate(zip(found.keys, found.distances, found.counts, strict=True)):
        near = [other for other in keys[:count][distances[:count] <= 1 - _MIN_COSINE].tolist() if other != text]
        pairs.update((min(text, other), max(text, other)) for other in near[:n])
    return sorted(pairs)


def _cluster(
    n_texts: int, pairs: Sequence[tuple[int, int]], scores: Sequence[float], threshold: float
) -> list[list[int]]:
    """Join groups, surest pair first, if the pairs scored between them pass on average. One wrong pair thus cannot
    chain two large groups together."""
    group_of = list(range(n_texts))
    members = {text: [text] for text in range(n_texts)}
    margins: dict[int, dict[int, float]] = defaultdict(lambda: defaultdict(float))
    for (a, b), score in zip(pairs, scores, strict=True):
        margins[a][b] = margins[b][a] = score - threshold
    for score, pair in sorted(zip(scores, pairs, strict=True), reverse=True):
        if score < threshold:
            break
        small, large = sorted((group_of[text] for text in pair), key=lambda group: len(members[group]))
        if small == large or margins[small][large] < 0:
            continue
        for other, margin in margins.pop(small).items():
            del margins[other][small]
            if other != large:
                margins[large][other] = margins[other][large] = margins[large][other] + margin
        for text in members[small]:
            group_of[text] = large
        members[large] += members.pop(small)
    return list(members.values())

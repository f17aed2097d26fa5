"""New texts and pairs made from training text. Their meaning may change, so only a teacher can label them."""

import random
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

NearWords = Mapping[str, Sequence[str]]
"""For a word in lower case, those that could stand in its place."""

_JOINTS = [", but", ", but", ", yet", ", although", "and", ", and", "--", ";", "."]
# A word in more texts than this says little about their topic, and would make the search quadratic.
_MAX_TEXTS_PER_WORD = 400
_SEARCH_ROWS = 5000


def edited(text: str, near_words: NearWords, rng: random.Random, memory: dict[str, str] | None = None) -> str:
    """Some words give way to near ones, and a few are dropped. With a shared `memory`, two texts mostly get the same
    edits."""
    memory = {} if memory is None else memory
    share = rng.choice([0.15, 0.3, 0.5])
    words = []
    for word in text.split():
        core = word.rstrip(".,;:!?")
        key = core.lower()
        if key not in memory or rng.random() < 0.1:
            memory[key] = rng.choice(near_words[key]) if key in near_words and rng.random() < share else key
        if memory[key] != key:
            new = memory[key].upper() if core.isupper() else memory[key].title() if core.istitle() else memory[key]
            word = new + word[len(core) :]
        if rng.random() > 0.03:
            words.append(word)
    return " ".join(words) or text


def text_variants(texts: Sequence[str], n: int, near_words: NearWords, rng: random.Random) -> Iterator[tuple[str]]:
    return ((edited(text, near_words, rng),) for text in rng.choices(texts, k=n))


def spliced(texts: Sequence[str], n: int, rng: random.Random) -> Iterator[tuple[str]]:
    """Two texts as the clauses of one, often in contrast."""
    for _ in range(n):
        yield (f"{rng.choice(texts).rstrip(' .,!')} {rng.choice(_JOINTS)} {rng.choice(texts)}",)


def pair_variants(
    pairs: Sequence[tuple[str, ...]], n: int, near_words: NearWords, rng: random.Random
) -> Iterator[tuple[str, ...]]:
    """Both sides edited alike, one side edited, or a text beside its own edit."""
    for pair in rng.choices(pairs, k=n):
        first, second = rng.sample(pair, 2)
        memory: dict[str, str] = {}
        draw = rng.random()
        changed = edited(first, near_words, rng, memory)
        yield changed, edited(second, near_words, rng, memory) if draw < 0.65 else second if draw < 0.85 else first


def mined_pairs(queries: Sequence[str], texts: Sequence[str], n: int, rng: random.Random) -> Iterator[tuple[str, ...]]:
    """Queries, each beside one of the texts that share most of its rarer words."""
    vectorizer = TfidfVectorizer(max_df=_MAX_TEXTS_PER_WORD, binary=True, dtype=np.float32)
    index = vectorizer.fit_transform(texts).T.tocsr()
    noise = np.random.default_rng(rng.getrandbits(32))
    drawn = rng.choices(queries, k=n)
    for start in range(0, n, _SEARCH_ROWS):
        batch = drawn[start : start + _SEARCH_ROWS]
        nearness = vectorizer.transform(batch) @ index
        nearness.data *= noise.uniform(0.5, 1, nearness.nnz)
        for query, first, stop in zip(batch, nearness.indptr, nearness.indptr[1:], strict=False):
            best = nearness.indices[first:stop][np.argsort(-nearness.data[first:stop], kind="stable")[:2]]
            yield from [(query, texts[i]) for i in best if texts[i] != query][:1]

"""The corpus of `en_litemul`: the tagged sets, and unlabelled text for the joint pipeline to tag."""

import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from .benchmarks import BENCHMARKS, Source
from .conll import read_columns_of_tokens
from .corpus import write_corpus
from .extra import EXTRA_TEXTS, GMB, read_extra, times, training_texts, unseen
from .records import Record
from .shipped import SLOTS, describe, read_sets
from .splits import Splits, separate
from .variants import NearWords, text_variants

TASKS = ("tagger", "pos", "ner")
CONLL_TAGS = "conll2003_tags"
"""CoNLL-2003 with its own, machine-assigned Penn tags beside its entities."""
_MAX_QUESTIONS = 15_000


def build_tagging_corpus(
    folder: Path, *, starter: Path, data: Path, benchmarks: Sequence[str], near_words: NearWords
) -> dict[str, int]:
    """Returns how many training rows each set lost for repeating a test row."""
    read = read_sets(starter, data, benchmarks)
    everything = separate(read)
    sets = {name: splits for name, splits in everything.items() if _is_tagged(splits)}
    dropped = {name: len(read[name].train) - len(splits.train) for name, splits in sets.items()}
    if "conll2003" in sets:
        sets[CONLL_TAGS] = Splits(*_with_own_tags(sets["conll2003"], data))
    extra = [source for source in [*EXTRA_TEXTS, GMB] if source.files(data)]
    rng, found = random.Random(0), read_extra(extra, data)
    news = training_texts(sets, "conll2003")
    posts = training_texts(sets, "tweebank_ner", "starter_chat") + found["posts"]
    web = training_texts(sets, "ewt", "starter_tags")
    questions = training_texts(everything, "qqp")
    others = training_texts(everything, "stsb", "starter_pairs", "starter_sentiment")
    made: dict[str, list[Iterable[tuple[str, ...]]]] = {
        "more_news": [text_variants(news, times(3, news), near_words, rng), _renamed(sets, "conll2003", 3, rng)],
        "more_prose": [zip(found["prose"])],
        "more_tweets": [
            zip(found["tweets"] + found["posts"]),
            text_variants(posts, times(2, posts), near_words, rng),
            _renamed(sets, "tweebank_ner", 10, rng),
        ],
        "more_web": [
            zip(others + rng.sample(questions, min(len(questions), _MAX_QUESTIONS))),
            text_variants(web, times(1.5, web), near_words, rng),
        ],
    }
    sources: list[Source] = [*(BENCHMARKS[name] for name in benchmarks), *extra]
    meta = {**describe(sources), "name": "litemul", "description": "Entities and POS tags from a model of one megabyte"}
    write_corpus(folder, sets | unseen(made, everything), {task: SLOTS[task] for task in TASKS}, meta)
    return dropped


def _is_tagged(splits: Splits) -> bool:
    return any(task in record.labels for records in splits for record in records[:1] for task in TASKS)


def _with_own_tags(splits: Splits, data: Path) -> Iterator[list[Record]]:
    benchmark = BENCHMARKS["conll2003"]
    for records, name in zip(splits, benchmark.files, strict=True):
        tagged = read_columns_of_tokens(data / benchmark.folder / name, entities=False, column=1)
        tags = {record.line: record.labels for record in tagged}
        yield [replace(record, labels=record.labels | tags[record.line]) for record in records]


def _renamed(sets: dict[str, Splits], name: str, n_each: int, rng: random.Random) -> Iterator[tuple[str]]:
    """A set's sentences, with other names of the same type from any training set."""
    names: dict[str, list[Sequence[str]]] = {}
    for record in (record for splits in sets.values() for record in splits.train if record.words):
        for start, end, label in record.labels.get("ner", ()):
            names.setdefault(label, []).append(tuple(record.words[start:end]))  # type: ignore[index]
    names = {label: list(dict.fromkeys(own)) for label, own in names.items()}
    for record in sets[name].train * n_each if name in sets else ():
        words = list(record.words or ())
        for start, end, label in reversed(record.labels["ner"]):
            words[start:end] = rng.choice(names[label])
        yield (Record.from_words(words, {}).texts[0],)

"""The corpus of `en_tinybert_mtl`: the starter corpus and the chosen benchmarks."""

from collections.abc import Iterator, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from .benchmarks import BENCHMARKS, Source, Terms
from .conll import read_articles
from .corpus import write_corpus
from .derived import copies, matches, paragraph_pairs
from .extra import EXTRA_TEXTS, unlabelled_sets
from .records import Record, Slot
from .splits import Splits, separate
from .starter import load_starter
from .variants import NearWords

SLOTS: dict[str, Slot] = {
    "sentiment": "cats",
    "paraphrase": "named_cats",
    "similarity": "value",
    "tagger": "tag",
    "pos": "pos",
    "ner": "ents",
}
ARTICLES = "conll2003_articles"
# The strictest terms among the data sets decide.
_LICENCES: dict[Terms, str] = {
    "restricted": "Non-commercial research use only",
    "share-alike": "CC-BY-SA-4.0",
    "open": "MIT",
}


def build_corpus(
    folder: Path, *, starter: Path, data: Path, benchmarks: Sequence[str], near_words: NearWords | None = None
) -> dict[str, int]:
    """Write the corpus; with `near_words`, unlabelled text for teachers too. Returns how many training rows each set
    lost for repeating a test row."""
    read = read_sets(starter, data, benchmarks)
    sets = separate(read)
    # The relations' wordings recur with other names, so they would count as each other's counter-examples.
    train, validation, _ = (
        [record for records in split for record in records]
        for split in zip(*(splits for name, splits in sets.items() if name != "starter_roles"), strict=True)
    )
    derived = {
        "matches": Splits(matches(train), matches(validation), []),
        "paragraph_pairs": Splits(list(paragraph_pairs(train)), [], []),
        "copies": Splits(list(copies(train)), [], []),
    }
    sources: list[Source] = [BENCHMARKS[name] for name in benchmarks]
    if near_words is not None:
        derived |= unlabelled_sets(sets, data, near_words)
        sources += [source for source in EXTRA_TEXTS if source.files(data)]
    write_corpus(folder, sets | derived, SLOTS, describe(sources))
    return {name: len(read[name].train) - len(splits.train) for name, splits in sets.items()}


def read_sets(starter: Path, data: Path, benchmarks: Sequence[str]) -> dict[str, Splits]:
    read = {name: BENCHMARKS[name].load(data) for name in benchmarks}
    read |= load_starter(starter, with_test=set(benchmarks) != set(BENCHMARKS))
    if "conll2003" in read:
        read[ARTICLES] = Splits([], [], list(_articles(data / BENCHMARKS["conll2003"].folder / "test.txt")))
        read["conll2003_lower_case"] = Splits([], [], [_lower_case(record) for record in read["conll2003"].test])
    return read


def _articles(path: Path) -> Iterator[Record]:
    for article in read_articles(path):
        words: list[str] = []
        spans = []
        for sentence in article:
            spans += [(len(words) + start, len(words) + end, label) for start, end, label in sentence.labels["ner"]]
            words += sentence.words or ()
        yield Record.from_words(words, {"ner": spans})


def _lower_case(record: Record) -> Record:
    return Record.from_words([word.lower() for word in record.words or ()], record.labels)


def describe(chosen: Sequence[Source]) -> dict[str, Any]:
    terms = {"open", *(benchmark.terms for benchmark in chosen)}
    starter = {"name": "Starter corpus", "author": "tinybert-mtl; model-written and model-labelled", "license": "MIT"}
    return {
        "name": "tinybert_mtl",
        "description": "Sentiment, POS tags, entities, paraphrase and similarity from one small encoder",
        "version": version("tinybert-mtl") + ("" if chosen else "+starter"),
        "license": next(licence for kind, licence in _LICENCES.items() if kind in terms),
        "sources": [*({"name": b.title, "author": b.credit, "license": b.licence} for b in chosen), starter],
    }

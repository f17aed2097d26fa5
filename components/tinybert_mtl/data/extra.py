"""Unlabelled sets for teachers to label. All their text comes from training splits."""

import html
import json
import random
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path

from .benchmarks import Source
from .conll import read_columns_of_tokens
from .records import DataError, Record
from .references import sentence_splitter
from .splits import Splits, hold_out
from .squad import squad_table
from .tables import open_table, read_columns
from .token_tables import read_token_table
from .variants import NearWords, mined_pairs, pair_variants, spliced, text_variants

_MAX_WORDS = 60
_MAX_PROSE = 60_000


@dataclass(frozen=True)
class ExtraText(Source):
    """Used if its files are in the data folder."""

    pattern: str
    genre: str
    read: Callable[[Path], Iterable[str]]

    def files(self, data: Path) -> list[Path]:
        return sorted((data / self.folder).glob(self.pattern))


def _corona(path: Path) -> Iterator[str]:
    for row in read_columns(path, ["OriginalTweet"]):
        yield re.sub(r"https?://\S+", "", html.unescape(row.text("OriginalTweet")))


def _wnut(path: Path) -> Iterator[str]:
    return (record.texts[0] for record in read_columns_of_tokens(path, entities=True))


def _sentences(passages: Iterable[str]) -> Iterator[str]:
    return (sentence.text for doc in sentence_splitter().pipe(passages) for sentence in doc.sents)


def _squad(path: Path) -> Iterator[str]:
    return _sentences(context for context, _ in groupby(row.cells["context"] for row in squad_table(path).rows()))


def _cnn(path: Path) -> Iterator[str]:
    try:
        return _sentences(list(dict.values(json.loads(path.read_bytes()))))
    except (ValueError, TypeError) as error:
        raise DataError(path, getattr(error, "lineno", None), f"the file is damaged ({error}).") from error


def split_gmb(path: Path) -> tuple[list[Record], list[Record]]:
    """80% to train on and 20% to test on, seeded."""
    sentences = list(read_token_table(open_table(path), "Tag", entities=True))
    return hold_out(sentences, len(sentences) // 5)


def _gmb(path: Path) -> Iterator[str]:
    return (record.texts[0] for record in split_gmb(path)[0])


GMB = ExtraText("GMB", "Bos et al. 2017", "DbCL", "restricted", "gmb", "ner_dataset.csv", "prose", _gmb)
EXTRA_TEXTS = [
    ExtraText("WNUT-17", "Derczynski et al. 2017", "CC BY 4.0", "open", "wnut17", "wnut17train.conll", "posts", _wnut),
    ExtraText(
        "Corona tweets", "datatattle, on Kaggle", "not open", "restricted", "corona", "*_train.csv", "tweets", _corona
    ),
    ExtraText(
        "SQuAD 1.1", "Rajpurkar et al. 2016", "CC BY-SA 4.0", "share-alike", "squad", "train*.json", "prose", _squad
    ),
    ExtraText(
        "CNN articles",
        "Hermann et al. 2015",
        "copyright CNN",
        "restricted",
        "cnndm",
        "*train_articles.json",
        "prose",
        _cnn,
    ),
]


def read_extra(sources: Iterable[ExtraText], data: Path) -> dict[str, list[str]]:
    """By genre."""
    found: dict[str, list[str]] = defaultdict(list)
    for source in sources:
        texts = (" ".join(text.split()) for path in source.files(data) for text in source.read(path))
        found[source.genre] += [text for text in texts if 3 <= text.count(" ") < _MAX_WORDS]
    return found


def training_rows(sets: Mapping[str, Splits], *names: str) -> list[tuple[str, ...]]:
    return [record.texts for name in names if name in sets for record in sets[name].train]


def training_texts(sets: Mapping[str, Splits], *names: str) -> list[str]:
    return list(dict.fromkeys(text for row in training_rows(sets, *names) for text in row))


def times(factor: float, rows: Sized) -> int:
    return int(factor * len(rows))


def unlabelled_sets(sets: Mapping[str, Splits], data: Path, near_words: NearWords) -> dict[str, Splits]:
    """For the joint pipeline."""
    rng, found = random.Random(0), read_extra(EXTRA_TEXTS, data)
    found["prose"] = rng.sample(found["prose"], min(len(found["prose"]), _MAX_PROSE))
    pairs, texts = partial(training_rows, sets), partial(training_texts, sets)
    films = [text for text in texts("sst2") if text.count(" ") >= 6]
    clauses = [text for text in texts("sst2", "starter_sentiment") if 3 <= text.count(" ") <= 14]
    reviews, posts = texts("starter_sentiment"), texts("tweebank_ner") + found["posts"]
    news, questions, scored = texts("conll2003"), texts("qqp"), texts("stsb", "starter_pairs")
    statements = texts("ewt", "starter_sentiment") + found["prose"]
    scored_pairs, question_pairs = pairs("stsb", "stsb", "starter_pairs"), pairs("qqp")
    made: dict[str, list[Iterable[tuple[str, ...]]]] = {
        "more_opinions": [
            text_variants(films, times(3, films), near_words, rng),
            text_variants(reviews, times(2, reviews), near_words, rng),
            spliced(clauses, times(0.7, clauses), rng),
        ],
        "more_tweets": [zip(found["tweets"] + found["posts"]), text_variants(posts, times(6, posts), near_words, rng)],
        "more_prose": [zip(found["prose"]), text_variants(news, times(1, news), near_words, rng)],
        "more_questions": [
            pair_variants(question_pairs, times(0.4, question_pairs), near_words, rng),
            mined_pairs(questions, questions, times(0.4, questions), rng) if questions else (),
        ],
        "more_statements": [
            pair_variants(scored_pairs, times(3, scored_pairs), near_words, rng),
            mined_pairs(scored, scored + statements, times(2, scored), rng),
            mined_pairs(statements, scored + statements, times(0.3, statements), rng),
        ],
    }
    return unseen(made, sets)


def unseen(made: Mapping[str, Iterable[Iterable[tuple[str, ...]]]], sets: Mapping[str, Splits]) -> dict[str, Splits]:
    """Training sets from parts, without repeats, and without any text of a validation or test split of `sets`."""
    held = {key for _, *splits in sets.values() for records in splits for record in records for key in record.keys}
    records = {name: (Record(texts, {}) for part in parts for texts in part) for name, parts in made.items()}
    kept = {name: {r.keys: r for r in rows if held.isdisjoint(r.keys)} for name, rows in records.items()}
    return {name: Splits(list(rows.values()), [], []) for name, rows in kept.items()}

"""The public data sets: their files, how each is read and split, and on what terms it may be used."""

import hashlib
import zipfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Literal

from .conll import read_columns_of_tokens, read_conllu
from .records import DataError, Record
from .splits import Splits, hold_out, hold_out_sentences, sample
from .starter import PARAPHRASE
from .tables import read_columns

Terms = Literal["open", "share-alike", "restricted"]


@dataclass(frozen=True)
class Source:
    title: str
    credit: str
    licence: str
    terms: Terms
    folder: str


@dataclass(frozen=True)
class Benchmark(Source):
    """`files` gives the least number of rows in each file: training, validation if the set has one, and test."""

    files: dict[str, int]
    read: Callable[[Path], Iterator[Record]]
    n_validation: int
    hold_out: Callable[[Sequence[Record], int], tuple[list[Record], list[Record]]] = hold_out
    archive: tuple[str, str] | None = None
    """The download's name and SHA-256."""

    def is_present(self, data: Path) -> bool:
        return (data / self.folder).exists() or (self.archive is not None and (data / self.archive[0]).exists())

    def load(self, data: Path) -> Splits:
        self._unpack(data)
        train, *given, test = (self._read(data / self.folder / name, rows) for name, rows in self.files.items())
        if given:
            return Splits(train, sample(given[0], self.n_validation), test)
        return Splits(*self.hold_out(train, self.n_validation), test)

    def _read(self, path: Path, n_rows: int) -> list[Record]:
        records = list(self.read(path))
        if len(records) < n_rows:
            raise DataError(path, None, f"the file is cut short: it holds {len(records):,} rows, not {n_rows:,}.")
        return records

    def _unpack(self, data: Path) -> None:
        missing = [name for name in self.files if not (data / self.folder / name).exists()]
        if not (missing and self.archive and (path := data / self.archive[0]).exists()):
            return
        # `spacy project assets` checks MD5 only, and exits with 0 when the check fails.
        if hashlib.sha256(path.read_bytes()).hexdigest() != self.archive[1]:
            raise DataError(path, None, "the download is damaged: its SHA-256 is wrong. Delete it and fetch it again.")
        (data / self.folder).mkdir(exist_ok=True)
        with zipfile.ZipFile(path) as archive:
            for member in archive.namelist():
                name = PurePosixPath(member).name
                if name in missing and member in (name, f"{self.folder}/{name}"):
                    (data / self.folder / name).write_bytes(archive.read(member))


def _read_sst2(path: Path) -> Iterator[Record]:
    for row in read_columns(path, ["sentence", "label"]):
        positive = row.choice("label", {"0": 0.0, "1": 1.0})
        yield Record((row.text("sentence"),), {"sentiment": {"negative": 1 - positive, "positive": positive}})


def _hold_out_sst2(phrases: Sequence[Record], size: int) -> tuple[list[Record], list[Record]]:
    train, validation = hold_out_sentences(phrases, size)
    for record in train:
        # A sentence with a label is known not to be neutral. A fragment such as "the director" may well be.
        if record.texts[0].count(" ") >= 7:
            record.labels["sentiment"]["neutral"] = 0.0
    return train, validation


def _read_qqp(path: Path) -> Iterator[Record]:
    for row in read_columns(path, ["question1", "question2", "is_duplicate"]):
        texts = row.text("question1"), row.text("question2")
        yield Record(texts, {"paraphrase": row.choice("is_duplicate", PARAPHRASE)})


def _read_stsb(path: Path) -> Iterator[Record]:
    for row in read_columns(path, ["sentence1", "sentence2", "score"]):
        yield Record((row.text("sentence1"), row.text("sentence2")), {"similarity": row.number("score", low=0, high=5)})


BENCHMARKS = {
    "sst2": Benchmark(
        title="SST-2",
        credit="Socher et al. 2013",
        licence="none stated",
        terms="restricted",
        folder="SST-2",
        files={"train.tsv": 67_349, "dev.tsv": 872},
        read=_read_sst2,
        n_validation=400,
        hold_out=_hold_out_sst2,
        archive=("SST-2.zip", "d67e16fb55739c1b32cdce9877596db1c127dc322d93c082281f64057c16deaa"),
    ),
    "qqp": Benchmark(
        title="QQP",
        credit="Iyer, Dandekar and Csernai 2017",
        licence="Quora's terms of service",
        terms="restricted",
        folder="QQP",
        # GLUE's training file has 363,846 rows. The part behind the published scores is accepted too.
        files={"train.tsv": 131_818, "dev.tsv": 40_430},
        read=_read_qqp,
        n_validation=1000,
        archive=("QQP-clean.zip", "40e7c862c04eb26ee04b67fd900e76c45c6ba8e6d8fab4f8f1f8072a1a3fbae0"),
    ),
    "stsb": Benchmark(
        title="STS-B",
        credit="Cer et al. 2017",
        licence="scores CC BY-SA 4.0; texts under several licences, some for research only",
        terms="restricted",
        folder="STS-B",
        files={"train.tsv": 5_749, "dev.tsv": 1_500},
        read=_read_stsb,
        n_validation=300,
        archive=("STS-B.zip", "e60a6393de5a8b5b9bac5020a1554b54e3691f9d600b775bd131e613ac179c85"),
    ),
    "conll2003": Benchmark(
        title="CoNLL-2003",
        credit="Tjong Kim Sang and De Meulder 2003",
        licence="Reuters text, for research only",
        terms="restricted",
        folder="conll2003",
        files={"train.txt": 14_041, "valid.txt": 3_250, "test.txt": 3_453},
        read=partial(read_columns_of_tokens, entities=True),
        n_validation=1000,
        archive=("conll2003.zip", "96a104d174ddae7558bab603f19382c5fe02ff1da5c077a7f3ce2ced1578a2c3"),
    ),
    "ewt": Benchmark(
        title="UD English EWT 2.16",
        credit="Silveira et al. 2014",
        licence="CC BY-SA 4.0",
        terms="share-alike",
        folder="UD_English-EWT",
        files={"en_ewt-ud-train.conllu": 12_544, "en_ewt-ud-dev.conllu": 2_001, "en_ewt-ud-test.conllu": 2_077},
        read=partial(read_conllu, tasks={"tagger": "xpos", "pos": "upos"}),
        n_validation=700,
    ),
    "tweebank": Benchmark(
        title="Tweebank",
        credit="Liu et al. 2018",
        licence="CC BY-NC-SA 4.0",
        terms="restricted",
        folder="Tweebank",
        files={"en-ud-tweet-train.conllu": 1_639, "en-ud-tweet-dev.conllu": 710, "en-ud-tweet-test.conllu": 1_201},
        read=partial(read_conllu, tasks={"pos": "upos"}),
        n_validation=200,
    ),
    "tweebank_ner": Benchmark(
        title="Tweebank-NER",
        credit="Jiang et al. 2022",
        licence="CC BY-NC-SA 4.0",
        terms="restricted",
        folder="Tweebank-NER",
        files={"train.bio": 1_639, "dev.bio": 710, "test.bio": 1_201},
        read=partial(read_columns_of_tokens, entities=True),
        n_validation=300,
    ),
}


def choose_benchmarks(choice: str, data: Path) -> list[str]:
    """`choice` is "all", "starter" (none), a list with commas, or "auto": all if any of them is in `data`."""
    if choice == "auto":
        choice = "all" if any(benchmark.is_present(data) for benchmark in BENCHMARKS.values()) else "starter"
    names = set(BENCHMARKS) if choice == "all" else {name.strip() for name in choice.split(",")} - {"starter"}
    if unknown := names - set(BENCHMARKS):
        raise ValueError(f"Unknown data sets {sorted(unknown)}. Choose auto, all, starter, or from {list(BENCHMARKS)}.")
    return [name for name in BENCHMARKS if name in names]

"""The starter corpus: model-written sentences, pairs, and tagged templates that are filled with names."""

import random
from collections.abc import Iterator
from pathlib import Path

from .chat import chat_messages
from .records import DataError, Record
from .splits import Splits, hold_out
from .tables import read_columns
from .templates import Names, fill_templates, read_names

SENTIMENTS = ("negative", "neutral", "positive")
PARAPHRASE = {"0": {"different": 1.0, "paraphrase": 0.0}, "1": {"different": 0.0, "paraphrase": 1.0}}

_FILLS_PER_TEMPLATE = 5
_PAIRS_PER_RELATION = 24
_REWORDED, _EXCHANGED = 4.8, 3.0
_HELD_OUT_SHARE, _MAX_HELD_OUT = 0.05, 300


def load_starter(folder: Path, *, with_test: bool) -> dict[str, Splits]:
    sets = {}
    readers = {"sentiment": _sentiment, "pairs": _pairs, "roles": _roles, "tags": _tagged, "chat": _chat}
    for kind, read in readers.items():
        name = f"starter_{kind}"
        records = list(read(folder))
        if not records:
            raise DataError(folder, None, f"the files of {name} are missing.")
        size = min(int(len(records) * _HELD_OUT_SHARE), _MAX_HELD_OUT)
        records, test = hold_out(records, size * with_test)
        sets[name] = Splits(*hold_out(records, size), test)
    return sets


def _sentiment(folder: Path) -> Iterator[Record]:
    meanings = {label: {other: float(other == label) for other in SENTIMENTS} for label in SENTIMENTS}
    for path in sorted(folder.glob("sentiment/*.tsv")):
        for row in read_columns(path, ["text", "label"]):
            yield Record((row.text("text"),), {"sentiment": row.choice("label", meanings)})


def _pairs(folder: Path) -> Iterator[Record]:
    for path in sorted(folder.glob("pairs/*.tsv")):
        for row in read_columns(path, ["text1", "text2", "similarity", "paraphrase"]):
            similarity, paraphrase = row.number("similarity", low=0, high=5), row.choice("paraphrase", PARAPHRASE)
            yield Record((row.text("text1"), row.text("text2")), {"similarity": similarity, "paraphrase": paraphrase})


def _names(folder: Path) -> Names:
    return read_names([folder / "names.tsv", folder / "chat" / "names.tsv", folder / "chat" / "times.tsv"])


def _tagged(folder: Path) -> Iterator[Record]:
    sentences = fill_templates(
        sorted(folder.glob("tagged/*.txt")), _names(folder), _FILLS_PER_TEMPLATE, random.Random(0)
    )
    return (sentence.to_record() for sentence in sentences)


def _chat(folder: Path) -> Iterator[Record]:
    return chat_messages(folder / "chat", _names(folder), n_fills=_FILLS_PER_TEMPLATE, seed=0)


def _roles(folder: Path) -> Iterator[Record]:
    """Two wordings of one relation, with its participants in the same roles or in each other's."""
    rng = random.Random(0)
    lists = {slot: [" ".join(token.word for token in name) for name in names] for slot, names in _names(folder).items()}
    for row in read_columns(folder / "roles.tsv", ["fillers", "symmetric", "wordings"]):
        fillers, wordings = (
            lists.get(row.text("fillers")) or row.text("fillers").split("|"),
            row.text("wordings").split("|"),
        )
        if len(fillers) < 2 or not all("{A}" in wording and "{B}" in wording for wording in wordings):
            raise row.error("expected a slot or several fillers, and wordings that each hold {A} and {B}.")
        symmetric = row.choice("symmetric", {"0": False, "1": True})
        for _ in range(_PAIRS_PER_RELATION):
            (a, b), first = rng.sample(fillers, 2), rng.choice(wordings)
            exchanged = rng.random() < 0.55
            second = first if exchanged and rng.random() < 0.4 else rng.choice(wordings)
            texts = _worded(first, a, b), _worded(second, *((b, a) if exchanged else (a, b)))
            same = symmetric or not exchanged
            similarity = 5.0 if texts[0] == texts[1] else _REWORDED if same else _EXCHANGED
            yield Record(texts, {"similarity": similarity, "paraphrase": PARAPHRASE[str(int(same))]}, group=row.line)


def _worded(wording: str, a: str, b: str) -> str:
    text = wording.replace("{A}", a).replace("{B}", b)
    return text[0].upper() + text[1:] if text.endswith((".", "?", "!")) else text

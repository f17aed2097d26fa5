"""The starter corpus: model-written sentences, pairs, and tagged templates that are filled with names."""

import random
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from spacy.parts_of_speech import IDS as UNIVERSAL_TAGS

from .records import DataError, Record
from .splits import Splits, hold_out
from .tables import read_columns
from .text import read_lines

SENTIMENTS = ("negative", "neutral", "positive")
PARAPHRASE = {"0": {"different": 1.0, "paraphrase": 0.0}, "1": {"different": 0.0, "paraphrase": 1.0}}

_FILLS_PER_TEMPLATE = 5
_HELD_OUT_SHARE = 0.05
_SLOTS = {
    "PER": "PERSON SURNAME FIRSTNAME",
    "LOC": "COUNTRY CITY PLACE",
    "ORG": "COMPANY INSTITUTION TEAM",
    "MISC": "NATIONALITY PEOPLE EVENT PRODUCT",
}
_PENN_TAGS = {
    "ADJ": "JJ JJR JJS AFX",
    "ADP": "IN RP",
    "ADV": "RB RBR RBS WRB",
    "AUX": "MD",
    "CCONJ": "CC",
    "DET": "DT PDT",
    "INTJ": "UH",
    "NOUN": "NN NNS",
    "NUM": "CD",
    "PART": "TO POS",
    "PRON": "PRP PRP$ WP WP$ WDT EX",
    "PROPN": "NNP NNPS",
    "PUNCT": ". , : `` '' -LRB- -RRB- HYPH NFP",
    "SYM": "SYM $",
    "VERB": "VB VBD VBG VBN VBP VBZ",
    "X": "FW ADD LS GW",
}
_ENTITY_OF = {slot: label for label, slots in _SLOTS.items() for slot in slots.split()}
_UNIVERSAL_OF = {penn: universal for universal, tags in _PENN_TAGS.items() for penn in tags.split()}

Tagged = tuple[str, str, str]


def load_starter(folder: Path, *, with_test: bool) -> dict[str, Splits]:
    sets = {}
    for name, read in {"starter_sentiment": _sentiment, "starter_pairs": _pairs, "starter_tags": _tagged}.items():
        records = list(read(folder))
        if not records:
            raise DataError(folder, None, f"the files of {name} are missing.")
        size = int(len(records) * _HELD_OUT_SHARE)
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


def _tagged(folder: Path) -> Iterator[Record]:
    names: dict[str, list[list[Tagged]]] = defaultdict(list)
    for row in read_columns(folder / "names.tsv", ["slot", "name"]):
        slot = row.choice("slot", {slot.casefold(): slot for slot in _ENTITY_OF})
        tag = {"NATIONALITY": "JJ", "PEOPLE": "NNPS"}.get(slot, "NNP")
        items = (item if "/" in item else f"{item}/{tag}" for item in row.text("name").split())
        names[f"{{{slot}}}"].append([_parse(item, row.path, row.line) for item in items])
    rng = random.Random(0)
    for path in sorted(folder.glob("tagged/*.txt")):
        for number, line in read_lines(path):
            items_in_line = line.split()
            for _ in range(_FILLS_PER_TEMPLATE if names.keys() & items_in_line else bool(items_in_line)):
                tokens: list[Tagged] = []
                spans = []
                for item in items_in_line:
                    if item in names:
                        name = rng.choice(names[item])
                        spans.append((len(tokens), len(tokens) + len(name), _ENTITY_OF[item[1:-1]]))
                        tokens += name
                    else:
                        tokens.append(_parse(item, path, number))
                words, penn, universal = zip(*tokens, strict=True)
                record = Record.from_words(words, {"tagger": penn, "pos": universal, "ner": spans})
                yield replace(record, group=(path, number))


def _parse(item: str, path: Path, line: int) -> Tagged:
    """`word/PENN`, or `word/PENN/UPOS` where the universal tag is not the usual one."""
    match item.rsplit("/", 2):
        case [word, penn, universal] if word and penn in _UNIVERSAL_OF and universal in UNIVERSAL_TAGS:
            return word, penn, universal
        case [*word_parts, penn] if (word := "/".join(word_parts)) and penn in _UNIVERSAL_OF:
            return word, penn, _UNIVERSAL_OF[penn]
    raise DataError(path, line, f"'{item}' is not word/PENN, word/PENN/UPOS or a slot of names.tsv.")

"""Tagged templates whose slots are filled with names."""

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from spacy.parts_of_speech import IDS as UNIVERSAL_TAGS

from .records import DataError, Record
from .tables import read_columns
from .text import read_lines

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
_ENTITY_OF = {slot: label for label, slots in _SLOTS.items() for slot in slots.split()} | {"DATE": "", "TIME": ""}
_UNIVERSAL_OF = {penn: universal for universal, tags in _PENN_TAGS.items() for penn in tags.split()}


class Tagged(NamedTuple):
    word: str
    penn: str
    universal: str


Names = dict[str, list[list[Tagged]]]
"""What may fill each slot."""


class Sentence(NamedTuple):
    """A filled template. `origin` is its file and line."""

    tokens: list[Tagged]
    entities: list[tuple[int, int, str]]
    origin: tuple[Path, int]

    def to_record(self) -> Record:
        words, penn, universal = zip(*self.tokens, strict=True)
        record = Record.from_words(words, {"tagger": penn, "pos": universal, "ner": self.entities})
        return replace(record, group=self.origin)


def read_names(paths: Iterable[Path]) -> Names:
    names: Names = defaultdict(list)
    for path in paths:
        for row in read_columns(path, ["slot", "name"]):
            slot = row.choice("slot", {slot.casefold(): slot for slot in _ENTITY_OF})
            tag = {"NATIONALITY": "JJ", "PEOPLE": "NNPS"}.get(slot, "NNP")
            items = (item if "/" in item else f"{item}/{tag}" for item in row.text("name").split())
            names[slot].append([_parse(item, row.path, row.line) for item in items])
    return dict(names)


def fill_templates(paths: Sequence[Path], names: Names, n_fills: int, rng: random.Random) -> Iterator[Sentence]:
    """A template without slots gives one sentence."""
    slots = {f"{{{slot}}}": slot for slot in names}
    for path in paths:
        for number, line in read_lines(path):
            items = line.split()
            for _ in range(n_fills if slots.keys() & items else bool(items)):
                sentence = Sentence([], [], (path, number))
                for item in items:
                    start = len(sentence.tokens)
                    sentence.tokens.extend(
                        rng.choice(names[slots[item]]) if item in slots else [_parse(item, path, number)]
                    )
                    if item in slots and _ENTITY_OF[slots[item]]:
                        sentence.entities.append((start, len(sentence.tokens), _ENTITY_OF[slots[item]]))
                yield sentence


def _parse(item: str, path: Path, line: int) -> Tagged:
    """`word/PENN`, or `word/PENN/UPOS` where the universal tag is not the usual one."""
    match item.rsplit("/", 2):
        case [word, penn, universal] if word and penn in _UNIVERSAL_OF and universal in UNIVERSAL_TAGS:
            return Tagged(word, penn, universal)
        case [*word_parts, penn] if (word := "/".join(word_parts)) and penn in _UNIVERSAL_OF:
            return Tagged(word, penn, _UNIVERSAL_OF[penn])
    raise DataError(path, line, f"'{item}' is not word/PENN, word/PENN/UPOS or a slot of names.tsv.")

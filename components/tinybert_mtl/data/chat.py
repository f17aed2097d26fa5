"""A seeded generator of tagged chat messages, typed the way people type them."""

import random
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

from .records import Record
from .tables import read_columns
from .templates import Names, Sentence, Tagged, fill_templates

_EMOJI = [*"😂😭😍😊😅😩🙏🎉🔥👍💕🥳🙄😴🍕🎂", ":)", ":(", ":D", ";)", "<3"]
_ASIDES = ["lol", "haha", "lmao", "omg"]
_STRETCHABLE = ("INTJ", "ADJ", "ADV", "VERB", "NOUN")


def chat_messages(folder: Path, names: Names, *, n_fills: int, seed: int) -> Iterator[Record]:
    """`n_fills` messages from each template of `folder` that has slots."""
    rng = random.Random(seed)
    shorthand = defaultdict(list)
    for row in read_columns(folder / "shorthand.tsv", ["word", "shorthand"]):
        shorthand[row.text("word")].append(row.text("shorthand"))
    for sentence in fill_templates([folder / "messages.txt"], names, n_fills, rng):
        yield _as_typed(sentence, shorthand, rng).to_record()


def _as_typed(sentence: Sentence, shorthand: Mapping[str, list[str]], rng: random.Random) -> Sentence:
    """Tokens change only their spelling, or come and go at the end, so tags and entities stay right."""
    haste, in_lower_case = rng.choice([0.0, 0.3, 0.7]), rng.random() < 0.4
    in_names = {i for start, end, _ in sentence.entities for i in range(start, end)}
    tokens = []
    for i, token in enumerate(sentence.tokens):
        word = token.word
        if i not in in_names and word.lower() in shorthand and rng.random() < haste:
            word = rng.choice(shorthand[word.lower()])
        elif i not in in_names and token.universal in _STRETCHABLE and rng.random() < haste / 8:
            word = _stretched(word, rng)
        tokens.append(token._replace(word=word.lower() if in_lower_case else word))
    if len(tokens) > 1 and tokens[-1].penn == "." and len(tokens) - 1 not in in_names and rng.random() < haste:
        ending = tokens.pop()
        tokens += [] if ending.word == "." else [ending._replace(word=ending.word * rng.randint(1, 3))]
    if rng.random() < haste / 4:
        tokens.append(Tagged(rng.choice(_ASIDES), "UH", "INTJ"))
    if rng.random() < 0.3:
        tokens += [Tagged(rng.choice(_EMOJI), "NFP", "SYM")] * rng.randint(1, 2)
    return sentence._replace(tokens=tokens)


def _stretched(word: str, rng: random.Random) -> str:
    """The last letter or the last vowel, held."""
    pattern = rng.choice([r"[a-z]$", r"[aeiouy](?=[^aeiouy]*$)"])
    return re.sub(pattern, lambda letter: letter[0] * rng.randint(3, 5), word)

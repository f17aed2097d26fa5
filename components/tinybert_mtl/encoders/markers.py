"""The special pieces that a backbone wants around a text and between the texts of a pair."""

from typing import TYPE_CHECKING, NamedTuple, Self

if TYPE_CHECKING:
    from tokenizers import Tokenizer

Marker = tuple[int, int]
"""A piece's id, and its segment."""


class Frame(NamedTuple):
    """One marker stands for the whole window: the first of `start` or, with none there, the last of `end`."""

    start: list[Marker]
    between: list[Marker]
    end: list[Marker]

    @classmethod
    def of(cls, tokenizer: Tokenizer, *, pair: bool) -> Self:
        sample = tokenizer.encode("a", "a" if pair else None)
        parts: list[list[Marker]] = [[], [], []]
        place = 0
        for piece, segment, text in zip(sample.ids, sample.type_ids, sample.sequence_ids, strict=True):
            if text is None:
                parts[place].append((piece, segment))
            else:
                place = 1 + (text == pair)
        if not any(parts):  # GPT-2 has none. Reading from the left, it sums a text up in a marker after it.
            specials = [piece for piece, token in tokenizer.get_added_tokens_decoder().items() if token.special]
            return cls([], [(min(specials), 0)] * pair, [(min(specials), 0)])
        return cls(*parts)

    @property
    def size(self) -> int:
        return sum(map(len, self))

"""A labelled example as readers give it, and its form as a gold Doc."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from spacy.language import Language
from spacy.tokens import Doc, Span

from ..docs import PairKind, in_fixed_order, make_pair, named_key, reference_key, value_key

# Where a task's gold goes in a Doc. The first two take a dict of label probabilities; "tag" and "pos" a tag per word;
# "value" a number or a tag per word; "ents" and "spans" (first word, end word, label) triples; "reference" anything.
Slot = Literal["cats", "named_cats", "value", "tag", "pos", "ents", "spans", "reference"]

_NO_SPACE_BEFORE = frozenset(
    [".", ",", ";", ":", "!", "?", "%", ")", "]", "n't", "'s", "'re", "'ve", "'ll", "'d", "'m"]
)
_NO_SPACE_AFTER = frozenset(["(", "[", "$"])


def text_key(text: str) -> str:
    return "".join(text.casefold().split())


class DataError(ValueError):
    """Bad input, with the file and line it stands in."""

    def __init__(self, path: Path, line: int | None, problem: str) -> None:
        super().__init__(f"{path}{'' if line is None else f', line {line}'}: {problem}")
        self.problem = problem


@dataclass
class Record:
    """One text or a pair, with a label per task. Records of one `group` stay in one split. The texts of a pair
    that is not `ordered` may change places."""

    texts: tuple[str, ...]
    labels: dict[str, Any]
    words: Sequence[str] | None = None
    spaces: Sequence[bool] | None = None
    group: object = None
    kind: PairKind = "pair"
    ordered: bool = False
    line: int | None = field(default=None, compare=False)

    @classmethod
    def from_words(
        cls,
        words: Sequence[str],
        labels: dict[str, Any],
        *,
        spaces: Sequence[bool] | None = None,
        line: int | None = None,
    ) -> Record:
        """With no `spaces`, punctuation is spaced as people type it."""
        if spaces is None:
            following = [*words[1:], ""]
            spaces = [
                a not in _NO_SPACE_AFTER and b not in _NO_SPACE_BEFORE for a, b in zip(words, following, strict=True)
            ]
        spaces = [*spaces[:-1], False]
        text = "".join(word + " " * space for word, space in zip(words, spaces, strict=True))
        return cls((text,), labels, words, spaces, line=line)

    @cached_property
    def keys(self) -> tuple[str, ...]:
        """The texts without case, spacing or order: what counts as the same text."""
        return tuple(sorted(map(text_key, self.texts)))

    def to_doc(self, nlp: Language, slots: Mapping[str, Slot]) -> Doc:
        if self.words is not None:
            doc = Doc(nlp.vocab, words=list(self.words), spaces=list(self.spaces or ()))
        elif len(self.texts) == 2:
            texts = [*map(nlp.make_doc, self.texts)]
            first, second = texts if self.ordered else in_fixed_order(texts)
            doc = make_pair(nlp.vocab, first, second, self.kind)
        else:
            doc = nlp.make_doc(self.texts[0])
        for task, label in self.labels.items():
            match slots[task]:
                case "cats":
                    doc.cats.update(label)
                case "named_cats":
                    doc.cats.update({named_key(task, name): probability for name, probability in label.items()})
                case "value":
                    doc.user_data[value_key(task)] = label
                case "reference":
                    doc.user_data[reference_key(task)] = label
                case "ents":
                    doc.set_ents([Span(doc, *entity) for entity in label])
                case "spans":
                    doc.spans[task] = [Span(doc, *entity) for entity in label]
                case attribute:
                    for token, tag in zip(doc, label, strict=True):
                        setattr(token, f"{attribute}_", tag or "")
        return doc

    def label_names(self, task: str, slot: Slot) -> set[str]:
        label = self.labels.get(task)
        if label is None or isinstance(label, float) or slot == "reference":
            return set()
        return {entity[2] for entity in label} if slot in ("ents", "spans") else set(filter(None, label))

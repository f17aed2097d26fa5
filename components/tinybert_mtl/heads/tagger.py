"""The token tagger."""

from collections.abc import Hashable, Iterable, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
from spacy.attrs import POS, TAG
from spacy.language import Language
from spacy.parts_of_speech import IDS as UNIVERSAL_TAGS
from spacy.strings import get_string_id
from spacy.tokens import Doc, Token
from spacy.training import Example
from thinc.api import Model

from ..docs import has_same_tokens, value_key
from ..encoders.packing import by_doc, read_lengths
from .base import Head
from .crf import viterbi
from .networks import Scores, default_model
from .per_label import overall
from .running import is_taken
from .tokenwise import gold_tokens, one_hot, token_offsets

_OWNED = {"tag": "token.tag", "pos": "token.pos", "extension": None}
# For tokens that the encoder does not read: white space, and invisible characters.
_BLANK_TAGS = {"token.tag": ("_SP", "XX"), "token.pos": ("SPACE", "X")}
_ATTRIBUTES = {"token.tag": TAG, "token.pos": POS}


class Tagger(Head):
    """Gives each token a tag, in `token.tag_`, `token.pos_` or `token._.<name>`."""

    can_read = ("token",)

    @property
    def extension_owners(self) -> tuple[type, ...]:  # type: ignore[override]
        return () if self.cfg["owns"] else (Token,)

    @property
    def score_key(self) -> str:
        return (self.cfg["owns"] or self.name).removeprefix("token.") + "_acc"

    def add_label(self, label: str) -> int:
        if self.cfg["owns"] == "token.pos" and label not in UNIVERSAL_TAGS:
            raise ValueError(
                f"The head '{self.name}' writes token.pos_, which takes Universal Dependencies tags only, not "
                f'\'{label}\'. Set its `attribute` to "tag" or "extension".'
            )
        return super().add_label(label)

    def tags(self, doc: Doc) -> list[str | None]:
        if self.cfg["owns"]:
            strings = doc.vocab.strings
            keys = doc.to_array(_ATTRIBUTES[self.cfg["owns"]]).tolist()
            return [strings[key] if key else None for key in keys]
        return list(doc.user_data.get(value_key(self.name), [None] * len(doc)))

    def gold(self, example: Example) -> list[str | None] | None:
        tags = self.tags(example.reference)
        if not any(tags):
            return None
        if has_same_tokens(example):
            return tags
        # A token that joins gold tokens with different tags has no right answer.
        aligned = ({tags[i] for i in indices} for indices in gold_tokens(example))
        return [candidates.pop() if len(candidates) == 1 else None for candidates in aligned]

    def labels_in(self, reference: Doc) -> Iterable[str]:
        return filter(None, self.tags(reference))

    def targets(self, gold: list[str | None]) -> np.ndarray:
        return one_hot([self.label_index(tag) if tag else None for tag in gold], len(self.labels))

    def decode(self, scores: Scores, docs: Sequence[Doc]) -> list[np.ndarray]:
        """Each token's tag, as an index into the labels. After those come one for white space, and one for any other
        token that was not read."""
        best = scores.logits.argmax(axis=1)
        if self.model.transitions is not None and scores.read.any():
            lengths = read_lengths(docs, scores.read)
            best[scores.read] = viterbi(scores.logits[scores.read], lengths, self.model.transitions)
        tags = by_doc(best, docs)
        if not scores.read.all():
            for doc, own, read in zip(docs, tags, by_doc(scores.read, docs), strict=True):
                for i in (~read).nonzero()[0].tolist():
                    own[i] = len(self.labels) + (not doc[i].is_space)
        return tags

    @property
    def _names(self) -> tuple[str | None, ...]:
        return *self.cfg["labels"], *_BLANK_TAGS.get(self.cfg["owns"], (None, None))

    def set_annotations(self, docs: Iterable[Doc], predictions: Sequence[Any]) -> None:
        docs = list(docs)
        # Each time, because a memory zone forgets the strings that were added in it.
        for vocab in {doc.vocab for doc in docs if self.cfg["owns"]}:
            for name in filter(None, self._names):
                vocab.strings.add(name)
        super().set_annotations(docs, predictions)

    def write(self, doc: Doc, prediction: np.ndarray) -> None:
        names = self._names
        if self.cfg["owns"]:
            doc.from_array([_ATTRIBUTES[self.cfg["owns"]]], _string_ids(names)[prediction])
        else:
            doc.user_data[value_key(self.name)] = [names[i] for i in prediction.tolist()]

    def read(self, owner: Token) -> str | None:
        tags = owner.doc.user_data.get(value_key(self.name))
        if tags and len(tags) != len(owner.doc):
            raise ValueError(f"The doc was retokenised after '{self.name}' tagged it. Run the pipeline on it again.")
        return tags[owner.i] if tags else None

    def marks(self, doc: Doc, gold: Doc) -> set[tuple[str, Hashable]]:
        """Tokens whose gold tag is unknown are left out."""
        unknown = {extent for extent, tag in self._tags_by_extent(gold) if not tag}
        return {(tag, extent) for extent, tag in self._tags_by_extent(doc) if tag and extent not in unknown}

    def score(self, examples: Iterable[Example], **kwargs: Any) -> dict[str, Any]:
        """The share of gold tokens that were both found and tagged right."""
        by_label = self.label_scores(examples)
        return {self.score_key: overall(by_label).recall if by_label else None}

    def _tags_by_extent(self, doc: Doc) -> Iterable[tuple[tuple[int, int], str | None]]:
        return zip(pairwise(token_offsets(doc)), self.tags(doc), strict=True)


@lru_cache(64)
def _string_ids(names: tuple[str, ...]) -> np.ndarray:
    return np.array([*map(get_string_id, names)], dtype=np.uint64)


@Language.factory(
    "mtl_tagger",
    default_config={"model": default_model("tinybert_mtl.TokenHead.v1"), "weight": 1.0, "attribute": None},
)
def make_tagger(nlp: Language, name: str, model: Model, weight: float, attribute: str | None) -> Tagger:
    """With no `attribute`, a head named "pos" writes `token.pos_`, the first other one `token.tag_`."""
    if attribute is None:
        attribute = "pos" if name == "pos" else "extension" if is_taken(nlp, "token.tag") else "tag"
    if attribute not in _OWNED:
        raise ValueError(f"The head '{name}' has the attribute '{attribute}'. Choose one of {list(_OWNED)}.")
    owns = _OWNED[attribute]
    if owns and is_taken(nlp, owns):
        raise ValueError(f"Another component writes {owns}_. Set the `attribute` of '{name}' to \"extension\".")
    return Tagger(nlp, model, name, weight=weight, owns=owns)

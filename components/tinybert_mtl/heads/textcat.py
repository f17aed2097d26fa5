"""The text classifier."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.training import Example
from thinc.api import Model

from ..docs import named_key
from .base import Head, is_taken
from .losses import log_softmax
from .networks import Scores, default_model
from .running import run_heads


class Prediction(NamedTuple):
    """A classifier's best label and its probability."""

    label: str
    score: float


class TextClassifier(Head):
    """Picks one label per text. Gold labels are probabilities in `doc.cats`; a label left out is unknown, so data
    without a neutral class can train a head that has one."""

    can_read: tuple[str, ...] = ("text",)
    extension_owners: tuple[type, ...] = (Doc, Span)

    @property
    def score_key(self) -> str:
        return f"{self.name}_acc"

    @property
    def _keys(self) -> list[str]:
        return [label if self.cfg["owns"] else named_key(self.name, label) for label in self.labels]

    def _gold_cats(self, doc: Doc) -> dict[str, float]:
        prefix = named_key(self.name, "")
        named = {key.removeprefix(prefix): value for key, value in doc.cats.items() if key.startswith(prefix)}
        if named or not self.cfg["owns"]:
            return named
        return {key: value for key, value in doc.cats.items() if "/" not in key or key in self.labels}

    def gold(self, example: Example) -> dict[str, float] | None:
        cats = self._gold_cats(example.reference)
        return cats if any(cats.values()) else None

    def labels_in(self, reference: Doc) -> Iterable[str]:
        return self._gold_cats(reference)

    def targets(self, gold: dict[str, float]) -> np.ndarray:
        row = np.full(len(self.labels), np.nan)
        # One label alone could not be told from any other, so it means that the others are false.
        if len(gold) == 1:
            row[:] = 0
        for label, probability in gold.items():
            row[self.label_index(label)] = probability
        return row

    def decode(self, scores: Scores, docs: Sequence[Doc]) -> list[dict[str, float] | None]:
        keys, rows = self._keys, np.exp(log_softmax(scores.logits)).tolist()
        return [
            dict(zip(keys, row, strict=True)) if read else None for row, read in zip(rows, scores.read, strict=True)
        ]

    def write(self, doc: Doc, prediction: dict[str, float]) -> None:
        doc.cats.update(prediction)

    def probabilities(self, doc: Doc) -> dict[str, float] | None:
        """What this head wrote to `doc`, by plain label."""
        keys = self._keys
        if not keys or not all(key in doc.cats for key in keys):
            return None
        return {label: doc.cats[key] for label, key in zip(self.labels, keys, strict=True)}

    def read(self, owner: Doc | Span) -> Any:
        probabilities = self.probabilities(self._classify_alone(owner) if isinstance(owner, Span) else owner)
        return Prediction(*max(probabilities.items(), key=lambda item: item[1])) if probabilities else None

    def _classify_alone(self, span: Span) -> Doc:
        # The span's vectors in `doc.tensor` are coloured by the text around it, so it is read again.
        doc = Doc(self.vocab, words=[token.text for token in span], spaces=[bool(token.whitespace_) for token in span])
        (classified,) = run_heads(self.nlp, [self], [doc], batch_size=1)
        return classified

    def score(self, examples: Iterable[Example], **kwargs: Any) -> dict[str, Any]:
        """Accuracy, choosing among the labels that the gold knows."""
        hits = []
        for example, gold in self.labelled(examples):
            predicted = self.probabilities(example.predicted) or {}
            choices = [label for label in predicted if label in gold or len(gold) == 1]
            hits.append(max(choices, key=predicted.__getitem__, default=None) == max(gold, key=gold.get))
        accuracy = float(np.mean(hits)) if hits else None
        scores: dict[str, Any] = {self.score_key: accuracy}
        if hits and (self.cfg["owns"] or self.reads_pairs):  # the one key of ours that `spacy evaluate` shows
            scores.update(cats_score=accuracy, cats_score_desc=f"{self.name} accuracy")
        return scores


@Language.factory(
    "mtl_textcat",
    assigns=["doc.cats"],
    default_config={"model": default_model("tinybert_mtl.TextHead.v1"), "weight": 1.0},
)
def make_textcat(nlp: Language, name: str, model: Model, weight: float) -> TextClassifier:
    return TextClassifier(nlp, model, name, weight=weight, owns=None if is_taken(nlp, "doc.cats") else "doc.cats")

"""The text classifier."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.training import Example
from thinc.api import Model

from ..docs import named_key, words_and_spaces
from .base import Head
from .losses import Loss, binary_cross_entropy, cross_entropy, sigmoid, softmax
from .networks import Scores, default_model
from .per_label import macro, overall
from .running import is_taken, run_heads


class Prediction(NamedTuple):
    """A classifier's best label and its probability."""

    label: str
    score: float


class TextClassifier(Head):
    """Picks one label per text or, with `multi_label`, a list of them.

    Gold labels are probabilities in `doc.cats`. A label left out is unknown, so data without a neutral class can train
    a head that has one.
    """

    can_read: tuple[str, ...] = ("text",)
    extension_owners: tuple[type, ...] = (Doc, Span)

    @property
    def score_key(self) -> str:
        return f"{self.name}_{'f' if self.cfg['multi_label'] else 'acc'}"

    @property
    def _keys(self) -> list[str]:
        return [label if self.cfg["owns"] else named_key(self.name, label) for label in self.labels]

    def _gold_cats(self, doc: Doc) -> dict[str, float]:
        prefix = named_key(self.name, "")
        named = {key.removeprefix(prefix): value for key, value in doc.cats.items() if key.startswith(prefix)}
        if named or not self.cfg["owns"]:
            return named
        return {key: value for key, value in doc.cats.items() if "/" not in key or key in self.labels}

    def _known_cats(self, doc: Doc) -> dict[str, float]:
        cats = self._gold_cats(doc)
        # One label alone could not be told from any other, so it means that the others are false.
        return dict.fromkeys(self.labels, 0.0) | cats if len(cats) == 1 and not self.cfg["multi_label"] else cats

    def gold(self, example: Example) -> dict[str, float] | None:
        cats = self._known_cats(example.reference)
        return cats if any(cats.values()) or (cats and self.cfg["multi_label"]) else None

    def labels_in(self, reference: Doc) -> Iterable[str]:
        return self._gold_cats(reference)

    def knows(self, gold: dict[str, float]) -> bool:
        """Whether it could give this answer. It may have been trained with fewer labels than a corpus has."""
        return all(label in self.labels for label, probability in gold.items() if probability)

    def targets(self, gold: dict[str, float]) -> np.ndarray:
        row = np.full(len(self.labels), np.nan)
        for label, probability in gold.items():
            if probability or label in self.cfg["labels"]:
                row[self.label_index(label)] = probability
        return row

    def loss(self, logits: np.ndarray, targets: np.ndarray) -> Loss:
        """With `balance`, a label weighs the inverse of its frequency so far, to that power."""
        weights = np.ones(len(self.labels))
        if self.cfg["balance"]:
            # Kept with the weights, so that a resumed run has them.
            counts = self.model.attrs["label_counts"] or [1.0] * (len(self.labels) + 1)
            self.model.attrs["label_counts"] = counts = np.add(
                counts, [*np.nansum(targets, axis=0), len(targets)]
            ).tolist()
            shares = np.array(counts[:-1]) / counts[-1]
            weights = shares ** -self.cfg["balance"]
            if not self.cfg["multi_label"]:
                weights /= (weights * shares).sum() / shares.sum()
        if self.cfg["multi_label"]:
            return binary_cross_entropy(logits, targets, weights)
        return cross_entropy(logits, targets * weights)

    def lesson_of(self, docs: Sequence[Doc], scores: Scores) -> np.ndarray:
        return (sigmoid if self.cfg["multi_label"] else softmax)(scores.logits)

    def lesson_loss(self, logits: np.ndarray, lessons: np.ndarray) -> Loss:
        if self.cfg["multi_label"]:
            return binary_cross_entropy(logits, lessons, np.ones(len(self.labels)))
        return super().lesson_loss(logits, lessons)

    def decode(self, scores: Scores, docs: Sequence[Doc]) -> list[dict[str, float] | None]:
        rows = self.lesson_of(docs, scores)
        keys = self._keys
        return [
            dict(zip(keys, row, strict=True)) if read else None
            for row, read in zip(rows.tolist(), scores.read, strict=True)
        ]

    def _chosen(self, probabilities: dict[str, float]) -> list[Prediction]:
        ranked = [Prediction(*item) for item in sorted(probabilities.items(), key=lambda item: -item[1])]
        return (
            [prediction for prediction in ranked if prediction.score >= 0.5] if self.cfg["multi_label"] else ranked[:1]
        )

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
        if not probabilities:
            return None
        return self._chosen(probabilities) if self.cfg["multi_label"] else self._chosen(probabilities)[0]

    def _classify_alone(self, span: Span) -> Doc:
        # The span's vectors in `doc.tensor` are coloured by the text around it, so it is read again.
        doc = Doc(self.vocab, *words_and_spaces(span))
        (classified,) = run_heads(self.nlp, [self], [doc], batch_size=1)
        return classified

    def marks(self, doc: Doc, gold: Doc) -> set[tuple[str, Hashable]]:
        """A prediction chooses among the labels that the gold knows."""
        known = self._known_cats(gold)
        cats = known if doc is gold else {k: p for k, p in (self.probabilities(doc) or {}).items() if k in known}
        return {(prediction.label, None) for prediction in self._chosen(cats)}

    def score(self, examples: Iterable[Example], **kwargs: Any) -> dict[str, Any]:
        by_label = self.label_scores(examples)
        main = overall(by_label).fscore if self.cfg["multi_label"] else overall(by_label).recall
        scores: dict[str, Any] = {self.score_key: main if by_label else None, f"{self.name}_macro_f": macro(by_label)}
        if by_label and (self.cfg["owns"] or self.reads_pairs):  # the one key of ours that `spacy evaluate` shows
            scores.update(cats_score=main, cats_score_desc=self.score_key)
        return scores


@Language.factory(
    "mtl_textcat",
    assigns=["doc.cats"],
    default_config={
        "model": default_model("tinybert_mtl.TextHead.v1"),
        "weight": 1.0,
        "multi_label": False,
        "balance": 0.0,
    },
)
def make_textcat(
    nlp: Language, name: str, model: Model, weight: float, multi_label: bool, balance: float
) -> TextClassifier:
    owns = None if is_taken(nlp, "doc.cats") else "doc.cats"
    return TextClassifier(nlp, model, name, weight=weight, multi_label=multi_label, balance=balance, owns=owns)

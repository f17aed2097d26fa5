"""Pipes that only add a loss. They write nothing, and export drops them."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from thinc.api import Model

from .base import Head
from .losses import Loss, cosines, squared_error, supervised_contrastive
from .networks import default_model

_FEATURES = "tinybert_mtl.Features.v1"


class Objective(Head):
    only_trains = True
    outputs: Sequence[str] = ("features",)

    @property
    def score_key(self) -> str:
        return f"{self.name}_acc"

    def labels_in(self, reference: Doc) -> Iterable[str]:
        return ()

    def score(self, examples: Iterable[Example], **kwargs: Any) -> dict[str, Any]:
        return {self.score_key: None}


class VectorObjective(Objective):
    """Trains `doc.vector`: draws two texts that mean the same together, and away from the rest of the batch."""

    can_read = ("match",)
    architecture = f'{_FEATURES} with reads = "match"'

    def gold(self, example: Example) -> bool:
        return True

    def targets(self, gold: bool) -> np.ndarray:
        return np.ones(1)

    def loss(self, logits: np.ndarray, targets: np.ndarray) -> Loss:
        vectors = logits.reshape(2 * len(logits), -1)
        loss, gradient = supervised_contrastive(vectors, np.arange(len(vectors)) // 2, self.cfg["temperature"])
        return loss, gradient.reshape(logits.shape)

    def score(self, examples: Iterable[Example], **kwargs: Any) -> dict[str, Any]:
        """How often a text's nearest neighbour among all the texts is its own partner."""
        docs = [example.predicted for example, _ in self.labelled(examples)]
        if not docs:
            return {self.score_key: None}
        nearness = cosines(self.model.predict(docs).logits.reshape(2 * len(docs), -1))
        np.fill_diagonal(nearness, -1)
        return {self.score_key: float(np.mean(nearness.argmax(axis=1) == np.arange(len(nearness)) ^ 1))}


class ContrastiveObjective(Objective):
    """Draws the features of examples together that have the same label for another `head`."""

    can_read = ("text", "pair", "token")
    architecture = f'{_FEATURES} with reads = "text", "pair" or "token"'

    @property
    def _head(self) -> Any:
        return self.nlp.get_pipe(self.cfg["head"])

    def initialize(self, get_examples: Callable[[], Iterable[Example]], *, nlp: Language | None = None) -> None:  # type: ignore[override]
        head = self._head if self.cfg["head"] in self.nlp.pipe_names else None
        if not isinstance(head, Head) or not head.labels or head.cfg.get("multi_label"):
            raise ValueError(f"The `head` of '{self.name}' must name an earlier head that picks one label.")
        if head.model.reads != self.model.reads:
            raise ValueError(f"The model of '{self.name}' needs reads = \"{head.model.reads}\", as '{head.name}' does.")
        super().initialize(get_examples, nlp=nlp)

    def gold(self, example: Example) -> Any:
        return self._head.gold(example)

    def targets(self, gold: Any) -> np.ndarray:
        return self._head.targets(gold)

    def loss(self, logits: np.ndarray, targets: np.ndarray) -> Loss:
        return supervised_contrastive(logits, np.nanargmax(targets, axis=1), self.cfg["temperature"])


class Imitation(Objective):
    """The squared error between a teacher's token states and a learnt projection of the encoder's. With a listener to
    the channel "tokens" it is distillation's hidden-state term, and with one to "embeddings" its embedding term."""

    can_read = ("token",)
    lesson_weight = 1.0

    @property
    def outputs(self) -> Sequence[str]:  # type: ignore[override]
        """As many as the teacher's states are wide, which the corpus callback finds out."""
        return [str(i) for i in range(self.cfg["width"])]

    def applies_to(self, doc: Doc) -> bool:
        return len(doc) > 0

    def gold(self, example: Example) -> None:
        return None

    def lesson_loss(self, logits: np.ndarray, lessons: np.ndarray) -> Loss:
        return squared_error(logits, lessons)


@Language.factory(
    "mtl_vector", default_config={"model": default_model(_FEATURES, reads="match"), "weight": 1.0, "temperature": 0.05}
)
def make_vector_objective(nlp: Language, name: str, model: Model, weight: float, temperature: float) -> Objective:
    return VectorObjective(nlp, model, name, weight=weight, temperature=temperature)


@Language.factory(
    "mtl_contrastive",
    default_config={"model": default_model(_FEATURES, reads="text"), "weight": 0.1, "temperature": 0.1},
)
def make_contrastive(nlp: Language, name: str, model: Model, head: str, weight: float, temperature: float) -> Objective:
    return ContrastiveObjective(nlp, model, name, head=head, weight=weight, temperature=temperature)


@Language.factory("mtl_imitation", default_config={"model": default_model("tinybert_mtl.TokenHead.v1"), "weight": 1.0})
def make_imitation(nlp: Language, name: str, model: Model, weight: float) -> Objective:
    return Imitation(nlp, model, name, weight=weight, width=0)

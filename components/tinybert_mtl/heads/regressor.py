"""The regressor, for a pair or a single text."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from thinc.api import Model

from ..docs import value_key
from .base import Head
from .losses import Loss, squared_error
from .networks import Scores, default_model


class Regressor(Head):
    """Gives a number between `low` and `high`. That range spans `spread` units of the network's output."""

    can_read = ("pair", "text")
    outputs = ("value",)
    gives_labels = False

    @property
    def extension_owners(self) -> tuple[type, ...]:  # type: ignore[override]
        return () if self.reads_pairs else (Doc,)

    @property
    def score_key(self) -> str:
        return f"{self.name}_pearson"

    def gold(self, example: Example) -> float | None:
        return self.read(example.reference)

    def labels_in(self, reference: Doc) -> Iterable[str]:
        return ()

    def targets(self, gold: float) -> np.ndarray:
        low, high = self.cfg["low"], self.cfg["high"]
        if not low <= gold <= high:
            raise ValueError(f"The head '{self.name}' met the score {gold}, outside its `low` {low} and `high` {high}.")
        return self._as_outputs(np.array([gold]))

    def _as_outputs(self, values: np.ndarray) -> np.ndarray:
        return ((values - self.cfg["low"]) / (self.cfg["high"] - self.cfg["low"]) - 0.5) * self.cfg["spread"]

    def loss(self, logits: np.ndarray, targets: np.ndarray) -> Loss:
        return squared_error(logits, targets)

    def lesson_of(self, docs: Sequence[Doc], scores: Scores) -> np.ndarray:
        half = self.cfg["spread"] / 2
        return np.interp(scores.logits, [-half, half], [self.cfg["low"], self.cfg["high"]])

    def lesson_loss(self, logits: np.ndarray, lessons: np.ndarray) -> Loss:
        return squared_error(logits, self._as_outputs(lessons))

    def decode(self, scores: Scores, docs: Sequence[Doc]) -> list[float | None]:
        values = self.lesson_of(docs, scores)[:, 0]
        return [value if read else None for value, read in zip(values.tolist(), scores.read, strict=True)]

    def write(self, doc: Doc, prediction: float) -> None:
        doc.user_data[value_key(self.name)] = prediction

    def read(self, owner: Doc) -> float | None:
        return owner.user_data.get(value_key(self.name))

    def values(self, examples: Sequence[Example]) -> np.ndarray:
        """The predicted and the gold values, as two rows. A blank text counts as `low`."""
        values = np.array([(self.read(example.predicted), self.gold(example)) for example in examples], float)
        return np.nan_to_num(values, nan=self.cfg["low"]).T

    def score(self, examples: Iterable[Example], **kwargs: Any) -> dict[str, Any]:
        if not (labelled := [example for example, _ in self.labelled(examples)]):
            return {self.score_key: None}
        values = self.values(labelled)
        return {self.score_key: float(np.corrcoef(values)[0, 1]) if np.ptp(values, axis=1).all() else 0.0}


@Language.factory(
    "mtl_regressor",
    default_config={
        "model": default_model("tinybert_mtl.PairHead.v1"),
        "weight": 1.0,
        "symmetric": True,
        "low": 0.0,
        "high": 5.0,
        "spread": 10 / 3,  # gives typical targets a variance near one
    },
)
def make_regressor(
    nlp: Language, name: str, model: Model, weight: float, symmetric: bool, low: float, high: float, spread: float
) -> Regressor:
    if low >= high:
        raise ValueError(f"The head '{name}' needs `low` below `high`, but has {low} and {high}.")
    return Regressor(nlp, model, name, weight=weight, symmetric=symmetric, low=low, high=high, spread=spread)

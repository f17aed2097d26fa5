"""The training objective of `doc.vector`. It has no weights and writes nothing, so export drops it."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from thinc.api import Model, NumpyOps

from .base import Head
from .losses import Loss, cross_entropy
from .networks import Scores, default_model

_INVERSE_TEMPERATURE = 20.0
_gemm = NumpyOps().gemm  # numpy's own would start threads that compete with PyTorch's


class VectorObjective(Head):
    """Draws the mean token vectors of two texts that mean the same together, and away from the rest of the batch."""

    can_read = ("match",)
    n_outputs = 1

    @property
    def score_key(self) -> str:
        return f"{self.name}_acc"

    def gold(self, example: Example) -> bool:
        return True

    def labels_in(self, reference: Doc) -> Iterable[str]:
        return ()

    def targets(self, gold: bool) -> np.ndarray:
        return np.ones(1)

    def loss(self, logits: np.ndarray, targets: np.ndarray) -> Loss:
        units, norms, cosines = _cosines(logits)
        wanted = np.eye(len(units))[np.arange(len(units)) ^ 1]
        np.fill_diagonal(wanted, np.nan)
        loss, d_scaled = cross_entropy(cosines * _INVERSE_TEMPERATURE, wanted)
        d_units = _gemm(((d_scaled + d_scaled.T) * _INVERSE_TEMPERATURE).astype(np.float32), units)
        d_vectors = (d_units - units * (d_units * units).sum(axis=1, keepdims=True)) / norms
        return loss, d_vectors.reshape(logits.shape)

    def decode(self, scores: Scores, docs: Sequence[Doc]) -> list[None]:
        return [None] * len(docs)

    def score(self, examples: Iterable[Example], **kwargs: Any) -> dict[str, Any]:
        """How often a text's nearest neighbour among all the texts is its own partner."""
        docs = [example.predicted for example, _ in self.labelled(examples)]
        if not docs:
            return {self.score_key: None}
        _, _, cosines = _cosines(self.model.predict(docs).logits)
        np.fill_diagonal(cosines, -1)
        return {self.score_key: float(np.mean(cosines.argmax(axis=1) == np.arange(len(cosines)) ^ 1))}


def _cosines(pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rows `2i` and `2i + 1` of each result are the texts of pair `i`."""
    vectors = pairs.reshape(2 * len(pairs), -1)
    norms = np.linalg.norm(vectors, axis=1, keepdims=True) + np.float32(1e-9)
    units = vectors / norms
    return units, norms, _gemm(units, units, trans2=True)


@Language.factory("mtl_vector", default_config={"model": default_model("tinybert_mtl.MatchHead.v1"), "weight": 1.0})
def make_vector_objective(nlp: Language, name: str, model: Model, weight: float) -> VectorObjective:
    return VectorObjective(nlp, model, name, weight=weight)

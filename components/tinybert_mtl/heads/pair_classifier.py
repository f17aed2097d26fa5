"""The pair classifier."""

from typing import Any

from spacy.language import Language
from spacy.tokens import Doc, Span
from thinc.api import Model

from .networks import default_model
from .textcat import TextClassifier


class PairClassifier(TextClassifier):
    """Picks one label per pair. Its field in `compare()` is a `Prediction` or, if a `positive` label is set, that
    label's probability."""

    can_read = ("pair",)
    extension_owners = ()

    def read(self, owner: Doc | Span) -> Any:
        if self.cfg["positive"] is None:
            return super().read(owner)
        probabilities = self.probabilities(owner.doc)
        return probabilities and probabilities[self.labels[self.label_index(self.cfg["positive"])]]


@Language.factory(
    "mtl_pair_classifier",
    default_config={
        "model": default_model("tinybert_mtl.PairHead.v1"),
        "weight": 1.0,
        "symmetric": True,
        "positive": None,
        "multi_label": False,
        "balance": 0.0,
    },
)
def make_pair_classifier(
    nlp: Language,
    name: str,
    model: Model,
    weight: float,
    symmetric: bool,
    positive: str | None,
    multi_label: bool,
    balance: float,
) -> PairClassifier:
    return PairClassifier(
        nlp,
        model,
        name,
        weight=weight,
        symmetric=symmetric,
        positive=positive,
        multi_label=multi_label,
        balance=balance,
        owns=None,
    )

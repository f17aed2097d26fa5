"""The span head, which finds the answer to a question in a context."""

import re
import string
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from spacy.attrs import IDX, LENGTH
from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.training import Example
from thinc.api import Model

from ..docs import doc_kind, pair_boundary, value_key
from .base import Head
from .graded import Graded
from .losses import Loss, log_softmax
from .networks import Scores, default_model

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)


class Answer(NamedTuple):
    """`score` is the probability of this span among all those of the context."""

    span: Span
    score: float


class AnswerFinder(Graded, Head):
    """Scores each token of the context as the answer's first and as its last."""

    can_read = ("token",)
    outputs = ("first", "last")
    gives_labels = False
    measures = {"f": "F1", "em": "exact match"}  # noqa: RUF012

    def applies_to(self, doc: Doc) -> bool:
        return doc_kind(doc) == "question"

    def labels_in(self, reference: Doc) -> Iterable[str]:
        return ()

    def gold(self, example: Example) -> dict[str, Any] | None:
        reference = super().gold(example)
        return reference and {**reference, "doc": example.reference}

    def targets(self, gold: dict[str, Any]) -> np.ndarray:
        doc = gold["doc"]
        first = context_start(doc)
        starts, lengths = doc.to_array([IDX, LENGTH])[first:].astype(int).T
        start, end = np.add(gold["extent"], starts[0])
        rows = np.zeros((len(doc), 2), dtype=np.float32)
        rows[first + np.searchsorted(starts + lengths, start, "right"), 0] = 1
        rows[first + np.searchsorted(starts, end) - 1, 1] = 1
        return rows

    def loss_of_rows(
        self, docs: Sequence[Doc], scores: Scores, targets: np.ndarray, function: Callable[..., Loss]
    ) -> Loss:
        """The choice is among a context's tokens, so each doc gives the loss two rows with a column for each token."""
        known = self._candidates(docs, scores) & ~np.isnan(targets).any(axis=1)
        gradient = np.zeros_like(scores.logits)
        counts = np.array([np.count_nonzero(known[rows]) for rows in self.rows(docs)])
        if not counts.any():
            return 0.0, gradient
        filled = np.arange(counts.max()) < counts[counts > 0, None]
        logits, wanted = np.zeros((2, *filled.shape)), np.full((2, *filled.shape), np.nan)
        logits[:, filled], wanted[:, filled] = scores.logits[known].T, targets[known].T
        loss, d_logits = function(np.concatenate(logits), np.concatenate(wanted))
        gradient[known] = d_logits.reshape(logits.shape)[:, filled].T
        return loss, gradient

    def _candidates(self, docs: Sequence[Doc], scores: Scores) -> np.ndarray:
        return scores.read & np.concatenate([np.arange(len(doc)) >= context_start(doc) for doc in docs])

    def _log_probabilities(self, docs: Sequence[Doc], scores: Scores) -> Iterator[np.ndarray]:
        logits = np.where(self._candidates(docs, scores)[:, None], scores.logits, -1e9)
        return (log_softmax(logits[rows].T).T for rows in self.rows(docs))

    def lesson_of(self, docs: Sequence[Doc], scores: Scores) -> np.ndarray:
        return np.exp(np.concatenate(list(self._log_probabilities(docs, scores))))

    def decode(self, scores: Scores, docs: Sequence[Doc]) -> list[list[Any] | None]:
        """The first token, the end and the probability of the best span."""
        found: list[list[Any] | None] = []
        candidates, n = self._candidates(docs, scores), self.cfg["max_tokens"]
        for rows, own in zip(self.rows(docs), self._log_probabilities(docs, scores), strict=True):
            spans = own[:, :1] + sliding_window_view(np.pad(own[:, 1], (0, n - 1), constant_values=-1e9), n)
            first, more = divmod(int(spans.argmax()), n)
            found.append([first, first + more + 1, float(np.exp(spans.max()))] if candidates[rows].any() else None)
        return found

    def write(self, doc: Doc, prediction: list[Any]) -> None:
        doc.user_data[value_key(self.name)] = prediction

    def read(self, owner: Doc) -> Answer | None:
        found = owner.user_data.get(value_key(self.name))
        return found and Answer(owner[found[0] : found[1]], found[2])

    def in_words(self, doc: Doc, reference: Any) -> tuple[str, str]:
        found = self.read(doc)
        return " | ".join(dict.fromkeys(reference["texts"])), found.span.text if found else ""

    def grades(self, doc: Doc, reference: Any) -> Sequence[float]:
        return squad_grades(self.in_words(doc, reference)[1], reference["texts"])


def context_start(doc: Doc) -> int:
    return (pair_boundary(doc) or 0) + 1


def squad_grades(found: str, references: Sequence[str]) -> tuple[float, float]:
    """F1 and exact match as SQuAD 1.1 defines them: the best over the references, without case, punctuation or
    articles."""
    words, *wanted = (
        re.sub(r"\b(a|an|the)\b", " ", text.lower().translate(_NO_PUNCTUATION)).split() for text in (found, *references)
    )
    overlaps = [2 * (Counter(words) & Counter(own)).total() / max(len(words) + len(own), 1) for own in wanted]
    return max(overlaps), float(words in wanted)


@Language.factory(
    "mtl_answer", default_config={"model": default_model("tinybert_mtl.TokenHead.v1"), "weight": 1.0, "max_tokens": 30}
)
def make_answer_finder(nlp: Language, name: str, model: Model, weight: float, max_tokens: int) -> AnswerFinder:
    if max_tokens < 1 or "transitions" in model.param_names:
        raise ValueError(f"The head '{name}' needs `max_tokens` of at least 1, and a model without a CRF.")
    return AnswerFinder(nlp, model, name, weight=weight, max_tokens=max_tokens)

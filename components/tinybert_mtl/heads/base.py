"""What all heads share: the spaCy component contract around a network, its targets and its loss."""

import unicodedata
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import islice, pairwise
from typing import Any

import numpy as np
from spacy.language import Language
from spacy.pipeline import TrainablePipe
from spacy.scorer import PRFScore
from spacy.tokens import Doc
from spacy.training import Example
from thinc.api import Model, Optimizer, set_dropout_rate

from ..docs import batch_docs, doc_kind
from ..encoders.listener import Listener, missing_encoder_error
from ..formats import FORMAT, Versioned
from . import extensions
from .losses import Loss, cross_entropy
from .networks import Scores
from .per_label import label_scores


class Head(Versioned, TrainablePipe):
    """A kind of head says how to read its gold (`gold`), encode it (`targets`), and turn scores into an annotation
    (`decode`, `write`). One that is read through `._` also has `read`."""

    can_read: tuple[str, ...]

    def __init__(self, nlp: Language, model: Model, name: str, *, weight: float, **cfg: Any) -> None:
        super().__init__(nlp.vocab, model, name, format=FORMAT, labels=[], **cfg)
        if getattr(model, "reads", None) not in self.can_read:
            wanted = " or ".join(f"tinybert_mtl.{reads.title()}Head.v1" for reads in self.can_read)
            raise ValueError(f"The head '{name}' needs the architecture {wanted}.")
        self.nlp = nlp
        self.weight = weight
        self.scorer = None
        self._has_gradient = False
        extensions.bind(self, nlp.vocab)

    # What a kind of head defines.

    extension_owners: tuple[type, ...] = ()
    """The classes on which `._.<name>` is offered."""

    def gold(self, example: Example) -> Any | None:
        """The example's label for this head, or None if it has none."""
        raise NotImplementedError

    def labels_in(self, reference: Doc) -> Iterable[str]:
        raise NotImplementedError

    def marks(self, doc: Doc, gold: Doc) -> set[tuple[str, Hashable]]:
        """The labels in `doc`, each with where it stands, for comparing with those of its `gold` doc."""
        raise NotImplementedError

    def targets(self, gold: Any) -> np.ndarray:
        """A row per row of scores; all NaN where nothing is known."""
        raise NotImplementedError

    def loss(self, logits: np.ndarray, targets: np.ndarray) -> Loss:
        return cross_entropy(logits, targets)

    def decode(self, scores: Scores, docs: Sequence[Doc]) -> list[Any]:
        raise NotImplementedError

    def write(self, doc: Doc, prediction: Any) -> None:
        raise NotImplementedError

    def read(self, owner: Any) -> Any:
        raise NotImplementedError

    @property
    def score_key(self) -> str:
        """The key of its main score."""
        raise NotImplementedError

    @property
    def n_outputs(self) -> int:
        return len(self.labels)

    # spaCy's contract.

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(self.cfg["labels"])

    @property
    def label_data(self) -> tuple[str, ...]:
        return self.labels

    @property
    def reads_pairs(self) -> bool:
        return self.model.reads == "pair"

    def add_label(self, label: str) -> int:
        if label in self.cfg["labels"]:
            return 0
        if self.model.has_dim("nO"):
            raise ValueError(f"The head '{self.name}' is already initialised, so it cannot take the label '{label}'.")
        self.cfg["labels"].append(label)
        return 1

    def label_index(self, label: str) -> int:
        if label not in self.cfg["labels"]:
            raise ValueError(
                f"The head '{self.name}' met the label '{label}', but was initialised with {list(self.labels)}. "
                f"List all its labels under [initialize.components.{self.name}] labels."
            )
        return self.cfg["labels"].index(label)

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        labels: Sequence[str] | None = None,
    ) -> None:
        if labels is None and not self.labels:
            references = (example.reference for example in get_examples() if self._applies_to(example.reference))
            labels = sorted({label for reference in references for label in self.labels_in(reference)})
        for label in labels or ():
            self.add_label(label)
        if not self.n_outputs:
            raise ValueError(f"The head '{self.name}' has no labels: no training example is labelled for it.")
        self.model.set_dim("nO", self.n_outputs)
        self.model.initialize(X=[example.predicted for example in islice(get_examples(), 10)])

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 128) -> Iterator[Doc]:
        for docs in batch_docs(stream, batch_size):
            yield from super().pipe(docs, batch_size=len(docs))

    def predict(self, docs: Iterable[Doc]) -> list[Any]:
        """A prediction per doc; None for a blank text, and for a pair where a text is wanted or the reverse."""
        docs = list(docs)
        own = [doc for doc in docs if self._applies_to(doc)]
        if not own:
            return [None] * len(docs)
        scores = self.model.predict(own)
        # Other libraries' listeners answer with zeros when their encoder has not run.
        if not scores.read.any() and any(map(_has_visible_text, own)) and doc_kind(own[0]) == "text":
            raise missing_encoder_error()
        predictions = dict(zip(own, self.decode(scores, own), strict=True))
        return [predictions.get(doc) for doc in docs]

    def set_annotations(self, docs: Iterable[Doc], predictions: Sequence[Any]) -> None:
        vocab = None
        for doc, prediction in zip(docs, predictions, strict=True):
            if doc.vocab is not vocab:
                vocab = doc.vocab
                extensions.bind(self, vocab)  # pickling a pipeline loses the binding
            if prediction is not None:
                self.write(doc, prediction)

    def update(
        self,
        examples: Iterable[Example],
        *,
        drop: float = 0.0,
        sgd: Optimizer | None = None,
        losses: dict[str, float] | None = None,
    ) -> dict[str, float]:
        losses = {} if losses is None else losses
        losses.setdefault(self.name, 0.0)
        examples = list(examples)
        golds = dict(self.labelled(examples))
        # A stock listener takes whole batches only, and its encoder may be waiting for this head's gradient.
        seen = list(golds) if isinstance(self.model.get_ref("tok2vec"), Listener) else examples
        if not any(len(example.predicted) for example in seen):
            return losses
        set_dropout_rate(self.model, drop)
        docs = [example.predicted for example in seen]
        scores, backprop = self.model.begin_update(docs)
        targets = np.full_like(scores.logits, np.nan)
        for example, rows in zip(seen, self.rows(docs), strict=True):
            if example in golds:
                targets[rows] = self.targets(golds[example])
        known = scores.read & ~np.isnan(targets).all(axis=1)
        d_logits = np.zeros_like(scores.logits)
        if known.any():
            loss, gradient = self.loss(scores.logits[known], targets[known])
            share = len(golds) / len(examples)
            d_logits[known] = gradient * share * self.weight
            losses[self.name] += loss * share
            losses[share_key(self.name)] = losses.get(share_key(self.name), 0.0) + share
            self._has_gradient = True
        backprop(d_logits)
        if sgd not in (None, False):
            self.finish_update(sgd)
        return losses

    def finish_update(self, sgd: Optimizer) -> None:
        if self._has_gradient:  # Adam's momentum would move a head that saw no example
            super().finish_update(sgd)
        self._has_gradient = False

    # For the kinds of head.

    def labelled(self, examples: Iterable[Example]) -> list[tuple[Example, Any]]:
        """The examples that have a label for this head, each with that label."""
        golds = ((example, self.gold(example)) for example in examples if self._applies_to(example.predicted))
        return [(example, gold) for example, gold in golds if gold is not None]

    def label_scores(self, examples: Iterable[Example]) -> dict[str, PRFScore]:
        docs = ((example.predicted, example.reference) for example, _ in self.labelled(examples))
        return label_scores((self.marks(predicted, gold), self.marks(gold, gold)) for predicted, gold in docs)

    def rows(self, docs: Sequence[Doc]) -> list[slice]:
        """Where each doc stands in the scores."""
        starts = np.cumsum([0, *map(len, docs)]).tolist() if self.model.reads == "token" else range(len(docs) + 1)
        return [slice(start, stop) for start, stop in pairwise(starts)]

    def _applies_to(self, doc: Doc) -> bool:
        return len(doc) > 0 and doc_kind(doc) == ("text" if self.model.reads == "token" else self.model.reads)


def share_key(name: str) -> str:
    """The `losses` key for the share of each batch that a head had labels for: the divisor of its mean loss."""
    return f"{name}/share"


def _has_visible_text(doc: Doc) -> bool:
    return any(unicodedata.category(character) in ("Ll", "Lu", "Nd", "Po") for character in doc.text)


def is_taken(nlp: Language, attribute: str) -> bool:
    """Whether a component already in the pipeline, ours or another's, writes `attribute`."""
    return any(
        attribute == pipe.cfg.get("owns") if isinstance(pipe, Head) else attribute in nlp.get_pipe_meta(name).assigns
        for name, pipe in nlp.components
    )

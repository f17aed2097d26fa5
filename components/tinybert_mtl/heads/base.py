"""What all heads share: the spaCy component contract around a network, its targets and its loss."""

import unicodedata
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import accumulate, islice, pairwise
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
from ..encoders.packing import with_zeros
from ..formats import FORMAT, Versioned
from . import extensions
from .coaching import Coaching
from .learning import learn_from
from .losses import Loss, cross_entropy, distilled_cross_entropy, softmax
from .networks import Scores
from .per_label import label_scores


class Head(Versioned, TrainablePipe):
    """A kind of head says how to read its gold (`gold`), encode it (`targets`), and turn scores into an annotation
    (`decode`, `write`). One that is read through `._` also has `read`."""

    can_read: tuple[str, ...]
    architecture: str | None = None
    """The one it needs, if that is not the usual one for what it reads."""
    gives_labels = True
    """If not, its outputs are numbers that an ensemble can only average."""
    only_trains = False
    """Whether it is there for its loss alone, and is dropped at export."""

    def __init__(self, nlp: Language, model: Model, name: str, *, weight: float, **cfg: Any) -> None:
        super().__init__(nlp.vocab, model, name, format=FORMAT, labels=[], **cfg)
        if getattr(model, "reads", None) not in self.can_read:
            wanted = " or ".join(f"tinybert_mtl.{reads.title()}Head.v1" for reads in self.can_read)
            raise ValueError(f"The head '{name}' needs the architecture {self.architecture or wanted}.")
        self.nlp, self.extension = nlp, name
        self.weight = weight
        self.scorer = None
        self.coaching = Coaching()
        self.has_gradient = False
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

    def loss_of_rows(
        self, docs: Sequence[Doc], scores: Scores, targets: np.ndarray, function: Callable[..., Loss]
    ) -> Loss:
        """The loss of the rows that have a target, and the gradient of all rows."""
        known = scores.read & ~np.isnan(targets).all(axis=1)
        if not known.any():
            return 0.0, np.zeros_like(scores.logits)
        loss, gradient = function(scores.logits[known], targets[known])
        return loss, with_zeros(gradient, known)

    def lesson_of(self, docs: Sequence[Doc], scores: Scores) -> np.ndarray:
        """What it passes on as a teacher, in a form that does not depend on its settings."""
        return softmax(scores.logits)

    def lesson_loss(self, logits: np.ndarray, lessons: np.ndarray) -> Loss:
        return distilled_cross_entropy(logits, lessons, self.coaching.temperature)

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
    def outputs(self) -> Sequence[str]:
        """The name of each column of scores."""
        return self.labels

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

    @property
    def has_our_listener(self) -> bool:
        return any(isinstance(node, Listener) for node in self.model.walk())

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
            references = (example.reference for example in get_examples() if self.applies_to(example.reference))
            labels = sorted({label for reference in references for label in self.labels_in(reference)})
        for label in labels or ():
            self.add_label(label)
        if not self.outputs:
            raise ValueError(f"The head '{self.name}' has no labels: no training example is labelled for it.")
        self.model.set_dim("nO", len(self.outputs))
        self.model.initialize(X=[example.predicted for example in islice(get_examples(), 10)])

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 128) -> Iterator[Doc]:
        for docs in batch_docs(stream, batch_size):
            yield from super().pipe(docs, batch_size=len(docs))

    def predict(self, docs: Iterable[Doc]) -> list[Any]:
        """A prediction per doc; None for a blank text, and for a pair where a text is wanted or the reverse."""
        docs = list(docs)
        own = [doc for doc in docs if not self.only_trains and self.applies_to(doc)]
        if not own:
            return [None] * len(docs)
        scores = self.model.predict(own)
        # Other libraries' listeners answer with zeros when their encoder has not run.
        if (
            not scores.read.any()
            and not self.has_our_listener
            and doc_kind(own[0]) == "text"
            and any(map(_has_visible_text, own))
        ):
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
        set_dropout_rate(self.model, drop)
        learn_from(self, list(examples), losses)
        if sgd not in (None, False):
            self.finish_update(sgd)
        return losses

    @property
    def lesson_weight(self) -> float:
        return self.coaching.logit_weight

    def finish_update(self, sgd: Optimizer) -> None:
        if self.has_gradient:  # Adam's momentum would move a head that saw no example
            super().finish_update(sgd)
        self.has_gradient = False

    # For the kinds of head.

    def labelled(self, examples: Iterable[Example]) -> list[tuple[Example, Any]]:
        """The examples that have a label for this head, each with that label."""
        golds = ((example, self.gold(example)) for example in examples if self.applies_to(example.predicted))
        return [(example, gold) for example, gold in golds if gold is not None]

    def label_scores(self, examples: Iterable[Example]) -> dict[str, PRFScore]:
        docs = ((example.predicted, example.reference) for example, _ in self.labelled(examples))
        return label_scores((self.marks(predicted, gold), self.marks(gold, gold)) for predicted, gold in docs)

    def rows(self, docs: Sequence[Doc]) -> list[slice]:
        """Where each doc stands in the scores."""
        starts = accumulate(map(len, docs), initial=0) if self.model.reads == "token" else range(len(docs) + 1)
        return [slice(start, stop) for start, stop in pairwise(starts)]

    def applies_to(self, doc: Doc) -> bool:
        return len(doc) > 0 and doc_kind(doc) == ("text" if self.model.reads == "token" else self.model.reads)


def _has_visible_text(doc: Doc) -> bool:
    return any(unicodedata.category(character) in ("Ll", "Lu", "Nd", "Po") for character in doc.text)

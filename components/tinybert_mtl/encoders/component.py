"""The shared encoder as a pipeline component."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from importlib.metadata import version
from typing import Any

import numpy as np
from spacy.language import Language
from spacy.pipeline.tok2vec import Tok2Vec, Tok2VecListener
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import get_lang_class
from spacy.vocab import Vocab
from thinc.api import Model, Optimizer

from ..docs import batch_docs
from ..formats import FORMAT, Versioned
from ..pipes import first_pipe
from .engine import Channel, Engine, Reading
from .lexicon import lexicon_of
from .listener import SUMMARY, Encoded, Listener
from .stock import feed_stock_listener, is_transformer_listener, register_transformer_data, set_transformer_data


class Encoder(Versioned, Tok2Vec):
    """Reads each text once and leaves a vector per token in `doc.tensor`.

    In training, listeners only add up their gradients. The `mtl_trainer` pipe sends the sum back, so the encoder
    learns from a batch whichever heads took part.
    """

    def __init__(self, vocab: Vocab, model: Model, name: str) -> None:
        super().__init__(vocab, model, name)
        self.cfg = {"format": FORMAT}
        self._backward: Callable[[], None] | None = None

    @property
    def engine(self) -> Engine:
        return self.model.shims[0]

    def find_listeners(self, component: Any) -> None:
        model = getattr(component, "model", None)
        for node in model.walk() if isinstance(model, Model) else ():
            listens = isinstance(node, Listener | Tok2VecListener) or is_transformer_listener(node)
            if listens and node.upstream_name in ("*", self.name):
                self.add_listener(node, component.name)
                if is_transformer_listener(node):
                    register_transformer_data()
                if self.model.has_dim("nO") and not node.has_dim("nO"):
                    node.set_dim("nO", self.model.get_dim("nO"))

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        lexicon: Callable | None = None,
    ) -> None:
        """`lexicon` is for an engine that learns its own vocabulary. Without one, it takes the examples' words."""
        is_streamed = nlp is not None and nlp.config["training"]["max_epochs"] == -1
        if self.engine.thinc_network and is_streamed and not lexicon:
            raise ValueError(
                f"spaCy shows only 100 examples of a stream, too few for a vocabulary. Give '{self.name}' a `lexicon` "
                "under [initialize.components], as configs/litemul.cfg does."
            )
        self.model.initialize(X=lexicon or partial(lexicon_of, (example.predicted for example in get_examples())))
        if nlp is not None:
            nlp.meta["backbone"] = self.engine.backbone
            nlp.meta["requirements"] = [library_requirement("" if self.engine.thinc_network else "[train]")]
            nlp._link_components()  # heads need the width before they initialise

    @property
    def channels(self) -> set[Channel]:
        return {"tokens", *(listener.channel for listener in self.listeners if isinstance(listener, Listener))}

    def _submit(self, docs: Sequence[Doc]) -> Callable[[], Reading]:
        return self.engine.submit(docs, self.channels - {"embeddings"})

    def predict(self, docs: Iterable[Doc]) -> Reading:
        return self._submit(list(docs))()

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 128) -> Iterator[Doc]:
        # Each batch is started before the last is handed on, so the engine works while later pipes hold the GIL.
        started: tuple[list[Doc], Callable[[], Reading]] | None = None
        for docs in batch_docs(stream, batch_size):
            previous, started = started, (docs, self._submit(docs))
            if previous:
                yield from self._finish(*previous)
        if started:
            yield from self._finish(*started)

    def _finish(self, docs: list[Doc], wait: Callable[[], Reading]) -> list[Doc]:
        try:
            self.set_annotations(docs, wait())
        except Exception as error:
            self.get_error_handler()(self.name, self, docs, error)
            return []
        return docs

    def set_annotations(self, docs: Sequence[Doc], reading: Reading) -> None:
        for doc, rows in zip(docs, reading["tokens"], strict=True):
            doc.tensor = rows.copy()  # a view would keep the whole batch in memory
            doc.user_hooks["similarity"] = _similarity
        for doc, row in zip(docs, reading.get("summary", ()), strict=False):
            doc.user_data[SUMMARY] = row.copy()
        if any(map(is_transformer_listener, self.listeners)):
            for doc in docs:
                set_transformer_data(doc)

    def update(
        self,
        examples: Iterable[Example],
        *,
        drop: float = 0.0,
        sgd: Optimizer | None = None,
        losses: dict[str, float] | None = None,
    ) -> dict[str, float]:
        if self._backward is not None:
            self._backward = None
            raise ValueError(
                "The encoder learnt nothing from the last batch. End the pipeline with an `mtl_trainer` pipe."
            )
        docs = [example.predicted for example in examples]
        reading, gradients, self._backward = self.engine.begin_update(docs, self.channels, dropout=drop)
        batches = {
            channel: dict(zip(docs, map(Encoded, vectors, gradients[channel], strict=True), strict=True))
            for channel, vectors in reading.items()
        }
        for listener in self.listeners:
            if isinstance(listener, Listener):
                listener.batch = batches[listener.channel]
            else:
                feed_stock_listener(listener, batches["tokens"])
        return {} if losses is None else losses

    def backward(self) -> None:
        """Send the gradients that listeners have added up since `update` into the engine."""
        if self._backward is not None:
            self._backward()
        self._backward = None
        for listener in self.listeners:
            if isinstance(listener, Listener):
                listener.batch = {}

    def finish_update(self, sgd: Optimizer) -> None:
        """Nothing to do: the trainer steps the engine, once the heads have sent their gradients."""


def _similarity(doc: Doc, other: Any) -> float:
    """spaCy's own cosine, without its warning that the vectors were not trained for this."""
    norms = doc.vector_norm * other.vector_norm
    return float(np.dot(doc.vector, other.vector) / norms) if norms else 0.0


def encoder_of(nlp: Language) -> Encoder | None:
    return first_pipe(nlp, Encoder)


def bare_encoder(backbone: str) -> Language:
    """A pipeline of the backbone as it was pretrained."""
    nlp = get_lang_class("en")()
    nlp.add_pipe("mtl_encoder", "transformer", config={"model": {"backbone": backbone}})
    nlp.initialize()
    return nlp


def library_requirement(extra: str = "") -> str:
    return f"tinybert-mtl{extra}>={version('tinybert-mtl')}"


@Language.factory(
    "mtl_encoder",
    assigns=["doc.tensor"],
    default_config={"model": {"@architectures": "tinybert_mtl.TorchEncoder.v1"}},
)
def make_encoder(nlp: Language, name: str, model: Model) -> Encoder:
    return Encoder(nlp.vocab, model, name)

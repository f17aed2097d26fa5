"""Feeding the listeners of spaCy and spacy-transformers from our encoder."""

from typing import Any

import numpy as np
from spacy.tokens import Doc
from thinc.api import Model, Ragged

from .listener import Encoded


def is_transformer_listener(node: Model) -> bool:
    return node.name == "transformer-listener"  # by name, because the class cannot be imported without PyTorch


def as_transformer_data(vectors: np.ndarray) -> Any:
    """Token vectors dressed as a transformer's output with one piece per token."""
    from spacy_transformers import TransformerData

    if not len(vectors):
        return TransformerData.empty()
    data = TransformerData.zeros(*vectors.shape)
    data.model_output["last_hidden_state"] = vectors[None]
    data.align = Ragged(np.arange(len(vectors), dtype="i"), np.ones(len(vectors), dtype="i"))
    return data


def register_transformer_data() -> None:
    if not Doc.has_extension("trf_data"):
        Doc.set_extension("trf_data", default=None)


def set_transformer_data(doc: Doc) -> None:
    register_transformer_data()  # a spawned worker has unpickled the pipeline, not built it
    doc._.trf_data = as_transformer_data(doc.tensor)


def feed_stock_listener(listener: Model, batch: dict[Doc, Encoded]) -> None:
    dressed = is_transformer_listener(listener)
    # spacy-transformers sends no gradient for an empty doc.
    receivers = [doc for doc in batch.values() if len(doc.vectors) or not dressed]

    def accumulate(d_outputs: list[Any]) -> list[Doc]:
        for (_, gradient), d_output in zip(receivers, d_outputs, strict=True):
            gradient += d_output.model_output.last_hidden_state[0] if dressed else d_output
        return []

    outputs = [as_transformer_data(doc.vectors) if dressed else doc.vectors for doc in batch.values()]
    listener.receive(listener.get_batch_id(list(batch)), outputs, accumulate)

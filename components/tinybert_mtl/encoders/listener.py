"""The layer through which a head reads the shared encoder."""

from collections.abc import Callable
from typing import NamedTuple, get_args

import numpy as np
from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import Model

from .engine import Channel, Vectors

SUMMARY = "tinybert_mtl.summary"
"""The `user_data` key of the `[CLS]` state. It is there only if a head reads it."""


class Encoded(NamedTuple):
    """A training doc's vectors, and the sum of the gradients that heads have sent for them."""

    vectors: np.ndarray
    gradient: np.ndarray


class Listener(Model):
    """Unlike spaCy's listeners it serves any part of a batch, so a head reads only the docs it has labels for."""

    def __init__(self, upstream_name: str, channel: Channel, columns: list[int] | None) -> None:
        super().__init__("mtl-listener", _forward, dims={"nO": columns[1] - columns[0] if columns else None})
        self.columns = slice(*columns) if columns else slice(None)
        self.upstream_name, self.channel = upstream_name, channel
        self.batch: dict[Doc, Encoded] = {}


@registry.architectures("tinybert_mtl.Listener.v1")
def build_listener(upstream: str = "*", channel: Channel = "tokens", columns: list[int] | None = None) -> Model:
    """In an ensemble, `columns` gives the start and end of one member's part of the vectors."""
    if channel not in get_args(Channel):
        raise ValueError(f"A listener has the channel '{channel}'. Choose one of {list(get_args(Channel))}.")
    return Listener(upstream, channel, columns)


def _forward(model: Listener, docs: list[Doc], is_train: bool) -> tuple[Vectors, Callable[[Vectors], None]]:
    if is_train and model.batch:
        encoded = [model.batch[doc] for doc in docs]

        def backprop(d_vectors: Vectors) -> None:
            for (_, gradient), d_doc in zip(encoded, d_vectors, strict=True):
                gradient += d_doc

        return [doc.vectors for doc in encoded], backprop
    if model.channel == "embeddings":
        raise ValueError("The channel 'embeddings' can be read only while the encoder learns.")
    if model.channel == "summary":
        if any(SUMMARY not in doc.user_data for doc in docs):
            raise missing_encoder_error()
        return [doc.user_data[SUMMARY][:, model.columns] for doc in docs], lambda d_vectors: None
    width = model.get_dim("nO")
    tensors = [doc.tensor[..., model.columns] for doc in docs]
    if any(tensor.shape != (len(doc), width) for doc, tensor in zip(docs, tensors, strict=True)):
        raise missing_encoder_error()
    return tensors, lambda d_vectors: None


def missing_encoder_error() -> ValueError:
    return ValueError(
        "A head was run without its encoder. Keep the encoder (the pipe 'transformer') enabled and before the heads; "
        "if it is frozen during training, list it under training.annotating_components too."
    )

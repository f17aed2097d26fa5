"""The layer through which a head reads the shared encoder."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import Model

from .engine import Vectors


class Encoded(NamedTuple):
    """A training doc's token vectors, and the sum of the gradients that heads have sent for them."""

    vectors: np.ndarray
    gradient: np.ndarray


class Listener(Model):
    """Unlike spaCy's listeners it serves any part of a batch, so a head reads only the docs it has labels for."""

    def __init__(self, upstream_name: str) -> None:
        super().__init__("mtl-listener", _forward, dims={"nO": None})
        self.upstream_name = upstream_name
        self.batch: dict[Doc, Encoded] = {}


@registry.architectures("tinybert_mtl.Listener.v1")
def build_listener(upstream: str = "*") -> Model:
    return Listener(upstream)


def _forward(model: Listener, docs: list[Doc], is_train: bool) -> tuple[Vectors, Callable[[Vectors], None]]:
    if is_train and model.batch:
        encoded = [model.batch[doc] for doc in docs]

        def backprop(d_vectors: Vectors) -> None:
            for (_, gradient), d_doc in zip(encoded, d_vectors, strict=True):
                gradient += d_doc

        return [doc.vectors for doc in encoded], backprop
    width = model.get_dim("nO")
    tensors = [doc.tensor for doc in docs]
    if any(tensor.shape != (len(doc), width) for doc, tensor in zip(docs, tensors, strict=True)):
        raise missing_encoder_error()
    return tensors, lambda d_vectors: None


def missing_encoder_error() -> ValueError:
    return ValueError(
        "A head was run without its encoder. Keep the encoder (the pipe 'transformer') enabled and before the heads; "
        "if it is frozen during training, list it under training.annotating_components too."
    )

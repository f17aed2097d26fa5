"""A layer between the shared encoder and one head."""

from collections.abc import Callable

import numpy as np
from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import Model, Ragged

from .engine import Vectors
from .packing import by_doc, read_lengths, with_zeros


@registry.architectures("tinybert_mtl.Branch.v1")
def build_branch(tok2vec: Model, layer: Model) -> Model:
    """A `layer` over the token vectors that one head has to itself, such as the BiLSTM of LiteMuL's entity tagger."""
    return Model(
        "branch", _forward_branch, init=_init_branch, dims={"nO": layer.get_dim("nO")}, layers=[tok2vec, layer]
    )


def _init_branch(model: Model, X: list[Doc] | None = None, Y: None = None) -> None:
    tok2vec, layer = model.layers
    tok2vec.initialize(X=X)
    layer.initialize(X=Ragged(np.zeros((1, tok2vec.get_dim("nO")), dtype=np.float32), np.ones(1, dtype=np.int32)))


def _forward_branch(model: Model, docs: list[Doc], is_train: bool) -> tuple[Vectors, Callable[[Vectors], None]]:
    """Blank tokens stay out of the layer, and keep their zeros."""
    tok2vec, layer = model.layers
    vectors, backprop_vectors = tok2vec(docs, is_train)
    rows = np.concatenate(vectors)
    read = np.asarray(rows.any(axis=1))
    if not read.any():
        return by_doc(with_zeros(np.zeros((0, model.get_dim("nO"))), read), docs), lambda d_vectors: None
    lengths = read_lengths(docs, read)
    output, backprop_layer = layer(Ragged(rows[read], lengths), is_train)

    def backprop(d_vectors: Vectors) -> None:
        d_rows = backprop_layer(Ragged(np.concatenate(d_vectors)[read], lengths)).data
        return backprop_vectors(by_doc(with_zeros(d_rows, read), docs))

    return by_doc(with_zeros(output.data, read), docs), backprop

"""The heads' networks: token vectors to features, then a linear layer, after a `hidden` one if that is not 0."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import Linear, Model, NumpyOps, Relu, chain, noop, to_numpy, use_ops, zero_init

from ..docs import pair_boundary
from ..encoders.engine import Vectors
from ..encoders.packing import by_doc, read_lengths
from .crf import marginals
from .losses import softmax

# Features, whether the encoder read anything for each row of them, and the way back to token vectors.
Features = tuple[np.ndarray, np.ndarray, Callable[[np.ndarray], Vectors]]
_OPS = NumpyOps()


class Scores(NamedTuple):
    """A row of logits per token or per doc. `read` is false for rows that stand for blank text."""

    logits: np.ndarray
    read: np.ndarray


@registry.architectures("tinybert_mtl.TokenHead.v1")
def build_token_head(tok2vec: Model, hidden: int = 0, crf: bool = False) -> Model:
    """Scores each token's vector and, with `crf`, each pair of neighbouring tags."""
    return build_head("token", tok2vec, _output(hidden), crf=crf)


@registry.architectures("tinybert_mtl.TextHead.v1")
def build_text_head(tok2vec: Model, hidden: int = 0) -> Model:
    """Scores the mean of a text's token vectors or, with a listener to the channel "summary", its `[CLS]` state."""
    return build_head("text", tok2vec, _output(hidden))


@registry.architectures("tinybert_mtl.PairHead.v1")
def build_pair_head(tok2vec: Model, hidden: int = 0) -> Model:
    """Scores the mean, the absolute difference and the product of two texts' mean vectors or, with a listener to the
    channel "summary", the pair's `[CLS]` state."""
    return build_head("pair", tok2vec, _output(hidden))


@registry.architectures("tinybert_mtl.Features.v1")
def build_features(tok2vec: Model, reads: str) -> Model:
    """Gives the features that a head of "token", "text" or "pair" would score; for "match", two texts' mean vectors
    side by side."""
    if reads not in _FEATURES:
        raise ValueError(f"tinybert_mtl.Features.v1 cannot read '{reads}'. Choose one of {list(_FEATURES)}.")
    return build_head(reads, tok2vec, noop())


def probabilities(model: HeadNetwork, docs: list[Doc]) -> Scores:
    """Of a head that picks one label for each row."""
    logits, read = model.predict(docs)
    rows = softmax(logits)
    if model.transitions is not None and read.any():
        rows[read] = marginals(logits[read], read_lengths(docs, read), model.transitions)
    return Scores(rows, read)


def default_model(architecture: str, **settings: Any) -> dict[str, Any]:
    return {"@architectures": architecture, "tok2vec": {"@architectures": "tinybert_mtl.Listener.v1"}, **settings}


class HeadNetwork(Model):
    """`reads` is "token", "text", "pair" or "match"."""

    reads: str
    features: Callable[[Sequence[Doc], Vectors], Features]
    n_vectors: int

    @property
    def transitions(self) -> np.ndarray | None:
        """Those of its CRF, if it has one."""
        return self.get_param("transitions") if "transitions" in self.param_names else None


def _output(hidden: int) -> Model:
    with use_ops("numpy"):  # heads are too small to gain from a GPU
        return (
            chain(Relu(hidden, dropout=0.0), Linear(nI=hidden, init_W=zero_init))
            if hidden
            else Linear(init_W=zero_init)
        )


def build_head(reads: str, tok2vec: Model, output: Model, *, crf: bool = False) -> Model:
    model = HeadNetwork(
        f"{reads}-head",
        _forward,
        init=_init,
        dims={"nI": None, "nO": None},
        params={"transitions": None} if crf else {},
        layers=[tok2vec, output],
        refs={"tok2vec": tok2vec},
        attrs={"label_counts": [], "dropout_rate": 0.0},
    )
    has_one_row = getattr(tok2vec, "channel", None) == "summary"
    if has_one_row and reads not in ("text", "pair"):
        raise ValueError(f"A {reads} head needs a vector for each token, so it cannot listen to the channel 'summary'.")
    model.reads = reads
    model.features, model.n_vectors = _FEATURES["text" if has_one_row else reads]
    return model


def _init(model: HeadNetwork, X: list[Doc] | None = None, Y: Any = None) -> None:
    tok2vec, output = model.layers
    tok2vec.initialize(X=X)
    # spacy-transformers wraps its listener in a chain that does not know its width.
    width = next((node.get_dim("nO") for node in tok2vec.walk() if node.has_dim("nO")), None)
    if width is None:
        raise ValueError("A head found no encoder to listen to. Add an `mtl_encoder` pipe before it.")
    model.set_dim("nI", width)
    if "transitions" in model.param_names:
        model.set_param("transitions", _OPS.alloc2f(*[model.get_dim("nO") + 1] * 2))
    output.initialize(X=_OPS.alloc2f(1, model.n_vectors * width), Y=_OPS.alloc2f(1, model.get_dim("nO")))


def _forward(model: HeadNetwork, docs: list[Doc], is_train: bool) -> tuple[Scores, Callable[[np.ndarray], Any]]:
    tok2vec, output = model.layers
    vectors, backprop_vectors = tok2vec(docs, is_train)
    width = model.get_dim("nI")
    features, read, backprop_features = model.features(docs, [to_numpy(rows).reshape(-1, width) for rows in vectors])
    rate = model.attrs["dropout_rate"] if is_train else 0.0
    kept = _OPS.get_dropout_mask(features.shape, rate) if rate else None
    logits, backprop_output = output(features if kept is None else features * kept, is_train)

    def backprop(d_logits: np.ndarray) -> Any:
        d_features = backprop_output(d_logits)
        d_vectors = backprop_features(d_features if kept is None else d_features * kept)
        return backprop_vectors(
            d_vectors if isinstance(tok2vec.ops, NumpyOps) else [*map(tok2vec.ops.asarray, d_vectors)]
        )

    return Scores(logits, read), backprop


def _token_features(docs: Sequence[Doc], vectors: Vectors) -> Features:
    rows = np.concatenate(vectors)
    return rows, _is_read(rows), lambda d_rows: by_doc(d_rows, vectors)


def _text_features(docs: Sequence[Doc], vectors: Vectors) -> Features:
    rows, is_read, split = _token_features(docs, vectors)
    lengths = np.array([len(text) for text in vectors], dtype=np.int32)
    texts = np.repeat(np.arange(len(vectors)), lengths)
    n_read = np.bincount(texts[is_read], minlength=len(vectors))
    shares = 1 / np.maximum(n_read, 1, dtype=np.float32)[:, None]
    sums = _OPS.reduce_sum(rows, lengths) if len(rows) else _OPS.alloc2f(len(vectors), rows.shape[1])
    return sums * shares, n_read > 0, lambda d_means: split((d_means * shares)[texts] * is_read[:, None])


def _match_features(docs: Sequence[Doc], vectors: Vectors) -> Features:
    boundaries = [pair_boundary(doc) or 0 for doc in docs]
    texts = [text for rows, i in zip(vectors, boundaries, strict=True) for text in (rows[:i], rows[i:])]
    means, read, backprop_means = _text_features(docs, texts)

    def backprop(d_both: np.ndarray) -> Vectors:
        d_texts = backprop_means(d_both.reshape(means.shape))
        return [np.concatenate(d_texts[i : i + 2]) for i in range(0, len(d_texts), 2)]

    return means.reshape(len(docs), -1), read[0::2] & read[1::2], backprop


def _pair_features(docs: Sequence[Doc], vectors: Vectors) -> Features:
    both, read, backprop_both = _match_features(docs, vectors)
    u, v = np.split(both, 2, axis=1)

    def backprop(d_features: np.ndarray) -> Vectors:
        d_mean, d_gap, d_product = np.split(d_features, 3, axis=1)
        d_u, d_v = d_gap * np.sign(u - v) + d_product * v, d_gap * np.sign(v - u) + d_product * u
        return backprop_both(np.hstack([d_mean / 2 + d_u, d_mean / 2 + d_v]))

    return np.hstack([(u + v) / 2, np.abs(u - v), u * v]), read, backprop


def _is_read(rows: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", rows, rows) > 0


# With the number of vectors that stand side by side in a row of features.
_FEATURES: dict[str, tuple[Callable[[Sequence[Doc], Vectors], Features], int]] = {
    "token": (_token_features, 1),
    "text": (_text_features, 1),
    "pair": (_pair_features, 3),
    "match": (_match_features, 2),
}

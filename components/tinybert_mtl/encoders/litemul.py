"""LiteMuL (Kumari et al. 2021) as an engine: a few small Thinc layers that learn and run without PyTorch."""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import srsly
from spacy.attrs import ORTH
from spacy.tokens import Doc
from thinc.api import Embed, Model, NumpyOps, Ragged, chain, reduce_last, reduce_max, with_array

from ..docs import batch_docs
from .compact import compact, expand
from .engine import NO_WEIGHTS, Channel, Engine, Reading, Update, Vectors
from .lexicon import N_CHARACTERS, Lexicon, Spelling, is_visible
from .packing import by_doc, read_lengths, with_zeros

_OPS = NumpyOps()
_UNKNOWN = 0
_MAX_CACHED_WORDS = 50_000
_FIRST_SPREAD = 0.3
# So many tokens' states stay in the processor's cache from one layer to the next.
_TOKENS_IN_CACHE = 1024


class Dropouts(NamedTuple):
    words: float
    """The share of words that training treats as unknown."""
    spatial: float
    """The share of input features that a whole text goes without."""


def lite_network(characters: Model, context: Model, *, word_width: int, character_width: int) -> Model:
    """Only a holder of the layers, which `LiteEngine` runs."""
    letters = with_array(Embed(character_width, N_CHARACTERS, initializer=_random))
    spelling = chain(letters, characters, reduce_last() if characters.name == "lstm" else reduce_max())
    return Model("litemul", None, dims={"word_width": word_width}, params={"words": None}, layers=[spelling, context])


def _random(ops: NumpyOps, shape: tuple[int, ...]) -> np.ndarray:
    return np.random.normal(0, _FIRST_SPREAD, shape).astype(np.float32)


class LiteEngine(Engine):
    backbone = "LiteMuL"
    can_learn = True
    thinc_network: Model

    def __init__(self, network: Model, spelling: Spelling, dropouts: Dropouts, *, word_bits: int) -> None:
        super().__init__()
        if not 2 <= word_bits <= 8:
            raise ValueError(f"LiteMuL's word_bits must be from 2 to 8, not {word_bits}.")
        self.thinc_network, self._spelling, self._dropouts, self._word_bits = network, spelling, dropouts, word_bits
        self.width = network.layers[1].get_dim("nO")
        self._rows: dict[int, int] = {}
        self._cache: dict[int, np.ndarray | None] = {}
        self._exported: bytes | None = None

    def initialize(self, lexicon: Callable[[], Lexicon] | None = None) -> None:
        if self.thinc_network.has_param("words"):
            return
        if lexicon is None:
            raise ValueError(NO_WEIGHTS)
        counts, vectors_of = lexicon()
        known = self._spelling.commonest(counts)
        self._build(list(known))
        if vectors_of:
            table = self.thinc_network.get_param("words")
            centred = (vectors := vectors_of(list(known.values()))) - vectors.mean(axis=0)
            components = centred @ np.linalg.eigh(centred.T @ centred).eigenvectors[:, ::-1][:, : table.shape[1]]
            table[1:, : components.shape[1]] = components * (_FIRST_SPREAD / components.std())

    def _build(self, keys: Sequence[int]) -> None:
        network = self.thinc_network
        self._rows, self._cache = {key: row for row, key in enumerate(keys, 1)}, {}
        if not network.has_param("words"):
            spelling, context = network.layers
            sample = self._spelling.characters(["a"])
            for layer in spelling.layers:
                sample = layer.initialize(X=sample).predict(sample)
            width = network.get_dim("word_width") + sample.shape[1]
            context.initialize(X=Ragged(_OPS.alloc2f(1, width), _OPS.asarray1i([1])))
        network.set_param("words", _random(_OPS, (1 + len(keys), network.get_dim("word_width"))))

    def _embed(self, words: Sequence[str], is_train: bool) -> tuple[np.ndarray, Callable[[np.ndarray], None]]:
        """A row for each of some distinct words."""
        table = self.thinc_network.get_param("words")
        rows = np.array([self._rows.get(self._spelling.key(word), _UNKNOWN) for word in words], dtype=np.int32)
        if is_train:
            rows[np.random.random(len(rows)) < self._dropouts.words] = _UNKNOWN
        spelt, backprop_spelling = self.thinc_network.layers[0](self._spelling.characters(words), is_train)

        def backprop(d_vectors: np.ndarray) -> None:
            d_words, d_spelt = map(np.ascontiguousarray, np.split(d_vectors, [table.shape[1]], axis=1))
            self.thinc_network.inc_grad("words", _summed(d_words, rows, len(table)))
            backprop_spelling(d_spelt)

        return np.hstack([table[rows], spelt]), backprop

    def _check(self, channels: Collection[Channel]) -> None:
        if not self.thinc_network.has_param("words"):
            raise ValueError(NO_WEIGHTS)
        if set(channels) != {"tokens"}:
            raise ValueError(f"LiteMuL has only the channel 'tokens', but its listeners want {sorted(channels)}.")

    def submit(self, docs: Sequence[Doc], channels: Collection[Channel]) -> Callable[[], Reading]:
        self._check(channels)
        states = [rows for part in batch_docs(docs, len(docs), _TOKENS_IN_CACHE) for rows in self._read(part)]
        return lambda: {"tokens": states}

    def _read(self, docs: Sequence[Doc]) -> Vectors:
        """A word is embedded once, however often it occurs. Blank tokens are passed over, and get zeros."""
        if len(self._cache) > _MAX_CACHED_WORDS:
            self._cache = {}  # replaced, not cleared: another thread may be reading the old one
        cache, orths = self._cache, [doc.to_array(ORTH).tolist() for doc in docs]
        new = {
            orth: doc.vocab.strings[orth]
            for doc, own in zip(docs, orths, strict=True)
            for orth in own
            if orth not in cache
        }
        visible = {orth: word for orth, word in new.items() if is_visible(word)}
        vectors = self._embed(list(visible.values()), False)[0] if visible else ()
        cache.update(dict.fromkeys(new) | dict(zip(visible, vectors, strict=True)))
        inputs = [[row for orth in own if (row := cache[orth]) is not None] for own in orths]
        states = _OPS.alloc2f(0, self.width)
        if any(inputs):
            lengths = np.array([len(rows) for rows in inputs if rows], dtype=np.int32)
            states = (
                self.thinc_network.layers[1]
                .predict(Ragged(np.array([r for rows in inputs for r in rows]), lengths))
                .data
            )
        if len(states) < sum(map(len, orths)):
            states = with_zeros(states, np.array([cache[orth] is not None for own in orths for orth in own]))
        return by_doc(states, docs)

    def begin_update(self, docs: Sequence[Doc], channels: Collection[Channel], *, dropout: float) -> Update:
        if not self.can_learn:
            return super().begin_update(docs, channels, dropout=dropout)
        self._check(channels)
        self._cache = {}
        orths = np.concatenate([doc.to_array(ORTH) for doc in docs])
        distinct, inverse = np.unique(orths, return_inverse=True)
        words = [docs[0].vocab.strings[orth] for orth in distinct.tolist()]
        read = np.array([*map(is_visible, words)], dtype=bool)[inverse]
        if not read.any():
            nothing = _OPS.alloc2f(len(read), self.width)
            return Update({"tokens": by_doc(nothing, docs)}, {"tokens": by_doc(nothing.copy(), docs)}, lambda: None)
        lengths, rows = read_lengths(docs, read), inverse[read].astype(np.int32)
        vectors, backprop_words = self._embed(words, True)
        kept = _OPS.get_dropout_mask((len(lengths), vectors.shape[1]), self._dropouts.spatial).repeat(lengths, axis=0)
        output, backprop_context = self.thinc_network.layers[1](Ragged(vectors[rows] * kept, lengths), True)
        states = with_zeros(output.data, read)
        d_states = np.zeros_like(states)

        def backward() -> None:
            d_inputs = backprop_context(Ragged(d_states[read], lengths)).data * kept
            backprop_words(_summed(d_inputs, rows, len(vectors)))

        return Update({"tokens": by_doc(states, docs)}, {"tokens": by_doc(d_states, docs)}, backward)

    def _parameters(self) -> Iterator[tuple[Model, str]]:
        return ((node, name) for node in self.thinc_network.walk() for name in node.param_names)

    def _stored(self, pack: Callable[[str, np.ndarray], Any]) -> bytes:
        weights = [pack(name, node.get_param(name)) for node, name in self._parameters()]
        return srsly.msgpack_dumps({"keys": np.array(list(self._rows), dtype="<u4"), "weights": weights})

    def export(self, config: dict[str, Any], sample: Sequence[Doc]) -> tuple[dict[str, Any], bytes]:
        return config, self._stored(lambda name, weights: compact(weights, self._word_bits if name == "words" else 8))

    def to_bytes(self) -> bytes:
        if not self.thinc_network.has_param("words"):
            return srsly.msgpack_dumps({})
        return self._exported or self._stored(lambda name, weights: weights)

    def from_bytes(self, data: bytes) -> Self:
        if stored := srsly.msgpack_loads(data):
            self._build(stored["keys"].tolist())
            self.can_learn = not isinstance(stored["weights"][0], dict)
            self._exported = None if self.can_learn else data
            for (node, name), weights in zip(self._parameters(), stored["weights"], strict=True):
                node.set_param(name, weights.copy() if self.can_learn else expand(weights))
        return self


def _summed(values: np.ndarray, rows: np.ndarray, n_rows: int) -> np.ndarray:
    sums = _OPS.alloc2f(n_rows, values.shape[1])
    _OPS.scatter_add(sums, rows, values)
    return sums

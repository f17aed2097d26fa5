"""The encoder's `model` blocks: an engine inside a Thinc model."""

from collections.abc import Callable
from typing import Any

from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import Model

from ..extras import import_extra
from .backbone import USE_DEFAULT
from .engine import Engine, Vectors
from .joined import JoinedEngine
from .lexicon import Spelling
from .litemul import Dropouts, LiteEngine, lite_network


@registry.architectures("tinybert_mtl.TorchEncoder.v1")
def build_torch_encoder(backbone: str = USE_DEFAULT, window: int = 128, clean_tweets: bool = False) -> Model:
    """A trainable Hugging Face encoder. `backbone` is a hub name or a folder."""
    import_extra("spacy_transformers", "train")
    from .pytorch import TorchEngine

    return _wrap(TorchEngine(backbone, window, clean_tweets))


@registry.architectures("tinybert_mtl.Int8Encoder.v1")
def build_int8_encoder(window: int = 128, clean_tweets: bool = False) -> Model:
    """The encoder of an exported pipeline."""
    from .int8 import Int8Engine

    return _wrap(Int8Engine(window, clean_tweets))


@registry.architectures("tinybert_mtl.LiteMuL.v1")
def build_litemul(
    characters: Model,
    context: Model,
    word_width: int = 12,
    character_width: int = 6,
    max_characters: int = 15,
    max_words: int = 30_000,
    cased_words: bool = True,
    cased_characters: bool = True,
    word_dropout: float = 0.05,
    spatial_dropout: float = 0.0,
    word_bits: int = 8,
) -> Model:
    """A word's embedding beside an encoding of its `characters`, read in `context`. It needs no PyTorch."""
    spelling = Spelling(max_words, max_characters, cased_words, cased_characters)
    network = lite_network(characters, context, word_width=word_width, character_width=character_width)
    return _wrap(LiteEngine(network, spelling, Dropouts(word_dropout, spatial_dropout), word_bits=word_bits))


@registry.architectures("tinybert_mtl.JoinedEncoder.v1")
def build_joined_encoder(members: dict[str, Any]) -> Model:
    """The encoders of an ensemble's members, in the order of their names."""
    return _wrap(JoinedEngine([members[name].shims[0] for name in sorted(members)]))


def _wrap(engine: Engine) -> Model:
    return Model("encoder", _forward, init=_init, dims={"nO": None}, shims=[engine])


def _init(model: Model, X: Any = None, Y: Any = None) -> None:
    engine = model.shims[0]
    engine.initialize(X)
    model.set_dim("nO", engine.width)


def _forward(model: Model, docs: list[Doc], is_train: bool) -> tuple[Vectors, Callable[[Vectors], None]]:
    if is_train:
        raise ValueError("This encoder learns only as the model of an `mtl_encoder` pipe. Give the head a listener.")
    return model.shims[0].submit(docs, ["tokens"])()["tokens"], lambda d_vectors: None

"""An engine is the network inside the encoder."""

from collections.abc import Callable, Collection, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from spacy.tokens import Doc
from thinc.api import Model, Shim

Vectors = list[np.ndarray]
Channel = Literal["tokens", "summary", "embeddings"]
"""The last layer's state of each token; that of `[CLS]`, as one row; or each token's state before the first layer."""
Reading = dict[Channel, Vectors]
NO_WEIGHTS = "The encoder has no weights yet. Call nlp.initialize(), or load a trained pipeline."


class Update(NamedTuple):
    """`backward` sends whatever has been added to `gradients` into the network."""

    reading: Reading
    gradients: Reading
    backward: Callable[[], None]


class Engine(Shim):
    """Subclasses say how to run, store and load a network."""

    width: int
    backbone: str
    can_learn = False
    thinc_network: Model | None = None
    """Set if the network is one of Thinc, which the heads' optimiser can train."""

    def __init__(self) -> None:
        super().__init__(None)

    def initialize(self, lexicon: Any = None) -> None:
        """Get the first weights, unless it has some."""
        raise NotImplementedError

    def measure(self, doc: Doc) -> int:
        """How much of a batch the doc takes."""
        return len(doc)

    def speed_up(self, gpu: int) -> None:
        """Trade some precision for speed, for training and teaching, on the GPU `gpu` if it can and that is not -1."""

    def submit(self, docs: Sequence[Doc], channels: Collection[Channel]) -> Callable[[], Reading]:
        """Start on `docs`. The returned function waits for their vectors."""
        raise NotImplementedError

    def export(self, config: dict[str, Any], sample: Sequence[Doc]) -> tuple[dict[str, Any], bytes]:
        """From its own `model` block and some training docs: the block and the bytes of the engine that ships."""
        raise NotImplementedError

    def begin_update(self, docs: Sequence[Doc], channels: Collection[Channel], *, dropout: float) -> Update:
        raise ValueError(
            "An exported encoder cannot learn. Train from the folder it was exported from, or list it under both "
            "training.frozen_components and training.annotating_components."
        )

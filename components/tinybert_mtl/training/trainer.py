"""The last, training-only pipe: the encoder's backward pass, its optimiser step and the learning-rate schedule."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from spacy.language import Language
from spacy.pipeline import TrainablePipe
from spacy.tokens import Doc
from spacy.training import Example
from thinc.api import NumpyOps, Optimizer, noop

from ..data.sampling import Position
from ..encoders.component import encoder_of
from ..formats import FORMAT
from ..heads.coaching import Coaching
from ..heads.running import heads_of
from .balance import Balance, make_balance
from .checkpoints import load_weights
from .schedule import Schedule

if TYPE_CHECKING:
    from .optimizer import EncoderOptimizer

_MAX_SMALL_WIDTH, _SMALL_MODEL_RATE, _BASE_MODEL_RATE = 512, 3e-4, 8e-5
POSITION = "tinybert_mtl.position"
"""The `user_data` key under which a training doc says where the stream stands, or None if it comes too late."""


class Trainer(TrainablePipe):
    """Weighs the heads' losses, steps the encoder after they have added their gradients, and scales every learning
    rate."""

    def __init__(
        self,
        nlp: Language,
        name: str,
        *,
        learn_rate: float | None,
        gpu: int,
        balance: Balance | None,
        coaching: Coaching,
        factors: dict[str, float],
        schedule: dict[str, Any],
    ) -> None:
        super().__init__(nlp.vocab, noop(), name, format=FORMAT)
        self.nlp, self.learn_rate, self.gpu, self.balance = nlp, learn_rate, gpu, balance
        self.scorer = None
        self._coaching, self._factors, self._schedule_settings = coaching, factors, schedule
        self._coach_heads()
        self.step = -1
        """The last step taken."""
        self.position: Position = (0, 0)
        self.sgd: Optimizer | None = None
        self._head_rate = 0.0
        self.restore: Callable[[], None] | None = None
        """If set, it replaces the next step. Only then is the optimiser that trains the heads known."""

    def _coach_heads(self) -> None:
        for head in heads_of(self.nlp, objectives=True):
            head.coaching = self._coaching

    @cached_property
    def schedule(self) -> Schedule:
        return Schedule(**self._schedule_settings)

    @property
    def has_all_batches(self) -> bool:
        """Whether time is up for the batch that is being read, which is one ahead of the next step's."""
        return not self.restore and self.schedule.is_cut_before(self.step + 2)

    @cached_property
    def optimizer(self) -> EncoderOptimizer | None:
        """None if no PyTorch encoder of ours is learning."""
        encoder = encoder_of(self.nlp)
        if not encoder or not encoder.engine.can_learn:
            return None
        from threadpoolctl import ThreadpoolController

        # Numpy multiplies up to three times as fast as Thinc, but its threads would compete with PyTorch's.
        ThreadpoolController().select(prefix="libscipy_openblas").limit(limits=1)
        for node in (node for head in heads_of(self.nlp, objectives=True) for node in head.model.layers[1].walk()):
            node.ops = NumpyOps(use_blis=False)
        if encoder.engine.thinc_network:
            return None
        from .optimizer import EncoderOptimizer

        encoder.engine.speed_up(self.gpu)
        if self.learn_rate is None:
            self.learn_rate = _SMALL_MODEL_RATE if encoder.engine.width <= _MAX_SMALL_WIDTH else _BASE_MODEL_RATE
        return EncoderOptimizer(encoder.engine, **self._factors)

    def __call__(self, doc: Doc) -> Doc:
        return doc

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 128) -> Iterator[Doc]:
        return iter(stream)

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        start_from: str | None = None,
    ) -> None:
        """`start_from` is a trained pipeline's folder. Every pipe starts with the weights of its namesake there."""
        later = self.nlp.pipeline[self.nlp.pipe_names.index(self.name) + 1 :]
        if learners := [name for name, pipe in later if getattr(pipe, "is_trainable", False)]:
            raise ValueError(
                f"The pipe '{self.name}' must come after {learners}, or the encoder misses their gradients."
            )
        training = self.nlp.config["training"]
        # The logger ends a run through spaCy's test of patience, which 0 would switch off.
        training["patience"] = training["patience"] or 10**9
        self._coach_heads()
        if start_from:
            load_weights(self.nlp, Path(start_from))
        _ = self.optimizer  # built now, so that the first step already runs on its device and in its precision

    def update(
        self,
        examples: Iterable[Example],
        *,
        drop: float = 0.0,
        sgd: Optimizer | None = None,
        losses: dict[str, float] | None = None,
    ) -> dict[str, float]:
        losses = {} if losses is None else losses
        if self.balance and (terms := self._coaching.waiting):
            weights = self.balance.weights({term.head: term.loss for term in terms})
            for term in terms:
                term.learn(weights[term.head])
            terms.clear()
        if encoder := encoder_of(self.nlp):
            encoder.backward()
            losses.setdefault(encoder.name, 0.0)
        losses.setdefault(self.name, 0.0)  # spaCy's loggers look up every trainable pipe
        self.position = next(iter(examples)).predicted.user_data.get(POSITION) or self.position
        return losses

    def finish_update(self, sgd: Optimizer) -> None:
        if not self.restore and self.schedule.is_cut_before(self.step + 1):
            return
        if sgd is not self.sgd:
            if self.schedule.max_steps and "learn_rate" in sgd.schedules:
                raise ValueError(
                    f"'{self.name}' schedules the rate, so training.optimizer.learn_rate must be a number."
                )
            self.sgd, self._head_rate = sgd, sgd.learn_rate
        for head in heads_of(self.nlp) if self.balance else ():
            head.finish_update(sgd)  # spaCy may have asked them before they had their gradients
        if (encoder := encoder_of(self.nlp)) and encoder.engine.thinc_network:
            encoder.engine.thinc_network.finish_update(sgd)
        if self.optimizer and self.learn_rate is not None:
            self.optimizer.step(self.learn_rate * self.schedule.rate_factor(self.step + 1))
        if self.restore:
            self.restore()
            self.restore = None
        else:
            self.step += 1
            self.schedule.advance(self.step)
        if self.schedule.max_steps:
            sgd.learn_rate = self._head_rate * self.schedule.rate_factor(self.step + 1)


@Language.factory(
    "mtl_trainer",
    default_config={
        "learn_rate": None,
        "layer_decay": 0.8,
        # Frozen, word embeddings keep unseen words in step with those seen, and halve the optimiser's work.
        "word_factor": 0.0,
        # The letter-case embedding starts from nothing, so it needs a higher rate than the pretrained layers.
        "case_factor": 5.0,
        "loss_balance": "fixed",
        "by_share": True,
        "logit_weight": 1.0,
        "temperature": 1.0,
        "warmup": 0.06,
        "max_steps": 0,
        "max_minutes": 0.0,
        "gpu": -1,
    },
)
def make_trainer(
    nlp: Language,
    name: str,
    learn_rate: float | None,
    layer_decay: float,
    word_factor: float,
    case_factor: float,
    loss_balance: str,
    by_share: bool,
    logit_weight: float,
    temperature: float,
    warmup: float,
    max_steps: int,
    max_minutes: float,
    gpu: int,
) -> Trainer:
    balance = make_balance(loss_balance)
    return Trainer(
        nlp,
        name,
        learn_rate=learn_rate,
        gpu=gpu,
        balance=balance,
        coaching=Coaching(by_share, logit_weight, temperature, waiting=[] if balance else None),
        factors={"layer_decay": layer_decay, "word_factor": word_factor, "case_factor": case_factor},
        schedule={"warmup": warmup, "max_steps": max_steps, "max_minutes": max_minutes},
    )

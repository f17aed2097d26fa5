"""One training run: resuming it, keeping its best model, and ending it."""

import math
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from spacy.language import Language

from ..garbage import rare_collections
from ..heads.running import heads_of
from ..pipes import first_pipe
from . import state
from .checkpoints import RunFolder, fingerprint, load_weights
from .trainer import Trainer


class Run:
    """spaCy's loop counts from 0 at every start. A resumed run spends that step restoring its state, which keeps
    evaluations on the same steps as in a run that never stopped."""

    def __init__(self, nlp: Language, output: Path) -> None:
        trainer = first_pipe(nlp, Trainer)
        if trainer is None:
            raise ValueError("tinybert_mtl.RunLogger.v1 needs an `mtl_trainer` pipe at the end of the pipeline.")
        self.trainer, self._nlp = trainer, nlp
        self._training = nlp.config.interpolate()["training"]
        if self._training["max_steps"] % self._training["eval_frequency"]:
            raise ValueError(
                f"training.max_steps ({self._training['max_steps']}) must be a multiple of training.eval_frequency "
                f"({self._training['eval_frequency']}), or the last steps would never be saved."
            )
        self.folder = RunFolder(output, fingerprint(nlp))
        self._open = ExitStack()
        self._open.callback(self.folder.close)
        self._open.enter_context(rare_collections())
        summary = self.folder.summary()
        self.finished = bool(summary and summary["finished"])
        self.history: list[dict[str, Any]] = []
        if summary and self.finished:
            self.history = summary["history"]
            trainer.restore = lambda: load_weights(nlp, self.folder.best)
        elif summary:
            checkpoint = self.folder.checkpoint()
            self.history = checkpoint["history"]
            trainer.position = tuple(checkpoint["position"])
            trainer.restore = lambda: state.restore(trainer, checkpoint["state"])
        if self.history:
            trainer.step = self.history[-1]["step"]
            trainer.schedule.restart(**{key: self.history[-1][key] for key in ("step", "seconds", "last_step")})

    def close(self) -> None:
        self._open.close()

    @property
    def best(self) -> dict[str, Any]:
        """Of equals, the latest: a small validation set cannot tell them apart, and it has learnt longest."""
        return max(reversed(self.history), key=lambda evaluation: evaluation["score"])

    @property
    def _last_gain(self) -> int:
        return max(self.history, key=lambda evaluation: evaluation["score"])["step"]

    def is_new_step(self) -> bool:
        return not self.history or self.trainer.step > self.history[-1]["step"]

    def record(self, info: dict[str, Any]) -> Path | None:
        """Save an evaluated step. Returns where an earlier run's files were moved to, if they were."""
        trainer, step = self.trainer, self.trainer.step
        scores = {key: value for key, value in info["other_scores"].items() if isinstance(value, float)}
        self.history.append(
            {
                "step": step,
                "last_step": trainer.schedule.last_step,
                "seconds": trainer.schedule.seconds,
                "score": info["score"],
                "scores": scores,
            }
        )
        last_step = trainer.schedule.last_step or self._training["max_steps"] or math.inf
        self.finished = step >= last_step or step - self._last_gain >= self._training["patience"]
        checkpoint = None
        if not self.finished:
            checkpoint = {"history": self.history, "position": trainer.position, "state": state.capture(trainer)}
        curves = [[entry["step"], _head_scores(self._nlp, entry["scores"])] for entry in self.history]
        self._nlp.meta.update(steps=step, curves=curves)
        return self.folder.save(
            {"finished": self.finished, "history": self.history},
            best=self._nlp if self.best["step"] == step else None,
            checkpoint=checkpoint,
        )

    def steer(self, info: dict[str, Any]) -> None:
        """Rewrite the scores that spaCy's loop remembers, so that its patience runs out when this run ends, and never
        between two evaluations, where the last steps would be lost."""
        info["checkpoints"][:] = [(self.best["score"], -math.inf if self.finished else math.inf)]


def _head_scores(nlp: Language, scores: dict[str, float]) -> dict[str, float]:
    return {head.name: round(scores[head.score_key], 4) for head in heads_of(nlp) if head.score_key in scores}

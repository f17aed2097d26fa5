"""The logger of `spacy train`: a row per evaluation. It also drives the run, as nothing else sees the scores."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from spacy.language import Language
from spacy.util import registry
from tqdm import tqdm

from ..heads.base import Head
from ..heads.learning import share_key
from ..heads.running import heads_of
from .run import Run

_CELL = 13


class RunLog:
    def __init__(self, nlp: Language, output: Path, stdout: IO[str], stderr: IO[str]) -> None:
        self._run, self._stdout = Run(nlp, output), stdout
        self._heads = heads_of(nlp, objectives=True)
        run = self._run
        self._bar = tqdm(initial=max(run.trainer.step, 0), unit="step", file=stderr, leave=False, disable=None)
        if run.finished:
            self._print(f"This run has already finished. To train it afresh, move {run.folder.best.parent} away.")
            return
        if run.history:
            self._print(f"Resuming after step {run.trainer.step}.")
        self._print("Each head shows its training loss, then its validation score.")
        self._row("step", [head.name for head in self._heads], "score", "left")

    def step(self, info: dict[str, Any] | None) -> None:
        run = self._run
        self._bar.total = run.trainer.schedule.last_step or None
        self._bar.update(run.trainer.step - self._bar.n)
        if info is None:
            return
        if run.is_new_step():
            if earlier := run.record(info):
                self._print(f"The run before this one is kept in {earlier}.")
            left = 0 if run.finished else run.trainer.schedule.seconds_left
            score = f"{info['score']:.4f}" + ("*" if run.best["step"] == run.trainer.step else " ")
            cells = [_cell(head, info) for head in self._heads]
            self._row(run.trainer.step, cells, score, "" if left is None else tqdm.format_interval(left))
        run.steer(info)

    def close(self) -> None:
        run, schedule = self._run, self._run.trainer.schedule
        self._bar.close()
        run.close()
        if run.finished and schedule.last_step < schedule.max_steps:
            self._print(f"The time limit cut the run to {schedule.last_step} of {schedule.max_steps} steps.")
        if run.history:
            self._print(f"The best model, from step {run.best['step']}, is in {run.folder.best}.")
        if not run.finished:
            self._print("Run the same command again to resume.")

    def _row(self, step: object, cells: list[str], score: str, left: str) -> None:
        self._print(f"{step:>6}" + "".join(f"{cell:>{_CELL}}" for cell in cells) + f"{score:>9}{left:>9}")

    def _print(self, line: str) -> None:
        tqdm.write(line, file=self._stdout)
        self._stdout.flush()


def _cell(head: Head, info: dict[str, Any]) -> str:
    share, score = info["losses"].get(share_key(head.name)), info["other_scores"].get(head.score_key)
    loss = f"{info['losses'][head.name] / share:.2f}" if share else "-"
    return f"{loss} {'    -' if score is None else f'{score:.3f}'}"


@registry.loggers("tinybert_mtl.RunLogger.v1")
def make_logger(output: str) -> Callable[..., tuple[Callable[..., None], Callable[[], None]]]:
    def start(
        nlp: Language, stdout: IO[str] = sys.stdout, stderr: IO[str] = sys.stderr
    ) -> tuple[Callable[..., None], Callable[[], None]]:
        log = RunLog(nlp, Path(output), stdout, stderr)
        return log.step, log.close

    return start

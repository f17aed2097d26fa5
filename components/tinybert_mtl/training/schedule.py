"""How long a run lasts, and its learning rate along the way."""

import time

# The first steps load data and warm caches, so they say little about the pace.
_STEPS_BEFORE_TIMING = 10


class Schedule:
    """A linear warm-up and decay over `max_steps`, or over fewer steps if those would take more than `max_minutes`.
    With `max_steps` 0 the rate is constant and the run has no planned end."""

    def __init__(self, *, max_steps: int, max_minutes: float, warmup: float) -> None:
        if max_minutes and not max_steps:
            raise ValueError("The trainer's `max_minutes` needs `max_steps` too.")
        self.max_steps = max_steps
        self._max_seconds, self._warmup = 60 * max_minutes, warmup
        self.restart(step=0, seconds=0.0, last_step=max_steps)

    def restart(self, *, step: int, seconds: float, last_step: int) -> None:
        self.last_step = last_step
        self._started = time.monotonic() - seconds
        self._timing_step = step + _STEPS_BEFORE_TIMING
        self._timing_seconds = seconds
        self._step = step

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    @property
    def seconds_per_step(self) -> float | None:
        n_timed = self._step - self._timing_step
        return (self.seconds - self._timing_seconds) / n_timed if n_timed >= _STEPS_BEFORE_TIMING else None

    @property
    def seconds_left(self) -> float | None:
        pace = self.seconds_per_step
        return pace * (self.last_step - self._step) if pace and self.last_step else None

    def advance(self, step: int) -> None:
        self._step = step
        if step == self._timing_step:
            self._timing_seconds = self.seconds
        if self._max_seconds and step < self.last_step and (pace := self.seconds_per_step):
            affordable = int((self._max_seconds - self.seconds) / pace)
            self.last_step = min(self.max_steps, step + max(affordable, 1))

    def is_cut_before(self, step: int) -> bool:
        """Whether the time limit leaves no room for this step."""
        return self.last_step < min(step, self.max_steps)

    def rate_factor(self, step: int) -> float:
        """The step's share of the peak learning rate."""
        if not self.max_steps:
            return 1.0
        progress = (step + 1) / (self.last_step + 2)
        return max(0.0, min(progress / max(self._warmup, 1e-9), (1 - progress) / (1 - self._warmup)))

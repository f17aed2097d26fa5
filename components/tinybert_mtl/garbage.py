"""Python's garbage collector, in jobs that hold many Docs."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def rare_collections() -> Iterator[None]:
    """A full collection walks every Doc in memory and finds next to nothing. At Python's own pace, that takes from a
    tenth to a third of a job's time. Young objects are collected as usual."""
    thresholds = gc.get_threshold()
    gc.set_threshold(*thresholds[:2], 1000)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)

"""The engine that ships: a quantised graph on OpenVINO."""

import os
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any, Self
from weakref import WeakSet

import numpy as np
import openvino
import srsly

from .pieces import Piecer
from .threads import n_threads
from .windowed import WindowedEngine
from .windows import Batch, Windows

# A few pieces are too little work to share among more.
_MAX_THREADS_FOR_ONE_BATCH = 4
# Making a request waits for the work in progress, so they are reused. Each holds up to a megabyte.
_MAX_IDLE_REQUESTS = 96

_starting_work, _running_alone = threading.Lock(), threading.Lock()
_running: WeakSet[openvino.InferRequest] = WeakSet()
_forked = False


def _before_fork() -> None:
    """A child would inherit the locks of work in progress, but not the threads that release them."""
    _running_alone.acquire()
    _starting_work.acquire()
    for request in list(_running):
        request.wait()


def _after_fork() -> None:
    _starting_work.release()
    _running_alone.release()


def _in_child() -> None:
    global _forked
    _forked = True
    _running.clear()
    _after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_in_child)


class Int8Engine(WindowedEngine):
    def __init__(self, window: int, clean_tweets: bool = False) -> None:
        super().__init__(window, clean_tweets)
        self._stored: dict[str, Any] = {}

    def initialize(self, lexicon: Any = None) -> None:
        if not self._stored:
            raise ValueError("An int8 encoder cannot be initialised. Export a trained pipeline to get one.")

    def _adopt(self, stored: dict[str, Any]) -> Self:
        """`stored` holds the network, weights, tokenizer, width and backbone."""
        self._stored = stored
        self.piecer = Piecer(stored["tokenizer"], self.clean_tweets)
        self.width, self.backbone = stored["width"], stored["backbone"]
        # Writable, or OpenVINO would not share it.
        stored["weights"] = bytearray(stored["weights"])
        self._weights = openvino.Tensor(np.frombuffer(stored["weights"], np.uint8), shared_memory=True)
        self._compiled: dict[tuple[int, bool], openvino.CompiledModel] = {}
        self._idle: deque[openvino.InferRequest] = deque(maxlen=_MAX_IDLE_REQUESTS)
        return self

    def _compile(self, *, alone: bool) -> openvino.CompiledModel:
        """Its threads share one batch if it runs `alone`, and otherwise each take their own. A process needs its own
        graphs: the runtime's threads do not survive a fork."""
        key = os.getpid(), alone
        with _starting_work:
            if key not in self._compiled:
                core = openvino.Core()
                n_cores = 1 if _forked else n_threads(core.get_property("CPU", "RANGE_FOR_STREAMS")[1])
                settings = {
                    "NUM_STREAMS": 1 if alone else n_cores,
                    "INFERENCE_NUM_THREADS": min(n_cores, _MAX_THREADS_FOR_ONE_BATCH) if alone else n_cores,
                    "INFERENCE_PRECISION_HINT": "f32",
                    "DYNAMIC_QUANTIZATION_GROUP_SIZE": 32,  # for a graph without fixed scales
                    "ENABLE_CPU_PINNING": False,
                }
                graph = core.read_model(self._stored["network"], self._weights)
                self._compiled[key] = core.compile_model(graph, "CPU", settings)
            return self._compiled[key]

    def batches(self, windows: Windows) -> list[Batch]:
        return list(windows.packed_batches(max_pieces=512))

    def run(self, batches: Sequence[Batch], *, embeddings: bool) -> Iterator[np.ndarray]:
        if embeddings:
            raise ValueError("An exported encoder does not give its embeddings. Use the pipeline it was exported from.")
        inputs = [batch.inputs for batch in batches]
        if _forked:  # a single stream runs in the calling thread, and needs none of those left behind
            return map(self._run_alone, inputs)
        # A server's threads do not queue for the one stream: whoever finds it busy takes the other way.
        if len(inputs) <= 1 and _running_alone.acquire(blocking=False):
            try:
                return iter([*map(self._run_alone, inputs)])
            finally:
                _running_alone.release()
        compiled = self._compile(alone=False)
        with _starting_work:
            requests = deque(self._idle.popleft() if self._idle else compiled.create_infer_request() for _ in inputs)
            for request, arrays in zip(requests, inputs, strict=True):
                request.start_async(arrays)
            _running.update(requests)
        return self._results(requests)

    def _results(self, requests: deque[openvino.InferRequest]) -> Iterator[np.ndarray]:
        """Each is valid until the next is asked for."""
        while requests:
            request = requests.popleft()
            request.wait()
            yield request.get_output_tensor().data
            self._idle.append(request)

    def _run_alone(self, inputs: list[np.ndarray]) -> np.ndarray:
        return self._compile(alone=True).create_infer_request().infer(inputs)[0]

    def to_bytes(self) -> bytes:
        return srsly.msgpack_dumps(self._stored)

    def from_bytes(self, data: bytes) -> Self:
        stored = srsly.msgpack_loads(data)
        return self._adopt(stored) if stored else self

    def __reduce__(self) -> tuple[type, tuple[int, bool], bytes]:
        return Int8Engine, (self.window, self.clean_tweets), self.to_bytes()  # a compiled graph cannot be pickled

    __setstate__ = from_bytes

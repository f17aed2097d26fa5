"""The engine that ships: a statically quantised graph on OpenVINO."""

import os
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
import openvino
import srsly

from .engine import Engine
from .pieces import Piecer
from .windows import Batch

_compiling = threading.Lock()


class Int8Engine(Engine):
    batch_pieces = 512
    # With fixed scales and no padding, a window's states do not depend on the windows beside it.
    pads = False

    def __init__(self, window: int) -> None:
        super().__init__(window)
        self._stored: dict[str, Any] = {}
        self._compiled: openvino.CompiledModel | None = None

    def initialize(self) -> None:
        if not self._stored:
            raise ValueError("An int8 encoder cannot be initialised. Export a trained pipeline to get one.")

    def adopt(self, *, graph: bytes, weights: bytes, tokenizer: str, width: int, backbone: str) -> Self:
        self._stored = {"graph": graph, "weights": weights, "tokenizer": tokenizer, "width": width, "backbone": backbone}
        self._compiled = None
        self.piecer, self.width, self.backbone = Piecer(tokenizer), width, backbone
        return self

    def _compile(self) -> openvino.CompiledModel:
        with _compiling:
            if self._compiled is None:
                core = openvino.Core()
                model = core.read_model(self._stored["graph"], self._stored["weights"])
                n_cores = len(os.sched_getaffinity(0))
                settings = {"NUM_STREAMS": n_cores, "INFERENCE_PRECISION_HINT": "f32", "PERFORMANCE_HINT": "THROUGHPUT"}
                self._compiled = core.compile_model(model, "CPU", settings)
            return self._compiled

    def run(self, batches: Sequence[Batch]) -> Iterator[np.ndarray]:
        compiled = self._compile()
        requests = deque(compiled.create_infer_request() for _ in batches)
        for request, batch in zip(requests, batches, strict=True):
            request.start_async([batch.ids, batch.shapes, batch.segments])

        def collect() -> Iterator[np.ndarray]:
            while requests:
                request = requests.popleft()
                request.wait()
                yield request.get_output_tensor().data

        return collect()

    def to_bytes(self) -> bytes:
        return srsly.msgpack_dumps(self._stored)

    def from_bytes(self, data: bytes) -> Self:
        stored = srsly.msgpack_loads(data)
        return self.adopt(**stored) if stored else self

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_compiled": None}

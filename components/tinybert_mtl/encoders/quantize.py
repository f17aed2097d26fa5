"""From the PyTorch engine to the int8 one."""

import logging
import tempfile
from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any

import nncf
import numpy as np
import openvino
import srsly
import torch
from spacy.tokens import Doc

from .int8 import Int8Engine
from .pytorch import TorchEngine
from .torch_setup import quieten_transformers
from .windowed import WindowedEngine
from .windows import Batch

# At 0.05 the joint pipeline loses next to nothing; at 0.12 a five-class model lost two points of accuracy.
_MAX_DISTORTION, _CHECKED_BATCHES = 0.08, 12
# Base-size encoders have outliers that put them far above the limit, and take minutes to calibrate.
_MAX_WIDTH_FOR_FIXED_SCALES = 512


class _Int8Table(torch.nn.Module):
    """Word embeddings that stay in 8 bits until they are looked up. OpenVINO would expand NNCF's own at loading."""

    def __init__(self, weights: torch.Tensor) -> None:
        super().__init__()
        self.scales = torch.nn.Buffer(weights.abs().amax(dim=1, keepdim=True).clamp(min=1e-12) / 127)
        self.codes = torch.nn.Buffer((weights / self.scales).round().to(torch.int8))

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        lookup = torch.nn.functional.embedding
        return lookup(ids, self.codes).float() * lookup(ids, self.scales)


def quantize(source: TorchEngine, calibration: Sequence[Doc]) -> dict[str, Any]:
    """What an `Int8Engine` stores. Each layer's scale is fixed on the `calibration` docs, unless that distorts the
    vectors. Then only the weights are quantised, and the runtime finds a scale for every few inputs."""
    windows, _ = source.plan(calibration)
    batches = Int8Engine(source.window).batches(windows)
    graph = _traced(source, batches[0])
    nncf.disable_logging()
    if source.width <= _MAX_WIDTH_FOR_FIXED_SCALES:
        stored = _stored(source, _with_fixed_scales(graph.clone(), batches))
        if _distortion(source, stored, batches[:: -(-len(batches) // _CHECKED_BATCHES)]) <= _MAX_DISTORTION:
            return stored
    return _stored(source, nncf.compress_weights(graph, mode=nncf.CompressWeightsMode.INT8_ASYM))


def _traced(source: TorchEngine, example: Batch) -> openvino.Model:
    quieten_transformers()
    logging.getLogger("torch.utils.cpp_extension").setLevel(logging.ERROR)  # it would miss a GPU that nothing needs
    network = deepcopy(source.network).cpu().eval()
    network.transformer.set_input_embeddings(_Int8Table(network.transformer.get_input_embeddings().weight.detach()))
    # PyTorch would take a dimension of 1 for a fixed one.
    inputs = tuple(torch.from_numpy(np.resize(array, (max(len(array), 2), array.shape[1]))) for array in example.inputs)
    return openvino.convert_model(network, example_input=inputs, input=[[-1, -1]] * 4, dynamo=True)


def _with_fixed_scales(graph: openvino.Model, batches: Sequence[Batch]) -> openvino.Model:
    return nncf.quantize(
        graph,
        nncf.Dataset([batch.inputs for batch in batches]),
        subset_size=len(batches),
        model_type=nncf.ModelType.TRANSFORMER,
        # Attention's own products are small; they run faster in floating point.
        ignored_scope=nncf.Scope(patterns=[r".*aten\.(matmul|bmm).*"], validate=False),
        # 7-bit weights cannot saturate the 16-bit sums of x86 processors that lack VNNI.
        advanced_parameters=nncf.AdvancedQuantizationParameters(overflow_fix=nncf.OverflowFix.ENABLE),
    )


def _distortion(source: TorchEngine, stored: dict[str, Any], batches: Sequence[Batch]) -> float:
    """The error of the pieces' vectors, as a share of their spread."""

    def vectors(engine: WindowedEngine) -> np.ndarray:
        states = engine.run(batches, embeddings=False)
        return np.concatenate([state[batch.mask] for state, batch in zip(states, batches, strict=True)])

    exact, rounded = vectors(source), vectors(Int8Engine(source.window).from_bytes(srsly.msgpack_dumps(stored)))
    return float(np.linalg.norm(rounded - exact) / np.linalg.norm(exact - exact.mean(axis=0)))


def _stored(source: TorchEngine, graph: openvino.Model) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as scratch:
        xml = Path(scratch, "encoder.xml")
        openvino.save_model(graph, xml, compress_to_fp16=False)
        return {
            "network": xml.read_bytes(),
            "weights": xml.with_suffix(".bin").read_bytes(),
            "tokenizer": source.piecer.tokenizer_json,
            "width": source.width,
            "backbone": source.backbone,
        }

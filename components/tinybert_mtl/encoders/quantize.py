"""From the PyTorch engine to the int8 one."""

import tempfile
import warnings
from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any

import nncf
import openvino
import torch
from spacy.tokens import Doc

from .int8 import Int8Engine
from .pytorch import TorchEngine
from .torch_setup import quieten_transformers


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
    """What an `Int8Engine` stores. Each layer's scale is fixed on the `calibration` docs."""
    windows, _ = source.plan(calibration)
    samples = [batch.inputs for batch in Int8Engine(source.window).batches(windows)]
    quieten_transformers()
    network = deepcopy(source.network).cpu().eval()
    network.transformer.set_input_embeddings(_Int8Table(network.transformer.get_input_embeddings().weight.detach()))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the tracer warns about every shape check in transformers
        graph = openvino.convert_model(
            network, example_input=tuple(map(torch.from_numpy, samples[0])), input=[[-1, -1]] * 4
        )
    nncf.disable_logging()
    graph = nncf.quantize(
        graph,
        nncf.Dataset(samples),
        subset_size=len(samples),
        model_type=nncf.ModelType.TRANSFORMER,
        # Attention's own products are small; they run faster in floating point.
        ignored_scope=nncf.IgnoredScope(patterns=[".*aten::matmul.*"], validate=False),
        # 7-bit weights cannot saturate the 16-bit sums of x86 processors that lack VNNI.
        advanced_parameters=nncf.AdvancedQuantizationParameters(overflow_fix=nncf.OverflowFix.ENABLE),
    )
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

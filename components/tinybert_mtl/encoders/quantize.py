"""From the PyTorch engine to the int8 one."""

import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import nncf
import openvino
import torch
from spacy.tokens import Doc

from .int8 import Int8Engine
from .pytorch import TorchEngine
from .torch_setup import quieten_transformers


def quantize(source: TorchEngine, calibration: Sequence[Doc]) -> dict[str, Any]:
    """What an `Int8Engine` stores. Each layer's scale is fixed on the `calibration` docs."""
    windows, _ = source.plan(calibration)
    samples = [batch.inputs for batch in Int8Engine(source.window).batches(windows)]
    quieten_transformers()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the tracer warns about every shape check in transformers
        graph = openvino.convert_model(
            source.network.cpu().eval(), example_input=tuple(map(torch.from_numpy, samples[0])), input=[[-1, -1]] * 4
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
            "graph": xml.read_bytes(),
            "weights": xml.with_suffix(".bin").read_bytes(),
            "tokenizer": source.piecer.tokenizer_json,
            "width": source.width,
            "backbone": source.backbone,
        }

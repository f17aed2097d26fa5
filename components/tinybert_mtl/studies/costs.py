"""What an encoder costs to run, whatever its weights: parameters, speed and memory."""

import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import psutil
import spacy

from ..encoders.component import Encoder
from ..reports.page import Table

_WARM_UP_SHARE = 0.1


def cost_table(backbones: Sequence[str], texts: Sequence[str]) -> Table:
    """In PyTorch and float32 on the CPU, each backbone in a process of its own."""
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        rows = list(pool.map(_measure, backbones, [texts] * len(backbones)))
    return Table("Size, speed and memory", ["encoder", "parameters", "texts a second", "MB of memory"], rows)


def _measure(backbone: str, texts: Sequence[str]) -> tuple[str, int, int, int]:
    """Memory is what loading and running add to a process that has imported the libraries."""
    from transformers import AutoTokenizer, BertModel  # noqa: F401 (loaded lazily, and large)

    nlp = spacy.blank("en")
    encoder: Encoder = nlp.add_pipe("mtl_encoder", config={"model": {"backbone": backbone}})  # type: ignore[assignment]
    before = psutil.Process().memory_info().rss
    nlp.initialize()
    n_warm_up = int(len(texts) * _WARM_UP_SHARE)
    list(nlp.pipe(texts[:n_warm_up]))
    start = time.perf_counter()
    n_texts = sum(1 for _ in nlp.pipe(texts[n_warm_up:]))
    rate = n_texts / (time.perf_counter() - start)
    memory = psutil.Process().memory_info().rss - before
    n_parameters = sum(weights.numel() for weights in encoder.engine.network.transformer.parameters())
    return encoder.engine.backbone, n_parameters, round(rate), round(memory / 1e6)

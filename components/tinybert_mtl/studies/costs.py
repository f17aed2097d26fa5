"""What a model costs to run: size, speed and memory, each measured in a process of its own."""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

import psutil
import spacy
from spacy.language import Language

from ..encoders.component import bare_encoder, encoder_of
from ..heads.answering import answer_many
from ..heads.comparison import compare_many
from ..reports.page import Table

Rows = Sequence[tuple[str, ...]]
"""Single texts, or pairs."""
_MAX_ROWS, _MAX_CHARACTERS, _MAX_SECONDS, _WARM_UP_SHARE = 1000, 200_000, 10, 0.1


class Cost(NamedTuple):
    """`memory` is what loading and running add to a process that has imported the libraries."""

    megabytes: float
    memory: int
    rows_a_second: float


def pipeline_cost(name: str, rows: Rows, *, asks: bool) -> Cost:
    """With `asks`, the rows are questions with their contexts."""
    return _apart(partial(_pipeline_cost, name, rows, asks))


def cost_table(backbones: Sequence[str], texts: Sequence[str]) -> Table:
    """Of bare encoders, in PyTorch and float32 on the CPU."""
    rows = [_apart(partial(_backbone_cost, backbone, [(text,) for text in texts])) for backbone in backbones]
    return Table("Size, speed and memory", ["encoder", "parameters", "texts a second", "MB of memory"], rows)


def megabytes(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def _apart(job: Callable[[], Any]) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(job).result()


def _pipeline_cost(name: str, rows: Rows, asks: bool) -> Cost:
    nlp, rate, memory = _run(partial(spacy.load, name), rows, asks)
    return Cost(megabytes(Path(nlp.path or name)), memory, rate)


def _backbone_cost(backbone: str, rows: Rows) -> tuple[str, int, float, int]:
    from transformers import AutoTokenizer, BertModel  # noqa: F401 (loaded lazily, and large)

    nlp, rate, memory = _run(partial(bare_encoder, backbone), rows)
    engine: Any = getattr(encoder_of(nlp), "engine", None)
    return engine.backbone, sum(weights.numel() for weights in engine.network.transformer.parameters()), rate, memory


def _run(load: Callable[[], Language], rows: Rows, asks: bool = False) -> tuple[Language, float, int]:
    spacy.blank("en")  # imports every plugin
    before = psutil.Process().memory_info().rss
    nlp = load()

    def rate_on(part: Any) -> float:
        start = time.perf_counter()
        read_pairs = answer_many if asks else compare_many
        results: Iterable[Any] = read_pairs(nlp, part) if len(rows[0]) == 2 else nlp.pipe(text for (text,) in part)
        return sum(1 for _ in results) / (time.perf_counter() - start)

    n_characters = sum(len(text) for row in rows for text in row)
    sample = rows[:: math.ceil(max(len(rows) / _MAX_ROWS, n_characters / _MAX_CHARACTERS))]
    n_warm_up = int(len(sample) * _WARM_UP_SHARE)
    timed = sample[n_warm_up:]
    expected_seconds = len(timed) / rate_on(sample[: n_warm_up or 1])
    rate = rate_on(timed[:: math.ceil(expected_seconds / _MAX_SECONDS)])
    return nlp, round(rate) if rate >= 10 else rate, round((psutil.Process().memory_info().rss - before) / 1e6)

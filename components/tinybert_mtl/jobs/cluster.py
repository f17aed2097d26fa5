"""The same chunks on a Dask cluster."""

import threading
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path

from spacy.language import Language

from ..data.sources import Item
from ..extras import import_extra
from ..outputs.results import Entry
from .annotator import annotate_chunk, in_order
from .pipelines import load_pipeline, pipeline_checksum

# A worker's threads share its pipeline, whose memory zones are not thread-safe. The encoder uses all cores anyway.
_one_at_a_time = threading.Lock()


def annotate_on_cluster(
    address: str, chunks: Iterable[list[Item]], *, model: str, checksum: str, shapes: dict[str, str], with_docs: bool
) -> Iterator[list[Entry]]:
    """In order. Dask runs a lost worker's chunks again."""
    model = str(Path(model).resolve()) if Path(model).is_dir() else model
    with import_extra("distributed", "dask").Client(address, timeout=30) as client:
        futures = (
            client.submit(_on_worker, _Opaque(c), model, checksum, shapes, with_docs, pure=False) for c in chunks
        )
        yield from in_order(futures, lambda: 2 * max(len(client.nthreads()), 1))


class _Opaque:
    """Keeps Dask from searching users' rows for task keys."""

    def __init__(self, items: list[Item]) -> None:
        self.items = items


def _on_worker(chunk: _Opaque, model: str, checksum: str, shapes: dict[str, str], with_docs: bool) -> list[Entry]:
    with _one_at_a_time:
        return annotate_chunk(_pipeline(model, checksum), chunk.items, shapes, with_docs=with_docs)


@lru_cache(1)
def _pipeline(model: str, checksum: str) -> Language:
    nlp = load_pipeline(model)
    if pipeline_checksum(nlp) != checksum:
        raise ValueError(
            f"A worker's '{model}' is not the same pipeline as this machine's. Install the same wheel on all."
        )
    return nlp

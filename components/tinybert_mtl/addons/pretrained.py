"""A checkpoint of transformers inside an add-on."""

from collections.abc import Callable, Iterator, Sequence, Sized
from functools import cached_property
from pathlib import Path
from typing import Any

from ..extras import import_extra


class Pretrained:
    """It is read when it is first needed, so that a stored pipeline never asks the hub."""

    def __init__(self, source: str) -> None:
        import_extra("torch", "generate")
        self.source = source

    def read_model(self, source: str) -> Any:
        raise NotImplementedError

    @cached_property
    def _parts(self) -> tuple[Any, Any]:
        from ..encoders.torch_setup import limit_threads, quieten_transformers

        limit_threads()
        quieten_transformers()
        model = self.read_model(self.source).float().eval()
        tokenizer = import_extra("transformers", "generate").AutoTokenizer
        return model, tokenizer.from_pretrained(self.source, split_special_tokens=True)  # a typed [SEP] is text

    @property
    def model(self) -> Any:
        return self._parts[0]

    @property
    def tokenizer(self) -> Any:
        return self._parts[1]

    def max_pieces(self, ceiling: int) -> int:
        config = getattr(self.model.config, "encoder", self.model.config)
        return min(self.tokenizer.model_max_length, getattr(config, "max_position_embeddings", ceiling), ceiling)

    def save(self, folder: Path) -> None:
        for part in self._parts:
            part.save_pretrained(folder)

    def load(self, folder: Path) -> None:
        self.__dict__.pop("_parts", None)
        self.source = str(folder)
        _ = self._parts


def by_length(rows: Sequence[Sized], max_pieces: int, run: Callable[[list[int]], Sequence[Any]]) -> list[Any]:
    """Gives `run` the indices of rows of similar length, and returns its results in the order of the rows."""
    import torch

    def batches() -> Iterator[list[int]]:
        order = sorted(range(len(rows)), key=lambda i: -len(rows[i]))
        while order:
            n = max(max_pieces // max(len(rows[order[0]]), 16), 1)
            yield order[:n]
            del order[:n]

    with torch.inference_mode():
        results = {i: result for batch in batches() for i, result in zip(batch, run(batch), strict=True)}
    return [results[i] for i in range(len(rows))]

"""The engine that learns: a Hugging Face model in PyTorch."""

import os
from collections.abc import Collection, Iterator, Sequence
from typing import Any, Self

import numpy as np
import srsly
import torch
import transformers
from spacy.tokens import Doc
from spacy_transformers.data_classes import HFObjects
from spacy_transformers.layers.hf_shim import HFShim
from spacy_transformers.layers.transformer_model import huggingface_from_pretrained

from .backbone import public_name, resolve_backbone
from .engine import Channel, Update
from .network import MODEL_TYPES, Network
from .pieces import Piecer
from .torch_setup import choose_device, has_bf16, keep_freed_memory, limit_threads, quieten_transformers
from .windowed import WindowedEngine
from .windows import Batch, Windows


class TorchEngine(WindowedEngine):
    can_learn = True

    def __init__(self, requested_backbone: str, window: int, clean_tweets: bool = False) -> None:
        super().__init__(window, clean_tweets)
        self.requested_backbone = requested_backbone
        self.bf16 = False
        self._dropout = 0.0
        self._built_in = os.getpid()
        self._storage = HFShim(HFObjects(None, None, None))

    def initialize(self, lexicon: Any = None) -> None:
        if hasattr(self, "network"):
            return
        source = resolve_backbone(self.requested_backbone)
        quieten_transformers()
        pretrained = huggingface_from_pretrained(source, {}, {})
        config = pretrained.transformer.config
        if config.model_type not in MODEL_TYPES:
            raise ValueError(
                f"The backbone {source} is a {config.model_type} model. Choose one of {list(MODEL_TYPES)}."
            )
        if self.window > (max_pieces := Network(pretrained.transformer).max_pieces):
            raise ValueError(
                f"The window of {self.window} pieces is longer than the {max_pieces} that {source} can read. Lower "
                "the encoder's `window`."
            )
        self._storage = HFShim(pretrained)
        self._adopt(getattr(config, "described_as", None) or public_name(source))

    def _adopt(self, backbone: str) -> None:
        limit_threads()
        pretrained = self._storage._hfmodel
        self.backbone = backbone
        self.network = Network(pretrained.transformer.float()).eval()
        self.piecer = Piecer(pretrained.tokenizer.backend_tokenizer.to_str(), self.clean_tweets)
        self.width = pretrained.transformer.config.hidden_size

    @property
    def tokenizer(self) -> transformers.PreTrainedTokenizerBase:
        return self._storage._hfmodel.tokenizer

    def speed_up(self, gpu: int) -> None:
        device = choose_device(gpu)
        self.network.to(device)
        self.bf16 = has_bf16(device)
        keep_freed_memory()

    def _forward(self, batch: Batch, embeddings: bool) -> torch.Tensor:
        device = self.network.shapes.device
        inputs = (torch.from_numpy(array).to(device) for array in batch.inputs)
        with torch.autocast(device.type, torch.bfloat16, enabled=self.bf16):
            return self.network(*inputs, embeddings=embeddings).float()

    def batches(self, windows: Windows) -> list[Batch]:
        return list(windows.tight_batches(max_pieces=2048 if self.network.shapes.is_cpu else 8192))

    def run(self, batches: Sequence[Batch], *, embeddings: bool) -> Iterator[np.ndarray]:
        if os.getpid() != self._built_in:
            torch.set_num_threads(1)  # OpenMP would wait for threads that did not survive the fork
        self.network.eval()
        for batch in batches:
            with torch.no_grad():
                states = self._forward(batch, embeddings)
            yield states.cpu().numpy()

    def begin_update(self, docs: Sequence[Doc], channels: Collection[Channel], *, dropout: float) -> Update:
        windows, batches = self.plan(docs)
        if not self.network.training or dropout != self._dropout:
            self.network.train()
            self._dropout = dropout
            for module in self.network.modules():
                if isinstance(module, torch.nn.Dropout):
                    module.p = dropout
        states = [self._forward(batch, "embeddings" in channels) for batch in batches]
        pooled = windows.pool(batches, (state.detach().cpu().numpy() for state in states), self.pooled_width(channels))
        d_pooled = np.zeros_like(pooled)

        def backward() -> None:
            for state, d_state in zip(states, windows.unpool(batches, d_pooled), strict=True):
                state.backward(torch.from_numpy(d_state).to(state.device))

        return Update(self.split(windows, pooled, channels), self.split(windows, d_pooled, channels), backward)

    def export(self, config: dict[str, Any], sample: Sequence[Doc]) -> tuple[dict[str, Any], bytes]:
        from .quantize import quantize

        block = {
            "@architectures": "tinybert_mtl.Int8Encoder.v1",
            "window": self.window,
            "clean_tweets": self.clean_tweets,
        }
        return block, srsly.msgpack_dumps(quantize(self, sample))

    def to_bytes(self) -> bytes:
        if not hasattr(self, "network"):
            return srsly.msgpack_dumps({})
        shapes = self.network.shapes.detach().cpu().numpy()
        return srsly.msgpack_dumps({"backbone": self.backbone, "shapes": shapes, "model": self._storage.to_bytes()})

    def from_bytes(self, data: bytes) -> Self:
        if stored := srsly.msgpack_loads(data):
            self._storage.from_bytes(stored["model"])
            self._adopt(stored["backbone"])
            self.network.shapes.data.copy_(torch.tensor(stored["shapes"]))
        return self

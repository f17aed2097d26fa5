"""The engine that learns: a Hugging Face model in PyTorch."""

import os
from collections.abc import Callable, Iterator, Sequence
from typing import Self

import numpy as np
import srsly
import torch
import transformers
from spacy.tokens import Doc
from spacy_transformers.data_classes import HFObjects
from spacy_transformers.layers.hf_shim import HFShim
from spacy_transformers.layers.transformer_model import huggingface_from_pretrained

from .backbone import public_name, resolve_backbone
from .engine import Engine, Vectors
from .pieces import N_SHAPES, Piecer
from .windows import Batch, Windows


class Network(torch.nn.Module):
    """The backbone, with a small embedding of letter case added to its (often uncased) input."""

    def __init__(self, transformer: transformers.PreTrainedModel) -> None:
        super().__init__()
        transformer.set_attn_implementation("eager")  # faster than SDPA in bf16 on a CPU
        self.transformer = transformer
        words = transformer.get_input_embeddings()
        # Frozen, they keep the words that training never saw in step with those it did, and halve the optimiser's work.
        words.requires_grad_(False)
        self.shapes = torch.nn.Parameter(torch.zeros(N_SHAPES, words.embedding_dim, device=transformer.device))

    def forward(
        self, ids: torch.Tensor, shapes: torch.Tensor, segments: torch.Tensor, mask: torch.Tensor
    ) -> torch.Tensor:
        embedded = self.transformer.get_input_embeddings()(ids) + torch.nn.functional.embedding(shapes, self.shapes)
        # Ready to add to the attention scores: transformers would build it with branches that tracing cannot follow.
        bias = (mask[:, None, None, :] - 1) * 1e4
        return self.transformer(inputs_embeds=embedded, token_type_ids=segments, attention_mask=bias).last_hidden_state


class TorchEngine(Engine):
    def __init__(self, requested_backbone: str, window: int) -> None:
        super().__init__(window)
        self.requested_backbone = requested_backbone
        self.dropout = 0.0
        self.bf16 = False
        self._built_in = os.getpid()
        self._storage = HFShim(HFObjects(None, None, None))

    def initialize(self) -> None:
        if hasattr(self, "network"):
            return
        source = resolve_backbone(self.requested_backbone)
        # A checkpoint's unused weights (pre-training heads, a classifier) would be reported as if they were a fault.
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        pretrained = huggingface_from_pretrained(source, {}, {})
        config = pretrained.transformer.config
        if config.model_type != "bert":
            raise ValueError(f"The backbone {source} is a {config.model_type} model. Choose one of type bert.")
        if self.window > config.max_position_embeddings:
            raise ValueError(
                f"The window of {self.window} pieces is longer than the {config.max_position_embeddings} that "
                f"{source} can read. Lower the encoder's `window`."
            )
        self._storage = HFShim(pretrained)
        self._adopt(public_name(source))

    def _adopt(self, backbone: str) -> None:
        pretrained = self._storage._hfmodel
        self.backbone = backbone
        self.network = Network(pretrained.transformer.float())
        self.piecer = Piecer(pretrained.tokenizer.backend_tokenizer.to_str())
        self.width = pretrained.transformer.config.hidden_size

    def _forward(self, batch: Batch) -> torch.Tensor:
        device = self.network.shapes.device
        inputs = (torch.from_numpy(array).to(device) for array in batch.inputs)
        with torch.autocast(device.type, torch.bfloat16, enabled=self.bf16):
            return self.network(*inputs).float()

    @staticmethod
    def batches(windows: Windows) -> list[Batch]:
        return list(windows.tight_batches(max_pieces=2048))

    def run(self, batches: Sequence[Batch]) -> Iterator[np.ndarray]:
        if os.getpid() != self._built_in:
            torch.set_num_threads(1)  # OpenMP would wait for threads that did not survive the fork
        self.network.eval()
        for batch in batches:
            with torch.no_grad():
                states = self._forward(batch)
            yield states.cpu().numpy()

    def begin_update(self, docs: Sequence[Doc]) -> tuple[Vectors, Callable[[Vectors], None]]:
        windows, batches = self.plan(docs)
        for module in self.network.modules():
            module.training = True
            if isinstance(module, torch.nn.Dropout):
                module.p = self.dropout
        states = [self._forward(batch) for batch in batches]

        def backprop(d_vectors: Vectors) -> None:
            for state, d_state in zip(states, windows.unpool(batches, d_vectors), strict=True):
                state.backward(torch.from_numpy(d_state).to(state.device))

        return windows.pool(batches, (state.detach().cpu().numpy() for state in states), self.width), backprop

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

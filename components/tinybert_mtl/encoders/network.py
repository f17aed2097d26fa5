"""A Hugging Face model of any supported family behind one signature."""

import re
from typing import Any

import torch
import transformers

from .pieces import N_SHAPES

MODEL_TYPES = ("albert", "bert", "distilbert", "gpt2", "roberta", "xlnet")
_MASKED = -1e4


class Network(torch.nn.Module):
    """The backbone, with a small embedding of letter case added to its (often uncased) input.

    A row may hold several windows, which do not see each other: a new one starts wherever `places` is 0. Padding is
    always on the right. XLNet's tokenizer puts it on the left, but its positions are relative.
    """

    def __init__(self, transformer: transformers.PreTrainedModel) -> None:
        super().__init__()
        transformer.set_attn_implementation("eager")  # faster than SDPA in bf16 on a CPU
        self.transformer = transformer
        width = transformer.get_input_embeddings().embedding_dim
        self.shapes = torch.nn.Parameter(torch.zeros(N_SHAPES, width, device=transformer.device))

    @property
    def max_pieces(self) -> float:
        config = self.transformer.config
        if config.model_type == "xlnet":
            return float("inf")
        return config.max_position_embeddings - self._first_position

    @property
    def _first_position(self) -> int:
        config = self.transformer.config
        return config.pad_token_id + 1 if config.model_type == "roberta" else 0

    def depths(self) -> dict[torch.nn.Parameter, int]:
        """How many layers stand above each of the backbone's weights. ALBERT's one layer stands for all."""
        named = dict(self.transformer.named_parameters())
        layers = {name: int(found[1]) for name in named if (found := re.search(r"\b(?:layer|h)\.(\d+)\.", name))}
        top = max(layers.values(), default=0)
        is_input = re.compile(r"embedding|^w[pt]e").search
        return {weights: top - layers.get(name, -1 if is_input(name) else top) for name, weights in named.items()}

    def forward(
        self,
        ids: torch.Tensor,
        shapes: torch.Tensor,
        segments: torch.Tensor,
        places: torch.Tensor,
        embeddings: bool = False,
    ) -> torch.Tensor:
        embedded = self.transformer.get_input_embeddings()(ids) + torch.nn.functional.embedding(shapes, self.shapes)
        output = self.transformer(
            inputs_embeds=embedded, output_hidden_states=embeddings, **self._inputs(segments, places)
        )
        last = output.last_hidden_state
        return torch.cat([last, output.hidden_states[0]], dim=-1) if embeddings else last

    def _inputs(self, segments: torch.Tensor, places: torch.Tensor) -> dict[str, Any]:
        config = self.transformer.config
        windows = (places == 0).cumsum(dim=1)
        unseen = windows[:, :, None] != windows[:, None, :]
        if config.model_type == "xlnet":
            return {"token_type_ids": segments, "perm_mask": unseen.float(), "use_mems": False}
        inputs: dict[str, Any] = {"position_ids": places + self._first_position}
        if config.model_type == "gpt2":
            unseen = unseen | (places[:, :, None] < places[:, None, :])
            inputs["use_cache"] = False
        elif config.model_type != "distilbert":
            inputs["token_type_ids"] = segments if config.type_vocab_size > 1 else segments * 0
        # Ready to add to the attention scores: transformers builds it with branches that tracing cannot follow.
        return inputs | {"attention_mask": unseen[:, None].float() * _MASKED}

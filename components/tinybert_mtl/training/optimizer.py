"""The PyTorch optimiser for the encoder."""

import io

import torch

from ..encoders.pytorch import TorchEngine

_MAX_GRADIENT_NORM = 1.0


class EncoderOptimizer:
    """Fused AdamW with one gradient norm over the whole encoder; Thinc's would clip each tensor alone."""

    def __init__(self, engine: TorchEngine, *, layer_decay: float, word_factor: float, case_factor: float) -> None:
        network = engine.network
        words = network.transformer.get_input_embeddings().weight
        depths = network.depths()
        groups = [
            {
                "params": [p for p, own in depths.items() if own == depth and p is not words],
                "factor": layer_decay**depth,
            }
            for depth in sorted(set(depths.values()))
        ]
        for weights, factor in ((network.shapes, case_factor), (words, word_factor)):
            if weights.requires_grad_(factor > 0).requires_grad:
                groups.append({"params": [weights], "factor": factor})
        self._adam = torch.optim.AdamW(groups, fused=True)
        self._parameters = [parameter for group in self._adam.param_groups for parameter in group["params"]]

    def step(self, learn_rate: float) -> None:
        norm = torch.nn.utils.get_total_norm([p.grad for p in self._parameters if p.grad is not None], foreach=True)
        if not norm.isfinite():
            raise FloatingPointError("Training diverged: the encoder's gradient is not finite. Lower its learn_rate.")
        if norm > 0:  # momentum would move an encoder that no head had a label for
            torch.nn.utils.clip_grads_with_norm_(self._parameters, _MAX_GRADIENT_NORM, norm, foreach=True)
            for group in self._adam.param_groups:
                group["lr"] = learn_rate * group["factor"]
            self._adam.step()
        self._adam.zero_grad()

    def to_bytes(self) -> bytes:
        """The weights that learn, and their moments."""
        buffer = io.BytesIO()
        torch.save({"weights": [p.data for p in self._parameters], "adam": self._adam.state_dict()}, buffer)
        return buffer.getvalue()

    def from_bytes(self, data: bytes) -> None:
        stored = torch.load(io.BytesIO(data), map_location="cpu", weights_only=True)
        for parameter, weights in zip(self._parameters, stored["weights"], strict=True):
            parameter.data.copy_(weights)
        self._adam.load_state_dict(stored["adam"])

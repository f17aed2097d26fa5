"""The PyTorch optimiser for the encoder."""

import ctypes
import io
import platform

import torch

from ..encoders.pytorch import TorchEngine

_MAX_GRADIENT_NORM = 1.0
# The letter-case embedding starts from nothing, so it needs a higher rate than the pretrained layers.
_NEW_WEIGHTS_FACTOR = 5.0


class EncoderOptimizer:
    """Fused AdamW with one gradient norm over the whole encoder; Thinc's would clip each tensor alone."""

    def __init__(self, engine: TorchEngine, *, layer_decay: float, gpu: int) -> None:
        network = engine.network
        if gpu >= 0:
            if not torch.accelerator.is_available() or gpu >= torch.accelerator.device_count():
                raise ValueError(f"PyTorch finds no GPU {gpu}. Install a build of it for your GPU, or set gpu to -1.")
            network.to(torch.device(torch.accelerator.current_accelerator().type, gpu))
        engine.bf16 = _has_bf16(network.shapes.device)
        _keep_freed_memory()
        stack = [network.transformer.embeddings, *network.transformer.encoder.layer]
        groups = [
            {"params": [p for p in layer.parameters() if p.requires_grad], "factor": layer_decay**depth}
            for depth, layer in enumerate(reversed(stack))
        ]
        groups.append({"params": [network.shapes], "factor": _NEW_WEIGHTS_FACTOR})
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


def _has_bf16(device: torch.device) -> bool:
    """Whether bfloat16 is native. Emulated, it is slower than float32."""
    if device.type == "cpu":
        return any(torch.cpu.get_capabilities().get(feature) for feature in ("avx512_bf16", "amx_bf16"))
    return device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)


def _keep_freed_memory() -> None:
    """glibc hands each step's tensors back to the system, and faulting them in again costs a fifth of the step."""
    if platform.libc_ver()[0] == "glibc":
        m_trim_threshold, m_mmap_threshold = -1, -3
        ctypes.CDLL(None).mallopt(m_trim_threshold, 1 << 30)
        ctypes.CDLL(None).mallopt(m_mmap_threshold, 1 << 25)

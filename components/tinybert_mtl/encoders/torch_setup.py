"""Setting up PyTorch and transformers for the machine at hand."""

import ctypes
import platform

import torch
import transformers

from .threads import n_threads


def choose_device(gpu: int) -> torch.device:
    """-1 is the CPU."""
    if gpu < 0:
        return torch.device("cpu")
    if not torch.accelerator.is_available() or gpu >= torch.accelerator.device_count():
        raise ValueError(f"PyTorch finds no GPU {gpu}. Install a build of it for your GPU, or set gpu to -1.")
    return torch.device(torch.accelerator.current_accelerator().type, gpu)


def has_bf16(device: torch.device) -> bool:
    """Whether bfloat16 is native. Emulated, it is slower than float32."""
    if device.type == "cpu":
        return any(torch.cpu.get_capabilities().get(feature) for feature in ("avx512_bf16", "amx_bf16"))
    return device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)


def limit_threads() -> None:
    if (n := n_threads(torch.get_num_threads())) != torch.get_num_threads():
        torch.set_num_threads(n)


def keep_freed_memory() -> None:
    """glibc hands each step's tensors back to the system, and faulting them in again costs a fifth of the step."""
    if platform.libc_ver()[0] == "glibc":
        m_trim_threshold, m_mmap_threshold = -1, -3
        ctypes.CDLL(None).mallopt(m_trim_threshold, 1 << 30)
        ctypes.CDLL(None).mallopt(m_mmap_threshold, 1 << 25)


def quieten_transformers() -> None:
    """A checkpoint's unused weights (pre-training heads, a classifier) would be reported as if they were a fault."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()

"""Weights in 8 or 4 bits, with a scale for each row."""

import zlib
from typing import Any

import numpy as np

# Clipping a row's extremes leaves finer steps for the rest.
_CLIPS = np.linspace(0.6, 1, 9, dtype=np.float32)


def compact(weights: np.ndarray, bits: int) -> dict[str, Any]:
    rows, limit = weights.reshape(-1, weights.shape[-1]), 2 ** (bits - 1) - 1

    def codes(scales: np.ndarray) -> np.ndarray:
        return np.clip(np.rint(rows / np.where(scales, scales, 1)), -limit - 1, limit)

    candidates = (_CLIPS[:, None, None] * np.abs(rows).max(axis=1, keepdims=True) / limit).astype(np.float16)
    errors = [((codes(scales) * scales - rows) ** 2).sum(axis=1) for scales in candidates]
    scales = candidates[np.argmin(errors, axis=0), np.arange(len(rows))]
    # Huffman coding alone packs the codes into their entropy, which is less than `bits`.
    packer = zlib.compressobj(strategy=zlib.Z_HUFFMAN_ONLY)
    packed = packer.compress(codes(scales).astype(np.int8).tobytes()) + packer.flush()
    return {"shape": weights.shape, "scales": scales, "codes": packed}


def expand(stored: dict[str, Any]) -> np.ndarray:
    codes = np.frombuffer(zlib.decompress(stored["codes"]), np.int8).reshape(len(stored["scales"]), -1)
    return (codes * stored["scales"].astype(np.float32)).reshape(stored["shape"])

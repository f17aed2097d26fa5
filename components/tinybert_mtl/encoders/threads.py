"""How many threads an encoder may use."""

import os

VARIABLE = "TINYBERT_MTL_THREADS"


def n_threads(default: int) -> int:
    """The user's number or else the runtime's `default`, within the CPU affinity and a container's quota."""
    if wanted := os.environ.get(VARIABLE, "").strip():
        if not wanted.isdecimal() or int(wanted) < 1:
            raise ValueError(f"{VARIABLE} must be a whole number from 1 up, not '{wanted}'.")
        return int(wanted)
    import joblib

    return min(default, joblib.cpu_count())

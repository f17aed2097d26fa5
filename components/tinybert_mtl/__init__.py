"""One small encoder for sentiment, POS tags, entities, paraphrase and similarity in spaCy."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

# These libraries report usage unless told otherwise before they are imported.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
# For a checkpoint with no safetensors file, such as TinyBERT's, transformers would ask a web service to make one.
os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "1"

if TYPE_CHECKING:
    from .heads.comparison import Comparison, compare, compare_many, rank
    from .heads.duplicates import find_duplicates
    from .heads.textcat import Prediction

__all__ = ["Comparison", "Prediction", "compare", "compare_many", "find_duplicates", "rank"]


def __getattr__(name: str) -> Any:
    """Imported on first use, so that the command's --help does not wait for spaCy."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = {"Prediction": "textcat", "find_duplicates": "duplicates"}.get(name, "comparison")
    return getattr(import_module(f".heads.{module}", __name__), name)

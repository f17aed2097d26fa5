"""One small encoder for sentiment, POS tags, entities, paraphrase and similarity in spaCy."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

# These libraries report usage unless told otherwise before they are imported.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
# For a checkpoint with no safetensors file, such as TinyBERT's, transformers would ask a web service to make one.
os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "1"
# On a GPU, transformers would download code from the hub and run it, and fail without a connection.
os.environ.setdefault("USE_HUB_KERNELS", "NO")
# Numba, which topics use, would borrow OpenVINO's TBB. On one core, a program that has forked then never exits.
os.environ.setdefault("NUMBA_THREADING_LAYER_PRIORITY", "omp workqueue tbb")

if TYPE_CHECKING:
    from .addons.next_word import next_words, next_words_many
    from .addons.summaries import summarize, summarize_many
    from .addons.topics import Topic, fit_topics
    from .heads.answering import answer, answer_many
    from .heads.answers import Answer
    from .heads.comparison import Comparison, compare, compare_many, rank
    from .heads.duplicates import find_duplicates
    from .heads.textcat import Prediction

__all__ = [
    "Answer",
    "Comparison",
    "Prediction",
    "Topic",
    "answer",
    "answer_many",
    "compare",
    "compare_many",
    "find_duplicates",
    "fit_topics",
    "next_words",
    "next_words_many",
    "rank",
    "summarize",
    "summarize_many",
]
_MODULES = (
    *("heads.textcat", "heads.comparison", "heads.duplicates", "heads.answering"),
    *("addons.summaries", "addons.topics", "addons.next_word"),
)


def __getattr__(name: str) -> Any:
    """Imported on first use, so that the command's --help does not wait for spaCy."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    modules = (import_module(f".{module}", __name__) for module in _MODULES)
    return next(getattr(module, name) for module in modules if hasattr(module, name))

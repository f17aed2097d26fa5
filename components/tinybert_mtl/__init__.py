"""One small encoder for sentiment, POS tags, entities, paraphrase and similarity in spaCy."""

import os

# These libraries report usage unless told otherwise before they are imported.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
# For a checkpoint with no safetensors file, such as TinyBERT's, transformers would ask a web service to make one.
os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "1"

from .heads.comparison import Comparison, compare, compare_many, rank
from .heads.textcat import Prediction

__all__ = ["Comparison", "Prediction", "compare", "compare_many", "rank"]

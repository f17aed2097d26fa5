"""Opening the pipeline that a user names."""

import hashlib
from pathlib import Path

import spacy
from spacy.language import Language

from ..heads.running import heads_of


def load_pipeline(name: str) -> Language:
    if not spacy.util.is_package(name) and not Path(name, "config.cfg").is_file():
        raise ValueError(
            f"'{name}' is neither an installed pipeline nor a pipeline's folder. `python scripts/install.py` builds "
            "and installs en_tinybert_mtl."
        )
    nlp = spacy.load(name)
    if not heads_of(nlp):
        raise ValueError(f"'{name}' has no tinybert-mtl heads. Its pipes are {nlp.pipe_names}.")
    return nlp


def pipeline_checksum(nlp: Language) -> str:
    """Tells pipelines apart even under one name and version: no two runs give the same head weights."""
    return hashlib.sha256(b"".join(head.to_bytes(exclude=["vocab"]) for head in heads_of(nlp))).hexdigest()

"""A trained pipeline to one that runs without PyTorch and holds nothing of its training."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import spacy
from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import load_model_from_config
from spacy.vocab import Vocab
from thinc.api import Config

from ..data.corpus import Corpus
from ..docs import pair_boundary
from ..encoders.component import Encoder, library_requirement
from ..encoders.pytorch import TorchEngine
from ..encoders.quantize import quantize
from ..folders import replace_folder
from ..heads.vector import VectorObjective
from ..training.trainer import Trainer

_CALIBRATION_DOCS = 600


def export(trained: Path, corpus: Path, output: Path) -> None:
    """Write the int8 pipeline to `output`. Its scales are fixed on texts from the corpus's training split."""
    nlp = to_int8_on_corpus(spacy.load(trained), corpus)
    with replace_folder(output, marker="config.cfg") as folder:
        nlp.to_disk(folder)


def to_int8_on_corpus(source: Language, corpus: Path) -> Language:
    return to_int8(source, list(_calibration_docs(Corpus(corpus), source.vocab)))


def to_int8(source: Language, calibration: Sequence[Doc]) -> Language:
    engines = {name: pipe.engine for name, pipe in source.components if isinstance(pipe, Encoder)}
    learnt = {name: engine for name, engine in engines.items() if isinstance(engine, TorchEngine)}
    if not learnt:
        raise ValueError("Only a pipeline with a tinybert_mtl.TorchEncoder.v1 encoder can be exported.")
    names = [name for name, pipe in source.components if not isinstance(pipe, Trainer | VectorObjective)]
    trained_config = source.config.interpolate()
    components = {name: trained_config["components"][name] for name in names}
    for name, engine in learnt.items():
        components[name]["model"] = {"@architectures": "tinybert_mtl.Int8Encoder.v1", "window": engine.window}
    config = {
        "nlp": {**trained_config["nlp"], "pipeline": names},
        "components": components,
        # The other sections hold local paths, and fall back to spaCy's defaults; `debug config` needs these two.
        "paths": {"train": "train.spacy", "dev": "dev.spacy"},
    }
    # A new pipeline has a new vocab, without the words of the corpus.
    nlp = load_model_from_config(Config(config), auto_fill=True)
    _copy_state(source.tokenizer, nlp.tokenizer)
    for name, pipe in nlp.components:
        if name in learnt:
            encoder: Any = pipe
            encoder.engine.adopt(quantize(learnt[name], calibration))
            encoder.model.initialize()
        else:
            _copy_state(source.get_pipe(name), pipe)
    nlp._link_components()
    nlp.meta.update(source.meta, requirements=[library_requirement()], performance={})
    return nlp


def _copy_state(source: Any, target: Any) -> None:
    if hasattr(source, "to_bytes"):
        target.from_bytes(source.to_bytes(exclude=["vocab"]), exclude=["vocab"])


def _calibration_docs(corpus: Corpus, vocab: Vocab) -> Iterator[Doc]:
    for name, size in corpus.sizes("train").items():
        n_docs = _CALIBRATION_DOCS // len(corpus.sizes("train"))
        stride = max(min(size, corpus.manifest["shard_size"]) // n_docs, 1)
        docs = list(islice(corpus.docs("train", name, vocab), 0, stride * n_docs, stride))
        yield from docs
        if pair_boundary(docs[0]) is None:  # full windows too
            yield Doc(vocab, words=[token.text for doc in docs[:16] for token in doc])

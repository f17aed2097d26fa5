"""A trained pipeline to one that runs without PyTorch and holds nothing of its training."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import spacy
from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import load_model_from_config
from thinc.api import Config

from ..data.augment import plain_example
from ..data.corpus import Corpus
from ..encoders.component import Encoder, library_requirement
from ..folders import replace_folder
from ..heads.objectives import Objective
from ..training.trainer import Trainer
from .calibrate import calibrate

_SAMPLE_DOCS = 600


def export(trained: Path, corpus: Path, output: Path) -> None:
    """Write the int8 pipeline to `output`. Its scales are fixed on texts from the corpus's training split, and its
    probabilities on the validation split."""
    nlp = to_int8_on_corpus(spacy.load(trained), corpus)
    with replace_folder(output, marker="config.cfg") as folder:
        nlp.to_disk(folder)


def to_int8_on_corpus(source: Language, corpus: Path) -> Language:
    docs = Corpus(corpus)
    nlp = to_int8(source, list(docs.sample(source.vocab, _SAMPLE_DOCS)))
    # The source's vocab, so that the new one learns no word of the corpus.
    golds = (gold for name in docs.sizes("validation") for gold in docs.docs("validation", name, source.vocab))
    calibrate(nlp, [plain_example(gold) for gold in golds])
    return nlp


def to_int8(source: Language, calibration: Sequence[Doc]) -> Language:
    engines = {name: pipe.engine for name, pipe in source.components if isinstance(pipe, Encoder)}
    learnt = {name: engine for name, engine in engines.items() if engine.can_learn}
    if not learnt:
        raise ValueError("Only a pipeline with a trained `mtl_encoder` pipe can be exported, and only once.")
    names = [name for name, pipe in source.components if not isinstance(pipe, Trainer | Objective)]
    trained_config = source.config.interpolate()
    components = {name: trained_config["components"][name] for name in names}
    stored = {}
    for name, engine in learnt.items():
        components[name]["model"], stored[name] = engine.export(components[name]["model"], calibration)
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
            encoder.engine.from_bytes(stored[name])
            encoder.model.initialize()
        else:
            _copy_state(source.get_pipe(name), pipe)
    nlp._link_components()
    nlp.meta.update(source.meta, requirements=[library_requirement()], performance={})
    return nlp


def _copy_state(source: Any, target: Any) -> None:
    if hasattr(source, "to_bytes"):
        target.from_bytes(source.to_bytes(exclude=["vocab"]), exclude=["vocab"])

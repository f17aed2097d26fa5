"""The pipelines behind the commands `answer`, `summarize` and `next-word`."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import spacy
from spacy.language import Language

from ..addons.next_word import WordPredictor, predictor_of
from ..addons.summaries import AbstractiveSummarizer, check_length, ensure_summarizer
from ..data.labelled import read_labelled
from ..data.tasks import Task
from ..encoders.backbone import public_name
from ..encoders.component import Encoder, library_requirement
from ..heads.add_on import AddOn
from ..heads.answering import answer_head
from .annotate import Loaded
from .pipelines import load_pipeline


def pipeline_of(
    kind: str, checkpoints: Sequence[str], name: str | None = None, *, warm_start: bool = False
) -> Language:
    """With one component, which writes summaries or predicts words."""
    nlp, names = spacy.blank("en"), [*map(public_name, checkpoints)]
    # The config gets the names that may be published, and the component the real paths.
    own = {"checkpoint": names[0]} if kind == "summary" else {"checkpoints": names} if names else {}
    pipe: Any = nlp.add_pipe(f"mtl_{kind}", name or kind, config=own)
    for pretrained, source in zip(pipe.checkpoints, checkpoints, strict=False):
        pretrained.source = source
    for pretrained in pipe.checkpoints:
        pretrained.warm_start = warm_start
        _ = pretrained.model  # a checkpoint that does not suit is refused before any row is read
    nlp.meta["backbone"] = " + ".join(public_name(pretrained.source) for pretrained in pipe.checkpoints)
    nlp.meta["requirements"] = [library_requirement("[generate]")]
    return nlp


def alone(nlp: Language, pipe: AddOn) -> Loaded:
    """With every pipe disabled that `pipe` does not need."""
    for name, other in nlp.pipeline:
        if other is not pipe and (pipe.checkpoints or not isinstance(other, Encoder)):
            nlp.disable_pipe(name)
    return nlp, {pipe.extension: pipe.shape}


def for_answers(model: str, head: str | None) -> Loaded:
    nlp = load_pipeline(model)
    return nlp, {answer_head(nlp, head).name: "answer"}


def for_summaries(model: str, checkpoint: str | None, n_sentences: int | None) -> Loaded:
    nlp = pipeline_of("summary", [checkpoint]) if checkpoint else load_pipeline(model)
    pipe = ensure_summarizer(nlp)
    check_length(n_sentences, is_abstractive=isinstance(pipe, AbstractiveSummarizer))
    if n_sentences:
        pipe.cfg["n_sentences"] = n_sentences
    return alone(nlp, pipe)


def for_next_words(
    model: str | None, checkpoints: Sequence[str], n: int, fit_file: Path | None, say: Callable[[str], None]
) -> Loaded:
    nlp = load_pipeline(model) if model else pipeline_of("next_word", checkpoints)
    pipe = predictor_of(nlp)
    pipe.cfg["n"] = n
    if fit_file:
        say(fit_vote(pipe, Task(fit_file, kind="next_word")))
    return alone(nlp, pipe)


def fit_vote(pipe: WordPredictor, task: Task) -> str:
    """Returns the votes in words."""
    records = read_labelled(task, task.train).records
    pipe.fit([record.texts[0] for record in records], [record.labels["next_word"] for record in records])
    votes = zip(pipe.nlp.get_pipe_config(pipe.name)["checkpoints"], pipe.cfg["votes"], strict=True)
    return f"Votes, from {len(records):,} sentences: {', '.join(f'{name} {vote:.3f}' for name, vote in votes)}."

"""The pipelines behind the commands `answer`, `summarize` and `next-word`, and training for summaries."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import spacy
from spacy.language import Language

from ..addons.next_word import WordPredictor, predictor_of
from ..addons.summaries import AbstractiveSummarizer, check_length, ensure_summarizer
from ..addons.topics import TopicFinder, fit_topics
from ..data.labelled import read_labelled
from ..data.own import OwnTask
from ..data.tasks import Task
from ..encoders.backbone import public_name, resolve_backbone
from ..encoders.component import Encoder, library_requirement
from ..heads.add_on import AddOn
from ..heads.answers import answer_head
from ..pipes import first_pipe
from ..training.recipe import Recipe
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


def _alone(nlp: Language, pipe: AddOn) -> Loaded:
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
    return _alone(nlp, pipe)


def for_next_words(
    model: str | None, checkpoints: Sequence[str], n: int, fit_file: Path | None, say: Callable[[str], None]
) -> Loaded:
    nlp = load_pipeline(model) if model else pipeline_of("next_word", checkpoints)
    pipe = predictor_of(nlp)
    pipe.cfg["n"] = n
    if fit_file:
        say(fit_vote(pipe, Task(fit_file, kind="next_word")))
    return _alone(nlp, pipe)


def fit_vote(pipe: WordPredictor, task: Task) -> str:
    """Returns the votes in words."""
    records = read_labelled(task, task.train).records
    pipe.fit([record.texts[0] for record in records], [record.labels["next_word"] for record in records])
    votes = zip(pipe.nlp.get_pipe_config(pipe.name)["checkpoints"], pipe.cfg["votes"], strict=True)
    return f"Votes, from {len(records):,} sentences: {', '.join(f'{name} {vote:.3f}' for name, vote in votes)}."


def with_add_on(
    task: Task, *, pipeline: str | None = None, backbones: Sequence[str] = (), say: Callable[[str], None] = print
) -> Language:
    """An entrant of a study: a `pipeline`, given the component if it lacks it, or a new one of `backbones`."""
    if task.kind == "topic":
        nlp = load_pipeline(pipeline) if pipeline else _bare_encoder(backbones[0])
        return _alone(nlp, _topic_finder(nlp, task))[0]
    nlp = load_pipeline(pipeline) if pipeline else pipeline_of(str(task.kind), backbones)
    if task.kind == "summary":
        return _alone(nlp, ensure_summarizer(nlp))[0]
    if len(backbones) > 1:
        say(fit_vote(predictor_of(nlp), task))
    return _alone(nlp, predictor_of(nlp))[0]


def _bare_encoder(backbone: str) -> Language:
    nlp = spacy.blank("en")
    nlp.add_pipe("mtl_encoder", "transformer", config={"model": {"backbone": backbone}})
    nlp.initialize()
    return nlp


def _topic_finder(nlp: Language, task: Task) -> TopicFinder:
    """The pipeline's own, or one with a topic for each keyword of the task."""
    if finder := first_pipe(nlp, TopicFinder):
        return finder
    records = read_labelled(task, task.train).records
    n_keywords = len({record.labels["topic"] for record in records})
    return fit_topics(nlp, (record.texts[0] for record in records), max_topics=max(n_keywords, 2))


def _rows(task: OwnTask, split: str) -> list[tuple[str, str]]:
    return [(record.texts[0], record.labels[task.name]) for record in getattr(task.splits, split)]


def add_extractor(nlp: Language, task: OwnTask) -> None:
    pipe: Any = nlp.add_pipe("mtl_summary", task.name)
    pipe.fit(*zip(*_rows(task, "train"), strict=True))


def train_writer(task: OwnTask, recipe: Recipe, say: Callable[[str], None]) -> Language:
    nlp = pipeline_of("summary", [resolve_backbone(recipe.backbone)], task.name, warm_start=True)
    from ..training.seq2seq import fine_tune

    pipe: Any = nlp.get_pipe(task.name)
    train, validation = _rows(task, "train"), _rows(task, "validation")
    pipe.cfg["training"] = fine_tune(
        pipe.checkpoints[0], train, validation, minutes=recipe.minutes, gpu=recipe.gpu, say=say
    )
    nlp.meta.update(steps=pipe.cfg["training"]["steps"], description="Writes summaries", license="Not stated")
    return nlp

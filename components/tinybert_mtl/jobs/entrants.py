"""The pipelines that enter a study of summaries, topics or next words."""

from collections.abc import Callable, Sequence

from spacy.language import Language

from ..addons.next_word import predictor_of
from ..addons.summaries import ensure_summarizer
from ..addons.topics import TopicFinder, fit_topics
from ..data.labelled import read_labelled
from ..data.tasks import Task
from ..encoders.component import bare_encoder
from ..pipes import first_pipe
from .add_ons import alone, fit_vote, pipeline_of
from .pipelines import load_pipeline


def with_add_on(
    task: Task, *, pipeline: str | None = None, backbones: Sequence[str] = (), say: Callable[[str], None] = print
) -> Language:
    """An entrant of a study: a `pipeline`, given the component if it lacks it, or a new one of `backbones`."""
    if task.kind == "topic":
        nlp = load_pipeline(pipeline) if pipeline else bare_encoder(backbones[0])
        return alone(nlp, _topic_finder(nlp, task))[0]
    nlp = load_pipeline(pipeline) if pipeline else pipeline_of(str(task.kind), backbones)
    if task.kind == "summary":
        return alone(nlp, ensure_summarizer(nlp))[0]
    if len(backbones) > 1:
        say(fit_vote(predictor_of(nlp), task))
    return alone(nlp, predictor_of(nlp))[0]


def _topic_finder(nlp: Language, task: Task) -> TopicFinder:
    """The pipeline's own, or one with a topic for each keyword of the task."""
    if finder := first_pipe(nlp, TopicFinder):
        return finder
    records = read_labelled(task, task.train).records
    n_keywords = len({record.labels["topic"] for record in records})
    return fit_topics(nlp, (record.texts[0] for record in records), max_topics=max(n_keywords, 2))

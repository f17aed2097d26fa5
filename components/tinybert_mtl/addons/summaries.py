"""`doc._.summary`: the component, and its scores."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import islice
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc

from ..extras import import_extra
from ..heads.add_on import AddOn
from ..pipes import first_pipe
from .abstractive import Writer
from .extractive import NEWS, best_sentences, fit_salience, sentences
from .vectors import encoded


class Summarizer(AddOn):
    measures = {  # noqa: RUF012
        "rouge1": "ROUGE-1",
        "rouge2": "ROUGE-2",
        "rougeL": "ROUGE-L",
        "lead_rouge1": "ROUGE-1 of the first three sentences",
    }

    def in_words(self, doc: Doc, reference: str) -> tuple[str, str]:
        return reference, self.read(doc) or ""

    def grades(self, doc: Doc, reference: str) -> Sequence[float]:
        lead = " ".join(sentence.text for sentence in islice(sentences(doc), 3))
        own = _rouge("rouge1", "rouge2", "rougeL").score(reference, self.read(doc) or "")
        return [score.fmeasure for score in (*own.values(), *_rouge("rouge1").score(reference, lead).values())]


class ExtractiveSummarizer(Summarizer):
    """Picks sentences, which it also leaves in `doc.spans`."""

    def predict(self, docs: Sequence[Doc]) -> list[Any]:
        return [best_sentences(doc, self.cfg["salience"], self.cfg["n_sentences"]) for doc in docs]

    def write(self, doc: Doc, prediction: Any) -> None:
        doc.spans[self.extension] = prediction
        super().write(doc, _joined(prediction))

    def fit(self, texts: Iterable[str], summaries: Sequence[str]) -> None:
        """Learn which words such summaries hold, and how long they are."""
        self.cfg["salience"] = fit_salience(encoded(self.nlp, texts), summaries)


class AbstractiveSummarizer(Summarizer):
    """Writes a new text with a sequence-to-sequence checkpoint."""

    def predict(self, docs: Sequence[Doc]) -> list[Any]:
        return self.checkpoints[0].summaries([doc.text for doc in docs], self.cfg["generation"])


@cache
def _rouge(*measures: str) -> Any:
    return import_extra("rouge_score.rouge_scorer", "summaries").RougeScorer(measures, use_stemmer=True)


def _joined(spans: Iterable[Any]) -> str:
    return " ".join(span.text.strip() for span in spans)


def ensure_summarizer(nlp: Language) -> Summarizer:
    """An extractive one needs no training, so any pipeline can be given one."""
    return first_pipe(nlp, Summarizer) or nlp.add_pipe("mtl_summary", "summary")  # type: ignore[return-value]


def summarize(nlp: Language, text: str, *, n_sentences: int | None = None) -> str | None:
    """The summary that the pipeline's own component gives or, if it has none, an extractive one. None for a blank text.

    >>> summarize(nlp, "The bridge opened on Monday. Nobody came. It rained.", n_sentences=1)
    'The bridge opened on Monday.'
    """
    return next(summarize_many(nlp, [text], n_sentences=n_sentences))


def summarize_many(nlp: Language, texts: Iterable[str], *, n_sentences: int | None = None) -> Iterator[str | None]:
    """Like `summarize` for many texts: lazy, batched, and in input order."""
    pipe = first_pipe(nlp, Summarizer)
    check_length(n_sentences, is_abstractive=isinstance(pipe, AbstractiveSummarizer))
    if isinstance(pipe, AbstractiveSummarizer):
        return map(pipe.read, pipe.pipe(map(nlp.make_doc, texts)))
    cfg: Any = pipe.cfg if pipe else {"salience": NEWS, "n_sentences": None}
    n = n_sentences or cfg["n_sentences"]
    return (_joined(best_sentences(doc, cfg["salience"], n)) or None for doc in encoded(nlp, texts))


def check_length(n_sentences: int | None, *, is_abstractive: bool) -> None:
    if n_sentences is not None and (is_abstractive or n_sentences < 1):
        raise ValueError("The number of sentences must be at least 1, and only an extractive summary takes one.")


@Language.factory("mtl_summary", default_config={"checkpoint": None, "n_sentences": None, "generation": {}})
def make_summarizer(
    nlp: Language, name: str, checkpoint: str | None, n_sentences: int | None, generation: dict[str, Any]
) -> Summarizer:
    """With a `checkpoint` it is abstractive, and `generation` overrides that checkpoint's settings."""
    check_length(n_sentences, is_abstractive=bool(checkpoint))
    if not checkpoint:
        return ExtractiveSummarizer(nlp, name, n_sentences=n_sentences, salience=NEWS)
    pipe = AbstractiveSummarizer(nlp, name, generation=generation)
    pipe.checkpoints = [Writer(checkpoint)]
    return pipe

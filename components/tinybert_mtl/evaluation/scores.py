"""A pipeline's scores on each set of a corpus."""

from collections.abc import Iterable, Iterator
from typing import TypedDict

from spacy.language import Language
from spacy.training import Example

from ..data.augment import plain_example
from ..data.corpus import Corpus
from ..data.shipped import ARTICLES
from ..heads.base import Head
from ..heads.running import heads_of

_MEASURES = {"acc": "accuracy", "pearson": "Pearson", "f": "entity F1"}


class Score(TypedDict):
    data: str
    rows: int
    head: str
    measure: str
    score: float


def measure_of(head: Head) -> str:
    return "micro F1" if head.cfg.get("multi_label") else _MEASURES[head.score_key.rsplit("_", 1)[1]]


def annotate_examples(nlp: Language, examples: Iterable[Example]) -> None:
    for doc in nlp.pipe(example.predicted for example in examples):
        doc.tensor = doc.tensor[:0].copy()  # a large set's vectors would take gigabytes


def score_corpus(nlp: Language, corpus: Corpus, split: str = "test") -> Iterator[Score]:
    """Token tasks are scored on the data's own tokens; whole articles go in as raw text."""
    heads = heads_of(nlp)
    for name, size in corpus.sizes(split).items():
        examples = [
            Example(nlp.make_doc(gold.text), gold) if name == ARTICLES else plain_example(gold)
            for gold in corpus.docs(split, name, nlp.vocab)
        ]
        annotate_examples(nlp, examples)
        for head in heads:
            score = head.score(examples)[head.score_key]
            if score is not None:
                yield Score(data=name, rows=size, head=head.name, measure=measure_of(head), score=score)

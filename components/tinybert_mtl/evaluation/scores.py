"""A pipeline's scores on each set of a corpus."""

from collections.abc import Iterator
from typing import TypedDict

from spacy.language import Language
from spacy.training import Example

from ..data.augment import plain_example
from ..data.corpus import Corpus
from ..data.shipped import ARTICLES
from ..heads.base import Head

_MEASURES = {"acc": "accuracy", "pearson": "Pearson", "f": "entity F1"}


class Score(TypedDict):
    data: str
    rows: int
    head: str
    measure: str
    score: float


def score_corpus(nlp: Language, corpus: Corpus, split: str = "test") -> Iterator[Score]:
    """Token tasks are scored on the data's own tokens; whole articles go in as raw text."""
    heads = [pipe for _, pipe in nlp.pipeline if isinstance(pipe, Head)]
    for name, size in corpus.sizes(split).items():
        examples = [
            Example(nlp.make_doc(gold.text), gold) if name == ARTICLES else plain_example(gold)
            for gold in corpus.docs(split, name, nlp.vocab)
        ]
        for doc in nlp.pipe(example.predicted for example in examples):
            doc.tensor = doc.tensor[:0].copy()  # the largest set's vectors would take gigabytes
        for head in heads:
            score = head.score(examples)[head.score_key]
            if score is not None:
                measure = _MEASURES[head.score_key.rsplit("_", 1)[1]]
                yield Score(data=name, rows=size, head=head.name, measure=measure, score=score)

"""Running a pipeline on labelled texts, to assess its heads."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example

from ..data.augment import plain_example
from ..data.corpus import Corpus
from ..data.records import Record, Slot
from ..data.shipped import ARTICLES
from ..docs import batch_docs
from ..heads.graded import Graded
from ..heads.ner import EntityTagger
from ..heads.running import Annotator, heads_of, run_encoder
from ..heads.tagger import Tagger
from ..heads.textcat import TextClassifier
from .assessment import Assessment, GradedAssessment


def _assessment(
    data: str, head: Annotator, examples: list[Example], records: Sequence[Record] | None = None
) -> Assessment:
    return (GradedAssessment if isinstance(head, Graded) else Assessment)(data, head, examples, records)


def gold_slot(head: Annotator) -> Slot:
    if isinstance(head, Graded):
        return "reference"
    if isinstance(head, Tagger) and head.cfg["owns"]:
        return "pos" if head.cfg["owns"] == "token.pos" else "tag"
    return "spans" if isinstance(head, EntityTagger) else "named_cats" if isinstance(head, TextClassifier) else "value"


def assess(nlp: Language, head: Annotator, records: Sequence[Record], data: str) -> Assessment:
    """Token tasks are scored on the file's own tokens."""
    record_of = {plain_example(record.to_doc(nlp, {head.name: gold_slot(head)})): record for record in records}
    _annotate(nlp, record_of)
    examples = [example for example, _ in head.labelled(record_of)]
    if not examples:
        raise ValueError(f"No row of {data} has a label for '{head.name}'.")
    return _assessment(data, head, examples, [record_of[example] for example in examples])


def assess_corpus(
    nlp: Language, corpus: Corpus, split: str = "test", sets: Sequence[str] | None = None
) -> Iterator[Assessment]:
    """Each head on each set that has labels for it. Token tasks are scored on the data's own tokens; whole articles go
    in as raw text."""
    for name in corpus.sizes(split, sets):
        yield from assess_docs(nlp, corpus.docs(split, name, nlp.vocab), name)


def assess_alike(pipelines: Sequence[Language], earlier: Assessment) -> list[Assessment]:
    """Their head of the same name, on the same examples. Their encoders must be equal: only the first is run."""
    heads: list[Any] = [nlp.get_pipe(earlier.head.name) for nlp in pipelines]
    golds = [example.reference for example in earlier.examples]
    examples = [[plain_example(gold, nlp.vocab) for gold in golds] for nlp in pipelines]
    first, size = pipelines[0], pipelines[0].batch_size
    encoded = run_encoder(first, heads[:1], (example.predicted for example in examples[0]), batch_size=size)
    waiting = [iter(own) for own in examples]
    for batch in batch_docs(encoded, size):
        vectors = [(doc.tensor, dict(doc.user_data)) for doc in batch]
        for head, own in zip(heads, waiting, strict=True):
            docs = [example.predicted for example in islice(own, len(batch))]
            for doc, (tensor, user_data) in zip(docs, vectors, strict=True):
                doc.tensor = tensor
                doc.user_data.update(user_data)
            _forget_vectors(head.pipe(docs, batch_size=size))
    return [_assessment(earlier.data, *scored, earlier.records) for scored in zip(heads, examples, strict=True)]


def assess_docs(nlp: Language, golds: Iterable[Doc], data: str, heads: Sequence[str] = ()) -> Iterator[Assessment]:
    """Each head, or each of `heads`, that the gold docs have labels for."""
    examples = [
        Example(nlp.make_doc(gold.text), gold) if data == ARTICLES else plain_example(gold, nlp.vocab) for gold in golds
    ]
    chosen = [head for head in heads_of(nlp) if head.name in heads or not heads]
    labelled = {head: [example for example, _ in head.labelled(examples)] for head in chosen}
    _annotate(nlp, examples if any(labelled.values()) else ())
    yield from (_assessment(data, head, own) for head, own in labelled.items() if own)


def _annotate(nlp: Language, examples: Iterable[Example]) -> None:
    _forget_vectors(nlp.pipe(example.predicted for example in examples))


def _forget_vectors(docs: Iterable[Doc]) -> None:
    for doc in docs:
        doc.tensor = doc.tensor[:0].copy()  # a large set's vectors would take gigabytes

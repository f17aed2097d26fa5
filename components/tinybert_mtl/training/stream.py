"""The corpus readers, batcher and callback that configs name."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import groupby
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import registry

from ..data.augment import plain_example
from ..data.corpus import Corpus
from ..data.sampling import Mixture, sampling_shares
from ..encoders.component import Encoder
from ..heads.running import heads_of
from .trainer import POSITION, trainer_of

Reader = Callable[[Language], Iterable[Example]]


@registry.readers("tinybert_mtl.Mixture.v1")
def make_mixture_reader(
    path: str, exponent: float, batch_pieces: int, seed: int = 0, boosts: dict[str, float] | None = None
) -> Reader:
    """Interleaves the training sets without end, batch after batch. `boosts` multiplies a set's share."""

    @cache  # every component reads the start of the stream when it initialises
    def mixture(nlp: Language) -> Mixture:
        corpus = Corpus(Path(path))
        heads = heads_of(nlp)
        shares = sampling_shares(corpus.sizes("train"), exponent, boosts or {})
        if not shares:
            raise ValueError(f"There is nothing to train on: every set in {path} has a boost of 0.")
        return Mixture(corpus, nlp, shares, seed=seed, swap=all(head.cfg.get("symmetric", True) for head in heads))

    def read(nlp: Language) -> Iterator[Example]:
        start = trainer.position if (trainer := trainer_of(nlp)) else (0, 0)
        engine = next((pipe.engine for _, pipe in nlp.pipeline if isinstance(pipe, Encoder)), None)
        piecer = getattr(engine, "piecer", None)

        def measure(doc: Doc) -> int:
            return 2 + (piecer.count(doc) if piecer else len(doc))

        for position, batch in mixture(nlp).batches(start, batch_pieces, measure):
            for example in batch:
                example.predicted.user_data[POSITION] = position
                yield example

    return read


@registry.batchers("tinybert_mtl.MixtureBatches.v1")
def make_batcher() -> Callable[[Iterable[Example]], Iterator[list[Example]]]:
    """Passes on the batches that the mixture reader made; only a reader can see the encoder's word pieces."""
    return lambda examples: (list(batch) for _, batch in groupby(examples, lambda eg: eg.predicted.user_data[POSITION]))


@registry.readers("tinybert_mtl.Split.v1")
def make_split_reader(path: str, split: str) -> Reader:
    """All sets of one split, on the data's own tokens."""

    def read(nlp: Language) -> Iterator[Example]:
        corpus = Corpus(Path(path))
        for name in corpus.sizes(split):
            yield from map(plain_example, corpus.docs(split, name, nlp.vocab))

    return read


@registry.callbacks("tinybert_mtl.DescribeCorpus.v1")
def make_corpus_callback(path: str) -> Callable[[Language], Language]:
    """Gives heads all their labels, where spaCy would show them only 100 examples, and the meta its sources."""

    def describe(nlp: Language) -> Language:
        manifest = Corpus(Path(path)).manifest
        for name, pipe in nlp.pipeline:
            for label in manifest["labels"].get(name, ()):
                pipe.add_label(label)  # type: ignore[attr-defined]
        nlp.meta.update(manifest["meta"], corpus_checksum=manifest["checksum"])
        return nlp

    return describe

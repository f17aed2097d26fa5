"""The corpus readers, batcher and callback that configs name."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import groupby, repeat
from pathlib import Path

from spacy.language import Language
from spacy.training import Example
from spacy.util import registry

from ..data.augment import plain_example
from ..data.corpus import Corpus
from ..data.sampling import Mixture, Position, equal_batches, sampling_shares
from ..encoders.component import encoder_of
from ..heads.objectives import Imitation
from ..heads.running import heads_of
from ..pipes import first_pipe
from .teachers import add_labels, open_lessons
from .trainer import POSITION, Trainer

Reader = Callable[[Language], Iterable[Example]]


@registry.readers("tinybert_mtl.Mixture.v1")
def make_mixture_reader(
    path: str,
    exponent: float,
    batch_pieces: int,
    seed: int = 0,
    boosts: dict[str, float] | None = None,
    sets: list[str] | None = None,
) -> Reader:
    """Interleaves the training sets, or only `sets`, without end. `boosts` multiplies a set's share. If the config has
    teachers, examples carry their lessons; a set with neither labels nor lessons is left out."""

    @cache  # every component reads the start of the stream when it initialises
    def mixture(nlp: Language) -> Mixture:
        corpus = Corpus(Path(path))
        lessons = open_lessons(nlp, corpus)
        idle = [name for name in corpus.manifest["unlabelled"] if not (lessons and lessons.n_shards(name))]
        sizes = {name: size for name, size in corpus.sizes("train", sets).items() if name not in idle}
        shares = sampling_shares(sizes, exponent, boosts or {})
        if not shares:
            raise ValueError(f"There is nothing to train on: every set in {path} has a boost of 0, or no labels.")
        swap = all(head.cfg.get("symmetric", True) for head in heads_of(nlp))
        return Mixture(corpus, nlp, shares, seed=seed, swap=swap, lessons=lessons)

    def read(nlp: Language) -> Iterator[Example]:
        encoder = encoder_of(nlp)
        measure = encoder.engine.measure if encoder else len
        return _with_positions(nlp, mixture(nlp).batches(_start(nlp), batch_pieces, measure))

    return read


@registry.readers("tinybert_mtl.EqualBatches.v1")
def make_equal_reader(path: str, sets: list[str], rows: int, seed: int = 0) -> Reader:
    """Every batch has `rows` examples from each of `sets`, without augmentation."""

    def read(nlp: Language) -> Iterator[Example]:
        corpus = Corpus(Path(path))
        names = list(corpus.sizes("train", sets))
        return _with_positions(nlp, equal_batches(corpus, nlp, names, rows=rows, seed=seed, start=_start(nlp)))

    return read


def _start(nlp: Language) -> Position:
    return trainer.position if (trainer := first_pipe(nlp, Trainer)) else (0, 0)


def _with_positions(nlp: Language, batches: Iterable[tuple[Position, list[Example]]]) -> Iterator[Example]:
    trainer = first_pipe(nlp, Trainer)
    for position, batch in batches:
        is_late = trainer and trainer.has_all_batches
        for example in batch:
            example.predicted.user_data[POSITION] = None if is_late else position
            yield example


@registry.batchers("tinybert_mtl.MixtureBatches.v1")
def make_batcher() -> Callable[[Iterable[Example]], Iterator[list[Example]]]:
    """Passes on the batches that a reader of ours made; only a reader can see the encoder's word pieces."""

    def batches(examples: Iterable[Example]) -> Iterator[list[Example]]:
        for position, batch in groupby(examples, lambda example: example.predicted.user_data[POSITION]):
            if position is None:  # time is up: empty steps take spaCy's loop to its next evaluation at once
                yield from repeat([])
            yield list(batch)

    return batches


@registry.readers("tinybert_mtl.Split.v1")
def make_split_reader(path: str, split: str, sets: list[str] | None = None) -> Reader:
    """All sets of one split, or only `sets`, on the data's own tokens."""

    def read(nlp: Language) -> Iterator[Example]:
        corpus = Corpus(Path(path))
        for name in corpus.sizes(split, sets):
            yield from map(plain_example, corpus.docs(split, name, nlp.vocab))

    return read


@registry.callbacks("tinybert_mtl.DescribeCorpus.v1")
def make_corpus_callback(path: str) -> Callable[[Language], Language]:
    """Gives heads all their labels, where spaCy would show them only 100 examples, and the meta its sources."""

    def describe(nlp: Language) -> Language:
        corpus = Corpus(Path(path))
        add_labels(nlp, corpus)
        nlp.meta.update(corpus.manifest["meta"], corpus_checksum=corpus.manifest["checksum"])
        if lessons := open_lessons(nlp, corpus):
            nlp.meta["teachers"] = {pipe: manifest["origin"] for pipe, manifest in lessons.manifests.items()}
            for head in heads_of(nlp, objectives=True):
                if isinstance(head, Imitation) and head.name in lessons.manifests:
                    head.cfg["width"] = lessons.width(head.name)
        return nlp

    return describe

"""LiteMuL's vocabulary, from a corpus."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import spacy
from spacy.tokens import Doc
from spacy.util import registry

from ..data.corpus import Corpus
from ..encoders.component import encoder_of
from ..encoders.lexicon import Lexicon, lexicon_of

# Training comes back to labelled text more often.
_LABELLED_WEIGHT = 3


@registry.misc("tinybert_mtl.Lexicon.v1")
def make_lexicon(path: str, sets: list[str] | None = None, vectors_from: str | None = None) -> Callable[[], Lexicon]:
    """The words of the training split. They start from the vectors that the pipeline `vectors_from` gives them."""

    def read() -> Lexicon:
        corpus, counts = Corpus(Path(path)), Counter[str]()
        for name in corpus.sizes("train", sets):
            weight = 1 if name in corpus.manifest["unlabelled"] else _LABELLED_WEIGHT
            own = lexicon_of(corpus.docs("train", name, spacy.blank("en").vocab)).counts
            counts.update({word: count * weight for word, count in own.items()})
        return Lexicon(counts, partial(_vectors, vectors_from) if vectors_from else None)

    return read


def _vectors(pipeline: str, words: Sequence[str]) -> np.ndarray:
    nlp = spacy.load(pipeline)
    if not (encoder := encoder_of(nlp)):
        raise ValueError(f"{pipeline} has no `mtl_encoder` pipe to take word vectors from.")
    return np.concatenate(
        [doc.tensor for doc in encoder.pipe((Doc(nlp.vocab, [word]) for word in words), batch_size=512)]
    )

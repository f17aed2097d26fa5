"""The shared encoder's vectors, for add-ons."""

from collections.abc import Iterable, Iterator

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc

from ..encoders.component import encoder_of
from ..encoders.listener import missing_encoder_error


def encoded(nlp: Language, texts: Iterable[str]) -> Iterator[Doc]:
    """Docs that have been through the encoder, but through no head."""
    if isinstance(texts, str):
        raise TypeError("`texts` must be a list of texts, not one text.")
    if (encoder := encoder_of(nlp)) is None:
        raise ValueError(f"This needs an enabled `mtl_encoder` pipe, but the pipeline has {nlp.pipe_names}.")
    return encoder.pipe(map(nlp.make_doc, texts), batch_size=nlp.batch_size)


def token_vectors(doc: Doc) -> np.ndarray:
    if len(doc.tensor) != len(doc):
        raise missing_encoder_error()
    return doc.tensor


def units(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None] + np.float32(1e-9))

"""One of our pipelines as a teacher."""

from collections.abc import Mapping, Sequence

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc

from ..encoders.component import encoder_of
from ..encoders.engine import Reading
from ..heads.base import Head
from ..heads.networks import probabilities
from ..heads.objectives import Imitation
from ..heads.running import heads_of
from ..training.teachers import Teacher
from .columns import as_lesson


class PipelineTeacher:
    def __init__(self, nlp: Language, gpu: int) -> None:
        encoder = encoder_of(nlp)
        if encoder is None:
            raise ValueError(f"A pipeline that teaches needs an `mtl_encoder` pipe, but this one has {nlp.pipe_names}.")
        encoder.engine.speed_up(gpu)
        self._encoder = encoder
        self._heads = {head.name: head for head in heads_of(nlp)}

    def teach(self, docs: Sequence[Doc], pupils: Mapping[Head, Teacher]) -> dict[Head, np.ndarray]:
        readers = {pupil: self._reader(pupil, teacher) for pupil, teacher in pupils.items()}
        imitated = {pupil.model.get_ref("tok2vec").channel for pupil in pupils if isinstance(pupil, Imitation)}
        reading = self._encoder.engine.submit(docs, self._encoder.channels - {"embeddings"} | imitated)()
        self._encoder.set_annotations(docs, reading)
        return {pupil: _lesson(docs, reading, head, pupil) for pupil, head in readers.items()}

    def _reader(self, pupil: Head, teacher: Teacher) -> Head:
        """The head that makes the lesson. The states themselves are read by the pupil."""
        head = pupil if isinstance(pupil, Imitation) else self._heads.get(teacher.head or pupil.name)
        if head is None or type(head) is not type(pupil) or head.model.reads != pupil.model.reads:
            raise ValueError(
                f"{teacher.source} has no head '{teacher.head or pupil.name}' of the kind that could teach "
                f"'{pupil.name}'. Name one of {list(self._heads)} as `head` under [teachers.{pupil.name}]."
            )
        return head


def _lesson(docs: Sequence[Doc], reading: Reading, head: Head, pupil: Head) -> np.ndarray:
    if head is pupil:
        states, read, _ = pupil.model.features(docs, reading[pupil.model.get_ref("tok2vec").channel])
        lesson = states.astype(np.float16)
    else:
        has_crf = head.model.transitions is not None
        scores = probabilities(head.model, list(docs)) if has_crf else head.model.predict(docs)
        lesson = as_lesson(scores.logits if has_crf else head.lesson_of(docs, scores), head.outputs, pupil)
        read = scores.read
    lesson[~read] = np.nan
    return lesson

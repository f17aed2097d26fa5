"""A fine-tuned checkpoint of transformers as a teacher."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
import transformers
from spacy.tokens import Doc

from ..docs import pair_boundary, words_and_spaces
from ..encoders.torch_setup import choose_device, has_bf16, limit_threads, quieten_transformers
from ..heads.answers import AnswerFinder
from ..heads.base import Head
from ..heads.biluo import from_iob
from ..heads.losses import sigmoid, softmax
from ..heads.ner import EntityTagger
from ..heads.objectives import Imitation
from ..heads.regressor import Regressor
from ..training.teachers import Teacher
from .columns import as_lesson

_MAX_PIECES = 512
_BATCH_ROWS = 32


class CheckpointTeacher:
    """It reads the first 512 pieces of a text. A token gets the output of its first piece."""

    def __init__(self, source: str, gpu: int) -> None:
        limit_threads()
        quieten_transformers()
        self._source, self._device = source, choose_device(gpu)
        self._config = transformers.AutoConfig.from_pretrained(source)
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(source, add_prefix_space=True)
        self._tokenizer.padding_side = "right"
        self._kind = next(iter(self._config.architectures or ()), "").rpartition("For")[2]

    @cached_property
    def _model(self) -> transformers.PreTrainedModel:
        has_head = self._kind.endswith(("Classification", "QuestionAnswering"))
        loader = getattr(transformers, f"AutoModelFor{self._kind}" if has_head else "AutoModel")
        return loader.from_pretrained(self._source).to(self._device).eval()

    def teach(self, docs: Sequence[Doc], pupils: Mapping[Head, Teacher]) -> dict[Head, np.ndarray]:
        for pupil in pupils:
            wanted = f"{'Token' if pupil.model.reads == 'token' else 'Sequence'}Classification"
            wanted = "QuestionAnswering" if isinstance(pupil, AnswerFinder) else wanted
            if not isinstance(pupil, Imitation) and self._kind != wanted:
                raise ValueError(f"{self._source} cannot teach '{pupil.name}': it was not fine-tuned for {wanted}.")
        rows: dict[Head, dict[int, np.ndarray]] = {pupil: {} for pupil in pupils}
        for i, output, tokens in self._outputs(docs, states=any(isinstance(p, Imitation) for p in pupils)):
            for pupil, teacher in pupils.items():
                rows[pupil][i] = self._lesson(docs[i], output, tokens, pupil, teacher)
        return {pupil: np.concatenate([by_doc[i] for i in range(len(docs))]) for pupil, by_doc in rows.items()}

    def _outputs(self, docs: Sequence[Doc], *, states: bool) -> Iterator[tuple[int, dict[str, np.ndarray], np.ndarray]]:
        """Each doc's index, its outputs by name, and each piece's token or -1."""
        order = sorted(range(len(docs)), key=lambda i: len(docs[i]))
        for start in range(0, len(order), _BATCH_ROWS):
            indices = order[start : start + _BATCH_ROWS]
            extents = [_extents(docs[i]) for i in indices]
            words = [words_and_spaces(docs[i])[0] for i in indices]
            texts = [
                [doc[side] for doc, side in zip(words, sides, strict=True)] for sides in zip(*extents, strict=True)
            ]
            inputs = self._tokenizer(
                *texts, is_split_into_words=True, padding=True, truncation=True, max_length=_MAX_PIECES
            )
            with torch.no_grad(), torch.autocast(self._device.type, torch.bfloat16, enabled=has_bf16(self._device)):
                tensors = {name: torch.tensor(value, device=self._device) for name, value in inputs.items()}
                output = self._model(**tensors, output_hidden_states=states)
            named = {name: output[name] for name in ("logits", "start_logits", "end_logits") if name in output}
            named |= {"embeddings": output.hidden_states[0], "tokens": output.hidden_states[-1]} if states else {}
            arrays = {name: tensor.float().cpu().numpy() for name, tensor in named.items()}
            for row, i in enumerate(indices):
                places = zip(inputs.sequence_ids(row), inputs.word_ids(row), strict=True)
                tokens = np.array([-1 if side is None else extents[row][side].start + word for side, word in places])
                yield i, {name: array[row] for name, array in arrays.items()}, tokens

    def _lesson(
        self, doc: Doc, output: dict[str, Any], tokens: np.ndarray, pupil: Head, teacher: Teacher
    ) -> np.ndarray:
        if isinstance(pupil, AnswerFinder):
            return _answer_lesson(doc, output, tokens)
        names = teacher.labels or [name for _, name in sorted(self._config.id2label.items())]
        if not isinstance(pupil, Imitation) and len(names) != self._config.num_labels:
            raise ValueError(f"{self._source} has {self._config.num_labels} outputs, but the labels {names}.")
        if pupil.model.reads != "token":
            logits = output["logits"][None]
            if isinstance(pupil, Regressor):
                return as_lesson(logits, pupil.outputs if len(names) == 1 else names, pupil)
            is_multi_label = self._config.problem_type == "multi_label_classification"
            return as_lesson(sigmoid(logits) if is_multi_label else softmax(logits), names, pupil)
        found, first_pieces = np.unique(tokens, return_index=True)
        read, first_pieces = np.isin(np.arange(len(doc)), found), first_pieces[found >= 0]
        if isinstance(pupil, Imitation):
            rows = output[pupil.model.get_ref("tok2vec").channel][first_pieces]
        else:
            probabilities = softmax(output["logits"][first_pieces])
            needs_ends = isinstance(pupil, EntityTagger) and not any(name.upper().startswith("L-") for name in names)
            rows = as_lesson(*(from_iob(probabilities, names) if needs_ends else (probabilities, names)), pupil)
        lesson = np.full((len(read), rows.shape[1]), np.nan, dtype=np.float16)
        lesson[read] = rows
        return lesson


def _answer_lesson(doc: Doc, output: dict[str, Any], tokens: np.ndarray) -> np.ndarray:
    """A token gets the sum over its pieces. The answer may lie in a part that was cut off, so then it says nothing."""
    in_context = tokens >= _extents(doc)[-1].start
    if not in_context.any() or np.count_nonzero(tokens >= 0) > _MAX_PIECES - 5:
        return np.full((len(doc), 2), np.nan)
    sides = softmax(np.array([output[f"{side}_logits"][in_context] for side in ("start", "end")]))
    return np.column_stack([np.bincount(tokens[in_context], side, len(doc)) for side in sides])


def _extents(doc: Doc) -> list[slice]:
    """The tokens of each text."""
    boundary = pair_boundary(doc)
    return [slice(0, len(doc))] if boundary is None else [slice(1, boundary), slice(boundary + 1, len(doc))]

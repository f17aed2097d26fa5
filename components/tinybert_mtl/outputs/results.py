"""What a pipeline says of a row, as plain data."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypedDict

from spacy.language import Language
from spacy.tokens import Doc, Span

from ..addons.topics import Topic
from ..data.sources import free_name
from ..heads.add_on import AddOn
from ..heads.answers import Answer
from ..heads.ner import EntityTagger
from ..heads.running import Annotator, annotators_of
from ..heads.tagger import Tagger
from ..heads.textcat import Prediction, TextClassifier

_DIGITS = 4
ERROR = "error"


class Entry(TypedDict):
    """A row's own fields, and its results or an `error`. `doc` has what is needed to rebuild the Doc."""

    fields: dict[str, Any]
    results: dict[str, Any]
    doc: dict[str, Any] | None


@dataclass(frozen=True)
class Layout:
    """The input's columns, and the shape of each result: "label", "labels", "answer", "spans", "tokens" or
    "value"."""

    columns: list[str]
    shapes: dict[str, str]
    can_fail: bool = True

    def free_names(self, names: Iterable[str], *, ignore_case: bool) -> dict[str, str]:
        """A result never takes the name of an input column."""
        same = str.casefold if ignore_case else str
        taken = set(map(same, self.columns))
        renamed = {}
        for name in names:
            renamed[name] = free_name(same(name), taken, "predicted_").removesuffix(same(name)) + name
            taken.add(same(renamed[name]))
        return renamed


def result_name(head: Annotator) -> str:
    return "ents" if head.cfg.get("owns") == "doc.ents" else head.extension


def result_shapes(nlp: Language, *, pairs: bool, tokens: bool) -> dict[str, str]:
    shapes: dict[str, str] = {}
    for head in annotators_of(nlp):
        if isinstance(head, AddOn):
            shapes |= {} if pairs else {head.extension: head.shape}
        elif head.model.reads == ("pair" if pairs else "text"):
            is_label = isinstance(head, TextClassifier) and head.cfg.get("positive") is None
            shapes[head.name] = "value" if not is_label else "labels" if head.cfg["multi_label"] else "label"
        elif not pairs and isinstance(head, EntityTagger):
            shapes[result_name(head)] = "spans"
        elif not pairs and isinstance(head, Tagger) and not head.cfg["owns"]:
            shapes[head.name] = "value"
    if not shapes and pairs:
        raise ValueError(f"None of the pipes {nlp.pipe_names} compares two texts.")
    if not pairs and (tokens or not shapes):
        shapes["tokens"] = "tokens"
    return shapes


def doc_results(doc: Doc, heads: Mapping[str, Annotator], shapes: Mapping[str, str]) -> dict[str, Any]:
    """`heads` are by result name."""
    results: dict[str, Any] = {}
    for name, shape in shapes.items():
        head = heads.get(name)
        if shape == "tokens" or head is None:
            results[name] = [
                {"text": t.text, "start": t.idx, "end": t.idx + len(t), "tag": t.tag_, "pos": t.pos_} for t in doc
            ]
        elif isinstance(head, EntityTagger):
            results[name] = plain(list(head.spans(doc) or ()))
        else:
            results[name] = head.tags(doc) if isinstance(head, Tagger) else plain(head.read(doc))
    return results


def plain(value: Any) -> Any:
    if isinstance(value, Prediction):
        return {"label": value.label, "score": round(value.score, _DIGITS)}
    if isinstance(value, Topic):
        return {"id": value.id, **plain(Prediction(value.label, value.score))}
    if isinstance(value, Answer):
        span, score = value
        return {"text": span.text, "start": span.start_char, "end": span.end_char, "score": round(score, _DIGITS)}
    if isinstance(value, Span):
        return {"start": value.start_char, "end": value.end_char, "label": value.label_, "text": value.text}
    if isinstance(value, list):
        return list(map(plain, value))
    return round(value, _DIGITS) if isinstance(value, float) else value


def doc_data(doc: Doc) -> dict[str, Any]:
    return {**doc.to_json(), "user_data": {key: value for key, value in doc.user_data.items() if isinstance(key, str)}}

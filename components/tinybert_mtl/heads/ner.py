"""The entity tagger."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
from spacy.attrs import ENT_IOB
from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.training import Example
from spacy.util import filter_spans
from thinc.api import Model

from ..docs import has_same_tokens, iob_tags
from .base import Head
from .biluo import PREFIXES, best_tags, entities
from .networks import Scores, default_model
from .per_label import overall
from .tokenwise import gold_tokens, one_hot, token_offsets

Entity = tuple[int, int, str]


class EntityTagger(Head):
    """Finds entities, in `doc.ents` or `doc.spans[name]`. Gold `doc.ents = []` means none; unset means unknown."""

    can_read = ("token",)

    @property
    def outputs(self) -> list[str]:
        return ["O", *(f"{prefix}-{label}" for label in self.labels for prefix in PREFIXES)] if self.labels else []

    @property
    def score_key(self) -> str:
        return "ents_f" if self.cfg["owns"] else f"{self.name}_f"

    def spans(self, doc: Doc) -> Sequence[Span] | None:
        if self.name in doc.spans:
            return list(doc.spans[self.name])
        return doc.ents if self.cfg["owns"] and doc.has_annotation("ENT_IOB") else None

    def iob_tags(self, doc: Doc) -> list[str]:
        return iob_tags(len(doc), ((span.start, span.end, span.label_) for span in self.spans(doc) or ()))

    def gold(self, example: Example) -> list[str | None] | None:
        spans = self.spans(example.reference)
        if spans is None:
            return None
        unset = self.name not in example.reference.spans
        tags: list[str | None] = [None if unset and not iob else "O" for iob in example.reference.to_array(ENT_IOB)]
        if has_same_tokens(example):
            extents = [(list(range(span.start, span.end)), span.label_) for span in spans]
        else:
            y2x = example.alignment.y2x
            tags = ["O" if all(tags[i] for i in indices) else None for indices in gold_tokens(example)]
            # An entity that cuts a token takes the whole token.
            extents = [(sorted(set(y2x[span.start : span.end].ravel().tolist())), span.label_) for span in spans]
        for tokens, label in extents:
            prefixes = "U" if len(tokens) == 1 else "B" + "I" * (len(tokens) - 2) + "L"
            for i, prefix in zip(tokens, prefixes, strict=False):
                tags[i] = f"{prefix}-{label}"
        return tags

    def labels_in(self, reference: Doc) -> Iterable[str]:
        return (span.label_ for span in self.spans(reference) or ())

    def targets(self, gold: list[str | None]) -> np.ndarray:
        def index(tag: str) -> int:
            return 0 if tag == "O" else 1 + len(PREFIXES) * self.label_index(tag[2:]) + PREFIXES.index(tag[0])

        return one_hot([index(tag) if tag else None for tag in gold], len(self.outputs))

    def decode(self, scores: Scores, docs: Sequence[Doc]) -> list[list[Entity]]:
        doc_starts = np.array([rows.start for rows in self.rows(docs)])
        doc_of = np.repeat(np.arange(len(docs)), [len(doc) for doc in docs])
        # Blank tokens are passed over, so a name may run over a line break; but not over a blank line.
        breaks = np.zeros(len(doc_of), dtype=bool)
        breaks[doc_starts] = True
        for row in (~scores.read).nonzero()[0]:
            breaks[row] |= docs[doc_of[row]][int(row - doc_starts[doc_of[row]])].text.count("\n") > 1
        (rows,) = scores.read.nonzero()
        starts = breaks if len(rows) == len(breaks) else np.diff(breaks.cumsum()[rows], prepend=0) > 0
        first, last, kinds = entities(best_tags(scores.logits[rows], starts, self.model.transitions))
        owners = doc_of[rows[first]]
        table = np.column_stack([owners, rows[first] - doc_starts[owners], rows[last] + 1 - doc_starts[owners], kinds])
        found: list[list[Entity]] = [[] for _ in docs]
        labels = self.labels
        for owner, start, end, kind in table.tolist():
            found[owner].append((start, end, labels[kind]))
        return found

    def write(self, doc: Doc, prediction: list[Entity]) -> None:
        spans = [Span(doc, *entity) for entity in prediction]
        if not self.cfg["owns"]:
            doc.spans[self.name] = spans
            return
        if earlier := doc.ents:  # set by an entity ruler, say: they stay
            taken = {token.i for span in earlier for token in span}
            spans = filter_spans([*earlier, *(span for span in spans if taken.isdisjoint(range(span.start, span.end)))])
        doc.set_ents(spans)

    def marks(self, doc: Doc, gold: Doc) -> set[tuple[str, Hashable]]:
        offsets = token_offsets(doc)
        return {(span.label_, (offsets[span.start], offsets[span.end])) for span in self.spans(doc) or ()}

    def score(self, examples: Iterable[Example], **kwargs: Any) -> dict[str, Any]:
        """Precision, recall and F1 of entities whose characters and type match exactly."""
        by_label = self.label_scores(examples)
        scores = {**overall(by_label).to_dict(), "per_type": {label: s.to_dict() for label, s in by_label.items()}}
        return {self.score_key.removesuffix("f") + name: value if by_label else None for name, value in scores.items()}


@Language.factory(
    "mtl_ner",
    assigns=["doc.ents", "token.ent_iob", "token.ent_type"],
    default_config={"model": default_model("tinybert_mtl.TokenHead.v1"), "weight": 1.0},
)
def make_ner(nlp: Language, name: str, model: Model, weight: float) -> EntityTagger:
    taken = any(nlp.get_pipe_meta(other).factory in ("mtl_ner", "ner") for other in nlp.component_names)
    return EntityTagger(nlp, model, name, weight=weight, owns=None if taken else "doc.ents")

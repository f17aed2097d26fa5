"""The study of Kumari et al.: joint against separate taggers, and variant against variant."""

import re
import time
from collections.abc import Mapping
from pathlib import Path
from statistics import fmean, median
from typing import NamedTuple

import spacy
from spacy.language import Language

from ..data.corpus import Corpus
from ..data.tagging import CONLL_TAGS
from ..docs import words_and_spaces
from ..evaluation.assess import assess_corpus
from ..reports import plots
from ..reports.page import Section, Table
from .costs import megabytes

# The Penn Treebank's 36 tags for words. The paper counts all others as one, because the treebanks differ in them.
_WORD_TAGS = re.compile(r"CC|CD|DT|EX|FW|IN|JJ[RS]?|LS|MD|NNP?S?|PDT|POS|PRP\$?|RB[RS]?|RP|SYM|TO|UH|VB[DGNPZ]?|W.*")
_N_TIMED = 300
_HEADER = ["model", "entity F1", "NER token accuracy", "POS on CoNLL", "POS on UD", "MB", "ms a sentence"]
_PAPER = [
    ["separate", None, 0.9490, 0.9075, 0.8685, 6.10, 36],
    ["lstm", None, 0.9451, 0.9356, 0.8726, 3.78, 34],
    ["cnn", None, 0.9423, 0.9409, 0.8794, 3.80, 19],
    ["cnn_crf", None, 0.9562, 0.9391, 0.8813, 2.63, 17],
    ["separate_uncased", None, 0.9197, 0.8746, 0.8263, 5.50, None],
    ["lstm_uncased", None, 0.9245, 0.8989, 0.8331, 3.41, None],
    ["cnn_uncased", None, 0.9387, 0.9035, 0.8420, 3.43, None],
    ["cnn_crf_uncased", None, 0.9433, 0.9090, 0.8575, 2.39, None],
]


class Result(NamedTuple):
    """A score is None if the model lacks its head."""

    entity_f: float | None
    token_accuracy: float | None
    conll_tags: float | None
    ud_tags: float | None
    megabytes: float
    milliseconds: float


def measure(pipeline: Path, corpus: Corpus) -> Result:
    nlp = spacy.load(pipeline)
    scores = {a.head.name: a.scores for a in assess_corpus(nlp, corpus, sets=[CONLL_TAGS])}
    ner, tagger = scores.get("ner", {}), scores.get("tagger", {})
    seconds = []
    for doc in list(corpus.docs("test", CONLL_TAGS, nlp.vocab))[::10][:_N_TIMED]:
        start = time.perf_counter()
        nlp(doc.text)
        seconds.append(time.perf_counter() - start)
    return Result(
        ner.get("entity F1"),
        ner.get("token accuracy"),
        tagger.get("accuracy"),
        _merged_accuracy(nlp, corpus) if tagger and "ewt" in corpus.sizes("test") else None,
        megabytes(pipeline),
        median(seconds) * 1000,
    )


def _merged_accuracy(nlp: Language, corpus: Corpus) -> float:
    golds = list(corpus.docs("test", "ewt", nlp.vocab))
    docs = nlp.pipe(spacy.tokens.Doc(nlp.vocab, *words_and_spaces(gold)) for gold in golds)
    return fmean(
        ours.tag == gold.tag or not any(map(_WORD_TAGS.fullmatch, (ours.tag_, gold.tag_)))
        for pair in zip(docs, golds, strict=True)
        for ours, gold in zip(*pair, strict=True)
    )


def sections(results: Mapping[str, Result], widths: Mapping[str, int], budget: str) -> list[Section]:
    """The arms `ner_alone` and `pos_alone` are shown as one. `widths` has the arms that differ in nothing else."""
    rows = {}
    for name, result in results.items():
        if name.startswith("ner_alone") and (pos := results.get(name.replace("ner", "pos"))):
            costs = result.megabytes + pos.megabytes, result.milliseconds + pos.milliseconds
            rows[name.replace("ner_alone", "separate")] = Result(*result[:2], *pos[2:4], *costs)
        elif not name.startswith("pos_alone") and (name not in widths or "width" not in name):
            rows[name] = result
    by_width = sorted((width, results[name]) for name, width in widths.items())
    curves = {
        "entity F1": [(width, result.entity_f) for width, result in by_width],
        "POS on CoNLL": [(width, result.conll_tags) for width, result in by_width],
    }
    return [
        Section(
            "Joint against separate, and variant against variant",
            [f"Test sets of CoNLL-2003 and UD English EWT; the exported pipelines. {budget}"],
            [
                Table("Ours", _HEADER, [[name, *result] for name, result in rows.items()]),
                Table("The paper's, with times on a phone", _HEADER, _PAPER),
            ],
        ),
        Section(
            "The width of the word embedding",
            tables=[Table("", ["width", *_HEADER[1:]], [[width, *result] for width, result in by_width])],
            plots=[
                plots.lines("Scores", curves, xlabel="width"),
                plots.lines("Size", {"MB": [(width, result.megabytes) for width, result in by_width]}, xlabel="width"),
            ],
        ),
    ]

"""Time answers, summaries, topic vectors and next words beside the plain way to get them. Use an idle machine."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import spacy
import srsly
import torch
import transformers
from sentence_transformers import SentenceTransformer
from spacy.language import Language
from spacy.util import minibatch

from benchmark import Inputs
from timing import Job, Row, median_rates, print_rows, rows_against
from tinybert_mtl import answer_many, next_words_many, summarize_many
from tinybert_mtl.addons.next_word import DEFAULT_CHECKPOINT
from tinybert_mtl.addons.topic_space import Gist
from tinybert_mtl.addons.vectors import encoded
from tinybert_mtl.data.corpus import Corpus
from tinybert_mtl.data.references import last_word_records, sentence_splitter
from tinybert_mtl.jobs.add_ons import pipeline_of
from tinybert_mtl.jobs.annotate import annotate_file

WRITER = "google-t5/t5-small"


def command(nlp: Language, shapes: dict[str, str]) -> Job:
    """What a command does once its pipeline is loaded."""

    def job(rows: Sequence[Any]) -> None:
        pairs = isinstance(rows[0], tuple)
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, "in.jsonl")
            srsly.write_jsonl(path, ({"a": row[0], "b": row[1]} if pairs else {"text": row} for row in rows))
            annotate_file(path, path.with_suffix(".csv"), lambda: (nlp, shapes), pairs=pairs)

    return job


def beside(what: str, ours: Job, by_command: Job | None, peer: str, theirs: Job, items: Sequence[Any]) -> Iterator[Row]:
    with torch.inference_mode():
        rates = median_rates({"ours": ours, peer: theirs} | ({"command": by_command} if by_command else {}), items)
    if by_command:
        yield Row(f"{what}, command", peer, rates.pop("command"), rates[peer])
    yield from rows_against(f"{what}, library", rates)


def encoder_rows(nlp: Language, inputs: Inputs) -> Iterator[Row]:
    """Every peer runs the pipeline's own backbone. A span head takes the same time trained or not."""
    backbone, paragraphs = nlp.meta["backbone"], inputs.texts["paragraphs"]
    vectors, tokenizer = (
        SentenceTransformer(backbone, device="cpu"),
        transformers.AutoTokenizer.from_pretrained(backbone),
    )
    reader = transformers.AutoModelForQuestionAnswering.from_pretrained(
        backbone, num_labels=2, ignore_mismatched_sizes=True
    )
    nlp.select_pipes(enable=["transformer"])
    nlp.add_pipe("mtl_answer", "answer").initialize(list)  # type: ignore[attr-defined]

    def read(pairs: Sequence[tuple[str, str]]) -> None:
        for batch in minibatch(sorted(pairs, key=lambda pair: len(pair[1])), 16):
            reader(**tokenizer(batch, padding=True, truncation=True, return_tensors="pt"))

    def most_central(articles: Sequence[str]) -> None:
        for doc in sentence_splitter().pipe(articles):
            own = vectors.encode([sentence.text for sentence in doc.sents])
            (own @ own.T).sum(axis=1).argsort()

    asked = [(question, paragraph) for (question, _), paragraph in zip(inputs.pairs[::-1], paragraphs, strict=False)]
    answers = command(nlp, {"answer": "answer"})
    yield from beside("answers", lambda pairs: [*answer_many(nlp, pairs)], answers, "transformers", read, asked)
    nlp.add_pipe("mtl_summary")
    summaries, articles, peer = command(nlp, {"summary": "value"}), inputs.texts["articles"], "sentence-transformers"
    yield from beside("extracts", lambda texts: [*summarize_many(nlp, texts)], summaries, peer, most_central, articles)
    yield from beside(
        "topic vectors",
        lambda texts: [*map(Gist.of, encoded(nlp, texts))],
        None,
        peer,
        vectors.encode,
        inputs.texts["tweets"],
    )


def checkpoint_rows(inputs: Inputs) -> Iterator[Row]:
    nlp, fill = pipeline_of("next_word", []), transformers.pipeline("fill-mask", DEFAULT_CHECKPOINT, device="cpu")
    blanks = [record.texts[0] for record in last_word_records(enumerate(inputs.texts["paragraphs"][:60]))]

    def fill_in(texts: Sequence[str]) -> object:
        return fill([text.replace("___", fill.tokenizer.mask_token) for text in texts])

    words = command(nlp, {"next_word": "labels"})
    yield from beside(
        "next words", lambda texts: [*next_words_many(nlp, texts)], words, "transformers", fill_in, blanks
    )
    writing, tokenizer = pipeline_of("summary", [WRITER]), transformers.AutoTokenizer.from_pretrained(WRITER)
    writer = transformers.AutoModelForSeq2SeqLM.from_pretrained(WRITER)
    settings = dict(writer.config.task_specific_params["summarization"])
    prefix = settings.pop("prefix")

    def write(texts: Sequence[str]) -> object:
        return [
            writer.generate(**tokenizer(prefix + text, truncation=True, return_tensors="pt"), **settings)
            for text in texts
        ]

    summaries, articles = command(writing, {"summary": "value"}), inputs.texts["articles"][:18]
    yield from beside(
        "abstracts", lambda texts: [*summarize_many(writing, texts)], summaries, "transformers", write, articles
    )


def main() -> None:
    nlp, inputs = spacy.load("training/exported"), Inputs.of(Corpus(Path("corpus")))
    print_rows(nlp.meta["backbone"], encoder_rows(nlp, inputs))
    print_rows(f"{DEFAULT_CHECKPOINT} and {WRITER}", checkpoint_rows(inputs))


if __name__ == "__main__":
    main()

"""Time each interface beside its peer, for the trained backbone and for TinyBERT's shape. Use an idle machine."""

import statistics
import subprocess
import sys
import tempfile
import time
import venv
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import spacy
import srsly
import transformers
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from spacy.training.batchers import minibatch_by_padded_size
from spacy.util import minibatch

from arguments import run_step
from peers import bare_int8_encoder, cross_encoders, stock_pipeline
from timing import Job, Row, median_rates, print_rows, rows_against, single_texts, timed, watched
from tinybert_mtl import compare_many, find_duplicates
from tinybert_mtl.data.augment import plain_example
from tinybert_mtl.data.corpus import Corpus
from tinybert_mtl.data.references import sentence_splitter
from tinybert_mtl.data.shipped import ARTICLES
from tinybert_mtl.docs import doc_texts
from tinybert_mtl.encoders.backbone import resolve_backbone
from tinybert_mtl.jobs.annotate import annotate_file
from tinybert_mtl.outputs.results import result_shapes
from tinybert_mtl.release.export import to_int8
from tinybert_mtl.release.wheel import build_wheel, package_pipeline
from tinybert_mtl.training.ensemble import join

N_TASKS = 3
STOCK, STACK = "stock spacy-transformers", f"{N_TASKS} bare int8 encoders"
STUDENT, BARE_ENVIRONMENT = Path("training/shrink/exported"), Path("training/without-pytorch")
TINYBERT = {"hidden_size": 312, "num_hidden_layers": 4, "num_attention_heads": 12, "intermediate_size": 1200}
FIRST_RESULT = "import sys, spacy; spacy.load(sys.argv[1])('Angela Merkel loved her stay in Paris.')"


@dataclass
class Inputs:
    """From the test sets, which nothing was tuned to."""

    texts: dict[str, list[str]]
    pairs: list[tuple[str, ...]]

    @classmethod
    def of(cls, corpus: Corpus) -> Inputs:
        def rows(name: str, n: int) -> list[tuple[str, ...]]:
            if name not in corpus.sizes("test"):
                sys.exit(f"Error: the benchmark needs the set {name}. Run `spacy project assets` and then `all`.")
            return list(dict.fromkeys(map(doc_texts, islice(corpus.docs("test", name, spacy.blank("en").vocab), n))))

        def texts(name: str, n: int) -> list[str]:
            return [text for (text,) in rows(name, n)]

        articles = texts(ARTICLES, 231)
        groups = (group for doc in sentence_splitter().pipe(articles[90:]) for group in minibatch(doc.sents, 4))
        by_kind = {
            "sentences": texts("sst2", 600) + texts("ewt", 1200) + texts("conll2003", 1200),
            "tweets": texts("tweebank", 1200),
            "paragraphs": [" ".join(sentence.text for sentence in group) for group in groups],
            "articles": articles[:90],
        }
        return cls(by_kind, rows("stsb", 600) + rows("qqp", 5400))


def reading(nlp: Language) -> Job:
    return lambda texts: [(max(doc.cats.values()), doc.ents, doc[0].tag) for doc in nlp.pipe(texts)]


def running_rows(nlp: Language, stock: Language, backbone: str, inputs: Inputs) -> Iterator[Row]:
    sentences = inputs.texts["sentences"]
    jobs = {"ours": reading(nlp), STOCK: lambda texts: list(stock.pipe(texts, batch_size=256))}
    jobs[STACK] = bare_int8_encoder(backbone, sentences[::18])
    if STUDENT.exists() and spacy.util.load_meta(STUDENT / "meta.json")["backbone"].startswith(backbone):
        rates = median_rates({"ours": reading(spacy.load(STUDENT)), STACK: jobs[STACK]}, sentences)
        yield Row("the shrink student, sentences", STACK, rates["ours"], rates[STACK] / N_TASKS)
    for kind, texts in inputs.texts.items():
        # A bare encoder would cut an article short.
        rates = median_rates({name: job for name, job in jobs.items() if (name, kind) != (STACK, "articles")}, texts)
        yield from rows_against(f"nlp.pipe, {kind}", {k: r / N_TASKS if k == STACK else r for k, r in rates.items()})
    yield from latency_rows(nlp, stock, sentences[::4])
    jobs = {"ours": lambda pairs: list(compare_many(nlp, pairs)), "two CrossEncoders": cross_encoders(backbone)}
    yield from rows_against("compare_many", median_rates(jobs, inputs.pairs[:1800]))


def latency_rows(nlp: Language, stock: Language, texts: Sequence[str]) -> Iterator[Row]:
    """They take turns of many texts with a pause between, because each one's threads spin for a while after it."""
    seconds: dict[Language, list[float]] = {nlp: [], stock: []}
    for turn in minibatch(texts, 150):
        for pipeline, own in seconds.items():
            time.sleep(0.3)
            own += [timed(partial(pipeline, text)) for text in turn]
    for percentile in (50, 99):
        ours, theirs = 1000 * np.percentile(list(seconds.values()), percentile, axis=1)
        yield Row(f"nlp(text), percentile {percentile}", STOCK, ours, theirs, "ms")


def against_encoder(what: str, nlp: Language, job: Callable[[], object]) -> Row:
    """The peer is the encoder alone, on the very batches that the job gave it."""
    engine, given = nlp.get_pipe("transformer").engine, []  # type: ignore[attr-defined]
    run = engine.run
    engine.run = lambda batches, **options: given.extend(batches) or run(batches, **options)  # type: ignore[func-returns-value]
    seconds = timed(job)
    del engine.run
    bare = timed(lambda: [sum(1 for _ in run(part, embeddings=False)) for part in minibatch(given, 200)])
    return Row(what, "its encoder alone", seconds, bare, "s")


def job_rows(nlp: Language, inputs: Inputs, scratch: Path) -> Iterator[Row]:
    questions, path = list(dict.fromkeys(text for pair in inputs.pairs for text in pair)), scratch / "in.jsonl"
    srsly.write_jsonl(path, ({"text": text} for text in questions))
    loaded = nlp, result_shapes(nlp, pairs=False, tokens=False)
    yield against_encoder("annotate", nlp, lambda: annotate_file(path, scratch / "out.csv", lambda: loaded))
    yield against_encoder("duplicates", nlp, lambda: find_duplicates(nlp, questions))
    book = " ".join(inputs.texts["articles"] * 20)[:1_000_000]
    yield Row(
        "a million characters",
        "ten times a tenth",
        timed(lambda: nlp(book)),
        10 * timed(lambda: nlp(book[:100_000])),
        "s",
    )


def start_rows(nlp: Language, stock: Language, scratch: Path) -> Iterator[Row]:
    """Ours runs in an environment that has the library's wheel and no PyTorch."""
    python = BARE_ENVIRONMENT / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    venv.create(BARE_ENVIRONMENT, with_pip=not python.exists())
    install = [str(python), "-m", "pip", "install", "--quiet", str(build_wheel(Path(), scratch))]
    subprocess.run([*install, "--constraint", "requirements.txt"], check=True)
    subprocess.run([*install, "--force-reinstall", "--no-deps"], check=True)

    def start(program: Path | str, pipeline: Language, folder: Path) -> tuple[float, float]:
        pipeline.to_disk(folder)
        runs = [watched([str(program), "-I", "-c", FIRST_RESULT, str(folder)]) for _ in range(3)]
        return statistics.median(seconds for seconds, _ in runs), max(megabytes for _, megabytes in runs)

    ours, theirs = start(python, nlp, scratch / "ours"), start(sys.executable, stock, scratch / "stock")
    yield Row("start to first result", STOCK, ours[0], theirs[0], "s")
    yield Row("peak memory by then", STOCK, ours[1], theirs[1], "MB")
    yield Row("the wheel", "", package_pipeline(scratch / "ours", [], scratch).stat().st_size / 1e6, None, "MB")


def ensemble_rows(nlp: Language, inputs: Inputs) -> Iterator[Row]:
    members = {"first": nlp, "second": deepcopy(nlp)}
    jobs = {"ours": reading(join(members, "vote"))}
    jobs["its members in turn"] = lambda texts: [reading(member)(texts) for member in members.values()]
    yield from rows_against("an ensemble of two", median_rates(jobs, inputs.texts["sentences"]))


def training_job(nlp: Language, examples: list[Example], size: int, measure: Callable[[Doc], int]) -> Job:
    """Steps on batches of similar length that `measure` at most `size` with their padding."""
    optimizer = nlp.initialize(lambda: examples)

    def job(part: list[Example]) -> None:
        for batch in minibatch_by_padded_size(part, size, len(part), get_length=lambda eg: measure(eg.predicted)):
            nlp.update(batch, sgd=optimizer, drop=0.1 if "textcat" in nlp.pipe_names else 0.0)

    return job


def rows_of(backbone: str, shipped: Language | None, corpus: Corpus, inputs: Inputs) -> Iterator[Row]:
    """Without a `shipped` pipeline, the one that the training row leaves behind is exported and timed."""
    stock = stock_pipeline(backbone)
    joint = spacy.blank("en", vocab=stock.vocab, config={"nlp": {"batch_size": 512}})
    joint.add_pipe("sentencizer")
    encoder: Any = joint.add_pipe("mtl_encoder", "transformer", config={"model": {"backbone": backbone}})
    heads = {"sentiment": "textcat", "tagger": "tagger", "pos": "tagger", "ner": "ner", "similarity": "regressor"}
    for name, kind in heads.items():
        joint.add_pipe(f"mtl_{kind}", name)
    joint.add_pipe("mtl_pair_classifier", "paraphrase", config={"positive": "paraphrase"})
    joint.add_pipe("mtl_trainer")
    for label in corpus.manifest["labels"]["paraphrase"]:
        joint.get_pipe("paraphrase").add_label(label)  # type: ignore[attr-defined]
    examples: Sequence[Any] = [plain_example(doc) for doc in single_texts(corpus, "train", stock.vocab, 2400)]
    training = {
        "ours": training_job(joint, list(examples), 1024, encoder.engine.measure),
        STOCK: training_job(stock, list(examples), 2000, len),
    }
    yield from rows_against("training", median_rates(training, examples))
    nlp = shipped or to_int8(joint, list(corpus.sample(joint.vocab, 300)))
    yield from running_rows(nlp, stock, backbone, inputs)
    yield from ensemble_rows(nlp, inputs)
    with tempfile.TemporaryDirectory() as scratch:
        yield from job_rows(nlp, inputs, Path(scratch))
        yield from start_rows(nlp, stock, Path(scratch))


def corpus_rows(data: str) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        step = [sys.executable, str(Path(__file__).with_name("step.py")), "corpus", scratch, data, "auto"]
        yield Row("the corpus step", "", watched(step)[0], None, "s")


def benchmark(data: str) -> None:
    corpus = Corpus(Path("corpus"))
    inputs = Inputs.of(corpus)
    backbone = resolve_backbone(spacy.util.load_config("training/latest/best/config.cfg")["paths"]["backbone"])
    print_rows(backbone, rows_of(backbone, spacy.load("training/exported"), corpus, inputs))
    with tempfile.TemporaryDirectory() as folder:
        tokenizer = transformers.AutoTokenizer.from_pretrained(backbone)
        tokenizer.save_pretrained(folder)
        transformers.BertModel(transformers.BertConfig(vocab_size=len(tokenizer), **TINYBERT)).save_pretrained(folder)
        print_rows("TinyBERT's shape, with random weights", rows_of(folder, None, corpus, inputs))
    print_rows("Data", corpus_rows(data))


if __name__ == "__main__":
    run_step(benchmark)

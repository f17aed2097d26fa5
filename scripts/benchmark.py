"""Time the pipeline and its training beside what users would otherwise run. Use an idle machine."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import spacy
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from spacy.training.batchers import minibatch_by_padded_size
from wasabi import msg

from timing import ROUNDS, Job, median_rates, report, single_texts
from tinybert_mtl.data.augment import plain_example
from tinybert_mtl.data.corpus import Corpus
from tinybert_mtl.encoders.backbone import resolve_backbone

N_TASKS = 3
LISTENER = {"@architectures": "spacy-transformers.TransformerListener.v1", "pooling": {"@layers": "reduce_mean.v1"}}


def stock_pipeline(backbone: str) -> Language:
    """spacy-transformers with a classifier, a tagger and an entity recogniser, as its quickstart sets them up."""
    nlp = spacy.blank("en")
    nlp.add_pipe("transformer", config={"model": {"name": backbone}})
    reductions = {f"use_reduce_{way}": way == "mean" for way in ("first", "last", "max", "mean")}
    states = {"state_type": "ner", "extra_state_tokens": False, "hidden_width": 64, "maxout_pieces": 2}
    models: dict[str, dict[str, Any]] = {
        "textcat": {"@architectures": "spacy.TextCatReduce.v1", "exclusive_classes": True, **reductions},
        "tagger": {"@architectures": "spacy.Tagger.v2"},
        "ner": {"@architectures": "spacy.TransitionBasedParser.v2", "use_upper": False, **states},
    }
    for factory, model in models.items():
        nlp.add_pipe(factory, config={"model": {**model, "tok2vec": LISTENER}})
    return nlp


def bare_int8_encoder(backbone: str, calibration: list[str]) -> Job:
    """OpenVINO's own recipe in its fastest setting, with no heads and no Docs."""
    import nncf
    import openvino
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(backbone)

    def batches(texts: list[str]) -> list[dict[str, Any]]:
        rows = sorted(tokenizer(texts, truncation=True, max_length=512)["input_ids"], key=len)
        return [
            dict(tokenizer.pad({"input_ids": rows[i : i + 16]}, return_tensors="np")) for i in range(0, len(rows), 16)
        ]

    model = transformers.AutoModel.from_pretrained(backbone, attn_implementation="eager", return_dict=False)
    example = tokenizer(["a b", "a"], padding=True, return_tensors="pt", return_token_type_ids=False)
    graph = openvino.convert_model(model, example_input=dict(example))
    graph = nncf.quantize(graph, nncf.Dataset(batches(calibration)), model_type=nncf.ModelType.TRANSFORMER)
    settings = {
        "PERFORMANCE_HINT": "THROUGHPUT",
        "NUM_STREAMS": openvino.Core().get_property("CPU", "RANGE_FOR_STREAMS")[1],
    }
    queue = openvino.AsyncInferQueue(openvino.compile_model(graph, "CPU", settings), 2 * settings["NUM_STREAMS"])

    def job(texts: list[str]) -> None:
        for batch in batches(texts):
            queue.start_async(batch)
        queue.wait_all()

    return job


def training_job(nlp: Language, examples: list[Example], size: int, measure: Callable[[Doc], int]) -> Job:
    """Steps on batches of similar length that `measure` at most `size` with their padding."""
    optimizer = nlp.initialize(lambda: examples)

    def job(part: list[Example]) -> None:
        for batch in minibatch_by_padded_size(part, size, len(part), get_length=lambda eg: measure(eg.predicted)):
            nlp.update(batch, sgd=optimizer, drop=0.1 if "textcat" in nlp.pipe_names else 0.0)

    return job


def main() -> None:
    nlp, corpus = spacy.load("training/exported"), Corpus(Path("corpus"))
    backbone = resolve_backbone(spacy.util.load_config("training/latest/best/config.cfg")["paths"]["backbone"])
    stock = stock_pipeline(backbone)
    joint = spacy.blank("en", vocab=stock.vocab)
    encoder: Any = joint.add_pipe("mtl_encoder", config={"model": {"backbone": backbone}})
    for factory in ("mtl_textcat", "mtl_tagger", "mtl_ner", "mtl_trainer"):
        joint.add_pipe(factory)
    examples = [plain_example(doc) for doc in single_texts(corpus, "train", stock.vocab, 3600)]
    training = {
        "ours": training_job(joint, examples, 1024, encoder.engine.measure),
        "stock spacy-transformers": training_job(stock, examples, 2000, len),
    }

    texts = [doc.text for doc in single_texts(corpus, "test", stock.vocab, 6000)]
    running: dict[str, Job] = {
        "ours": lambda part: [(max(doc.cats.values()), doc.ents, doc[0].tag) for doc in nlp.pipe(part)],
        "one bare int8 encoder": bare_int8_encoder(backbone, texts[:: ROUNDS + 1][:160]),
        "stock spacy-transformers": lambda part: list(stock.pipe(part, batch_size=256)),
    }
    rates = median_rates(running, texts)
    report("nlp.pipe", rates | {f"a stack of {N_TASKS} int8 encoders": rates["one bare int8 encoder"] / N_TASKS})
    report("training", median_rates(training, examples))
    msg.text(f"Backbone: {nlp.meta['backbone']}")


if __name__ == "__main__":
    main()

"""What users would run in place of the joint pipeline."""

from collections.abc import Sequence
from typing import Any

import spacy
from spacy.language import Language

from timing import Job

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
    graph = openvino.convert_model(model, example_input=dict(example), input=[[-1, -1]] * 2, dynamo=True)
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


def cross_encoders(backbone: str) -> Job:
    """One for paraphrase and one for similarity, as sentence-transformers sets them up."""
    from sentence_transformers import CrossEncoder

    models = [CrossEncoder(backbone, num_labels=1, device="cpu") for _ in range(2)]

    def job(pairs: Sequence[tuple[str, str]]) -> object:
        return [model.predict(pairs, show_progress_bar=False) for model in models]

    return job

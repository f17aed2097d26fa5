"""Tiny models and data for the tests."""

import contextlib
import io
import json
import shutil
import string
from itertools import chain
from pathlib import Path

import pytest
import spacy
import torch
import transformers
from spacy.cli.train import train
from tokenizers.pre_tokenizers import ByteLevel
from transformers import CONFIG_MAPPING, TOKENIZER_MAPPING

from tinybert_mtl.cli import main
from tinybert_mtl.data.augment import plain_example
from tinybert_mtl.data.corpus import write_corpus
from tinybert_mtl.data.records import Record
from tinybert_mtl.data.shipped import SLOTS
from tinybert_mtl.data.splits import Splits
from tinybert_mtl.data.starter import PARAPHRASE, SENTIMENTS

ROOT = Path(__file__).parent.parent
CONFIG = ROOT / "configs" / "mtl.cfg"
PLANTED = "planted.secret@example.org"
# The start of a program that runs as if the `train` extra were not installed.
WITHOUT_PYTORCH = """
import os, sys
from importlib import metadata
class Hider:
    def find_spec(self, name, *_):
        if name in ("torch", "transformers", "spacy_transformers", "nncf"):
            raise ModuleNotFoundError(name=name)
sys.meta_path.insert(0, Hider())
found = metadata.entry_points
metadata.entry_points = lambda **query: metadata.EntryPoints(
    point for group in found().groups for point in found(group=group) if "spacy_transformers" not in point.value
).select(**query)
"""

PEOPLE = ["Anna Berg", "Omar", "Li Wei", "Maria"]
PLACES = ["Paris", "New York", "Oslo"]
THINGS = ["film", "book", "hotel", "meal"]
OPINIONS = {"negative": ["bad", "awful"], "neutral": ["here", "today"], "positive": ["good", "great"]}
WORDS = [*" ".join(PEOPLE + PLACES).lower().split(), *THINGS, *chain(*OPINIONS.values()), "the", "is", "visits"]


def save_backbone(folder, *, width=32, layers=1, heads=2, feed_forward=64, vocab_size=None):
    """Random weights in the layout of TinyBERT's repository: three files, extra weights, no tokenizer config."""
    characters = string.ascii_lowercase + string.digits
    vocab = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS, *characters, *string.punctuation]
    vocab += [f"##{character}" for character in characters]
    vocab += [f"[unused{i}]" for i in range((vocab_size or 0) - len(vocab))]
    config = transformers.BertConfig(
        vocab_size=len(vocab),
        hidden_size=width,
        num_hidden_layers=layers,
        num_attention_heads=heads,
        intermediate_size=feed_forward,
    )
    torch.manual_seed(0)
    weights = transformers.BertForPreTraining(config).state_dict()
    weights["bert.embeddings.word_embeddings.weight"].mul_(10)  # frozen, so they must already stand out
    weights |= {"fit_denses.0.weight": torch.zeros(768, width), "fit_denses.0.bias": torch.zeros(768)}
    folder.mkdir(parents=True, exist_ok=True)
    config.to_json_file(folder / "config.json")
    (folder / "vocab.txt").write_text("\n".join(vocab) + "\n", "utf-8")
    torch.save(weights, folder / "pytorch_model.bin")
    return folder


def save_family(folder, family):
    """Random weights, and a vocabulary of single characters."""
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
    if family in ("bert", "distilbert"):
        vocab = (save_backbone(folder / "plain") / "vocab.txt").read_text("utf-8").split()
        settings = {"vocab": {piece: i for i, piece in enumerate(vocab)}}
    elif family in ("roberta", "gpt2"):
        specials = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"] if family == "roberta" else ["<|endoftext|>"]
        vocab = [*specials, *sorted(ByteLevel.alphabet())]
        settings = {"vocab": {piece: i for i, piece in enumerate(vocab)}, "merges": []}
    else:
        specials = "<pad> <unk> [CLS] [SEP] [MASK]" if family == "albert" else "<unk> <s> </s> <cls> <sep> <pad> <mask>"
        vocab = [*specials.split(), "\u2581", *(f"\u2581{word}" for word in WORDS), *string.ascii_letters, *",.'"]
        settings = {"vocab": [(piece, -1.0) for piece in vocab]}
    tokenizer = TOKENIZER_MAPPING[CONFIG_MAPPING[family]](**settings)
    own = {
        "roberta": {**sizes, "type_vocab_size": 1},
        "albert": {**sizes, "embedding_size": 16},
        "distilbert": {"dim": 32, "n_layers": 2, "n_heads": 2, "hidden_dim": 64},
        "gpt2": {"n_embd": 32, "n_layer": 2, "n_head": 2},
        "xlnet": {"d_model": 32, "n_layer": 2, "n_head": 2, "d_inner": 64},
    }
    config = CONFIG_MAPPING[family](vocab_size=len(tokenizer), initializer_range=0.2, **own.get(family, sizes))
    torch.manual_seed(0)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def copy(folder, *names):
    for name in names:
        shutil.copytree(ROOT / name, folder / name)


def sentiment(text, label):
    return Record((text,), {"sentiment": {name: float(name == label) for name in SENTIMENTS}})


def visit(person, place):
    who, where = person.split(), place.split()
    labels = {
        "tagger": ["NNP"] * len(who) + ["VBZ"] + ["NNP"] * len(where) + ["."],
        "pos": ["PROPN"] * len(who) + ["VERB"] + ["PROPN"] * len(where) + ["PUNCT"],
        "ner": [(0, len(who), "PER"), (len(who) + 1, len(who) + 1 + len(where), "LOC")],
    }
    return Record.from_words([*who, "visits", *where, "."], labels)


def pair(first, second):
    labels = {"similarity": 5.0 * (first == second), "paraphrase": PARAPHRASE[str(int(first == second))]}
    return Record((f"the {first}", f"the {second} is here"), labels)


RECORDS = {
    "reviews": [
        *(sentiment(f"the {t} is {word}", label) for t in THINGS for label in OPINIONS for word in OPINIONS[label]),
        sentiment(f"{PLANTED} is here", "neutral"),
    ],
    "pairs": [pair(first, second) for first in THINGS[:2] for second in THINGS[:2]] * 4,
    "visits": [visit(person, place) for person in PEOPLE for place in PLACES],
}
OPINION_ROWS = [
    Record(row.texts, {"sentiment": {label: row.labels["sentiment"][label] for label in ("negative", "positive")}})
    for row in RECORDS["reviews"]
    if not row.labels["sentiment"]["neutral"]
]
META = {
    "name": "tinybert_mtl",
    "description": "A toy",
    "version": "0.0.1",
    "license": "MIT",
    "sources": [{"name": "Toy data", "author": "the tests", "license": "MIT"}],
}


def save_corpus(folder, **more):
    """The three splits are the same, because the tests ask whether a model can fit its data."""
    write_corpus(folder, {name: Splits(rows, rows, rows) for name, rows in (RECORDS | more).items()}, SLOTS, META)
    return folder


def examples(nlp, *names):
    return [plain_example(record.to_doc(nlp, SLOTS)) for name in names or RECORDS for record in RECORDS[name]]


def settings(backbone, corpus, output, *, steps, every, **more):
    return {
        "paths.backbone": str(backbone),
        "paths.corpus": str(corpus),
        "paths.output": str(output),
        "training.max_steps": steps,
        "training.eval_frequency": every,
        "training.optimizer.learn_rate": 0.02,
        "components.trainer.learn_rate": 0.005,
        "corpora.train.batch_pieces": 256,
        **more,
    }


def run_training(*args, config=CONFIG, spacy_output=None, **kwargs):
    overrides = settings(*args, **kwargs)
    train(config, spacy_output, overrides=overrides)
    return Path(overrides["paths.output"], "latest", "best")


def assemble(backbone, *pipes, window=128, trainer=None):
    """An untrained pipeline: the encoder, `pipes` as (factory, name[, config]), and the trainer."""
    nlp = spacy.blank("en")
    nlp.add_pipe("mtl_encoder", "transformer", config={"model": {"backbone": str(backbone), "window": window}})
    for factory, name, *config in pipes:
        nlp.add_pipe(factory, name, config=config[0] if config else {})
    nlp.add_pipe("mtl_trainer", "trainer", config={"learn_rate": 0.003, **(trainer or {})})
    return nlp


def fit(nlp, train_examples, steps):
    optimizer = nlp.initialize(lambda: train_examples)
    optimizer.learn_rate = 0.02
    for _ in range(steps):
        nlp.update(train_examples, sgd=optimizer)
    return optimizer


def command(*arguments):
    """Run `tinybert-mtl` in this process. Returns its exit status or error message, and its standard output."""
    stdout = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)
    with pytest.MonkeyPatch.context() as patch, contextlib.redirect_stdout(stdout), pytest.raises(SystemExit) as stop:
        patch.setattr("sys.argv", ["tinybert-mtl", *map(str, arguments)])
        main()
    return stop.value.code, stdout.buffer.getvalue().decode()


def json_lines(text):
    return [json.loads(line) for line in text.split("\n") if line]


def written(path, text, encoding="utf-8"):
    path.write_bytes(text.encode(encoding))
    return path


def annotations(doc):
    label = doc._.sentiment and doc._.sentiment.label
    return label, [(e.start, e.end, e.label_) for e in doc.ents], [(t.tag_, t.pos_) for t in doc]

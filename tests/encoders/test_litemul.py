import itertools
import pickle
import subprocess
import sys

import numpy as np
import pytest
import spacy
import torch
from hypothesis import given
from hypothesis import strategies as st
from thinc.api import Ragged, fix_random_seed

import toys
from tinybert_mtl.encoders.compact import compact, expand
from tinybert_mtl.encoders.convolution import build_cnn, build_residual_cnn
from tinybert_mtl.encoders.recurrent import build_lstm
from tinybert_mtl.heads.crf import crf_loss, viterbi
from tinybert_mtl.release.export import export
from tinybert_mtl.training.configs import listed_arms, train_config, with_settings

LENGTHS = np.array([2, 5, 1, 5], dtype=np.int32)
CONFIGS = toys.ROOT / "configs"


def sequences(width=3):
    return Ragged(np.random.default_rng(0).normal(size=(LENGTHS.sum(), width)).astype("f"), LENGTHS)


def test_the_lstm_agrees_with_pytorch():
    X = sequences()
    layer, reference = build_lstm(4).initialize(X=X), torch.nn.LSTM(3, 4, bidirectional=True)
    for direction, suffix in enumerate(("l0", "l0_reverse")):
        for ours, theirs in (("W", "weight_ih"), ("U", "weight_hh"), ("b", "bias_ih")):
            i, f, o, g = np.split(layer.get_param(ours)[direction], 4, axis=1)
            getattr(reference, f"{theirs}_{suffix}").data = torch.tensor(np.hstack([i, f, g, o]).T).squeeze(1)
        getattr(reference, f"bias_hh_{suffix}").data.zero_()
    expected = torch.cat([reference(rows)[0] for rows in torch.tensor(X.data).split(LENGTHS.tolist())])
    np.testing.assert_allclose(layer.predict(X).data, expected.detach(), atol=1e-5)


@pytest.mark.parametrize(
    "build",
    [
        lambda: build_lstm(3, dropout=0.3, recurrent_dropout=0.3),
        lambda: build_lstm(3, bidirectional=False),
        lambda: build_cnn(3, window=5),
        lambda: build_residual_cnn(4, [1, 2]),
    ],
)
def test_gradients_match_finite_differences(build):
    X = sequences()
    X.data = X.data.astype("d")
    fix_random_seed(0)
    layer = build().initialize(X=X)
    parameters = [(node, name) for node in layer.walk() for name in node.param_names]
    for node, name in parameters:
        node.set_param(name, node.get_param(name).astype("d"))

    def forward():
        np.random.seed(1)  # the same dropout each time
        return layer.begin_update(X)

    Y, backprop = forward()
    dY = np.random.default_rng(1).normal(size=Y.data.shape)
    dX = backprop(Ragged(dY.copy(), LENGTHS)).data
    for values, gradient in [(X.data, dX), *((node.get_param(n), node.get_grad(n)) for node, n in parameters)]:
        for index in np.ndindex(values.shape):
            values[index] += 1e-6
            slope = ((forward()[0].data - Y.data) * dY).sum() / 1e-6
            values[index] -= 1e-6
            assert slope == pytest.approx(gradient[index], abs=1e-3)


@given(st.lists(st.integers(1, 4), min_size=1, max_size=3), st.integers(0, 1000))
def test_the_crf_agrees_with_brute_force(lengths, seed):
    rng, lengths = np.random.default_rng(seed), np.array(lengths)
    logits, transitions = (
        torch.tensor(rng.normal(size=s) * 3, requires_grad=True) for s in ((lengths.sum(), 3), (4, 4))
    )
    gold = rng.integers(-1, 3, lengths.sum())  # -1 is unknown
    expected, best = 0, []
    for rows in np.split(np.arange(len(gold)), lengths.cumsum()[:-1]):
        paths = np.array(list(itertools.product(range(3), repeat=len(rows))))
        bounded = np.pad(paths, ((0, 0), (1, 1)), constant_values=3)
        scores = logits[rows[None], paths].sum(1) + transitions[bounded[:, :-1], bounded[:, 1:]].sum(1)
        fits = ((paths == gold[rows]) | (gold[rows] < 0)).all(axis=1)
        expected += (scores.logsumexp(0) - scores[fits].logsumexp(0)) / len(gold)
        best += paths[scores.argmax()].tolist()
    expected.backward()
    arrays = logits.detach().numpy(), lengths, transitions.detach().numpy()
    loss, d_logits, d_transitions = crf_loss(arrays[0], np.vstack([np.eye(3), np.full(3, np.nan)])[gold], *arrays[1:])
    assert loss == pytest.approx(expected.item(), abs=1e-6)
    np.testing.assert_allclose(d_logits, logits.grad, atol=1e-5)
    np.testing.assert_allclose(d_transitions, transitions.grad, atol=1e-5)
    assert viterbi(*arrays).tolist() == best


@pytest.mark.parametrize(("bits", "error"), [(4, 0.11), (8, 0.01)])
def test_compact_weights_are_small_and_close(bits, error):
    weights = np.random.default_rng(0).normal(size=(500, 48)).astype("f") * np.arange(500, dtype="f")[:, None]
    stored = compact(weights, bits)
    assert len(stored["codes"]) <= weights.size * bits / 8
    assert np.linalg.norm(expand(stored) - weights) < error * np.linalg.norm(weights)


def arm(name, corpus, folder, **more):
    config = dict(listed_arms(CONFIGS / "litemul_paper.cfg", CONFIGS / "litemul_study.yml", folder, {}))[name]
    config["paths"]["corpus"], config["vars"]["sets"] = str(corpus), ["visits"]
    config["training"].update({"max_steps": 100, "eval_frequency": 50, **more})
    config["training"]["optimizer"]["learn_rate"], config["corpora"]["train"]["rows"] = 0.02, 12
    return config


@pytest.mark.parametrize("name", ["lstm", "cnn", "cnn_crf_uncased", "ner_alone", "pos_alone"])
def test_the_papers_models_learn_and_export(corpus, tmp_path, name):
    train_config(arm(name, corpus, tmp_path))
    export(tmp_path / name / "latest/best", corpus, tmp_path / "exported")
    nlp = spacy.load(tmp_path / "exported")
    doc = nlp("Anna Berg visits \n New York.")
    if name != "pos_alone":
        assert [(ent.text, ent.label_) for ent in doc.ents] == [("Anna Berg", "PER"), ("New York", "LOC")]
    if name != "ner_alone":
        assert [token.tag_ for token in doc] == ["NNP", "NNP", "VBZ", "_SP", "NNP", "NNP", "."]
    assert nlp("Omar visits Paris and " * 20).tensor.any(axis=1).all()
    assert np.allclose(nlp("Omar").tensor, nlp("OMAR").tensor, atol=1e-5) == ("uncased" in name)
    assert [len(doc) for doc in nlp.pipe(["", " ", "\u200b"])] == [0, 1, 1]


@pytest.fixture(scope="module")
def lite(corpus, exported, tmp_path_factory):
    folder = tmp_path_factory.mktemp("litemul")
    paths = {"corpus": corpus, "output": folder, "lessons": folder / "lessons", "teacher": exported}
    settings = {"training.max_steps": 60, "training.eval_frequency": 60, "corpora.train.batch_pieces": 256}
    settings |= {f"paths.{name}": str(path) for name, path in paths.items()} | {"corpora.dev.sets": ["visits"]}
    with_settings(CONFIGS / "litemul.cfg", settings).to_disk(config := folder / "config.cfg", interpolate=False)
    steps = f"""
from pathlib import Path
from spacy.util import load_config
from tinybert_mtl.distillation.teach import teach
from tinybert_mtl.release.export import export
from tinybert_mtl.training.configs import train_config
teach(load_config({str(config)!r}))
train_config(load_config({str(config)!r}))
export(*map(Path, {[str(folder / "latest/best"), str(corpus), str(folder / "exported")]!r}))
"""
    subprocess.run([sys.executable, "-c", toys.WITHOUT_PYTORCH + steps], check=True)
    return folder / "exported"


def test_the_shipped_recipe_needs_nothing_but_spacy_to_run(lite):
    code = """
import spacy, sys
doc = spacy.load(sys.argv[1])("Li Wei visits Oslo.")
print([ent.label_ for ent in doc.ents], doc[2].tag_, doc[2].pos_)
ours = "clevercsv filelock joblib matplotlib openvino psutil pyarrow scipy sklearn threadpoolctl tokenizers usearch"
print(sys.modules.keys() & set(ours.split()))
"""
    output = subprocess.check_output([sys.executable, "-c", toys.WITHOUT_PYTORCH + code, lite], text=True)
    assert output.splitlines() == ["['PER', 'LOC'] VBZ VERB", "set()"]


def test_it_stores_no_word_of_its_corpus(lite):
    assert not any(b"planted" in path.read_bytes() for path in lite.rglob("*") if path.is_file())


def test_a_text_reads_the_same_alone_in_a_batch_and_after_pickling(lite):
    nlp, texts = spacy.load(lite), ["Omar visits Paris.", "", "Żółć 😂 \x00 " + "x" * 500, "Maria"]
    copy = pickle.loads(pickle.dumps(nlp))
    for text, doc in zip(texts, nlp.pipe(texts), strict=True):
        np.testing.assert_allclose(doc.tensor, copy(text).tensor, atol=1e-4)


def test_it_works_with_the_commands(lite, tmp_path):
    path = toys.written(tmp_path / "texts.txt", "Omar visits Paris.\n")
    status, output = toys.command("annotate", path, "--model", lite)
    assert not status
    assert [ent["label"] for ent in toys.json_lines(output)[0]["ents"]] == ["PER", "LOC"]
    assert "compares two texts" in toys.command("compare", "a", "b", "--model", lite)[0]
    with pytest.raises(ValueError, match="exported encoder cannot learn"):
        (nlp := spacy.load(lite)).update(toys.examples(nlp, "visits"))

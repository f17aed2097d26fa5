import os
import subprocess
import sys

import numpy as np
import pytest
import spacy
import torch
import transformers

import toys
from tinybert_mtl.release.export import to_int8


def test_the_pytorch_engine_agrees_with_transformers(backbone):
    nlp = toys.assemble(backbone)
    nlp.initialize()
    nlp.get_pipe("transformer").engine.bf16 = False
    short, _ = nlp.pipe(["the film is good", "a longer text pads the other"])
    inputs = transformers.AutoTokenizer.from_pretrained(backbone)(short.text, return_tensors="pt")
    with torch.no_grad():
        reference = transformers.AutoModel.from_pretrained(backbone)(**inputs).last_hidden_state[0, 1:-1]
    np.testing.assert_allclose(short.tensor, reference, atol=1e-4)


def test_int8_stays_close_to_pytorch(trained, nlp):
    text = "Anna Berg visits New York. " * 40
    full, int8 = spacy.load(trained)(text).tensor, nlp(text).tensor
    assert np.corrcoef(full.ravel(), int8.ravel())[0, 1] > 0.99


def test_tinyberts_shape_and_file_layout(tmp_path):
    shape = {"width": 312, "layers": 4, "heads": 12, "feed_forward": 1200, "vocab_size": 30522}
    nlp = toys.assemble(toys.save_backbone(tmp_path / "tinybert", **shape), ("mtl_ner", "ner"))
    examples = toys.examples(nlp, "visits")
    toys.fit(nlp, examples, 2)
    nlp.to_disk(tmp_path / "trained")
    int8 = to_int8(spacy.load(tmp_path / "trained"), [example.predicted for example in examples])
    doc = int8("Omar " + "\\" * 600 + " visits" * 600)
    assert doc.tensor.shape == (len(doc), 312)
    assert doc.tensor.any(axis=1).all()
    assert len(int8.get_pipe("transformer").engine.to_bytes()) < 16e6


@pytest.fixture(scope="module")
def with_outlier(trained, tmp_path_factory):
    """Exported from a model in which the first piece's inputs to the last layer dwarf all others."""
    source = spacy.load(trained)
    layer = source.get_pipe("transformer").engine.network.transformer.encoder.layer[-1]

    def inflate(module, inputs, states):
        return torch.where(states == states[:1, :1], states * 1000, states)

    layer.intermediate.register_forward_hook(inflate)
    folder = tmp_path_factory.mktemp("outlier")
    to_int8(source, [example.predicted for example in toys.examples(source)]).to_disk(folder)
    return folder, source


def has_fixed_scales(nlp):
    return b"FakeQuantize" in nlp.get_pipe("transformer").engine.to_bytes()


def test_scales_are_fixed_only_where_that_keeps_the_vectors(with_outlier, nlp):
    folder, source = with_outlier
    int8 = spacy.load(folder)
    assert has_fixed_scales(nlp)
    assert not has_fixed_scales(int8)
    texts = ["Anna Berg visits New York.", "good", "the film is bad " * 40]
    for text, doc in zip(texts, int8.pipe(texts), strict=True):
        assert np.corrcoef(source(text).tensor.ravel(), doc.tensor.ravel())[0, 1] > 0.99
        np.testing.assert_allclose(int8(text).tensor, doc.tensor, atol=1e-4)


def test_int8_is_right_on_x86_without_vnni(exported, nlp, tmp_path):
    text = "Anna Berg visits New York."
    code = "import numpy, spacy, sys; numpy.save(sys.argv[3], spacy.load(sys.argv[1])(sys.argv[2]).tensor)"
    environment = {**os.environ, "ONEDNN_MAX_CPU_ISA": "AVX2"}
    subprocess.run([sys.executable, "-c", code, exported, text, tmp_path / "out.npy"], env=environment, check=True)
    np.testing.assert_allclose(np.load(tmp_path / "out.npy"), nlp(text).tensor, atol=0.05)


def test_an_exported_encoder_refuses_to_learn(exported):
    nlp = spacy.load(exported)
    with pytest.raises(ValueError, match="exported encoder cannot learn"):
        nlp.update(toys.examples(nlp, "reviews"))


def test_a_window_longer_than_the_backbone_reads_is_refused(backbone):
    with pytest.raises(ValueError, match="longer than the 512"):
        toys.assemble(backbone, window=600).initialize()


@pytest.mark.parametrize("variable", ["TINYBERT_MTL_THREADS", "LOKY_MAX_CPU_COUNT"])
def test_the_user_and_the_machine_limit_the_threads(exported, nlp, monkeypatch, variable):
    """joblib takes its own variable as it takes a container's quota."""
    monkeypatch.setenv(variable, "1")
    limited = spacy.load(exported)
    for alone in (False, True):
        assert limited.get_pipe("transformer").engine._compile(alone=alone).get_property("INFERENCE_NUM_THREADS") == 1
    assert limited("the film is good").cats == nlp("the film is good").cats


def test_a_thread_count_that_is_no_number_is_refused(exported, monkeypatch):
    monkeypatch.setenv("TINYBERT_MTL_THREADS", "0")
    with pytest.raises(ValueError, match="TINYBERT_MTL_THREADS must be"):
        spacy.load(exported)("the film")

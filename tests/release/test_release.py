import os
import shutil
import subprocess
import sys
import zipfile

import pytest
import spacy
import srsly
from spacy.cli.debug_config import debug_config
from spacy.cli.evaluate import evaluate
from spacy.cli.package import package

import toys
from tinybert_mtl.data.corpus import Corpus
from tinybert_mtl.evaluation.assess import assess_corpus
from tinybert_mtl.release.wheel import package_pipeline

# Fails on any use of the network.
CLEAN_USE = f"""{toys.WITHOUT_PYTORCH}
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo", "urllib.Request") and os._exit(7))
import spacy
for point in metadata.distribution("tinybert-mtl").entry_points:
    point.load()
print(spacy.load("en_tinybert_mtl")("the film is great")._.sentiment.label, os.environ["OPENVINO_TELEMETRY_OPTOUT"])
"""


@pytest.fixture(scope="module")
def wheel(nlp, exported, corpus, tmp_path_factory):
    scores = [row for result in assess_corpus(nlp, Corpus(corpus)) for row in result.rows]
    return package_pipeline(exported, scores, tmp_path_factory.mktemp("packages"))


@pytest.fixture(params=["trained", "exported"])
def folder(request):
    return request.getfixturevalue(request.param)


def test_the_wheel_runs_without_pytorch_or_network(wheel, tmp_path):
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "-t", tmp_path, wheel], check=True
    )
    environment = {k: v for k, v in os.environ.items() if "TELEMETRY" not in k and k != "CI"}
    output = subprocess.check_output([sys.executable, "-c", CLEAN_USE], env=environment, cwd=tmp_path, text=True)
    assert output.split() == ["positive", "1"]


def test_the_wheel_holds_no_training_text_and_no_local_path(wheel, corpus, tmp_path_factory):
    assert any(toys.PLANTED in doc.text for doc in Corpus(corpus).docs("train", "reviews", spacy.blank("en").vocab))
    with zipfile.ZipFile(wheel) as archive:
        contents = b"".join(map(archive.read, archive.namelist()))
    for private in (toys.PLANTED, str(tmp_path_factory.getbasetemp()), str(toys.ROOT), sys.prefix):
        assert private.encode() not in contents


def test_the_trained_folder_holds_no_training_text(trained):
    assert not any(toys.PLANTED.encode() in path.read_bytes() for path in trained.rglob("*") if path.is_file())


def test_the_card_and_requirements(wheel):
    with zipfile.ZipFile(wheel) as archive:
        metadata = archive.read("en_tinybert_mtl-0.0.1.dist-info/METADATA").decode()
    for expected in (
        "`toy-bert`",
        "| Toy data | the tests | MIT |",
        "| visits | 12 | ner | entity F1 | 1.0000 |",
        "## Limits",
    ):
        assert expected in metadata
    required = [line.split()[1] for line in metadata.splitlines() if line.startswith("Requires-Dist")]
    assert sorted(required) == ["spacy<3.9.0,>=3.8.21", "tinybert-mtl>=0.1.0"]


def test_spacy_evaluate(folder, corpus):
    scores = evaluate(str(folder), corpus / "test", per_component=True)
    assert scores["similarity"]["similarity_pearson"] > 0.95
    assert scores["paraphrase"]["paraphrase_acc"] == scores["sentiment"]["sentiment_acc"] == 1
    assert evaluate(str(folder), corpus / "test" / "visits")["ents_f"] == 1
    assert evaluate(str(folder), corpus / "test" / "pairs")["cats_score"] == 1


def test_spacy_debug_config(folder, capsys):
    debug_config(folder / "config.cfg")
    assert "Config is valid" in capsys.readouterr().out


@pytest.mark.parametrize("config", sorted(toys.ROOT.glob("configs/*.cfg")), ids=lambda path: path.name)
def test_shipped_configs_are_valid_before_there_is_a_corpus(config, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    debug_config(config)
    assert "Config is valid" in capsys.readouterr().out


def test_spacy_package(folder, tmp_path):
    package(folder, tmp_path, create_sdist=False)
    (packaged,) = tmp_path.glob("*/en_tinybert_mtl/en_tinybert_mtl-*")
    assert spacy.load(packaged)("the film is great")._.sentiment.label == "positive"


@pytest.mark.parametrize("name", ["transformer", "ner"])
def test_a_newer_format_is_refused(exported, tmp_path, name):
    shutil.copytree(exported, tmp_path, dirs_exist_ok=True)
    srsly.write_json(tmp_path / name / "cfg", {"format": 99})
    with pytest.raises(ValueError, match=r"format 99.*Upgrade"):
        spacy.load(tmp_path)

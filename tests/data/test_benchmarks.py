import dataclasses
import hashlib
import http.server
import threading
import zipfile
from functools import partial

import pytest
import srsly
from weasel.cli.assets import project_assets

import toys
from tinybert_mtl.data.benchmarks import BENCHMARKS, choose_benchmarks
from tinybert_mtl.data.corpus import Corpus
from tinybert_mtl.data.records import DataError
from tinybert_mtl.data.shipped import ARTICLES, build_corpus


def rows(name, split):
    words = [f"{name}{split}{i}" for i in range(4)]
    conllu = "".join(f"1\t{word}\t_\tNOUN\tNN\t_\t0\troot\t_\t_\n\n" for word in words)
    return {
        "sst2": "sentence\tlabel\n" + "".join(f"{word}\t1\n" for word in words),
        "qqp": "question1\tquestion2\tis_duplicate\n" + "".join(f"{word}\t{word}?\t1\n" for word in words),
        "stsb": "sentence1\tsentence2\tscore\n" + "".join(f"{word}\t{word}?\t1\n" for word in words),
        "ewt": conllu,
        "tweebank": conllu,
    }.get(name, "".join(f"{word} B-ORG\n\n" for word in words))


@pytest.fixture
def data(tmp_path, monkeypatch):
    """What `spacy project assets` fetches from a server on loopback that has small files in the real layout."""
    served, project = tmp_path / "served", srsly.read_yaml(toys.ROOT / "project.yml")
    for name, benchmark in BENCHMARKS.items():
        files = {file: rows(name, i) for i, file in enumerate(benchmark.files)}
        (served / benchmark.folder).mkdir(parents=True)
        archive = None
        if benchmark.archive:
            path = served / benchmark.archive[0]
            with zipfile.ZipFile(path, "w") as zipped:
                for file, text in files.items():
                    zipped.writestr(file if name == "conll2003" else f"{benchmark.folder}/{file}", text)
            archive = path.name, hashlib.sha256(path.read_bytes()).hexdigest()
        for file, text in files.items():
            (served / benchmark.folder / file).write_text(text)
        small = dataclasses.replace(benchmark, files=dict.fromkeys(files, 4), archive=archive, n_validation=1)
        monkeypatch.setitem(BENCHMARKS, name, small)
    with http.server.HTTPServer(
        ("127.0.0.1", 0), partial(http.server.SimpleHTTPRequestHandler, directory=served)
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for asset in project["assets"]:
            asset["url"] = asset["dest"].replace("${vars.data}", f"http://127.0.0.1:{server.server_port}")
        srsly.write_yaml(tmp_path / "project.yml", project)
        project_assets(tmp_path)
        server.shutdown()
    return tmp_path / "assets"


def build(data, choice="auto"):
    folder = data.parent / "corpus"
    build_corpus(folder, starter=toys.ROOT / "assets/starter", data=data, benchmarks=choose_benchmarks(choice, data))
    return Corpus(folder)


@pytest.mark.parametrize(
    ("choice", "sets", "licence", "version"),
    [
        ("auto", {*BENCHMARKS, ARTICLES, "conll2003_lower_case"}, "Non-commercial research use only", "0.1.0"),
        ("ewt", {"ewt"}, "CC-BY-SA-4.0", "0.1.0"),
        ("starter", set(), "MIT", "0.1.0+starter"),
    ],
)
def test_the_data_sets_decide_licence_and_version(data, choice, sets, licence, version):
    corpus = build(data, choice)
    assert {name for name in corpus.sizes("test") if not name.startswith("starter")} == sets
    assert (corpus.manifest["meta"]["license"], corpus.manifest["meta"]["version"]) == (licence, version)
    assert all(size > 2000 for name, size in corpus.sizes("train").items() if name.startswith("starter"))


@pytest.mark.parametrize(
    ("file", "damage", "message"),
    [
        ("QQP-clean.zip", lambda path: path.write_bytes(path.read_bytes() + b" "), "SHA-256 is wrong"),
        ("Tweebank-NER/dev.bio", lambda path: path.unlink(), "is missing"),
        ("Tweebank-NER/dev.bio", lambda path: path.write_text("one O\n"), "cut short"),
    ],
)
def test_a_missing_or_damaged_file_stops_the_corpus(data, file, damage, message):
    damage(data / file)
    with pytest.raises(DataError, match=f"{file.split('/')[-1]}: .*{message}"):
        build(data)


def test_only_an_empty_folder_and_no_wish_give_the_starter_corpus(tmp_path):
    assert choose_benchmarks("auto", tmp_path) == []
    with pytest.raises(DataError, match=r"train\.tsv: the file is missing"):
        build(tmp_path, "all")
    with pytest.raises(ValueError, match="Unknown data sets"):
        choose_benchmarks("ewt,sst", tmp_path)


def test_a_folder_of_other_files_is_not_replaced(tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    with pytest.raises(ValueError, match="holds other files"):
        toys.save_corpus(tmp_path)
    assert (tmp_path / "thesis.txt").read_text() == "mine"

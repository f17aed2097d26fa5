import csv
import json
import subprocess
import sys
import zipfile
from itertools import cycle, islice

import numpy as np
import pytest
import spacy
from spacy.cli.debug_config import debug_config

import toys
from tinybert_mtl import compare
from tinybert_mtl.data.own import load_tasks
from tinybert_mtl.data.tasks import Task
from tinybert_mtl.heads.losses import binary_cross_entropy
from tinybert_mtl.training.recipe import Recipe, training_config
from toys import command, json_lines, written

ODD_LABEL = "${paths.corpus} <b>"
TASKS = """tasks:
  - {train: reviews.csv, label_column: thing}
  - {train: reviews.csv, label_column: aspects, multi_label: true}
  - {train: reviews.csv, label_column: stars, kind: regressor}
  - {train: pairs.csv, name: alike, symmetric: true}
  - {train: visits.jsonl, name: places}
  - {train: roles.txt, name: role}
"""


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    numbers = range(12)
    reviews = [
        f"the {thing} is {word} {i},{ODD_LABEL if thing == 'meal' else thing},{thing};{word},{stars}"
        for thing in toys.THINGS
        for word, stars in {"good": 5, "bad": 1}.items()
        for i in numbers
    ]
    written(folder / "reviews.csv", "\n".join(["text,thing,aspects,stars", *reviews]))
    pairs = [
        f"{a} {i},{b} {i} {j},{int(a == b)}"
        for a in ("good", "bad")
        for b in ("good", "bad")
        for i, j in np.ndindex(12, 1)
    ]
    written(folder / "pairs.csv", "\n".join(["text1,text2,label", *pairs]))
    visits = [(f"Omar visits {place} {i}", place) for place in toys.PLACES for i in numbers]
    written(
        folder / "visits.jsonl",
        "\n".join(json.dumps({"text": t, "ents": [[12, 12 + len(p), "CITY"]]}) for t, p in visits),
    )
    written(folder / "roles.txt", "".join(f"Omar who\nvisits act\n{i} rest\n\n" for i in numbers))
    written(folder / "tasks.yml", TASKS)
    return folder


@pytest.fixture(scope="module")
def added(files, exported):
    """Heads added with --base, in a process that cannot import PyTorch."""
    code = toys.WITHOUT_PYTORCH + "from tinybert_mtl.cli import main; main()"
    subprocess.run(
        [sys.executable, "-c", code, "train", files / "tasks.yml", "--base", exported, "-o", files / "added"],
        check=True,
    )
    return files / "added"


def test_added_heads_work_and_leave_the_old_ones_exactly_as_they_were(added, nlp):
    new = spacy.load(added)
    review, visit = new("the meal is good 3"), new("Omar visits Paris 3")
    assert review._.thing.label == ODD_LABEL
    assert {prediction.label for prediction in review._.aspects} == {"meal", "good"}
    assert review._.stars > 4
    assert [(span.text, span.label_) for span in visit.spans["places"]] == [("Paris", "CITY")]
    assert [token._.role for token in new("Omar visits 3")] == ["who", "act", "rest"]
    for doc in (review, visit):
        old = nlp(doc.text)
        assert toys.annotations(doc) == toys.annotations(old)
        assert old.cats.items() <= doc.cats.items()
    assert vars(compare(nlp, "a", "b")).items() < vars(compare(new, "a", "b")).items()


def test_annotate_writes_every_custom_head(added, tmp_path):
    path = written(tmp_path / "a.txt", "Omar visits Paris 3")
    (row,) = json_lines(command("annotate", path, "-m", added)[1])
    assert list(row) == ["text", "sentiment", "ents", "thing", "aspects", "stars", "places", "role"]
    for suffix in (".csv", ".xlsx", ".conllu", ".spacy", ".html"):
        assert command("annotate", path, "-m", added, "-o", path.with_suffix(suffix))[0] == 0
    assert "places=B-CITY" in path.with_suffix(".conllu").read_text("utf-8")


def test_training_from_a_backbone_then_packaging(files, backbone, tmp_path):
    output = tmp_path / "my shop's 5%"
    status, log = command("train", files / "tasks.yml", "--backbone", backbone, "-o", output)
    assert status == 0
    assert all(word in log for word in ("TF-IDF", "macro F1", "micro F1", "Pearson", "entity F1"))
    nlp = spacy.load(output)
    assert nlp.pipe_names == ["sentencizer", "transformer", "thing", "aspects", "stars", "alike", "places", "role"]
    assert nlp("the film is good 1")._.thing.label == "film"
    assert [(ent.text, ent.label_) for ent in nlp("Omar visits Paris 3").ents] == [("Paris", "CITY")]
    debug_config(output / "training.cfg")
    assert "--overwrite" in command("train", files / "tasks.yml", "--backbone", backbone, "-o", output)[0]

    assert command("package", output, "-o", tmp_path)[0] == 0
    with zipfile.ZipFile(tmp_path / "en_my_shop_s_5-0.1.0-py3-none-any.whl") as wheel:
        contents = b"".join(map(wheel.read, wheel.namelist()))
    assert b"| thing dev |" in contents
    assert str(tmp_path).encode() not in contents
    assert "--overwrite" in command("package", output, "-o", tmp_path)[0]


def test_package_exports_a_trained_folder(trained, tmp_path):
    assert command("package", trained, "-o", tmp_path, "--name", "toy", "--version", "2.0")[0] == 0
    with zipfile.ZipFile(tmp_path / "en_toy-2.0-py3-none-any.whl") as wheel:
        assert b"Int8Encoder" in wheel.read("en_toy/en_toy-2.0/config.cfg")


def test_the_output_never_replaces_an_input(files, exported):
    assert (
        "would replace the input"
        in command("train", files / "pairs.csv", "--base", exported, "-o", exported, "--overwrite")[0]
    )
    assert "would replace the input" in command("train", files / "pairs.csv", "-o", files, "--overwrite")[0]


def test_a_path_that_a_config_would_expand_is_refused(files, tmp_path):
    assert "cannot hold the '$'" in command("train", files / "pairs.csv", "-o", tmp_path / "${paths.backbone}")[0]


def test_a_taken_name_is_refused(files, exported, tmp_path):
    assert (
        "'ner' is taken"
        in command("train", files / "visits.jsonl", "--base", exported, "--name", "ner", "-o", tmp_path)[0]
    )


def mistakes(path):
    return [
        (row["line"], row["gold"], row["predicted"]) for row in csv.DictReader(path.read_text("utf-8-sig").splitlines())
    ]


@pytest.mark.parametrize(
    ("name", "text", "score", "worst"),
    [
        (
            "a.csv",
            "text,label\nthe film is good,1\nthe meal is bad,0\nthe book is bad,1\n",
            "0.6667",
            ("4", "positive", "negative"),
        ),
        (
            "a.csv",
            "text,sentiment\nthe film is here,POSITIVE\nthe meal is here,neutral\n",
            "0.5000",
            ("2", "positive", "neutral"),
        ),
        ("a.txt", "Omar B-PER\nvisits O\nOslo B-PER\n. O\n\n", "0.5000", ("1", "Oslo (PER)", "Oslo (LOC)")),
        ("a.csv", "text1,text2,label\nthe film,the film is here,0\n", "0.0000", ("2", "different", "paraphrase")),
    ],
)
def test_evaluate(exported, tmp_path, monkeypatch, name, text, score, worst):
    monkeypatch.chdir(tmp_path)
    status, output = command("evaluate", exported, written(tmp_path / name, text))
    assert (status, score in output.split("label")[0], "precision" in output) == (0, True, True)
    assert mistakes(tmp_path / "a-mistakes.csv") == [worst]
    command("evaluate", exported, name)
    assert (tmp_path / "a-mistakes-2.csv").exists()


def test_evaluate_translates_labels_only_when_told(exported, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    arguments = [
        "evaluate",
        exported,
        written(tmp_path / "a.csv", "text,label\nthe film is good,yay\n"),
        "-o",
        tmp_path / "m.csv",
    ]
    assert "not ['yay']. Translate with --map" in command(*arguments)[0]
    assert "1.0000" in command(*arguments, "--map", "yay=positive")[1]


def test_balance_weighs_a_rare_class_up(backbone):
    head = toys.assemble(backbone, ("mtl_textcat", "mood", {"balance": 1.0})).get_pipe("mood")
    head.cfg["labels"] = ["common", "rare"]
    targets = np.eye(2)[[0] * 900 + [1] * 100]
    _, gradient = head.loss(np.zeros_like(targets), targets)
    np.testing.assert_allclose(gradient.sum(axis=0), 0, atol=0.005)


def test_binary_cross_entropy():
    loss, gradient = binary_cross_entropy(np.zeros((1, 3)), np.array([[1, 0, np.nan]]), np.array([2, 2, 2]))
    assert loss == pytest.approx(3 * np.log(2))
    np.testing.assert_allclose(gradient, [[-1, 0.5, 0]])


@pytest.mark.parametrize(
    ("kinds", "n_rows", "learns"),
    [(["textcat"], 10_000, True), (["textcat"], 9_999, False), (["textcat", "regressor"], 10_000, False)],
)
def test_word_embeddings_learn_only_for_classifiers_of_many_texts(files, backbone, kinds, n_rows, learns):
    columns = {"textcat": "thing", "regressor": "stars"}
    tasks = load_tasks([Task(files / "reviews.csv", kind=kind, label_column=columns[kind]) for kind in kinds], [])
    for task in tasks:
        task.splits = task.splits._replace(train=list(islice(cycle(task.splits.train), n_rows)))
    config = training_config(tasks, Recipe(str(backbone), 1), work=files, minutes=1)
    assert (config["components"]["trainer"]["word_factor"] > 0) == learns


def test_a_gpu_takes_more_steps_between_evaluations(files, backbone):
    (task,) = load_tasks([Task(files / "reviews.csv", label_column="thing")], [])
    task.splits = task.splits._replace(train=list(islice(cycle(task.splits.train), 100_000)))
    cpu, gpu = (training_config([task], Recipe(str(backbone), 1, gpu), work=files, minutes=1) for gpu in (-1, 0))
    assert gpu["training"]["eval_frequency"] > 5 * cpu["training"]["eval_frequency"]

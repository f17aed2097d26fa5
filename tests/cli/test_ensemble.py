import random
import shutil

import numpy as np
import pytest
import spacy
from spacy.training.initialize import init_nlp
from thinc.api import Model

import toys
from tinybert_mtl import compare
from tinybert_mtl.data.corpus import Corpus
from tinybert_mtl.data.tasks import Task
from tinybert_mtl.distillation.teach import teach
from tinybert_mtl.evaluation.assess import assess, assess_alike, assess_docs
from tinybert_mtl.heads.combining import _forward_average
from tinybert_mtl.jobs.gold import read_gold
from tinybert_mtl.training.configs import with_settings
from tinybert_mtl.training.ensemble import fit, join, without_idle


def reviews(path, n, seed, noise=0.0):
    rng = random.Random(seed)
    labels = rng.choices(list(toys.OPINIONS), k=n)
    texts = [
        f"the {rng.choice(toys.THINGS)} is {rng.choice(toys.OPINIONS[x])} {seed} {i}" for i, x in enumerate(labels)
    ]
    given = [rng.choice(list(toys.OPINIONS)) if rng.random() < noise else label for label in labels]
    rows = map(",".join, zip(texts, given, strict=True))
    return toys.written(path, "\n".join(["text,sentiment", *rows]))


@pytest.fixture(scope="module")
def studied(backbone, tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    other = toys.save_family(folder / "albert", "albert")
    arguments = ["study", reviews(folder / "train.csv", 400, 0), "--dev", reviews(folder / "dev.csv", 60, 1)]
    arguments += ["--backbone", backbone, "--backbone", other, "--rows", 200, "-o", folder / "out"]
    status, output = toys.command(*arguments, "--ensembles")
    assert not status
    return folder, output


def test_a_study_reports_on_backbones_and_their_ensembles(studied):
    folder, output = studied
    page = (folder / "out/report.html").read_text("utf-8")
    for expected in (
        "toy-bert",
        "albert",
        "ensemble: stacking",
        "macro recall",
        "AUC",
        "paired t-test",
        "MB of memory",
    ):
        assert expected in output
        assert expected in page
    assert page.count('alt="Confusion"') == 5
    assert 'alt="Score against speed"' in page
    assert output.count("its best member, toy-bert") + output.count("its best member, albert") == 3


def test_a_study_of_trained_pipelines(studied, exported, tmp_path):
    folder, _ = studied
    status, output = toys.command(
        "study", folder / "dev.csv", "--pipeline", exported, "--pipeline", folder / "out/albert", "-o", tmp_path
    )
    assert not status
    assert "Scored on 60 rows." in output
    mixed = toys.command("study", folder / "train.csv", "--pipeline", exported, "--backbone", "x", "-o", tmp_path)
    assert "may have seen" in mixed[0]


@pytest.mark.parametrize("method", ["mean", "vote", "stacking"])
def test_a_saved_ensemble_scores_what_the_study_reported(studied, method):
    folder, _ = studied
    nlp = spacy.load(folder / f"out/ensemble_{method}")
    scores = assess(nlp, *read_gold(nlp, Task(folder / "dev.csv"), {}), "dev").scores
    assert scores == pytest.approx({row["measure"]: row["score"] for row in nlp.meta["scores"]}, abs=1e-3)


def test_stacking_is_calibrated(studied, tmp_path):
    members = [studied[0] / "out" / name for name in ("toy_bert", "albert")]
    fit, test = (reviews(tmp_path / f"{seed}.csv", 1500, seed, noise=0.25) for seed in (2, 3))
    options = ["--method", "stacking", "--fit", fit, "--test", test, "-o", tmp_path / "stacked"]
    assert not toys.command("ensemble", *members, *options)[0]
    scores = {row["measure"]: row["score"] for row in spacy.load(tmp_path / "stacked").meta["scores"]}
    assert scores["calibration error"] < 0.2  # nearly 0.4 as it leaves training


def test_ensembles_are_scored_with_one_reading_of_the_texts(trained, nlp, monkeypatch):
    ensembles = [join({"a": spacy.load(trained), "b": nlp}, method) for method in ("mean", "vote")]
    golds = [example.reference for example in toys.examples(nlp)]
    expected = list(assess_docs(ensembles[1], golds, "toys"))
    monkeypatch.setattr(ensembles[1].get_pipe("transformer").engine, "submit", None)
    assert len(expected) >= 4
    for earlier in expected:
        assert assess_alike(ensembles, earlier)[1].scores == pytest.approx(earlier.scores, abs=1e-3)


def test_a_study_needs_rows_to_score_on(tmp_path):
    few = reviews(tmp_path / "few.csv", 4, 0)
    assert "too few rows" in toys.command("study", few, "--backbone", "a", "--backbone", "b", "-o", tmp_path / "x")[0]


def test_an_ensemble_holds_its_members_and_packages(studied, tmp_path):
    folder, _ = studied
    members = [shutil.copytree(folder / "out" / name, tmp_path / name) for name in ("toy_bert", "albert")]
    expected = [spacy.load(member)("the film is good").cats for member in members]
    assert "--test" in toys.command("ensemble", *members, "-o", tmp_path / "both")[0]
    assert not toys.command("ensemble", *members, "--test", folder / "dev.csv", "-o", tmp_path / "both")[0]
    for member in members:
        shutil.rmtree(member)
    cats = spacy.load(tmp_path / "both")("the film is good").cats
    assert cats == pytest.approx({label: (expected[0][label] + expected[1][label]) / 2 for label in cats}, abs=1e-4)
    assert not toys.command("package", tmp_path / "both", "-o", tmp_path)[0]
    assert (tmp_path / "en_both-0.1.0-py3-none-any.whl").exists()


@pytest.mark.parametrize("file", ["train.csv", "dev.csv"])
def test_it_is_fitted_on_neither_training_nor_test_rows(studied, tmp_path, file):
    folder, _ = studied
    seen = {
        doc.text
        for doc in Corpus(folder / "out/albert.training/corpus").docs("train", "sentiment", spacy.blank("en").vocab)
    }
    header, *rows = (folder / file).read_text().splitlines()
    toys.written(
        tmp_path / "fit.csv", "\n".join([header, *(r for r in rows if file == "dev.csv" or r.split(",")[0] in seen)])
    )
    members = folder / "out/toy_bert", folder / "out/albert"
    status, _ = toys.command(
        "ensemble", *members, "--method", "vote", "--fit", tmp_path / "fit.csv", "-o", tmp_path / "x"
    )
    assert "Only 0 rows" in status


@pytest.mark.parametrize("method", ["mean", "vote", "stacking"])
def test_every_kind_of_head_combines(trained, exported, nlp, tmp_path, method):
    both = join({"a": spacy.load(trained), "b": nlp}, method)
    for name in ("sentiment", "paraphrase", "ner"):
        head = both.get_pipe(name)
        fit(both, head, [example for _ in range(3) for example, _ in head.labelled(toys.examples(both))])
    both.to_disk(tmp_path)
    both = spacy.load(tmp_path)
    assert toys.annotations(both("the film is bad"))[0] == "negative"
    assert toys.annotations(both("Li Wei \n visits Oslo."))[1:] == toys.annotations(nlp("Li Wei \n visits Oslo."))[1:]
    texts = "the film", "the film is here"
    assert vars(compare(both, *texts)) == pytest.approx(vars(compare(nlp, *texts)), abs=0.3)
    assert both(" ")._.sentiment is None


def test_the_vote_is_weighted():
    rows = np.float32([[0.6, 0.4, 0.6, 0.4, 0, 1, 1]])

    def winner(method, votes):
        model = Model(method, _forward_average, attrs={"answers": "one_label", "votes": votes})
        return model.predict(rows).argmax()

    assert [winner("mean", [1, 1, 1]), winner("vote", [1, 1, 1]), winner("vote", [0.4, 0.4, 0.9])] == [1, 0, 1]


def test_the_weakest_member_loses_its_vote_and_labels_may_stand_in_any_order(backbone, nlp):
    weak = toys.assemble(backbone, ("mtl_textcat", "sentiment"))
    for label in reversed(toys.SENTIMENTS):
        weak.get_pipe("sentiment").add_label(label)
    toys.fit(weak, toys.examples(weak, "reviews"), 0)
    both = join({"weak": weak, "strong": nlp}, "vote")
    assert fit(both, both.get_pipe("sentiment"), toys.examples(both, "reviews")) == [0, 1]
    alone = without_idle(both, {"weak": weak, "strong": nlp})
    assert alone.pipe_names == both.pipe_names
    assert alone.get_pipe("transformer").engine.width == nlp.get_pipe("transformer").engine.width
    assert alone("the film is good").cats == pytest.approx(both("the film is good").cats)
    assert alone("the film is good")._.sentiment.label == "positive"


def test_members_whose_labels_differ_are_refused_by_name(backbone, nlp):
    other = toys.assemble(backbone, ("mtl_textcat", "sentiment"))
    other.get_pipe("sentiment").add_label("fine")
    with pytest.raises(ValueError, match=r"'sentiment' differs: first has .*neutral.*, second .*fine"):
        join({"first": nlp, "second": other}, "mean")


def test_an_ensemble_can_teach(backbone, corpus, nlp, tmp_path):
    join({"a": nlp, "b": nlp}, "mean").to_disk(tmp_path / "both")
    settings = toys.settings(backbone, corpus, tmp_path, steps=1, every=1)
    own = {"paths.lessons": str(tmp_path / "lessons"), "paths.teacher": str(tmp_path / "both")}
    teach(config := with_settings(toys.ROOT / "configs/shrink.cfg", settings, own))
    assert np.load(tmp_path / "lessons/sentiment/reviews/0.npy")[0, 0] > 0.9
    assert init_nlp(config).get_pipe("hidden").model.get_dim("nO") == 64

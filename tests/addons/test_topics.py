import random

import numba
import pytest
import spacy

import toys
from tinybert_mtl import fit_topics
from tinybert_mtl.addons.topics import hit_rates, is_hit

THEMES = {"film": ["film", "good", "great"], "hotel": ["hotel", "bad", "awful"], "oslo": ["oslo", "visits", "paris"]}


def rows(seed):
    rng = random.Random(seed)
    return [(" ".join([key, *rng.choices(words, k=6)]), key) for key, words in THEMES.items() for _ in range(25)]


@pytest.fixture(scope="module")
def fitted(exported, tmp_path_factory):
    folder = tmp_path_factory.mktemp("topics")
    path = toys.written(folder / "a.csv", "text,keyword\n" + "".join(f"{text},{key}\n" for text, key in rows(0)))
    status, output = toys.command("topics", path, "-m", exported, "--max-topics", 3, "-o", folder / "model")
    assert not status
    assert "3 topics" in output
    return folder


def test_new_texts_get_their_topic(fitted):
    nlp = spacy.load(fitted / "model")
    found = [(doc._.topic, key) for doc, key in nlp.pipe(rows(1), as_tuples=True)]
    assert all(key in topic.words for topic, key in found if topic)
    assert sum(topic is None for topic, _ in found) < 8
    assert [doc._.topic for doc in nlp.pipe(["", "12 % 7 # 9"])] == [None, None]
    assert [path.name for path in (fitted / "model" / "topic").iterdir()] == ["cfg"]
    assert "Map of the topics" in (fitted / "model.training" / "report.html").read_text("utf-8")


def test_it_leaves_openvinos_thread_pool_alone(fitted):
    assert numba.threading_layer() != "tbb"


def test_it_is_seeded(fitted, exported):
    again = fit_topics(spacy.load(exported), [text for text, _ in rows(0)], max_topics=3)
    assert again.cfg == spacy.load(fitted / "model").get_pipe("topic").cfg


def test_it_annotates_and_is_scored(fitted, monkeypatch):
    monkeypatch.chdir(fitted)
    assert not toys.command("annotate", "a.csv", "-m", "model", "-o", "out.conllu")[0]
    assert toys.json_lines(toys.command("annotate", "a.csv", "-m", "model")[1])[0]["topic"].keys() == {
        "id",
        "label",
        "score",
    }
    assert "hit rate per keyword" in toys.command("evaluate", "model", "a.csv", "--task", "topic")[1]


def test_too_few_texts_leave_the_pipeline_as_it_was(nlp):
    with pytest.raises(ValueError, match="at least 20 different texts, but there are 5"):
        fit_topics(nlp, list("abcde") * 10)
    assert "topic" not in nlp.pipe_names


def test_hit_rates():
    assert [is_hit("Forest fire", words) for words in (["fire", "forest"], ["fire"])] == [True, False]
    assert hit_rates([1, 0, 0, 0], ["a", "a", "a", "b"]) == (0.25, 0.5)

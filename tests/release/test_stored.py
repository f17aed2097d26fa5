import shutil

import pytest
import spacy
import srsly

import stored
import toys
from tinybert_mtl.data.corpus import Corpus
from tinybert_mtl.data.tasks import read_tasks
from tinybert_mtl.formats import FORMAT


@pytest.fixture(scope="module", params=range(1, FORMAT + 1))
def sample(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample")
    shutil.unpack_archive(stored.SAMPLES / f"format-{request.param}.tar.xz", folder, filter="data")
    return folder


@pytest.mark.parametrize("name", stored.PIPELINES)
def test_a_stored_pipeline_gives_what_it_gave(sample, name):
    assert stored.results(spacy.load(sample / name)) == srsly.read_json(sample / "results.json")[name]


def test_a_stored_corpus_is_whole(sample):
    corpus, nlp = Corpus(sample / "corpus"), spacy.blank("en")
    assert corpus.sizes("train") == {"reviews": 25, "pairs": 16, "visits": 12}
    visit, review = (next(corpus.docs("train", name, nlp.vocab)) for name in ("visits", "reviews"))
    assert [(ent.text, ent.label_) for ent in visit.ents] == [("Anna Berg", "PER"), ("Paris", "LOC")]
    assert (review.text, max(review.cats, key=review.cats.get)) == ("the film is bad", "negative")


def test_a_stored_task_list_opens(sample):
    toys.written(sample / "reviews.csv", "body,label\n")
    (task,) = read_tasks(sample / "tasks.yml")
    assert (task.name, task.train, tuple(task.text_columns)) == ("mood", sample / "reviews.csv", ("body",))

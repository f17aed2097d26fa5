"""The exported pipeline as users meet it."""

import gc
import json
import multiprocessing
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import spacy
from spacy.tokens import DocBin
from spacy.vocab import Vocab

import toys
from tinybert_mtl import Prediction, compare
from tinybert_mtl.docs import MARKS
from toys import annotations

TEXTS = [
    *(record.texts[0] for name in ("reviews", "visits") for record in toys.RECORDS[name]),
    "",
    " \n",
    "Omar visits Oslo. " * 90,
]


def test_every_annotation(nlp):
    doc = nlp("Anna Berg visits New York. Omar visits Oslo.")
    assert [(e.text, e.label_) for e in doc.ents][:2] == [("Anna Berg", "PER"), ("New York", "LOC")]
    assert (doc[2].tag_, doc[2].pos_) == ("VBZ", "VERB")
    assert [sentence.text for sentence in doc.sents] == ["Anna Berg visits New York.", "Omar visits Oslo."]
    assert doc.vector.shape == (32,)
    review = nlp("the film is great")
    assert review._.sentiment == Prediction("positive", review.cats["positive"])
    assert list(json.loads(json.dumps(review.cats))) == ["negative", "neutral", "positive"]
    assert sum(review.cats.values()) == pytest.approx(1)


def test_a_span_is_classified_on_its_own(nlp):
    doc = nlp("the film is great the meal is awful")
    assert doc[:4]._.sentiment == nlp("the film is great")._.sentiment
    assert doc[4:]._.sentiment.label == "negative"
    assert doc[2:2]._.sentiment is None


@pytest.mark.parametrize("text", ["", " ", "\n\t", "\u200b\ufe0f", MARKS["pair"]])
def test_a_blank_text_has_no_sentiment(nlp, text):
    doc = nlp(text)
    assert (doc._.sentiment, doc.cats, doc.ents) == (None, {}, ())


@pytest.mark.parametrize(
    "blank", ["\u200b", "\ufe0f", "\ufffd", "\n", "  ", MARKS["pair"], f"{MARKS['pair']} {MARKS['pair']}"]
)
def test_invisible_tokens_change_nothing_around_them(nlp, blank):
    plain, doc = nlp("Anna Berg visits Oslo."), nlp(f"Anna {blank} Berg visits Oslo.")
    assert doc.cats == pytest.approx(plain.cats)
    assert [(e[0].text, e[-1].text, e.label_) for e in doc.ents] == [("Anna", "Berg", "PER"), ("Oslo", "Oslo", "LOC")]


@pytest.mark.parametrize("junk", ["\N{GRINNING FACE}", "\\" * 600, "https://example.org/" + "a/b" * 1000, "[SEP]"])
def test_junk_leaves_the_text_around_it_annotated(nlp, junk):
    doc = nlp(f"Omar visits Oslo. {junk} Maria visits Paris.")
    assert {"Omar", "Oslo", "Maria", "Paris"} <= {ent.text for ent in doc.ents}
    assert all(token.tag_ and token.pos_ for token in doc)


def test_no_entity_runs_over_a_blank_line(nlp):
    assert not any("\n" in ent.text for ent in nlp("Anna\n\nBerg visits Oslo.").ents)


def test_a_long_text_is_read_to_its_end(nlp):
    assert [ent.text for ent in nlp("Omar visits Oslo. " * 500).ents] == ["Omar", "Oslo"] * 500
    start = "the film is here . " * 100
    good, bad = (nlp(start + f"the film is {word} . " * 30).cats for word in ("great", "awful"))
    assert good["positive"] > bad["positive"]
    assert good["negative"] < bad["negative"]


def test_a_text_gets_the_same_result_alone_in_a_batch_and_in_threads(nlp):
    alone = [nlp(text) for text in TEXTS]
    with ThreadPoolExecutor(8) as pool:
        threaded = list(pool.map(nlp, TEXTS))
    for docs in (threaded, nlp.pipe(TEXTS), nlp.pipe(TEXTS, batch_size=3)):
        for doc, expected in zip(docs, alone, strict=True):
            assert annotations(doc) == annotations(expected)
            np.testing.assert_array_equal(doc.tensor, expected.tensor)


def test_worker_processes_after_the_runtime_has_started_its_threads(nlp):
    unfinished = nlp.pipe(TEXTS * 20, batch_size=50)
    next(unfinished)
    assert list(map(annotations, nlp.pipe(TEXTS, n_process=2, batch_size=8))) == [annotations(nlp(t)) for t in TEXTS]


@pytest.mark.parametrize("store_user_data", [False, True])
def test_annotations_survive_docbin(nlp, store_user_data):
    docs = list(nlp.pipe(TEXTS))
    data = DocBin(docs=docs, store_user_data=store_user_data).to_bytes()
    for vocab in (nlp.vocab, Vocab()):
        assert list(map(annotations, DocBin().from_bytes(data).get_docs(vocab))) == list(map(annotations, docs))
    restored = next(DocBin().from_bytes(data).get_docs(nlp.vocab))
    assert restored[:4]._.sentiment == docs[0][:4]._.sentiment
    assert restored._.compare("the film") == docs[0]._.compare("the film")


def test_a_pickled_pipeline_works(nlp):
    doc = pickle.loads(pickle.dumps(nlp))("the film is great")
    assert doc._.sentiment == nlp(doc.text)._.sentiment
    assert doc._.compare("the film") == compare(nlp, doc.text, "the film")


def test_extensions_follow_the_docs_own_pipeline(nlp, backbone):
    other = toys.assemble(backbone, ("mtl_textcat", "mood"), ("mtl_regressor", "similarity"))
    toys.fit(other, toys.examples(other), 0)
    ours, theirs = nlp("the film"), other("the film")
    assert (ours._.mood, theirs._.sentiment) == (None, None)
    assert theirs._.compare("the book").similarity == 2.5
    assert ours._.compare("the book") == compare(nlp, "the film", "the book")


def test_a_head_without_its_encoder_raises(exported):
    nlp = spacy.load(exported, disable=["transformer"])
    for call in (lambda: nlp("the film"), lambda: list(nlp.pipe(["the film"])), lambda: compare(nlp, "a", "b")):
        with pytest.raises(ValueError, match="without its encoder"):
            call()


def test_entities_set_earlier_stay(exported):
    nlp = spacy.load(exported)
    nlp.add_pipe("entity_ruler", first=True).add_patterns([{"label": "STATE", "pattern": "York"}])
    assert [(e.text, e.label_) for e in nlp("Omar visits New York.").ents] == [("Omar", "PER"), ("York", "STATE")]


@pytest.mark.parametrize(("folder", "start"), [("trained", "fork"), ("exported", "fork"), ("exported", "spawn")])
def test_worker_processes_of_other_engines_and_systems(request, monkeypatch, folder, start):
    if start not in multiprocessing.get_all_start_methods():
        pytest.skip(f"this system cannot {start}")
    monkeypatch.setattr("spacy.language.mp", multiprocessing.get_context(start))
    nlp = spacy.load(request.getfixturevalue(folder))
    expected = list(map(annotations, nlp.pipe(TEXTS)))
    assert list(map(annotations, nlp.pipe(TEXTS, n_process=2, batch_size=32))) == expected


def test_a_pipeline_that_is_dropped_is_freed(exported):
    nlp = spacy.load(exported)
    assert nlp("the film")._.sentiment
    engine = weakref.ref(nlp.get_pipe("transformer").engine)
    del nlp
    gc.collect()
    assert engine() is None


@pytest.mark.filterwarnings("error")
def test_doc_similarity_is_the_cosine_of_doc_vectors(nlp):
    a, b = nlp("the film"), nlp("Omar visits Oslo.")
    assert a.similarity(b) == pytest.approx(a.vector @ b.vector / a.vector_norm / b.vector_norm)
    assert a.similarity(nlp("")) == 0


def test_tags_outlast_a_memory_zone_that_met_them_first(exported):
    nlp = spacy.load(exported)
    with nlp.memory_zone():
        nlp("VBZ NNP")
    assert [token.tag_ for token in nlp("Omar visits Oslo.")] == ["NNP", "VBZ", "NNP", "."]

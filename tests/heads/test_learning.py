import itertools

import numpy as np
import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from spacy.tokens import Doc, Span
from spacy.training import Example
from thinc.api import Model

import toys
from tinybert_mtl.docs import make_pair, value_key
from tinybert_mtl.heads import biluo, networks
from tinybert_mtl.heads.biluo import PREFIXES, best_tags
from tinybert_mtl.heads.losses import cross_entropy

HEADS = [("mtl_textcat", "sentiment"), ("mtl_tagger", "tagger"), ("mtl_ner", "ner")]


def weights(nlp, name):
    return nlp.get_pipe(name).model.layers[1].get_param("W").copy()


def test_further_heads_fit_reload_and_never_overwrite_the_first(backbone, tmp_path):
    single = {"model": networks.default_model("tinybert_mtl.TextHead.v1"), "low": 1.0, "high": 10.0}
    further = [
        ("mtl_textcat", "topic"),
        ("mtl_tagger", "role"),
        ("mtl_ner", "verbs"),
        ("mtl_regressor", "stars", single),
    ]
    nlp = toys.assemble(backbone, *HEADS, *further)
    examples = toys.examples(nlp, "reviews", "visits")
    for doc in (example.reference for example in examples):
        is_visit = "visits" in doc.text
        doc.cats.update({"topic/travel": float(is_visit), "topic/review": float(not is_visit)})
        doc.user_data[value_key("role")] = ["act" if token.text == "visits" else "other" for token in doc]
        doc.user_data[value_key("stars")] = 9.0 if is_visit else 2.0
        doc.spans["verbs"] = [Span(doc, t.i, t.i + 1, "ACT") for t in doc if t.text == "visits"]
    toys.fit(nlp, examples, 60)
    nlp.to_disk(tmp_path)
    for pipeline in (nlp, spacy.load(tmp_path), spacy.load(tmp_path, exclude=["sentiment"])):
        doc = pipeline("Omar visits Oslo.")
        assert {"topic/review", "topic/travel"} == doc.cats.keys() - {"negative", "neutral", "positive"}
        assert doc._.topic.label == "travel"
        assert doc._.stars == pytest.approx(9, abs=1)
        assert [(t.tag_, t._.role) for t in doc[:2]] == [("NNP", "other"), ("VBZ", "act")]
        assert ([e.text for e in doc.ents], [s.text for s in doc.spans["verbs"]]) == (["Omar", "Oslo"], ["visits"])


@pytest.mark.parametrize("exclude", [[], ["ner"]])
def test_an_example_moves_the_encoder_and_only_the_heads_it_has_labels_for(backbone, exclude):
    nlp = toys.assemble(backbone, *HEADS)
    optimizer = toys.fit(nlp, toys.examples(nlp), 2)
    before = {name: weights(nlp, name) for _, name in HEADS}
    encoder = nlp.get_pipe("transformer").engine.to_bytes()
    nlp.update(toys.examples(nlp, "reviews"), sgd=optimizer, exclude=exclude)
    assert [name for name in before if (weights(nlp, name) != before[name]).any()] == ["sentiment"]
    assert nlp.get_pipe("transformer").engine.to_bytes() != encoder


def test_unlabelled_docs_neither_train_nor_score(backbone):
    nlp = toys.assemble(backbone, *HEADS)
    optimizer = toys.fit(nlp, toys.examples(nlp), 2)
    unlabelled = [Example.from_dict(nlp.make_doc(text), {}) for text in ("the film", "")]
    before = nlp.to_bytes(exclude=["vocab"])
    nlp.update(unlabelled, sgd=optimizer)
    assert nlp.to_bytes(exclude=["vocab"]) == before
    assert [nlp.evaluate(unlabelled)[key] for key in ("sentiment_acc", "tag_acc", "ents_f")] == [None] * 3


def test_no_entities_is_a_label(nlp):
    example = Example.from_dict(nlp.make_doc("the film"), {})
    assert nlp.get_pipe("ner").gold(example) is None
    example.reference.ents = []
    assert nlp.get_pipe("ner").gold(example) == ["O", "O"]


def test_gold_is_carried_over_to_other_tokens(nlp):
    gold = Doc(nlp.vocab, ["Oslo-based", "New", "York"], tags=["JJ", "NNP", "NN"], ents=["B-LOC", "O", "B-PER"])
    example = Example(Doc(nlp.vocab, ["oslo", "-", "based", "newyork"], [False, False, True, True]), gold)
    assert nlp.get_pipe("ner").gold(example) == ["B-LOC", "I-LOC", "L-LOC", "U-PER"]
    assert nlp.get_pipe("tagger").gold(example) == ["JJ", "JJ", "JJ", None]


def test_soft_and_unknown_labels():
    loss, gradient = cross_entropy(np.array([[0.0, 9.0, 0.0]]), np.array([[0.25, np.nan, 0.75]]))
    assert loss == pytest.approx(np.log(2))
    np.testing.assert_allclose(gradient, [[0.25, 0, -0.25]])


def test_losses_are_means_and_weights_scale_gradients(backbone):
    nlp = toys.assemble(backbone, ("mtl_tagger", "tagger"), ("mtl_tagger", "pos", {"weight": 3.0}))
    toys.fit(nlp, toys.examples(nlp), 0)
    losses = nlp.update(toys.examples(nlp, "visits"), sgd=False)
    assert losses["tagger"] == pytest.approx(np.log(3))
    tagger, pos = (np.abs(nlp.get_pipe(name).model.layers[1].get_grad("b")).sum() for name in ("tagger", "pos"))
    assert pos == pytest.approx(3 * tagger, rel=1e-4)


@pytest.mark.parametrize("build", [networks.build_token_head, networks.build_text_head, networks.build_pair_head])
def test_gradients_match_finite_differences(nlp, build):
    rng = np.random.default_rng(0)
    docs = [make_pair(nlp.vocab, nlp.make_doc("a b"), nlp.make_doc(text)) for text in ("c", "d e f")]
    vectors = [rng.normal(size=(len(doc), 4)).astype("f") for doc in docs]
    model = build(Model("given", lambda *_, **__: (vectors, lambda d_vectors: d_vectors), dims={"nO": 4}))
    model.set_dim("nO", 2)
    model.initialize()
    output = model.layers[1]
    output.set_param("W", rng.normal(size=output.get_param("W").shape).astype("f"))
    scores, backprop = model.begin_update(docs)
    gradient = backprop(np.ones_like(scores.logits))
    for rows, d_rows in zip(vectors, gradient, strict=True):
        for index in np.ndindex(rows.shape):
            rows[index] += 1e-3
            slope = (model.predict(docs).logits.sum() - scores.logits.sum()) / 1e-3
            rows[index] -= 1e-3
            assert slope == pytest.approx(d_rows[index], abs=0.02)


@given(st.lists(st.integers(1, 3), min_size=1, max_size=3), st.integers(0, 1000), st.sampled_from([0, 2, 3]))
def test_decoding_finds_the_best_valid_tags(lengths, seed, outside):
    names = ["O", *(f"{prefix}-{kind}" for kind in "XY" for prefix in PREFIXES)]

    def is_valid(tags):
        pairs = itertools.pairwise(["O", *(names[tag] for tag in tags), "O"])
        return all(b in (f"I{a[1:]}", f"L{a[1:]}") if a[0] in "BI" else b[0] in "OBU" for a, b in pairs)

    sequences = [np.random.default_rng([seed, i]).normal(size=(length, 9)) for i, length in enumerate(lengths)]
    expected = []
    for logits in sequences:
        logits[len(logits) // 2, 0] += outside
        candidates = filter(is_valid, itertools.product(range(9), repeat=len(logits)))
        expected += max((logits[range(len(logits)), tags].sum(), tags) for tags in candidates)[1]
    starts = np.array([i == 0 for length in lengths for i in range(length)])
    assert best_tags(np.vstack(sequences), starts).tolist() == expected


def test_a_long_text_is_searched_in_parts_with_the_same_result(monkeypatch):
    logits = np.random.default_rng(0).normal(size=(5000, 9))
    logits[:, 0] += 2
    starts = np.arange(5000) == 0
    whole = best_tags(logits, starts, np.zeros((10, 10)))
    searched, search = [], biluo.viterbi
    monkeypatch.setattr(biluo, "viterbi", lambda *given: searched.extend(given[1]) or search(*given))
    assert best_tags(logits, starts).tolist() == whole.tolist()
    assert 0 < max(searched) < 200


@pytest.mark.parametrize(
    ("pipes", "message"),
    [
        ([("mtl_textcat", "same"), ("mtl_ner", "same")], "already exists"),
        ([("mtl_textcat", "compare")], "cannot name a head"),
        ([("mtl_tagger", "a", {"attribute": "tag"}), ("mtl_tagger", "b", {"attribute": "tag"})], "Another component"),
        ([("mtl_ner", "ner", {"model": networks.default_model("tinybert_mtl.TextHead.v1")})], "TokenHead"),
    ],
)
def test_bad_pipelines_are_refused(backbone, pipes, message):
    with pytest.raises(ValueError, match=message):
        toys.assemble(backbone, *pipes)


def test_pos_takes_universal_tags_only(backbone):
    with pytest.raises(ValueError, match="Universal Dependencies"):
        toys.assemble(backbone, ("mtl_tagger", "pos")).get_pipe("pos").add_label("NNP")


def test_training_without_the_trainer_is_refused(backbone):
    nlp = toys.assemble(backbone, *HEADS)
    nlp.remove_pipe("trainer")
    with pytest.raises(ValueError, match="mtl_trainer"):
        toys.fit(nlp, toys.examples(nlp), 2)


def test_the_vector_objective_draws_matching_texts_together(backbone):
    nlp = toys.assemble(backbone, ("mtl_vector", "vector"))
    pairs = list(zip(toys.THINGS, ["bad", "good", "here", "today"], strict=True))
    examples = [Example.from_dict(make_pair(nlp.vocab, *map(nlp.make_doc, pair), kind="match"), {}) for pair in pairs]
    toys.fit(nlp, examples, 40)
    assert nlp.evaluate(examples)["vector_acc"] == 1
    assert nlp("film").similarity(nlp("bad")) > nlp("film").similarity(nlp("good")) + 0.2
    np.testing.assert_allclose(nlp(examples[0].predicted).tensor[3], nlp("bad").tensor[0], atol=0.05)


def test_the_vector_objectives_gradient(backbone):
    loss = toys.assemble(backbone, ("mtl_vector", "vector")).get_pipe("vector").loss
    pairs = np.random.default_rng(0).normal(3, size=(3, 8)).astype("f")
    for index, step in zip(np.ndindex(pairs.shape), np.eye(24, dtype="f").reshape(24, 3, 8) / 100, strict=True):
        slope = (loss(pairs + step, None)[0] - loss(pairs - step, None)[0]) * 50
        assert slope == pytest.approx(loss(pairs, None)[1][index], abs=1e-3)

from itertools import count, islice

import pytest
from spacy.training import Example

import toys
from tinybert_mtl import compare, compare_many, rank
from tinybert_mtl.docs import MARKS, make_pair


def test_scores(nlp):
    same, other = compare(nlp, "the film", "the film is here"), compare(nlp, "the film", "the book is here")
    assert 4 < same.similarity <= 5
    assert 0 <= other.similarity < 1
    assert 0 <= other.paraphrase < 0.5 < same.paraphrase <= 1


def test_order_and_type_do_not_matter(nlp):
    doc = nlp("the film is good")
    expected = compare(nlp, "the film is good", "a book")
    assert compare(nlp, "a book", doc) == compare(nlp, doc[:], nlp("a book")) == doc._.compare("a book") == expected


def test_both_scores_come_from_one_encoder_pass(nlp, monkeypatch):
    engine, calls = nlp.get_pipe("transformer").engine, []
    run = engine.run
    monkeypatch.setattr(engine, "run", lambda batches, **options: calls.append(batches) or run(batches, **options))
    assert set(vars(compare(nlp, "a", "b"))) == {"paraphrase", "similarity"}
    assert [len(batch.ids) for batches in calls for batch in batches] == [1]


def test_the_mark_in_a_users_text_is_ignored(nlp):
    assert compare(nlp, f"the {MARKS['pair']} fi{MARKS['pair']}lm", "the book") == compare(nlp, "the film", "the book")


def test_a_blank_text_has_no_scores(nlp):
    assert [vars(r) for r in compare_many(nlp, [("", "a"), (" ", "\u200b")])] == [
        {"paraphrase": None, "similarity": None}
    ] * 2


def test_a_long_pair_is_compared_to_its_end(nlp):
    start = "the meal is here . " * 200
    vectors = [
        nlp(make_pair(nlp.vocab, nlp.make_doc(start), nlp.make_doc(start + end))).tensor for end in ("film", "book")
    ]
    assert (vectors[0][900:1001] != vectors[1][900:1001]).any()  # the first text's end saw the second's


def test_compare_many_is_lazy_and_in_order(nlp):
    endless = ((f"the {toys.THINGS[i % 3]}", "the film is here") for i in count())
    expected = [compare(nlp, f"the {toys.THINGS[i % 3]}", "the film is here").paraphrase for i in range(7)]
    assert [r.paraphrase for r in islice(compare_many(nlp, endless, batch_size=2), 7)] == pytest.approx(
        expected, abs=1e-5
    )


def test_rank(nlp):
    ranked = rank(nlp, "the film", ["", "the book is here", "the film is here"])
    assert [(r.index, r.text) for r in ranked] == [(2, "the film is here"), (1, "the book is here"), (0, "")]
    assert rank(nlp, "the film", []) == []
    with pytest.raises(ValueError, match="Cannot rank by 'colour'"):
        rank(nlp, "a", ["b"], by="colour")


@pytest.mark.parametrize("pairs", [["ab"], [("a", None)], [("a", "b", "c")]])
def test_what_is_no_pair_of_texts_is_refused(nlp, pairs):
    with pytest.raises(TypeError):
        list(compare_many(nlp, pairs))


def test_an_asymmetric_head_sees_the_given_order(backbone):
    nlp = toys.assemble(backbone, ("mtl_pair_classifier", "order", {"symmetric": False}))
    examples = []
    for label, texts in {"up": ("bad", "good"), "down": ("good", "bad")}.items():
        doc = make_pair(nlp.vocab, *map(nlp.make_doc, texts))
        examples.append(Example.from_dict(doc, {"cats": {f"order/{label}": 1.0}}))
    toys.fit(nlp, examples, 80)
    assert [compare(nlp, *texts).order.label for texts in [("bad", "good"), ("good", "bad")]] == ["up", "down"]

import random
import re

import pytest

import toys
from tinybert_mtl.data.chat import chat_messages
from tinybert_mtl.data.extra import unlabelled_sets
from tinybert_mtl.data.records import DataError, Record
from tinybert_mtl.data.splits import Splits
from tinybert_mtl.data.starter import load_starter
from tinybert_mtl.data.templates import read_names
from tinybert_mtl.data.variants import edited, mined_pairs

STARTER = toys.ROOT / "assets/starter"


def test_chat_messages_are_seeded_informal_and_keep_their_names():
    names = read_names([STARTER / "names.tsv", STARTER / "chat/times.tsv"])
    first, again, other = (list(chat_messages(STARTER / "chat", names, n_fills=1, seed=seed)) for seed in (1, 1, 2))
    assert first == again != other
    text = "\n".join(record.texts[0] for record in first)
    assert all(re.search(pattern, text) for pattern in (r"\bu\b", r"([a-z])\1\1", "😂", r"\d ?pm", r"(?m)^i "))
    known = {" ".join(token.word for token in name).lower() for own in names.values() for name in own}
    found = {" ".join(r.words[start:end]).lower() for r in first for start, end, _ in r.labels["ner"]}
    assert len(found) > 300
    assert found <= known


def test_exchanged_roles_are_no_paraphrase(tmp_path):
    toys.copy(tmp_path, "assets/starter")
    rows = "fillers\tsymmetric\twordings\nx|y\t0\t{A} paid {B}|{B} was paid by {A}\nx|y\t1\t{A} met {B}|{A} saw {B}\n"
    toys.written(tmp_path / "assets/starter/roles.tsv", rows)
    roles = load_starter(tmp_path / "assets/starter", with_test=False)["starter_roles"].train
    labels = {frozenset(record.texts): record.labels["paraphrase"]["paraphrase"] for record in roles}
    assert labels[frozenset(["x paid y", "y paid x"])] == 0
    assert labels[frozenset(["x paid y", "y was paid by x"])] == labels[frozenset(["x met y", "y met x"])] == 1


def test_edits_keep_case_and_punctuation():
    rng = random.Random(0)
    variants = {edited("Good film, GOOD.", {"good": ["fine"], "film": ["movie"]}, rng) for _ in range(200)}
    assert {"Fine film, FINE.", "Good movie, GOOD."} <= variants


def test_mined_pairs_share_rare_words():
    texts = ["cats purr", "cats sleep", "dogs bark", "dogs run", "nothing alike"]
    expected = {("cats purr", "cats sleep"), ("dogs run", "dogs bark")}
    assert set(mined_pairs(["cats purr", "dogs run", "nothing alike"], texts, 30, random.Random(0))) == expected


def test_unlabelled_text_never_repeats_a_held_out_text(tmp_path):
    (tmp_path / "wnut17").mkdir()
    toys.written(
        tmp_path / "wnut17/wnut17train.conll",
        "".join(f"{w}\tO\n" if w != "|" else "\n" for w in ["a", "b", "c", "d", "|", "e", "f", "g", "h"]),
    )
    review, held = (
        toys.sentiment("the film is good", "positive"),
        [Record(("The film is bad",), {}), Record(("A b c d", "z"), {})],
    )
    sets = {
        "starter_sentiment": Splits([review] * 9, held[:1], held[1:]),
        "stsb": Splits(toys.RECORDS["pairs"], [], []),
    }
    sets["ewt"] = Splits([toys.sentiment(f"word{i} film", "neutral") for i in range(9)], [], [])
    made = unlabelled_sets(sets, tmp_path, {"good": ["bad"] * 9})
    texts = {text for splits in made.values() for record in splits.train for text in record.texts}
    assert "e f g h" in texts
    assert texts.isdisjoint({"a b c d", "the film is bad"})
    (tmp_path / "squad").mkdir()
    toys.written(tmp_path / "squad/train-v1.1.json", '{"data": [\n{')
    with pytest.raises(DataError, match=r"train-v1.1.json, line 2"):
        unlabelled_sets(sets, tmp_path, {})

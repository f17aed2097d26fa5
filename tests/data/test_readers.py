import pytest
from hypothesis import given
from hypothesis import strategies as st

from tinybert_mtl.data.benchmarks import BENCHMARKS
from tinybert_mtl.data.conll import read_columns_of_tokens, read_conllu
from tinybert_mtl.data.records import DataError, Record
from tinybert_mtl.data.splits import Splits, hold_out, hold_out_sentences, separate
from toys import written

STSB = 'sentence1\tsentence2\tscore\n"Unclosed café\tNA\t0.0\nA man said "hi".\tnull\t4.5\n'


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (STSB, "utf-8"),
        (STSB, "utf-8-sig"),
        (STSB, "utf-16"),
        (STSB.replace("\n", "\r\n"), "utf-8"),
        (STSB.replace("\n", "\n\t\t\n\n").replace("score", " Score"), "utf-8"),
    ],
)
def test_unquoted_tsv_as_people_save_it(tmp_path, text, encoding):
    records = BENCHMARKS["stsb"].read(written(tmp_path / "file", text, encoding))
    assert [(*record.texts, record.labels["similarity"]) for record in records] == [
        ('"Unclosed café', "NA", 0.0),
        ('A man said "hi".', "null", 4.5),
    ]


def test_quoted_tsv(tmp_path):
    path = written(tmp_path / "file", 'id\tquestion1\tquestion2\tis_duplicate\n\t"What is ""it""?"\tWhy?\t1\n')
    (record,) = BENCHMARKS["qqp"].read(path)
    assert record.texts == ('What is "it"?', "Why?")
    assert record.labels["paraphrase"]["paraphrase"] == 1


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("stsb", STSB + "a\tb\tNaN\n", "line 4: score is 'NaN'"),
        ("stsb", STSB + "a\tb\n", "line 4: the row has 2 cells"),
        ("sst2", "sentence\tlabel\na\t-1\n", "line 2: label is '-1'"),
        ("sst2", "<html>Not found</html>", "there is no column 'sentence'"),
        ("conll2003", "EU NNP I-ORG\nrejects VB", "line 2: expected an entity tag"),
        ("ewt", "# text\n1\tHi\thi\tINTJ", "line 2: expected the ten"),
    ],
)
def test_bad_input_names_file_and_line(tmp_path, name, text, message):
    with pytest.raises(DataError, match=f"file[,:] {message}"):
        list(BENCHMARKS[name].read(written(tmp_path / "file", text)))


@pytest.mark.parametrize("tags", ["I-PER I-PER B-PER O", "B-PER I-PER B-PER O", "B-PER L-PER U-PER O"])
def test_entity_schemes_agree(tmp_path, tags):
    lines = [f"{word} X {tag}" for word, tag in zip(["Li", "Wei", "#Omar", "."], tags.split(), strict=True)]
    (record,) = read_columns_of_tokens(
        written(tmp_path / "file", "-DOCSTART- -X- O\n\n" + "\n".join(lines) + "\n\t\n"), entities=True
    )
    assert (record.texts, record.labels) == (("Li Wei #Omar.",), {"ner": [(0, 2, "PER"), (2, 3, "PER")]})


def test_conllu_ranges_and_empty_nodes(tmp_path):
    rows = [
        "1-2 don't _ _ _ SpaceAfter=No",
        "1 do _ AUX VBP _",
        "2 n't _ PART _ _",
        "2.1 go _ VERB VB _",
        "3 ! _ PUNCT . _",
    ]
    text = "\n".join("\t".join([*row.split()[:5], *"____", row.split()[5]]) for row in rows)
    (record,) = read_conllu(written(tmp_path / "file", text), {"tagger": "xpos", "pos": "upos"})
    assert (record.texts, record.labels) == (
        ("don't!",),
        {"tagger": ["VBP", None, "."], "pos": ["AUX", "PART", "PUNCT"]},
    )


@given(st.lists(st.tuples(st.integers(0, 200), st.integers(0, 200)), max_size=80), st.integers(0, 30))
def test_held_out_pairs_share_no_text_with_training(pairs, size):
    records = [Record((f"Text {a}", f"text  {b}"), {}) for a, b in pairs]
    train, held = hold_out(records, size)
    assert len(train) + len(held) == len(records)
    assert len(held) <= size
    assert not {key for record in train for key in record.keys} & {key for record in held for key in record.keys}


def test_a_held_out_sentence_takes_its_phrases_along():
    sentence = "one two three four five six seven eight nine ten eleven"
    records = [Record((text,), {}) for text in (sentence[4:], "two three", sentence, "other")]
    assert hold_out_sentences(records, 5) == ([records[3]], [records[2]])


def test_splits_are_kept_apart_across_sets():
    a, b, c, pair = Record(("A",), {}), Record(("b",), {}), Record(("c",), {}), Record(("a", "z"), {})
    sets = separate({"one": Splits([pair, b], [], []), "two": Splits([], [a, b, c], [b])})
    assert sets == {"one": Splits([pair], [], []), "two": Splits([], [c], [b])}

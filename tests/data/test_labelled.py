import json
from collections import Counter

import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st

from tinybert_mtl.data.labelled import read_labelled
from tinybert_mtl.data.own import load_tasks
from tinybert_mtl.data.records import DataError
from tinybert_mtl.data.rows import Row
from tinybert_mtl.data.tasks import Task, read_tasks
from tinybert_mtl.data.token_tables import offset_record
from tinybert_mtl.docs import doc_texts
from toys import written

OMAR = [(("Omar Ali left.",), [(0, 2, "PER")])]


def read(tmp_path, name, text, **options):
    path = written(tmp_path / name, text)
    labelled = read_labelled(Task(path, **options), path)
    return labelled.kind, [(record.texts, record.labels[labelled.kind]) for record in labelled.records]


@pytest.mark.parametrize(
    ("name", "text", "kind", "expected"),
    [
        (
            "a.csv",
            " Text ,LABEL\na,Good\nb\0,good. \nc,Good\nd,\n",
            "textcat",
            [((t,), ["Good"]) for t in ("a", "b\0", "c")],
        ),
        ("a.csv", "review;stars\na;4,0\nb;4\n", "textcat", [(("a",), ["4"]), (("b",), ["4"])]),
        ("a.csv", "text;score\na;0,0\nb;3,800\n", "regressor", [(("a",), 0.0), (("b",), 3.8)]),
        ("a.tsv", "question1\tquestion2\tis_duplicate\na\tb\t1\n", "pair_classifier", [(("a", "b"), ["1"])]),
        ("a.jsonl", '{"text1": "a", "text2": "b", "score": 0.5}', "regressor", [(("a", "b"), 0.5)]),
        ("a.jsonl", '{"text": "a", "label": 0}\n{"text": "b", "label": null}', "textcat", [(("a",), ["0"])]),
        ("a.train", "4 a fine film\n0 dull\n", "textcat", [(("a fine film",), ["4"]), (("dull",), ["0"])]),
        ("a.txt", "Omar\tB-PER\nAli\tI-PER\nleft\tO\n.\tO\n\t\n", "ner", OMAR),
        ("a.csv", "Sentence #,Word,POS,Tag\nS1,Omar,N,B-PER\n,Ali,N,I-PER\n,left,V,O\n,.,.,O\n", "ner", OMAR),
        ("a.jsonl", '{"tokens": ["Omar", "Ali", "left", "."], "tags": ["B-PER", "L-PER", "O", "O"]}', "ner", OMAR),
        ("a.jsonl", '{"text": "Omar Ali left.", "entities": [[0, 9, "PER"]]}', "ner", OMAR),
        ("a.jsonl", '{"text": "Omar Ali left.", "ents": [{"start": 0, "end": 8, "label": "PER"}]}', "ner", OMAR),
        ("a.txt", "Go VB\nhome NN\n\n", "tagger", [(("Go home",), ["VB", "NN"])]),
        ("a.conllu", "1\tGo\t_\tVERB\tVB\t_\t0\troot\t_\t_\n", "tagger", [(("Go",), ["VERB"])]),
    ],
)
def test_the_kind_and_labels_are_found(tmp_path, name, text, kind, expected):
    assert read(tmp_path, name, text) == (kind, expected)


def test_several_labels(tmp_path):
    lines = '{"text": "a", "labels": ["x", "y"]}\n{"text": "b", "labels": []}\n{"text": "c", "labels": "y; x"}'
    _, rows = read(tmp_path, "a.jsonl", lines, multi_label=True)
    assert [labels for _, labels in rows] == [["x", "y"], [], ["y", "x"]]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "text,score\na,0.5\nb,NaN\n", "line 3: score is NaN"),
        ("a.jsonl", '{"text": "a", "label": "x"}\n{"text": "b", "label": NaN}', "line 2: label is nan"),
        ("a.csv", "text,score\na,0.5\nb,2\nc,n/a\n", "line 4: score is 'n/a'"),
        ("a.csv", "text,label\na,-1\nb,-1\n", "line 2: every label is -1"),
        ("a.csv", "text,label\na,Yes\nb,yes \n", "line 2: every label from here on is"),
        ("a.csv", "text,label\na,x\nb,y,z\nc,y\n", "line 3: the row has 3 cells"),
        ("a.tsv", "text\tscore\na\t1,250\nb\t2,500\n", "line 2: score is '1,250'"),
        (
            "a.jsonl",
            '{"text": "ab", "ents": [[0, 1, "X"]]}\n{"text": "ab", "ents": [[1, 3, "X"]]}',
            "line 2: .* outside",
        ),
        ("a.jsonl", '{"text": "abc", "ents": [[0, 2, "X"], [1, 3, "Y"]]}', "line 1: two entities overlap"),
        pytest.param("a.csv", "text,label\na,x\n" + "b" * 50_001 + ",y\n", "line 3: the text has 50,001", id="long"),
    ],
)
def test_bad_labels_stop_training_with_file_and_line(tmp_path, name, text, message):
    with pytest.raises(DataError, match=f"{name}, {message}"):
        load_tasks([Task(written(tmp_path / name, text))], [])


@given(st.text("ab-. \n'", min_size=1, max_size=30), st.data())
def test_any_entity_offsets_survive_tokenisation(tmp_path_factory, text, data):
    cuts = sorted(data.draw(st.sets(st.integers(0, len(text)), max_size=6)))
    extents = [(start, end) for start, end in zip(cuts[::2], cuts[1::2], strict=False) if text[start:end].strip()]
    row = Row(tmp_path_factory.getbasetemp(), 1, {"ents": [[start, end, "X"] for start, end in extents]})
    record = offset_record(row, text, "ents")
    tokens = [word + " " * space for word, space in zip(record.words, record.spaces, strict=True)]
    assert "".join(tokens) == text
    assert ["".join(tokens[a:b]).strip() for a, b, _ in record.labels["ner"]] == [text[a:b].strip() for a, b in extents]


def classes(records):
    return Counter(max(record.labels["label"], key=record.labels["label"].get) for record in records)


def test_the_split_is_stratified_and_keeps_repeats_and_rare_classes_in_place(tmp_path):
    rows = [f"common {i % 300},a" for i in range(900)] + [f"other {i},b" for i in range(100)] + ["only one,c"]
    (task,) = load_tasks([Task(written(tmp_path / "a.csv", "\n".join(["text,label", *rows])))], [])
    assert classes(task.splits.test) == {"a": 90, "b": 10}
    assert classes(task.splits.train)["c"] == 1
    texts = [{record.texts for record in split} for split in task.splits]
    assert sum(map(len, texts)) == len(set.union(*texts)) == 401


def test_training_rows_that_repeat_a_dev_row_are_dropped_and_counted(tmp_path):
    train = written(tmp_path / "a.csv", "text,label\none,x\ntwo,y\nThree ,y\nfour,\n")
    (task,) = load_tasks([Task(train, written(tmp_path / "b.csv", "text,label\nthree,Y\n"))], [])
    assert (len(task.splits.train), task.n_repeating_dev, task.n_unlabelled) == (2, 1, 1)
    assert task.splits.test[0].labels == {"label": {"x": 0, "y": 1}}


def test_a_task_list(tmp_path):
    text = "format: 1\ntasks:\n- train: data/a.csv\n  text-column: [subject, body]\n  multi_label: true\n"
    expected = Task(tmp_path / "data/a.csv", text_columns=("subject", "body"), multi_label=True)
    assert read_tasks(written(tmp_path / "tasks.yml", text)) == [expected]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"tasks": [{"train": "a", "lable": "b"}]}, "task 1: 'lable' is not one of"),
        ({"tasks": [{"train": "a", "kind": "parser"}]}, "no kind of task"),
        ({"tasks": [{"name": "a"}]}, "needs `train"),
        ({"format": 2, "tasks": [{"train": "a"}]}, "Upgrade"),
        ("words", "a list of tasks"),
    ],
)
def test_a_bad_task_list_is_explained(tmp_path, content, message):
    with pytest.raises(ValueError, match=message):
        read_tasks(written(tmp_path / "tasks.yml", json.dumps(content)))


@pytest.mark.parametrize(("symmetric", "expected"), [(False, ("zebra", "ant")), (True, ("ant", "zebra"))])
def test_a_pair_keeps_its_order_unless_the_task_is_symmetric(tmp_path, symmetric, expected):
    path = written(tmp_path / "a.csv", "premise,hypothesis,label\nzebra,ant,yes\nb,c,no\n")
    (task,) = load_tasks([Task(path, symmetric=symmetric)], [])
    doc = task.splits.train[0].to_doc(spacy.blank("en"), {task.name: task.slot})
    assert tuple(map(str.strip, doc_texts(doc))) == expected


def test_a_nul_in_a_file_whose_delimiter_must_be_detected(tmp_path):
    path = written(tmp_path / "a.csv", 'article,highlights\n"It opened, at last.\0",Opens\nHe left.,Leaves\n')
    assert [record.labels["summary"] for record in read_labelled(Task(path, kind="summary"), path).records] == [
        "Opens",
        "Leaves",
    ]


def test_a_summary_is_not_its_own_text(tmp_path):
    path = written(tmp_path / "a.csv", "highlights\nOpens\nLeaves\n")
    with pytest.raises(DataError, match="both text and label"):
        read_labelled(Task(path, kind="summary"), path)

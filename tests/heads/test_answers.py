import json

import numpy as np
import pytest
import spacy
import torch
import transformers

import toys
from tinybert_mtl import answer, answer_many
from tinybert_mtl.data.augment import plain_example
from tinybert_mtl.data.labelled import read_labelled
from tinybert_mtl.data.own import load_tasks
from tinybert_mtl.data.records import DataError
from tinybert_mtl.data.tasks import Task
from tinybert_mtl.distillation.checkpoint_teacher import CheckpointTeacher
from tinybert_mtl.docs import MARKS
from tinybert_mtl.heads.answers import squad_grades
from tinybert_mtl.heads.losses import cross_entropy
from tinybert_mtl.heads.networks import Scores
from tinybert_mtl.training.recipe import Recipe, training_config
from tinybert_mtl.training.teachers import Teacher


def squad(path, **dump):
    def paragraph(person, place, thing):
        context = f"the {thing} is here. {person} visits {place} today."
        asked = {"question": f"the {thing} {person} visits {place}?", "id": person + place + thing}
        return {
            "context": context,
            "qas": [{**asked, "answers": [{"text": place, "answer_start": context.index(place)}]}],
        }

    paragraphs = [paragraph(a, b, c) for a in toys.PEOPLE for b in toys.PLACES for c in toys.THINGS]
    return toys.written(path, json.dumps({"version": "1.1", "data": [{"paragraphs": paragraphs}]}, **dump))


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    (task,) = load_tasks([Task(squad(tmp_path_factory.mktemp("squad") / "train.json"))], [])
    return lambda nlp: [plain_example(record.to_doc(nlp, {"answer": task.slot})) for record in task.splits.train]


@pytest.fixture(scope="module")
def reader(backbone, examples):
    nlp = toys.assemble(backbone, ("mtl_answer", "answer"), ("mtl_textcat", "sentiment"), window=32)
    toys.fit(nlp, examples(nlp) + toys.examples(nlp, "reviews"), 60)
    return nlp


def test_it_learns_jointly_and_reloads(reader, examples, tmp_path):
    reader.to_disk(tmp_path)
    nlp = spacy.load(tmp_path)
    assert nlp.evaluate(examples(nlp))["answer_em"] == 1
    assert nlp("the film is good")._.sentiment.label == "positive"


def test_the_answer_is_a_span_of_the_callers_context(reader):
    doc = reader.make_doc(f"bad bad. {MARKS['question']} the film is here. Omar visits New York today.")
    found = answer(reader, "Omar visits?", doc[3:])
    assert (found.span.doc, found.span.text) == (doc, "New York")
    assert 0.5 < found.score <= 1


@pytest.mark.parametrize("before", [0, 150, 300])
def test_a_long_context_is_read_whole(reader, before):
    context = "the film is here. " * before + "Omar visits New York today." + " the book is here." * (300 - before)
    span = answer(reader, "Omar visits?", context).span
    assert (span.text, span.start_char) == ("New York", context.index("New York"))


def test_blank_and_overlong_questions(reader):
    pairs = [("", "Omar visits Oslo."), ("Omar visits?", " \n"), ("film " * 500, "Omar visits Oslo today.")]
    assert [bool(found) for found in answer_many(reader, pairs)] == [False, False, True]


def test_a_pipeline_without_the_head_says_so(nlp):
    with pytest.raises(ValueError, match="answers questions"):
        answer(nlp, "Who?", "Omar.")


@pytest.mark.parametrize(
    ("found", "references", "expected"),
    [
        ("The Denver Broncos!", ["denver broncos"], (1, 1)),
        ("Broncos", ["Carolina", "Denver Broncos"], (2 / 3, 0)),
        ("go go", ["go stop wait"], (0.4, 0)),
        ("", ["Paris"], (0, 0)),
    ],
)
def test_squad_grades(found, references, expected):
    assert squad_grades(found, references) == pytest.approx(expected)


def test_the_loss_is_a_softmax_over_each_context(reader, examples):
    head, own = reader.get_pipe("answer"), examples(reader)[::9]
    docs, wanted = [eg.predicted for eg in own], [head.targets(head.gold(eg)) for eg in own]
    logits = torch.randn(sum(map(len, docs)), 2, generator=torch.Generator().manual_seed(0), requires_grad=True)
    scores = Scores(logits.detach().numpy(), np.ones(len(logits), bool))
    loss, gradient = head.loss_of_rows(docs, scores, np.vstack(wanted), cross_entropy)
    terms = []
    for doc, rows, targets in zip(docs, head.rows(docs), wanted, strict=True):
        first = [token.text for token in doc].index(MARKS["question"], 1) + 1
        assert doc[targets[:, 0].argmax() : targets[:, 1].argmax() + 1].text in toys.PLACES
        terms.append(torch.nn.functional.cross_entropy(logits[rows][first:].T, torch.tensor(targets[first:].T)))
    expected = torch.stack(terms).mean()
    expected.backward()
    assert loss == pytest.approx(expected.item(), rel=1e-5)
    np.testing.assert_allclose(gradient, logits.grad, atol=1e-6)


def test_a_checkpoint_teaches_the_context_alone(reader, examples, tmp_path):
    folder = toys.save_family(tmp_path, "distilbert")
    transformers.AutoModelForQuestionAnswering.from_pretrained(folder).save_pretrained(folder)
    head, doc = reader.get_pipe("answer"), examples(reader)[0].predicted
    lesson = CheckpointTeacher(str(folder), -1).teach([doc], {head: Teacher(str(folder))})[head]
    first = [token.text for token in doc].index(MARKS["question"], 1) + 1
    assert not lesson[:first].any()
    np.testing.assert_allclose(lesson.sum(axis=0), 1, atol=0.01)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "Question,Context,Answer\nwho?,Anna met Ann.,Ann\nwhy?,So.,\n"),
        ("a.jsonl", '{"question":"who?","context":"Anna met Ann.","answers":{"text":["Ann"],"answer_start":[8]}}\n'),
    ],
)
def test_tables_of_questions(tmp_path, name, text):
    path = toys.written(tmp_path / name, text)
    (record,) = read_labelled(Task(path), path).records
    assert record.labels == {"answer": {"texts": ["Ann"], "extent": [9, 12]}}


def test_bad_files_are_named(tmp_path):
    missing = toys.written(tmp_path / "a.csv", "question,context,answer\nwho?,Anna left.,Omar\n")
    with pytest.raises(DataError, match="line 2: the answer 'Omar' is not in"):
        read_labelled(Task(missing), missing)
    cut = toys.written(tmp_path / "b.json", squad(tmp_path / "b.json", indent=1).read_text()[:3000])
    with pytest.raises(DataError, match=r"line \d\d+: the JSON is damaged"):
        read_labelled(Task(cut), cut)


def test_the_commands(reader, backbone, tmp_path):
    path, model = squad(tmp_path / "squad.json", indent=1), tmp_path / "model"
    reader.to_disk(tmp_path / "teacher")
    status, output = toys.command("train", path, "--backbone", backbone, "--teacher", tmp_path / "teacher", "-o", model)
    assert not status
    assert "exact match" in output
    status, output = toys.command("answer", path, "-m", tmp_path / "teacher")
    rows = toys.json_lines(output)
    assert [row["answer"]["text"] for row in rows] == [row["answers"]["text"][0] for row in rows]
    assert toys.json_lines(toys.command("answer", "Who?", "", "-m", model)[1])[0]["answer"] is None
    assert toys.command("answer", "Who is here?", "-m", model)[0] == 2
    assert not toys.command("ensemble", model, tmp_path / "teacher", "--test", path, "-o", tmp_path / "both")[0]
    assert answer(spacy.load(tmp_path / "both"), "Omar visits?", "Omar visits Oslo today.").span.text == "Oslo"
    assert "without --base" in toys.command("train", path, "--name", "x", "--base", model, "-o", tmp_path / "x")[0]


def test_a_teachers_answers_are_softened(backbone, tmp_path):
    tasks = load_tasks([Task(squad(tmp_path / "train.json"))], [])
    config = training_config(tasks, Recipe(str(backbone), 1, teacher="teacher"), work=tmp_path, minutes=1)
    assert config["components"]["trainer"]["temperature"] == 3

import json
import subprocess
import sys

import pytest
import spacy
import transformers
from spacy.tokens import DocBin

import toys
from tinybert_mtl import summarize, summarize_many

FIRST, SECOND = "Omar visits the good hotel in Paris today.", "Maria is here with the awful book and meal."
TEXT = f"{FIRST} {FIRST} So it is. {SECOND}"


def articles(path, rows):
    return toys.written(path, "".join(json.dumps({"article": a, "highlights": b}) + "\n" for a, b in rows))


def test_a_repeated_sentence_is_picked_once(nlp):
    assert summarize(nlp, TEXT, n_sentences=2) == f"{FIRST} {SECOND}"
    assert "summary" not in nlp.pipe_names


def test_odd_texts(nlp):
    texts = ["", " \n", "...", "Hello", "word " * 5000]
    *short, unbroken = summarize_many(nlp, texts)
    assert short == [None, None, None, "Hello"]
    assert len(unbroken.split()) == 100


def test_the_component_is_stored_and_needs_its_encoder(exported, tmp_path):
    nlp = spacy.load(exported)
    nlp.add_pipe("mtl_summary", config={"n_sentences": 1})
    nlp.to_disk(tmp_path)
    nlp = spacy.load(tmp_path)
    (doc,) = DocBin().from_bytes(DocBin(store_user_data=True, docs=[nlp(TEXT)]).to_bytes()).get_docs(nlp.vocab)
    assert doc._.summary == doc.spans["summary"][0].text == FIRST
    with pytest.raises(ValueError, match="without its encoder"):
        nlp.get_pipe("mtl_summary")(nlp.make_doc(TEXT))


def test_the_command_runs_without_pytorch(exported, tmp_path):
    path = toys.written(tmp_path / "a.txt", TEXT.replace(". ", ".\n"))
    program = toys.WITHOUT_PYTORCH + "from tinybert_mtl.cli import main; main()"
    arguments = ["summarize", path, "--whole", "--sentences", "1", "-m", exported]
    assert json.loads(subprocess.check_output([sys.executable, "-c", program, *arguments]))["summary"] == FIRST


def test_fitting_learns_where_summaries_come_from(exported, tmp_path):
    ends = [
        f"{person} visits {place} for one {thing}."
        for person in toys.PEOPLE
        for place in toys.PLACES
        for thing in toys.THINGS
    ]
    path = articles(
        tmp_path / "a.jsonl",
        [(f"It was so very cold outside then. We all went there by bus. {end}", end) for end in ends],
    )
    assert not toys.command("train", path, "--kind", "summary", "--base", exported, "-o", tmp_path / "model")[0]
    assert (
        spacy.load(tmp_path / "model")(
            f"It was so very cold outside then. We all went there by bus. {ends[0]}"
        )._.summary
        == ends[0]
    )
    status, output = toys.command(
        "study",
        path,
        "--kind",
        "summary",
        "--pipeline",
        exported,
        "--pipeline",
        tmp_path / "model",
        "-o",
        tmp_path / "study",
    )
    assert not status
    assert "ROUGE-L" in output
    assert "1.0000" in output


def test_a_warm_started_encoder_learns_a_few_summaries(tmp_path):
    folder = toys.save_family(tmp_path / "bert", "bert")
    assert (
        "has no decoder"
        in toys.command("summarize", articles(tmp_path / "x.jsonl", [("a", "b")]), "--checkpoint", folder)[0]
    )
    rows = [("the film is good", "great film"), ("omar visits paris today", "omar is here"), ("awful meal", "bad")]
    path = articles(tmp_path / "a.jsonl", rows)
    assert not toys.command("train", path, "--kind", "summary", "--backbone", folder, "-o", tmp_path / "model")[0]
    nlp = spacy.load(tmp_path / "model")
    assert [doc._.summary for doc in nlp.pipe([text for text, _ in rows] + [""])] == [own for _, own in rows] + [None]
    assert str(tmp_path) not in (tmp_path / "model" / "config.cfg").read_text()


def test_a_checkpoint_writes_what_transformers_does(tmp_path):
    tokenizer = transformers.AutoTokenizer.from_pretrained(toys.save_family(tmp_path / "bert", "bert"))
    settings = {"prefix": "the book: ", "max_length": 9, "min_length": 6, "num_beams": 2}
    config = transformers.T5Config(
        vocab_size=len(tokenizer),
        d_model=16,
        d_kv=8,
        d_ff=32,
        num_layers=1,
        num_heads=2,
        decoder_start_token_id=0,
        task_specific_params={"summarization": settings},
    )
    model = transformers.T5ForConditionalGeneration(config).eval()
    for part in (model, tokenizer):
        part.save_pretrained(tmp_path / "t5")
    nlp = spacy.blank("en")
    nlp.add_pipe("mtl_summary", config={"checkpoint": str(tmp_path / "t5")})
    inputs = tokenizer(settings.pop("prefix") + FIRST, return_tensors="pt", return_token_type_ids=False)
    expected = tokenizer.decode(model.generate(**inputs, **settings)[0], skip_special_tokens=True)
    assert list(summarize_many(nlp, [FIRST, "bad", TEXT * 500]))[:2] == [expected, "bad"]

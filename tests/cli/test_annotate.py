import csv
import subprocess
import sys
import threading
import time

import openpyxl
import pytest
import spacy
from spacy.tokens import DocBin

import toys
from tinybert_mtl.data.conll import read_conllu
from tinybert_mtl.data.sources import Item
from tinybert_mtl.heads.textcat import TextClassifier
from tinybert_mtl.jobs import annotate as job
from tinybert_mtl.jobs import annotator
from toys import command, json_lines, written

ROWS = "id,Sentiment,ents,text\n007,mine,=1+1,Omar visits Oslo.\n-8,,<script>,the film is great\n9,,,\n"
PROGRAM = [sys.executable, "-m", "tinybert_mtl"]


@pytest.fixture
def annotate(exported, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    written(tmp_path / "in.csv", ROWS)
    return lambda *arguments: command("annotate", *arguments, "--model", exported)


def many_rows(path, n):
    return written(path, "".join(f"{toys.PEOPLE[i % 4]} visits Oslo {i}\n" for i in range(n)))


def test_help_imports_nothing_heavy():
    code = "import sys, tinybert_mtl.cli; print(sorted({'spacy', 'numpy', 'torch'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
    assert "duplicates" in subprocess.check_output([*PROGRAM, "--help"], text=True)


def test_json_lines_keep_the_rows_own_fields(annotate):
    status, output = annotate("in.csv", "--tokens")
    visit, review, blank = json_lines(output)
    assert status == 0
    assert list(visit) == ["id", "Sentiment", "ents", "text", "sentiment", "predicted_ents", "tokens"]
    assert (visit["id"], visit["ents"]) == ("007", "=1+1")
    assert visit["predicted_ents"][1] == {"start": 12, "end": 16, "label": "LOC", "text": "Oslo"}
    assert visit["tokens"][1] == {"text": "visits", "start": 5, "end": 11, "tag": "VBZ", "pos": "VERB"}
    assert review["sentiment"]["label"] == "positive"
    assert (blank["sentiment"], blank["predicted_ents"]) == (None, [])


def test_csv_for_excel(annotate, tmp_path):
    assert annotate("in.csv", "-o", "out.csv")[0] == 0
    assert (tmp_path / "out.csv").read_bytes().startswith(b"\xef\xbb\xbfid,")
    visit, review, _ = csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    assert (visit["id"], visit["Sentiment"], visit["ents"], review["id"]) == ("007", "mine", "'=1+1", "-8")
    assert (visit["predicted_ents"], review["predicted_sentiment"]) == ("Omar (PER); Oslo (LOC)", "positive")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.csv", "out.csv"]


def test_xlsx_holds_text_as_text(annotate, tmp_path):
    annotate("in.csv", "-o", "out.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert [(sheet[cell].value, sheet[cell].data_type) for cell in ("A2", "C2")] == [("007", "s"), ("=1+1", "s")]
    assert (sheet["F1"].value, sheet["F3"].data_type) == ("sentiment_score", "n")
    assert "does not fit" in annotate(written(tmp_path / "long.txt", "a " * 20_000), "-o", "long.xlsx")[0]


def test_document_formats(annotate, nlp, tmp_path):
    for name in ("out.conllu", "out.spacy", "out.html"):
        assert annotate("in.csv", "-o", name)[0] == 0
    visit, _ = read_conllu(tmp_path / "out.conllu", {"pos": "upos"})
    assert (visit.texts, visit.labels["pos"]) == (("Omar visits Oslo.",), ["PROPN", "VERB", "PROPN", "PUNCT"])
    assert "NER=B-LOC|SpaceAfter=No" in (tmp_path / "out.conllu").read_text("utf-8")
    docs = list(DocBin().from_disk(tmp_path / "out.spacy").get_docs(nlp.vocab))
    assert [toys.annotations(doc) for doc in docs] == [toys.annotations(nlp(doc.text)) for doc in docs]
    assert [doc.user_data["fields"]["id"] for doc in docs] == ["007", "-8", "9"]
    annotate(written(tmp_path / "page.csv", "<i>,text\n<script>,Omar visits <script>\n"), "-o", "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert (page.count("&lt;script&gt;"), "<script" in page, "<i>" in page, "PER" in page) == (2, False, False, True)


def test_joined_columns_and_folders(annotate, tmp_path):
    (tmp_path / "mail" / "old").mkdir(parents=True)
    written(tmp_path / "mail" / "a.csv", "Subject,Body\nOmar visits Oslo.,Maria visits Paris.\n")
    written(tmp_path / "mail" / "old" / "b.txt", "the film\nis great")
    written(tmp_path / "mail" / ".DS_Store", "\0")
    row, document = json_lines(annotate("mail", "--text-column", "subject", "--text-column", "body")[1])
    assert (row["file"], [ent["start"] for ent in row["ents"]]) == ("a.csv", [0, 12, 19, 32])
    assert (document["file"], document["sentiment"]["label"]) == ("old/b.txt", "positive")


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("the film is great\n", []),
        ('{"text": "the film is great"}', []),
        ("a;b\n1;the film is great\n", ["--text-column", "b"]),
    ],
)
def test_standard_input(exported, text, options):
    output = subprocess.check_output([*PROGRAM, "annotate", "-", "-m", exported, *options], input=text, text=True)
    assert [row["sentiment"]["label"] for row in json_lines(output)] == ["positive"]


def test_bad_rows_are_written_with_their_reason(annotate, tmp_path, monkeypatch):
    read = TextClassifier.read
    monkeypatch.setattr(TextClassifier, "read", lambda self, doc: 1 / 0 if doc.text == "fault" else read(self, doc))
    rows = ["id,text", "1,good", "2,a,b", "3,fault", "4," + "a" * 1_000_001, "5,good"]
    status, output = annotate(written(tmp_path / "bad.csv", "\n".join(rows)))
    results = json_lines(output)
    assert status == 3
    assert [(row["id"], "error" in row) for row in results] == [(n, n in "234") for n in "12345"]
    assert "limit is 1,000,000" in results[3]["error"]


def test_nothing_is_replaced_by_accident(annotate, tmp_path):
    written(tmp_path / "out.jsonl", "precious")
    assert "is the input" in annotate("in.csv", "-o", tmp_path / "in.csv", "--overwrite")[0]
    assert "--overwrite" in annotate("in.csv", "-o", "out.jsonl")[0]
    assert ((tmp_path / "in.csv").read_text(), (tmp_path / "out.jsonl").read_text()) == (ROWS, "precious")
    assert annotate("in.csv", "-o", "out.jsonl", "--overwrite")[0] == 0


def test_a_killed_job_resumes_with_no_row_lost_or_doubled(annotate, exported, tmp_path, capsys):
    path, journal = many_rows(tmp_path / "many.txt", 8000), tmp_path / "out.jsonl.partial"
    with subprocess.Popen([*PROGRAM, "annotate", path, "-m", exported, "-o", "out.jsonl"]) as process:
        while process.poll() is None and not (journal.exists() and journal.stat().st_size > 10_000):
            time.sleep(0.005)
        process.kill()
    journal.write_bytes(journal.read_bytes()[:-7])  # as if the kill had come within a line
    assert annotate(path, "-o", "out.jsonl")[0] == 0
    assert "from the interrupted run" in capsys.readouterr().err
    assert (tmp_path / "out.jsonl").read_text("utf-8") == annotate(path)[1]


def test_rows_that_changed_since_the_interruption_are_done_again(annotate, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(job.Target, "write", lambda *_: open("/no/such/folder/file"))  # noqa: PTH123, SIM115
        assert "No such file" in annotate("in.csv", "-o", "out.jsonl")[0]
    written(tmp_path / "in.csv", ROWS.replace("great", "awful"))
    annotate("in.csv", "-o", "out.jsonl")
    assert (tmp_path / "out.jsonl").read_text("utf-8") == annotate("in.csv")[1]


def test_new_words_are_forgotten(exported, annotate, tmp_path, monkeypatch):
    nlp, path = job.load_pipeline(str(exported)), many_rows(tmp_path / "many.txt", 3000)
    expected = annotate(path)[1]
    monkeypatch.setattr(job, "load_pipeline", lambda name: nlp)
    monkeypatch.setattr(annotator, "_MAX_REMEMBERED_WORDS", 0)
    n_words = len(nlp.vocab.strings)
    assert annotate(path)[1] == expected
    assert len(nlp.vocab.strings) < n_words + 100


def test_a_cluster_gives_the_same_output_though_a_worker_is_killed(annotate, tmp_path, monkeypatch):
    import psutil
    from distributed import LocalCluster

    monkeypatch.setattr(annotator, "_MAX_CHUNK_ROWS", 200)
    path, journal, killed = many_rows(tmp_path / "many.txt", 8000), tmp_path / "out.jsonl.partial", []

    def kill_a_busy_worker():
        while not (journal.exists() and journal.stat().st_size > 50_000):
            time.sleep(0.005)
        psutil.Process(cluster.workers[0].pid).kill()
        killed.append(journal.exists())

    options = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=2, **options) as cluster:
        threading.Thread(target=kill_a_busy_worker, daemon=True).start()
        assert annotate(path, "-o", "out.jsonl", "--scheduler", cluster.scheduler_address)[0] == 0
    assert killed == [True]
    assert (tmp_path / "out.jsonl").read_text("utf-8") == annotate(path)[1]


def test_compare(exported, tmp_path):
    (direct,) = json_lines(command("compare", "the film", "the film is here", "-m", exported)[1])
    path = written(tmp_path / "pairs.csv", "Text 1,Text 2,similarity\nthe film,the film is here,?\n")
    (row,) = json_lines(command("compare", path, "-m", exported)[1])
    assert direct["similarity"] > 4
    assert (row["similarity"], row["predicted_similarity"]) == ("?", direct["similarity"])


def test_unwanted_tags_are_still_there_for_a_pipe_that_reads_them(exported):
    nlp = spacy.load(exported)
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "ACT", "pattern": [{"POS": "VERB"}]}])
    (entry,) = annotator.annotate_chunk(
        nlp, [Item({}, ("Omar visits Oslo.",), None)], {"ents": "spans"}, with_docs=False
    )
    assert [ent["label"] for ent in entry["results"]["ents"]] == ["PER", "ACT", "LOC"]

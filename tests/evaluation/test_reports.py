import base64
import re
from xml.etree import ElementTree

import numpy as np
import pytest
import spacy
from scipy.stats import pearsonr

import toys
from tinybert_mtl.data.records import Record
from tinybert_mtl.data.tables import read_columns
from tinybert_mtl.evaluation.assess import assess
from tinybert_mtl.evaluation.assessment import NOTHING
from tinybert_mtl.evaluation.behaviours import check_behaviours
from tinybert_mtl.evaluation.confidence import Choices
from tinybert_mtl.evaluation.significance import Tally, pearson_tally
from tinybert_mtl.heads.losses import softmax
from tinybert_mtl.release.calibrate import best_temperature, calibrate
from tinybert_mtl.reports.evaluation import report_evaluation
from tinybert_mtl.studies.runs import Evaluation

RNG = np.random.default_rng(0)


def accuracy(right):
    return Tally(np.column_stack([right, np.ones(len(right))]), np.divide)


def test_an_interval_is_as_wide_as_theory_says():
    margin = 1.96 * (0.8 * 0.2 / 1000) ** 0.5
    assert accuracy(np.arange(1000) < 800).interval() == pytest.approx((0.8 - margin, 0.8 + margin), abs=0.003)


def test_a_paired_interval_sees_a_gain_that_separate_ones_hide():
    better, worse = accuracy(np.arange(1000) < 810), accuracy(np.arange(1000) < 800)
    assert better.interval()[0] < worse.interval()[1]
    assert 0 < better.gain_interval(worse)[0] < 0.01


def test_pearson_from_sums():
    x = RNG.normal(size=50) + 1e9
    y = x + RNG.normal(size=50)
    assert pearson_tally(x, y).score() == pytest.approx(pearsonr(x, y).statistic)
    assert pearson_tally(np.ones(5), y[:5]).score() == 0


def test_calibration_error():
    probabilities = np.array([[0.95, 0.05]] * 6 + [[0.35, 0.65]] * 4)
    choices = Choices(["a", "b"], probabilities, np.array([0, 0, 0, 1, 1, 1, 1, 1, 1, 1]))
    assert choices.calibration_error() == pytest.approx(0.6 * 0.45 + 0.4 * 0.35)


def test_the_temperature_of_an_overconfident_model_is_found():
    logits = RNG.normal(size=(5000, 3)) * 2
    targets = RNG.multinomial(1, softmax(logits)).astype(float)
    assert best_temperature(logits * 2.5, targets) == pytest.approx(2.5, abs=0.15)
    assert best_temperature(logits[:10] * 2.5, targets[:10]) == 1


def test_calibration_lowers_confidence_and_keeps_labels(exported):
    nlp = spacy.load(exported)
    before = nlp("the film is good")._.sentiment
    rows = [toys.sentiment("the film is good", label) for label in ["positive"] * 70 + ["negative"] * 30]
    calibrate(nlp, [toys.plain_example(row.to_doc(nlp, toys.SLOTS)) for row in rows])
    after = nlp("the film is good")._.sentiment
    assert after.label == before.label
    assert after.score < before.score - 0.1


def test_entities_are_scored_by_span_and_by_token(nlp):
    words = ["Anna", "Berg", "visits", "Paris", "."]
    result = assess(nlp, nlp.get_pipe("ner"), [Record.from_words(words, {"ner": [(0, 2, "PER"), (4, 5, "LOC")]})], "x")
    assert result.scores == {"entity F1": 0.5, "token accuracy": 0.6}
    assert result.confusion() == {("PER", "PER"): 1, ("LOC", NOTHING): 1, (NOTHING, "LOC"): 1}


def plots(page):
    images = re.findall(r'alt="([^"]*)" src="data:image/svg\+xml;base64,([^"]*)"', page)
    return [(title, ElementTree.fromstring(base64.b64decode(svg))) for title, svg in images]


def test_the_report_has_every_plot_and_needs_no_other_file(exported, tmp_path):
    corpus = toys.save_corpus(tmp_path / "corpus", sst2=toys.OPINION_ROWS)
    scores, _ = Evaluation(corpus, tmp_path, behaviours=toys.ROOT / "assets/behaviours").run(exported)
    page = (tmp_path / "report.html").read_text("utf-8")
    kinds = {title.split()[0].strip(":") for title, _ in plots(page)}
    assert kinds == {"Beside", "Validation", "Confusion", "ROC", "Calibration", "Predicted"}
    assert "0.8922" in page
    assert re.findall(r'(?:src|href)="(?!data:|#)', page) == []
    assert {row["score"] for row in scores if row["data"] == "visits"} == {1}


def test_a_users_text_stays_text_in_the_report(nlp, tmp_path):
    nasty = "<script>$\\bad{$\x01"
    record = Record.from_words([nasty, "visits"], {"tagger": [nasty, "_x"]})
    report_evaluation(tmp_path / "a.html", nlp.meta, [assess(nlp, nlp.get_pipe("tagger"), [record], nasty)])
    page = (tmp_path / "a.html").read_text("utf-8")
    assert "<script" not in page
    assert "&lt;script&gt;$\\bad{$" in page
    assert "<script>$\\bad{$" in "".join(plots(page)[-1][1].itertext())


def test_behaviours_count_failures(nlp, tmp_path):
    toys.written(
        tmp_path / "sentiment.tsv", "kind\ttext\tlabel\nk\tthe film is good\tpositive\nk\tthe film is bad\tneutral\n"
    )
    toys.written(tmp_path / "pairs.tsv", "kind\ttext1\ttext2\tparaphrase\np\tthe film\tthe book is here\t1\n")
    sentiment, pairs = check_behaviours(nlp, tmp_path)
    assert (sentiment.row["score"], pairs.row["score"]) == (0.5, 0)
    assert [case["text"] for case in sentiment.failures] == ["the film is bad"]


def test_the_suite_shares_no_text_and_no_template_with_the_starter_corpus():
    def texts(pattern, *columns):
        rows = (row for path in toys.ROOT.glob(f"assets/{pattern}") for row in read_columns(path, columns))
        return {row.text(column) for row in rows for column in columns}

    def plain(text):
        return " ".join(re.findall(r"[\w{}]+", text.lower()))

    suite = set(map(plain, texts("behaviours/sentiment.tsv", "text") | texts("behaviours/pairs.tsv", "text1", "text2")))
    trained = texts("starter/sentiment/*", "text") | texts("starter/pairs/*", "text1", "text2")
    assert len(suite) > 1000
    assert suite.isdisjoint(map(plain, trained))
    wordings = {plain(wording) for row in texts("starter/roles.tsv", "wordings") for wording in row.split("|")}
    template = re.compile("|".join(re.sub(r"\{[ab]\}", r"\\w+(?: \\w+){0,3}", wording) for wording in wordings))
    assert list(filter(template.fullmatch, suite)) == []

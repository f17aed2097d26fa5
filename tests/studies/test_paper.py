import numpy as np
import pytest
import spacy
import srsly

import study
import toys
from tinybert_mtl.data.records import Record
from tinybert_mtl.release.export import export
from tinybert_mtl.reports.page import Table
from tinybert_mtl.studies.costs import cost_table
from tinybert_mtl.training.configs import listed_arms


def test_the_papers_study_runs_all_arms_and_answers_its_questions(backbone, tmp_path, monkeypatch, capsys):
    pairs = {
        head: [Record(r.texts, {head: r.labels[head]}) for r in toys.RECORDS["pairs"]]
        for head in toys.pair("", "").labels
    }
    toys.save_corpus(tmp_path / "corpus", sst2=toys.OPINION_ROWS * 4, qqp=pairs["paraphrase"], stsb=pairs["similarity"])
    toys.copy(tmp_path, "configs")
    monkeypatch.chdir(tmp_path)
    costs = Table("Costs", ["a", "b", "c", "d"], [("small", 10, 600, 20), ("large", 80, 100, 140)])
    monkeypatch.setattr(study, "cost_table", lambda *_: costs)
    study.paper(str(backbone), "-1", "10")
    page = (tmp_path / "metrics/paper/report.html").read_text("utf-8")
    for expected in ("Table 3", "What does phase 2 add?", "8.0 times the parameters", "6.0 times as fast", "10 steps"):
        assert expected in page

    def weights(arm):
        return spacy.load(f"training/paper/{arm}/latest/best").get_pipe("similarity").model.layers[1].get_param("W")

    histories = [srsly.read_json(f"training/paper/{arm}/latest/run.json")["history"] for arm in ("joint", "tuned-stsb")]
    assert [history[1]["step"] for history in histories] == [2, 1]
    assert not np.array_equal(weights("tuned-stsb"), weights("single-stsb"))
    export(tmp_path / "training/paper/tuned-sst2/latest/best", tmp_path / "corpus", tmp_path / "exported")
    nlp = spacy.load(tmp_path / "exported")
    assert (nlp.pipe_names, list(nlp("the film").cats)) == (["transformer", "sentiment"], ["negative", "positive"])


def test_phase_two_starts_from_the_joint_weights(backbone, corpus, trained, tmp_path):
    settings = toys.settings(backbone, corpus, tmp_path, steps=1, every=1)
    own = {
        "nlp.pipeline": ["transformer", "sentiment", "trainer"],
        "initialize.components.trainer.start_from": str(trained),
    }
    nlp = spacy.training.initialize.init_nlp(study.with_settings(toys.CONFIG, settings, own))
    assert nlp("the film is bad").cats == pytest.approx(spacy.load(trained)("the film is bad").cats, abs=0.02)


def test_costs_are_measured(backbone):
    ((name, n_parameters, rate, _),) = cost_table([str(backbone)], ["the film is good"] * 50).rows
    assert (name, rate > 0) == ("toy-bert", True)
    assert n_parameters == sum(p.numel() for p in toys.transformers.AutoModel.from_pretrained(backbone).parameters())


def test_every_arm_of_the_ablation_is_a_pipeline_of_its_own(tmp_path):
    arms = dict(listed_arms(toys.ROOT / "configs/best.cfg", toys.ROOT / "configs/ablation.yml", tmp_path, {}))
    for config in arms.values():
        assert spacy.util.load_model_from_config(config, auto_fill=True).pipe_names[-1] == "trainer"
        config["paths"]["output"] = ""
    assert len({config.to_str() for config in arms.values()}) == len(arms) > 5

import contextlib
import shutil
import subprocess
import sys
import time
from pathlib import Path

import filelock
import numpy as np
import pytest
import spacy
import srsly
import torch

import toys
from tinybert_mtl.training import schedule
from tinybert_mtl.training.checkpoints import RunFolder
from tinybert_mtl.training.trainer import Trainer

SHORT = {"steps": 12, "every": 4}


def history(best):
    return srsly.read_json(best.parent / "run.json")["history"]


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@contextlib.contextmanager
def ctrl_c_at(step):
    update = Trainer.update

    def interrupt(self, *args, **kwargs):
        if self.step == step:
            raise KeyboardInterrupt
        return update(self, *args, **kwargs)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Trainer, "update", interrupt)
        yield


def test_joint_training_fits_every_task(trained):
    scores = history(trained)[-1]["scores"]
    for key in ("sentiment_acc", "paraphrase_acc", "similarity_pearson", "tag_acc", "pos_acc", "ents_f"):
        assert scores[key] > 0.95, key


def test_a_resumed_run_equals_one_that_never_stopped(backbone, corpus, tmp_path, capsys):
    whole = toys.run_training(backbone, corpus, tmp_path / "whole", **SHORT)
    for step in (2, 6):
        with ctrl_c_at(step):
            toys.run_training(backbone, corpus, tmp_path / "parts", **SHORT)
    parts = toys.run_training(backbone, corpus, tmp_path / "parts", **SHORT)
    assert "Resuming after step 4." in capsys.readouterr().out
    assert [(e["step"], e["score"]) for e in history(parts)] == [(e["step"], e["score"]) for e in history(whole)]
    np.testing.assert_array_equal(*(spacy.load(best)("the film").tensor for best in (whole, parts)))


def test_a_killed_run_leaves_a_model_and_resumes(backbone, corpus, tmp_path):
    settings = toys.settings(backbone, corpus, tmp_path, steps=60, every=2)
    options = [str(part) for key, value in settings.items() for part in (f"--{key}", value)]
    best = tmp_path / "latest" / "best"
    with subprocess.Popen([sys.executable, "-m", "spacy", "train", toys.CONFIG, *options]) as process:
        while process.poll() is None and not (best.exists() and len(history(best)) > 1):
            time.sleep(0.01)
        process.kill()
    before = history(best)
    assert before[-1]["step"] < 60
    assert spacy.load(best)("the film")._.sentiment
    toys.run_training(backbone, corpus, tmp_path, steps=60, every=2)
    assert history(best)[: len(before)] == before
    assert history(best)[-1]["step"] == 60


def test_the_best_model_loads_between_any_two_renames(trained, tmp_path, monkeypatch):
    nlp, folder, replace, loaded = spacy.load(trained), RunFolder(tmp_path, "run"), Path.replace, []
    folder.save({}, best=nlp, checkpoint={})

    def load_then_replace(path, target):
        loaded.append(spacy.load(folder.best)("the film is good")._.sentiment.label)
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", load_then_replace)
    folder.save({}, best=nlp, checkpoint={})
    assert set(loaded) == {"positive"}


def test_a_finished_model_is_never_destroyed(backbone, corpus, tmp_path, capsys):
    best = toys.run_training(backbone, corpus, tmp_path, spacy_output=tmp_path, **SHORT)
    finished = contents(best.parent)
    toys.run_training(backbone, corpus, tmp_path, spacy_output=tmp_path, **SHORT)
    assert "already finished" in capsys.readouterr().out
    assert contents(best.parent) == finished
    assert spacy.load(tmp_path / "model-best")("the film").cats == spacy.load(best)("the film").cats
    toys.run_training(backbone, corpus, tmp_path, spacy_output=tmp_path, steps=4, every=4)
    assert contents(tmp_path / "earlier-1") == finished
    assert history(best)[-1]["step"] == 4


def test_patience_counts_across_a_resume(backbone, corpus, tmp_path):
    still = {"training.optimizer.learn_rate": 0.0, "training.patience": 8, "steps": 40, "every": 4}
    with ctrl_c_at(6):
        toys.run_training(backbone, corpus, tmp_path, **still)
    best = toys.run_training(backbone, corpus, tmp_path, **still)
    assert [evaluation["step"] for evaluation in history(best)] == [0, 4, 8]
    assert srsly.read_json(best / "meta.json")["steps"] == 8


def test_patience_never_ends_a_run_between_evaluations(backbone, corpus, tmp_path):
    best = toys.run_training(backbone, corpus, tmp_path, steps=8, every=8, **{"training.patience": 3})
    assert history(best)[-1]["step"] == 8


@pytest.mark.parametrize(("every", "evaluated"), [(1000, [0, 21]), (10, [0, 10, 20, 21]), (7, [0, 7, 14, 21])])
def test_the_time_limit_ends_a_run_at_any_step(backbone, corpus, tmp_path, capsys, monkeypatch, every, evaluated):
    updates, update = [], Trainer.update
    monkeypatch.setattr(Trainer, "update", lambda *args, **kwargs: updates.append(update(*args, **kwargs)))
    limits = {"components.trainer.max_minutes": 0.0001, "training.patience": 0}
    best = toys.run_training(backbone, corpus, tmp_path, steps=7000, every=every, **limits)
    assert [entry["step"] for entry in history(best)] == evaluated
    assert len(updates) == 22
    log = capsys.readouterr().out
    assert "cut the run to 21 of 7000 steps" in log
    assert all(word in log for word in ("sentiment", "similarity", "ner", "left"))


def test_the_schedule_shrinks_to_the_time_limit(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(schedule.time, "monotonic", lambda: clock[0])
    plan = schedule.Schedule(max_steps=1000, max_minutes=5.5, warmup=0.1)
    assert [round(plan.rate_factor(step), 1) for step in (0, 49, 99, 550, 1000)] == [0, 0.5, 1, 0.5, 0]
    for step in range(50):
        clock[0] += 1
        plan.advance(step)
    assert (plan.last_step, plan.seconds_left) == (329, 280)
    assert 0 < plan.rate_factor(329) < 0.01


def test_a_frozen_encoder_stays_as_it_is(backbone, corpus, tmp_path, trained):
    config = spacy.util.load_config(toys.CONFIG)
    config["components"]["transformer"] = {"source": str(trained)}
    config["training"].update(frozen_components=["transformer"], annotating_components=["transformer"])
    config.to_disk(tmp_path / "frozen.cfg")
    best = toys.run_training(backbone, corpus, tmp_path, config=tmp_path / "frozen.cfg", steps=30, every=30)
    np.testing.assert_array_equal(*(spacy.load(folder)("the film").tensor for folder in (best, trained)))
    assert history(best)[-1]["scores"]["tag_acc"] > 0.9


def test_labels_come_from_the_whole_corpus(backbone, corpus, tmp_path):
    rare = shutil.copytree(corpus, tmp_path / "corpus")
    manifest = srsly.read_json(rare / "corpus.json")
    manifest["labels"]["ner"].append("RARE")
    srsly.write_json(rare / "corpus.json", manifest)
    best = toys.run_training(backbone, rare, tmp_path, steps=1, every=1)
    assert spacy.load(best).get_pipe("ner").labels == ("LOC", "PER", "RARE")


def test_two_runs_cannot_share_a_folder(backbone, corpus, tmp_path):
    with filelock.FileLock(tmp_path / ".lock"), pytest.raises(ValueError, match="Another run"):
        toys.run_training(backbone, corpus, tmp_path, **SHORT)


def test_a_missing_gpu_is_named(backbone, corpus, tmp_path):
    with pytest.raises(ValueError, match="no GPU 99"):
        toys.run_training(backbone, corpus, tmp_path, **SHORT, **{"components.trainer.gpu": 99})


@pytest.mark.skipif(not torch.accelerator.is_available(), reason="needs a GPU")
def test_training_on_a_gpu(backbone, corpus, tmp_path):
    best = toys.run_training(backbone, corpus, tmp_path, steps=100, every=100, **{"components.trainer.gpu": 0})
    assert spacy.load(best)("the film is great")._.sentiment.label == "positive"

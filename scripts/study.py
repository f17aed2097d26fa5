"""The studies of project.yml. Each arm resumes, and is skipped once it has finished."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import spacy
from wasabi import msg

from arguments import auto, run_step
from tinybert_mtl.cli.console import print_sections
from tinybert_mtl.data.corpus import Corpus
from tinybert_mtl.data.tagging import CONLL_TAGS
from tinybert_mtl.distillation.teach import teach
from tinybert_mtl.release.export import export
from tinybert_mtl.reports.page import Section, cell, write_report
from tinybert_mtl.studies import ablation as ablation_study
from tinybert_mtl.studies import litemul as litemul_study
from tinybert_mtl.studies import paper as paper_study
from tinybert_mtl.studies.costs import cost_table
from tinybert_mtl.studies.runs import Evaluation
from tinybert_mtl.training.configs import budget_settings, listed_arms, train_config, with_settings

BERT_BASE = "google-bert/bert-base-uncased"
# Ten minutes on two cores.
ABLATION_STEPS = 1600


def publish(study: str, title: str, sections: Sequence[Section]) -> None:
    print_sections(sections)
    write_report(Path("metrics", study, "report.html"), title, sections)
    msg.good(f"The report is in {Path('metrics', study, 'report.html')}")


def paper(backbone: str, gpu: str, steps: str) -> None:
    corpus, folder = Path("corpus"), Path("training/paper")
    settings = {"paths.backbone": backbone, "paths.corpus": corpus.name, "components.trainer.gpu": int(gpu)}
    results = {}
    for arm in paper_study.arms(Path("configs/paper.cfg"), folder, settings, steps=auto(steps, int)):
        msg.divider(arm.name)
        train_config(arm.config)
        evaluation = Evaluation(corpus, Path("metrics/paper", arm.name), sets=arm.sets)
        results[arm.name] = evaluation.run(folder / arm.name / "latest/best", gpu=int(gpu))
    texts = [doc.text for doc in Corpus(corpus).docs("test", "sst2", spacy.blank("en").vocab)]
    sections = paper_study.sections(results, cost_table([backbone, BERT_BASE], texts), steps=auto(steps, int))
    publish("paper", "The study of Le and Le", sections)


def ablation(backbone: str, gpu: str, steps: str) -> None:
    folder, n_steps = Path("training/ablation"), auto(steps, int) or ABLATION_STEPS
    settings = {"paths.backbone": backbone, "paths.start_from": None, "components.trainer.gpu": int(gpu)}
    settings |= budget_settings(steps=n_steps, minutes=0)
    # Methods are compared at the end of their schedules, so scores along the way would only cost time.
    settings["training.eval_frequency"] = settings["training.max_steps"]
    results = {}
    for name, config in listed_arms(Path("configs/best.cfg"), Path("configs/ablation.yml"), folder, settings):
        msg.divider(name)
        if config["teachers"]:
            teach(config, gpu=int(gpu))
        train_config(config)
        corpus, metrics = Path(config["paths"]["corpus"]), Path("metrics/ablation", name)
        evaluation = Evaluation(corpus, metrics, "validation", ablation_study.SETS)
        results[name], _ = evaluation.run(folder / name / "latest/best", gpu=int(gpu))
    used = spacy.util.load_meta(folder / name / "latest/best/meta.json")["backbone"]
    text = f"Backbone: {used}. Each arm had {n_steps:,} steps."
    table = ablation_study.table("On the validation sets, because methods are chosen here", results)
    publish("ablation", "What each method gives", [Section("Scores", [text], [table])])


def litemul(steps: str) -> None:
    """`steps` caps each arm's budget."""
    folder, cap = Path("training/litemul-study"), auto(steps, int)
    results, widths = {}, {}
    for name, config in listed_arms(Path("configs/litemul_paper.cfg"), Path("configs/litemul_study.yml"), folder, {}):
        msg.divider(name)
        training, corpus = config["training"], Path(config["paths"]["corpus"])
        if cap and cap < training["max_steps"]:
            training["eval_frequency"] = min(training["eval_frequency"], cap)
            training["max_steps"] = cap - cap % training["eval_frequency"]
        train_config(config)
        export(folder / name / "latest/best", corpus, folder / name / "exported")
        results[name] = litemul_study.measure(folder / name / "exported", Corpus(corpus))
        if name == "cnn" or "width" in name:
            widths[name] = config["components"]["transformer"]["model"]["word_width"]
    budget = f"Each had the paper's epochs{f', but at most {cap:,} steps' if cap else ''}."
    publish("litemul-study", "The study of Kumari et al.", litemul_study.sections(results, widths, budget))


def litemul_conll(teacher: str, steps: str, minutes: str) -> None:
    """The shipped recipe, but its Penn tags are CoNLL's alone. The treebanks and the teacher use other conventions."""
    folder = Path("training/litemul-conll")
    settings: dict[str, Any] = {"paths.teacher": teacher, "paths.output": folder.as_posix(), "teachers.tagger": None}
    settings |= {f"corpora.train.boosts.{name}": 0 for name in ("conll2003", "ewt", "starter_tags", "starter_chat")}
    settings |= {
        f"corpora.train.boosts.{CONLL_TAGS}": 2.5,
        "corpora.dev.sets": [CONLL_TAGS, "tweebank", "tweebank_ner"],
    }
    budget = budget_settings(steps=auto(steps, int), minutes=auto(minutes, float))
    config = with_settings(Path("configs/litemul.cfg"), settings, budget)
    teach(config)
    train_config(config)
    corpus = Path(config["paths"]["corpus"])
    export(folder / "latest/best", corpus, folder / "exported")
    scores, _ = Evaluation(corpus, Path("metrics/litemul-conll"), sets=[CONLL_TAGS]).run(folder / "exported")
    msg.table(
        [(row["head"], row["measure"], cell(row["score"])) for row in scores], header=("head", "measure", "score")
    )


if __name__ == "__main__":
    run_step(paper, ablation, litemul, litemul_conll)

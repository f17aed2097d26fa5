"""The study of Le and Le: joint training, then fine-tuning on each task, against each task alone."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from thinc.api import Config

from ..data.corpus import Corpus
from ..evaluation.scores import PAPER, Score, main_scores
from ..evaluation.significance import Tally
from ..reports import plots
from ..reports.evaluation import interval_text
from ..reports.page import Section, Table
from ..training.configs import with_settings

HEADS = {"sst2": "sentiment", "qqp": "paraphrase", "stsb": "similarity"}
_TITLES = {"sst2": "SST-2 accuracy", "qqp": "QQP accuracy", "stsb": "STS-B Pearson"}
_STAGES = {"joint": "joint", "tuned": "joint, then fine-tuned", "single": "single task"}
_EPOCHS, _PATIENCE = 5, 2
Results = Mapping[str, tuple[list[Score], dict[str, Tally]]]
"""By arm."""


class Arm(NamedTuple):
    name: str
    sets: list[str]
    config: Config


def arms(config: Path, folder: Path, settings: Mapping[str, Any], *, steps: int | None) -> Iterator[Arm]:
    """The joint arm comes first. Each runs five epochs of its largest set, but no more than `steps`."""
    base = with_settings(config, settings).interpolate()
    sizes, rows = Corpus(Path(base["paths"]["corpus"])).sizes("train", HEADS), base["corpora"]["train"]["rows"]
    if missing := HEADS.keys() - sizes.keys():
        raise ValueError(f"The paper's study needs the benchmarks {sorted(missing)}. Run `spacy project assets` first.")
    plan = {"joint": list(HEADS)} | {f"{stage}-{name}": [name] for stage in ("tuned", "single") for name in HEADS}
    for arm, sets in plan.items():
        epoch = -(-max(sizes[name] for name in sets) // rows)
        epoch = min(epoch, max(steps // _EPOCHS, 1)) if steps else epoch
        own = {
            "paths.output": (folder / arm).as_posix(),
            "paths.start_from": (folder / "joint/latest/best").as_posix() if arm.startswith("tuned") else None,
            "vars.sets": sets,
            "nlp.pipeline": ["transformer", *(HEADS[name] for name in sets), "trainer"],
            "training.eval_frequency": epoch,
            "training.max_steps": _EPOCHS * epoch,
            "training.patience": _PATIENCE * epoch,
        }
        yield Arm(arm, sets, with_settings(config, settings, own))


def sections(results: Results, costs: Table, *, steps: int | None) -> list[Section]:
    """`costs` has a row for the backbone and then one for BERT-base: a name, parameters, speed and memory."""

    def arm(stage: str, name: str) -> str:
        return stage if stage == "joint" else f"{stage}-{name}"

    scores = {stage: {name: main_scores(results[arm(stage, name)][0])[name] for name in HEADS} for stage in _STAGES}

    def table(title: str, stages: list[str], models: list[str]) -> Table:
        rows = [[_STAGES[s], *(f"{r['score']:.4f} ({interval_text(r)})" for r in scores[s].values())] for s in stages]
        rows += [[f"paper: {model}", *(f"{PAPER[model][name]:g}" for name in HEADS)] for model in models]
        return Table(title, ["model", *_TITLES.values()], rows)

    def gains(stage: str, over: str) -> str:
        parts = []
        for name, title in _TITLES.items():
            ours, other = (results[arm(side, name)][1][name] for side in (stage, over))
            low, high = ours.gain_interval(other)
            verdict = "better" if low > 0 else "worse" if high < 0 else "no clear difference"
            parts.append(f"{title} {ours.score() - other.score():+.4f} ({low:+.4f} to {high:+.4f}; {verdict})")
        return f"{_STAGES[stage].capitalize()}, against {_STAGES[over]}: {', '.join(parts)}."

    (backbone, *small), (_, *base) = costs.rows[:2]
    parameters, speed, memory = (float(ours) / float(other) for ours, other in zip(small, base, strict=True))  # type: ignore[arg-type]
    gaps = (
        f"{title} {scores['tuned'][name]['score'] - PAPER['BERT-base, single task'][name]:+.3f}"
        for name, title in _TITLES.items()
    )
    budget = f"{_EPOCHS} epochs" + (f" or {steps:,} steps, whichever is fewer" if steps else "")
    return [
        Section(
            "Scores",
            [f"Backbone: {backbone}. Each arm had up to {budget}. In brackets are 95% bootstrap intervals."],
            [
                table("Table 1: joint training", ["joint"], ["TinyBERT, joint"]),
                table("Table 2: one model for each task", ["tuned", "single"], ["TinyBERT, then fine-tuned"]),
                table("Table 3: against BERT-base", ["joint", "tuned"], ["BERT-base, joint", "BERT-base, single task"]),
            ],
            [plots.against_paper("The paper's recipe", {_STAGES[stage]: rows for stage, rows in scores.items()})],
        ),
        Section("Does joint training work at this size?", [gains("joint", "single")]),
        Section("What does phase 2 add?", [gains("tuned", "single"), gains("tuned", "joint")]),
        Section(
            "What does the small size cost?",
            [
                f"Our fine-tuned models, against the paper's single-task BERT-base: {', '.join(gaps)}.",
                f"BERT-base has {1 / parameters:.1f} times the parameters and takes {1 / memory:.1f} times the memory. "
                f"The backbone is {speed:.1f} times as fast.",
            ],
            [costs],
        ),
    ]

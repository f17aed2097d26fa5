"""The steps of project.yml. Each takes its variables as plain arguments and calls the library."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import spacy
import srsly
from wasabi import msg

from tinybert_mtl.data.benchmarks import choose_benchmarks
from tinybert_mtl.data.corpus import Corpus
from tinybert_mtl.data.shipped import build_corpus
from tinybert_mtl.evaluation.scores import score_corpus

CORPUS = Path("corpus")
TRAINED = Path("training/latest/best")
EXPORTED = Path("training/exported")
SCORES = Path("metrics/scores.json")
PACKAGES = Path("packages")

# The starter corpus is learnt in a few passes.
STARTER_BUDGET = {"steps": 700, "minutes": 3.0}
EVALUATIONS = 10


def is_starter(meta: dict[str, Any]) -> bool:
    return meta["version"].endswith("+starter")


def corpus(data: str, datasets: str) -> None:
    benchmarks = choose_benchmarks(datasets, Path(data))
    if not benchmarks:
        msg.warn(f"Training on the starter corpus alone{f': {data} holds no benchmarks' * (datasets == 'auto')}.")
    dropped = build_corpus(CORPUS, starter=Path("assets/starter"), data=Path(data), benchmarks=benchmarks)
    rows = [(name, *sizes.values(), dropped.get(name, 0)) for name, sizes in Corpus(CORPUS).manifest["sets"].items()]
    msg.table(rows, header=("set", "train", "validation", "test", "dropped (repeats test)"), divider=True)


def train(config: str, backbone: str, gpu: str, steps: str, minutes: str) -> None:
    from spacy.cli.train import train as spacy_train

    budget = dict(STARTER_BUDGET) if is_starter(Corpus(CORPUS).manifest["meta"]) else {}
    budget |= {name: float(value) for name, value in {"steps": steps, "minutes": minutes}.items() if value != "auto"}
    overrides: dict[str, Any] = {
        "paths.backbone": backbone,
        "paths.corpus": str(CORPUS),
        "paths.output": str(TRAINED.parent.parent),
        "components.trainer.gpu": int(gpu),
    }
    if "minutes" in budget:
        overrides["components.trainer.max_minutes"] = budget["minutes"]
    if "steps" in budget:
        frequency = max(int(budget["steps"]) // EVALUATIONS, 1)
        overrides["training.eval_frequency"] = frequency
        overrides["training.max_steps"] = frequency * max(int(budget["steps"]) // frequency, 1)
        overrides["training.patience"] = frequency * EVALUATIONS // 2
    spacy_train(config, overrides=overrides)


def export() -> None:
    from tinybert_mtl.release.export import export as export_int8

    export_int8(TRAINED, CORPUS, EXPORTED)
    msg.good(f"Exported the int8 pipeline to {EXPORTED}")


def evaluate(pipeline: str = str(EXPORTED), output: str = str(SCORES)) -> None:
    nlp = spacy.load(pipeline)
    scores = list(score_corpus(nlp, Corpus(CORPUS)))
    Path(output).parent.mkdir(exist_ok=True)
    srsly.write_json(output, scores)
    rows = [(row["data"], row["rows"], row["head"], row["measure"], f"{row['score']:.4f}") for row in scores]
    msg.table(rows, header=("data", "rows", "head", "measure", "score"), divider=True, aligns=tuple("lrllr"))
    msg.text(f"Backbone: {nlp.meta['backbone']}")


def package() -> None:
    from tinybert_mtl.release.wheel import build_wheel, package_pipeline

    scores: Any = srsly.read_json(SCORES)
    msg.good(f"Built {build_wheel(Path(), PACKAGES)}")
    msg.good(f"Built {package_pipeline(EXPORTED, scores, PACKAGES)}")
    if is_starter(spacy.util.load_meta(EXPORTED / "meta.json")):
        msg.info("This is the starter model. For the real one, run: python scripts/install.py --benchmarks")


STEPS: dict[str, Callable[..., None]] = {step.__name__: step for step in (corpus, train, export, evaluate, package)}

if __name__ == "__main__":
    # On Windows, `spacy project` passes on the quotes that hold a path with spaces together.
    arguments = [argument.strip('"') if os.name == "nt" else argument for argument in sys.argv[2:]]
    try:
        STEPS[sys.argv[1]](*arguments)
    except (ValueError, OSError) as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)

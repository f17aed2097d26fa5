"""The steps that build a pipeline. `run` names its folder under training/, metrics/ and packages/; "." for `all`."""

from pathlib import Path
from typing import Any

import spacy
import srsly
from spacy.util import load_config
from wasabi import msg

from arguments import auto, run_step
from tinybert_mtl.data.benchmarks import choose_benchmarks
from tinybert_mtl.data.corpus import Corpus
from tinybert_mtl.data.shipped import build_corpus
from tinybert_mtl.data.tagging import build_tagging_corpus
from tinybert_mtl.jobs.pipelines import load_pipeline
from tinybert_mtl.reports.evaluation import interval_text
from tinybert_mtl.studies.runs import Evaluation
from tinybert_mtl.training.configs import budget_settings, train_config, with_settings

# The starter corpus is learnt in a few passes.
STARTER_SHARE, STARTER_MINUTES = 0.06, 3.0
_PRUNING_DOCS = 1000


def trained(run: str) -> Path:
    return Path("training", run, "latest", "best")


def corpus_of(run: str) -> Path:
    return Path(load_config(trained(run) / "config.cfg", interpolate=True)["corpora"]["train"]["path"])


def is_starter(meta: dict[str, Any]) -> bool:
    return meta["version"].endswith("+starter")


def corpus(folder: str, data: str, datasets: str, backbone: str | None = None, build: Any = build_corpus) -> None:
    """With a `backbone`, whose word embeddings suggest edits, it has unlabelled text for teachers too."""
    benchmarks = choose_benchmarks(datasets, Path(data))
    if not benchmarks:
        msg.warn(f"Training on the starter corpus alone{f': {data} holds no benchmarks' * (datasets == 'auto')}.")
    near = None
    if backbone:
        from tinybert_mtl.distillation.near_words import near_words

        near = near_words(backbone)
    starter = Path("assets/starter")
    dropped = build(Path(folder), starter=starter, data=Path(data), benchmarks=benchmarks, near_words=near)
    sets = Corpus(Path(folder)).manifest["sets"]
    rows = [(name, *sizes.values(), dropped.get(name, 0)) for name, sizes in sets.items()]
    msg.table(rows, header=("set", "train", "validation", "test", "dropped (repeats test)"), divider=True)


def tagging_corpus(folder: str, data: str, datasets: str, backbone: str) -> None:
    corpus(folder, data, datasets, backbone, build_tagging_corpus)


def train(
    run: str, config: str, gpu: str, steps: str, minutes: str, backbone: str, teacher: str = "auto", *changes: str
) -> None:
    """A variable that is "auto" keeps the config's own setting. `changes` are YAML files of settings."""
    n_steps, n_minutes = auto(steps, int), auto(minutes, float)
    changed: list[Any] = [srsly.read_yaml(path) for path in changes]
    loaded = with_settings(Path(config), *changed)
    if is_starter(Corpus(Path(loaded["paths"]["corpus"])).manifest["meta"]):
        n_steps = n_steps or int(loaded["training"]["max_steps"] * STARTER_SHARE)
        n_minutes = STARTER_MINUTES if n_minutes is None else n_minutes
    paths = {"paths.backbone": backbone, "paths.teacher": teacher, "paths.output": Path("training", run).as_posix()}
    settings = {"components.trainer.gpu": int(gpu), **{key: path for key, path in paths.items() if path != "auto"}}
    train_config(with_settings(Path(config), *changed, settings, budget_settings(steps=n_steps, minutes=n_minutes)))


def joint_teacher(teacher: str, data: str, datasets: str, gpu: str, backbone: str) -> None:
    """A teacher that is there already stays, however it was trained."""
    if Path(teacher) == Path("training/exported") and not Path(teacher).exists():
        msg.info("There is no joint pipeline to teach LiteMuL yet, so that is trained first.")
        corpus("corpus", data, datasets)
        train(".", "configs/mtl.cfg", gpu, "auto", "auto", backbone)
        export(".")
    load_pipeline(teacher)


def teach(config: str, gpu: str, teacher: str | None = None) -> None:
    from tinybert_mtl.distillation.teach import teach as run_teachers

    run_teachers(with_settings(Path(config), {"paths.teacher": teacher} if teacher else {}), gpu=int(gpu))


def prune(source: str, shape: str, config: str) -> None:
    from tinybert_mtl.distillation.prune import Shape
    from tinybert_mtl.distillation.prune import prune as cut

    nlp, paths = spacy.load(source), load_config(config)["paths"]
    sample = list(Corpus(Path(paths["corpus"])).sample(nlp.vocab, _PRUNING_DOCS))
    made = cut(nlp, sample, auto(shape, Shape.parse), Path(paths["backbone"]))
    msg.good(f"Cut a backbone of the shape {'x'.join(map(str, made))} from {source}")


def export(run: str) -> None:
    from tinybert_mtl.release.export import export as export_int8

    export_int8(trained(run), corpus_of(run), Path("training", run, "exported"))
    msg.good(f"Exported the int8 pipeline to {Path('training', run, 'exported')}")


def evaluate(run: str, model: str = "exported", corpus: str | None = None) -> None:
    """`model` is "exported" or "trained"."""
    pipeline = Path("training", run, "exported") if model == "exported" else trained(run)
    folder = Path("metrics", run, "" if model == "exported" else model)
    evaluation = Evaluation(Path(corpus or corpus_of(run)), folder, behaviours=Path("assets/behaviours"))
    scores, _ = evaluation.run(pipeline)
    rows = [(r["data"], r["rows"], r["head"], r["measure"], f"{r['score']:.4f}", interval_text(r)) for r in scores]
    msg.table(
        rows, header=("data", "rows", "head", "measure", "score", "95% interval"), divider=True, aligns=tuple("lrllrl")
    )
    msg.text(f"Backbone: {spacy.util.load_meta(pipeline / 'meta.json')['backbone']}")
    msg.good(f"The report is in {folder / 'report.html'}")


def package(run: str) -> None:
    from tinybert_mtl.release.wheel import build_wheel, package_pipeline

    scores: Any = srsly.read_json(Path("metrics", run, "scores.json"))
    exported, output = Path("training", run, "exported"), Path("packages", run)
    msg.good(f"Built {build_wheel(Path(), output)}")
    msg.good(f"Built {package_pipeline(exported, scores, output)}")
    if is_starter(spacy.util.load_meta(exported / "meta.json")):
        msg.info("This is the starter model. For the real one, run: python scripts/install.py --benchmarks")


if __name__ == "__main__":
    run_step(corpus, tagging_corpus, joint_teacher, train, teach, prune, export, evaluate, package)

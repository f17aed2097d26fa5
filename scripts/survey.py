"""The sentiment and NER comparisons of Zhang and Shafiq 2024. Each resumes, and is skipped once it has finished."""

import shutil
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import srsly

from arguments import auto, run_step
from tinybert_mtl.cli.console import print_sections, print_tasks, remark
from tinybert_mtl.data.extra import split_gmb
from tinybert_mtl.data.splits import sample
from tinybert_mtl.data.tasks import Task
from tinybert_mtl.docs import iob_tags
from tinybert_mtl.encoders.backbone import resolve_backbone
from tinybert_mtl.jobs.study import run_study
from tinybert_mtl.training.recipe import Recipe

BASE_ROWS = 4000
# On a laptop, a base-size model takes about as long to read all of GMB's test sentences as to train.
BASE_GMB_TEST_ROWS = 2000
# For a base-size model and a small one. GMB's tags are learnt sooner than the tweets' classes.
MINUTES = {"corona": (15, 30), "gmb": (15, 15)}
WORK = Path("training/survey")


def corona_task(data: Path) -> Task:
    train, test = (data / "corona" / f"Corona_NLP_{split}.csv" for split in ("train", "test"))
    return Task(train, test, "sentiment", text_columns=("OriginalTweet",), label_column="Sentiment")


def gmb_tasks(data: Path) -> tuple[Task, Task]:
    """For the base-size models, and for the small ones."""
    train, test = split_gmb(data / "gmb" / "ner_dataset.csv")
    files = {"train": train, "test-sample": sample(test, BASE_GMB_TEST_ROWS), "test": test}
    paths = [WORK / f"gmb-{name}.jsonl" for name in files]
    WORK.mkdir(parents=True, exist_ok=True)
    for path, records in zip(paths, files.values(), strict=True):
        rows = [(record.words or (), record.labels["ner"]) for record in records]
        srsly.write_jsonl(path, ({"tokens": words, "tags": iob_tags(len(words), spans)} for words, spans in rows))
    return Task(paths[0], paths[1], "ner"), Task(paths[0], paths[2], "ner")


def compare(name: str, task: Task, recipes: Sequence[Recipe], *, max_rows: int | None) -> None:
    study = partial(run_study, pipelines=[], ensembles=True, on_loaded=print_tasks, say=remark)
    print_sections(study([task], WORK / name, recipes=recipes, max_rows=max_rows))
    Path("metrics/survey").mkdir(parents=True, exist_ok=True)
    remark(f"The report is in {shutil.copy(WORK / name / 'report.html', f'metrics/survey/{name}.html')}.")


def survey(data: str, base_models: str, small_models: str, gpu: str, minutes: str) -> None:
    """The models are lists with commas."""
    corona = corona_task(Path(data))
    for name, (base_task, small_task) in {"corona": (corona, corona), "gmb": gmb_tasks(Path(data))}.items():
        base, small = (
            [
                Recipe(resolve_backbone(model.strip()), auto(minutes, float) or own, int(gpu))
                for model in models.split(",")
            ]
            for models, own in zip((base_models, small_models), MINUTES[name], strict=True)
        )
        cleaned = [Recipe(small[0].backbone, small[0].minutes, int(gpu), clean_tweets=True)] * (name == "corona")
        compare(f"{name}-base", base_task, base, max_rows=BASE_ROWS)
        compare(f"{name}-small", small_task, small + cleaned, max_rows=None)


if __name__ == "__main__":
    run_step(survey)

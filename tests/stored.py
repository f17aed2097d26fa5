"""Makes the sample of a stored format that every later release must open: python tests/stored.py

Run it once for each new format version, and never replace the sample of a version that was released.
"""

import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

import spacy
import srsly

import toys
from tinybert_mtl.formats import FORMAT
from tinybert_mtl.release.export import export
from tinybert_mtl.training.configs import train_config, with_settings
from tinybert_mtl.training.ensemble import join

SAMPLES = Path(__file__).resolve().parent / "samples"
PIPELINES = ("trained", "exported", "litemul", "ensemble")
TEXTS = ("Anna Berg visits New York.", "Omar visits Oslo.")
TASK_LIST = f"format: {FORMAT}\ntasks:\n  - name: mood\n    train: reviews.csv\n    text_columns: [body]\n"


def results(nlp):
    found = [[[(e.text, e.label_) for e in doc.ents], [(t.tag_, t.pos_) for t in doc]] for doc in nlp.pipe(TEXTS)]
    if "sentiment" in nlp.pipe_names:
        doc = nlp("the film is great")
        found += [
            doc._.sentiment.label,
            [doc._.compare(f"the {thing} is here").paraphrase > 0.5 for thing in toys.THINGS[:2]],
        ]
    return srsly.json_loads(srsly.json_dumps(found))


def make():
    """Paths are relative, so that the configs name no folder of this machine."""
    backbone, corpus = toys.save_backbone(Path("toy-bert")), toys.save_corpus(Path("sample/corpus"))
    shutil.copytree(toys.run_training(backbone, corpus, "joint", steps=400, every=400), "sample/trained")
    export(Path("sample/trained"), corpus, Path("sample/exported"))
    settings = {"paths.corpus": corpus.as_posix(), "paths.output": "lite", "paths.teacher": "sample/exported"}
    settings |= {"teachers": {}, "training.max_steps": 150, "training.eval_frequency": 150}
    settings |= {"corpora.train.batch_pieces": 256, "corpora.dev.sets": ["visits"]}
    settings |= {f"components.transformer.model.{layer}.units": 24 for layer in ("characters", "context")}
    train_config(with_settings(toys.ROOT / "configs/litemul.cfg", settings))
    export(Path("lite/latest/best"), corpus, Path("sample/litemul"))
    join({name: spacy.load(f"sample/{name}") for name in ("exported", "litemul")}, "mean").to_disk("sample/ensemble")
    toys.written(Path("sample/tasks.yml"), TASK_LIST)
    srsly.write_json("sample/results.json", {name: results(spacy.load(f"sample/{name}")) for name in PIPELINES})
    shutil.make_archive(str(SAMPLES / f"format-{FORMAT}"), "xztar", "sample", owner="root", group="root")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        make()

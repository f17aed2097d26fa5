"""Opening the pipeline that a user names."""

import hashlib
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import spacy
import srsly
from spacy.language import Language

from ..data.corpus import Corpus
from ..data.tasks import as_name
from ..folders import replace_folder
from ..heads.running import annotators_of, heads_of
from ..training.checkpoints import save_without_words


def load_pipeline(name: str) -> Language:
    if not spacy.util.is_package(name) and not Path(name, "config.cfg").is_file():
        raise ValueError(
            f"'{name}' is neither an installed pipeline nor a pipeline's folder. `python scripts/install.py` builds "
            "and installs en_tinybert_mtl."
        )
    nlp = spacy.load(name)
    if not annotators_of(nlp):
        raise ValueError(f"'{name}' has no tinybert-mtl heads. Its pipes are {nlp.pipe_names}.")
    return nlp


def pipeline_checksum(nlp: Language) -> str:
    """Tells pipelines apart even under one name and version: no two runs give the same head weights."""
    settings = srsly.json_dumps([nlp.config["components"], [pipe.cfg for pipe in annotators_of(nlp)]], sort_keys=True)
    weights = (head.to_bytes(exclude=["vocab"]) for head in heads_of(nlp))
    return hashlib.sha256(settings.encode() + b"".join(weights)).hexdigest()


def check_output(output: Path, inputs: Sequence[Path], overwrite: bool) -> None:
    if inside := [path for path in inputs if path.exists() and path.resolve().is_relative_to(output.resolve())]:
        raise ValueError(f"The output {output} would replace the input {inside[0]}. Choose another folder.")
    if output.is_file() or (any(output.glob("*")) and not (output / "config.cfg").exists()):
        raise ValueError(f"{output} exists and is no pipeline. Choose another folder.")
    if any(output.glob("*")) and not overwrite:
        raise ValueError(f"{output} holds a pipeline. Choose another folder, or pass --overwrite.")


def work_folder(output: Path) -> Path:
    """Where `train` keeps the corpus, checkpoints and report of a pipeline. They quote the user's texts."""
    named = output.resolve() if output.name in ("", "..") else output
    return named.with_name(f"{named.name}.training")


def report_path(output: Path) -> Path:
    return work_folder(output) / "report.html"


def own_meta(files: Sequence[Path], output: Path) -> dict[str, Any]:
    """For a pipeline that a user made from `files`."""
    sources = [{"name": path.name, "author": "", "license": ""} for path in files]
    return {"name": as_name(output.resolve().name).removeprefix("en_"), "version": "0.1.0", "sources": sources}


def save_pipeline(nlp: Language, output: Path, *more_files: Path) -> None:
    with replace_folder(output, marker="config.cfg") as folder:
        save_without_words(nlp, folder)
        for path in more_files:
            shutil.copy(path, folder)


def corpus_behind(name: str, nlp: Language) -> Corpus | None:
    """The corpus that a pipeline was trained on, if it is still where `train` or the project put it."""
    places = (
        work_folder(Path(name)) / "corpus",
        Path(nlp.config["paths"].get("corpus") or "corpus"),
        Path("corpus-extended"),
    )
    corpora = (Corpus(place) for place in places if (place / "corpus.json").exists())
    return next((corpus for corpus in corpora if corpus.manifest["checksum"] == nlp.meta.get("corpus_checksum")), None)

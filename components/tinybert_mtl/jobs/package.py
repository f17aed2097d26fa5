"""From a pipeline's folder to a wheel."""

import shutil
import tempfile
from pathlib import Path

from packaging.version import Version

from ..encoders.component import Encoder
from ..release.export import to_int8_on_corpus
from ..release.wheel import package_pipeline
from ..training.checkpoints import save_without_words
from .pipelines import load_pipeline


def package_folder(
    folder: Path, output: Path, *, name: str | None, version: str | None, corpus: Path | None, overwrite: bool
) -> Path:
    """A pipeline that still has its PyTorch encoder is exported first, on `corpus` or the one that its config names."""
    nlp = load_pipeline(str(folder))
    if any(isinstance(pipe, Encoder) and pipe.engine.can_learn for _, pipe in nlp.components):
        nlp = to_int8_on_corpus(nlp, corpus or Path(nlp.config.interpolate()["paths"].get("corpus", "corpus")))
    if name is not None:
        if not name.isidentifier() or not name.isascii():
            raise ValueError(f"'{name}' cannot name a package. Use letters, digits and underscores.")
        nlp.meta["name"] = name.lower().removeprefix(f"{nlp.lang}_")
    nlp.meta["version"] = str(Version(version or nlp.meta["version"]))
    with tempfile.TemporaryDirectory() as scratch:
        save_without_words(nlp, Path(scratch, "pipeline"))
        wheel = package_pipeline(Path(scratch, "pipeline"), nlp.meta.get("scores", ()), Path(scratch))
        if (output / wheel.name).exists() and not overwrite:
            raise ValueError(f"{output / wheel.name} exists. Give another --version, or pass --overwrite.")
        output.mkdir(parents=True, exist_ok=True)
        return Path(shutil.move(wheel, output / wheel.name))

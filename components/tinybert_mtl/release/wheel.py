"""An exported pipeline to a wheel with its model card."""

import shutil
import tempfile
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

import build
import jinja2
import srsly
from pyproject_hooks import quiet_subprocess_runner
from spacy.cli.package import package

from ..encoders.backbone import DEFAULT, STAND_IN
from ..encoders.pieces import MAX_TOKEN_PIECES
from ..evaluation.scores import Score


def model_card(meta: dict[str, Any], scores: Sequence[Score]) -> str:
    template = jinja2.Template(
        files(__package__).joinpath("card.md.jinja").read_text("utf-8"), undefined=jinja2.StrictUndefined
    )
    return template.render(
        meta={"backbone": "not stated", "steps": "?", "sources": [], "teachers": {}, **meta},
        scores=scores,
        default=DEFAULT,
        stand_in=STAND_IN,
        max_token_pieces=MAX_TOKEN_PIECES,
    )


def build_wheel(project: Path, output: Path) -> Path:
    """Build with the installed setuptools, which needs no network."""
    return Path(build.ProjectBuilder(project, runner=quiet_subprocess_runner).build("wheel", output))


def package_pipeline(exported: Path, scores: Sequence[Score], output: Path) -> Path:
    with tempfile.TemporaryDirectory() as scratch:
        pipeline, sources = Path(scratch, "pipeline"), Path(scratch, "sources")
        shutil.copytree(exported, pipeline)
        meta: Any = srsly.read_json(pipeline / "meta.json")
        meta["scores"] = list(scores)
        meta["performance"] = {f"{row['data']}, {row['head']}, {row['measure']}": row["score"] for row in scores}
        srsly.write_json(pipeline / "meta.json", meta)
        (pipeline / "README.md").write_text(model_card(meta, scores), "utf-8")
        sources.mkdir()
        package(pipeline, sources, create_sdist=False, require_parent=True)
        return build_wheel(next(sources.iterdir()), output)

from pathlib import Path
from typing import Annotated

import typer

from .console import remark
from .options import Overwrite


def package(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A pipeline's folder.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder for the wheel.")] = Path("packages"),
    name: Annotated[str | None, typer.Option(help="The package's name; it gets the prefix en_.")] = None,
    version: Annotated[str | None, typer.Option(help="The package's version.")] = None,
    corpus: Annotated[Path | None, typer.Option(help="The training corpus, if DIR is not yet exported.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Export a pipeline to int8 if it is not yet, and build its wheel."""
    from ..jobs.package import package_folder

    wheel = package_folder(folder, output, name=name, version=version, corpus=corpus, overwrite=overwrite)
    remark(f"Built {wheel}. Install it together with the wheel of tinybert-mtl.")

from pathlib import Path
from typing import Annotated

import typer

from .console import remark
from .options import Gpu


def teach(
    context: typer.Context,
    config: Annotated[Path, typer.Argument(metavar="CONFIG", help="A training config with a [teachers] section.")],
    gpu: Gpu = -1,
) -> None:
    """Cache the outputs of a config's teachers for `spacy train`. It takes the same overrides."""
    from spacy.cli._util import parse_config_overrides
    from spacy.util import load_config

    from ..distillation.teach import teach as run_teachers

    run_teachers(load_config(config, overrides=parse_config_overrides(context.args)), gpu=gpu)
    remark("The lessons are ready.")

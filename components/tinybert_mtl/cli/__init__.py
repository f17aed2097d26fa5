"""The `tinybert-mtl` command. Each module imports its job only when it runs, so that --help answers at once."""

import os
import sys

import typer

from . import (
    annotate,
    answer,
    compare,
    duplicates,
    ensemble,
    evaluate,
    next_word,
    package,
    study,
    summarize,
    teach,
    topics,
    train,
)

app = typer.Typer(
    help="Annotate, compare, deduplicate and summarise texts, and train models of your own.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    annotate.annotate,
    compare.compare,
    duplicates.duplicates,
    answer.answer,
    summarize.summarize,
    topics.topics,
    next_word.next_word,
    train.train,
    evaluate.evaluate,
    package.package,
    study.study,
    ensemble.ensemble,
):
    app.command()(command)
app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})(teach.teach)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):  # a console's code page may lack a letter of a label or a path
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app()
    except (ValueError, OSError) as error:
        if os.environ.get("TINYBERT_MTL_TRACEBACK"):
            raise
        sys.exit(f"Error: {error}")

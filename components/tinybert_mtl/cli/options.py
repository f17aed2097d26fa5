"""Options that several commands take."""

import os
import re
from pathlib import Path
from typing import Annotated

import typer

DEFAULT_MODEL = "en_tinybert_mtl"

Input = Annotated[
    Path,
    typer.Argument(
        metavar="INPUT", help="Text lines, CSV, TSV, JSON Lines, xlsx, parquet, a folder, or - for standard input."
    ),
]
TableOutput = Annotated[
    Path | None, typer.Option("--output", "-o", help="A .jsonl, .csv, .tsv or .xlsx file. [default: standard output]")
]
Model = Annotated[str, typer.Option("--model", "-m", help="An installed pipeline or a pipeline's folder.")]
TextColumns = Annotated[
    list[str] | None, typer.Option("--text-column", help="The column with the text. Repeat it to join several.")
]
PairColumns = Annotated[
    list[str] | None, typer.Option("--pair-column", help="A column of a pair of texts. Give it twice.")
]
LabelColumn = Annotated[str | None, typer.Option(help="The column with the label.")]
Sheet = Annotated[str | None, typer.Option(help="The sheet of an xlsx file.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace an existing result.")]
Dev = Annotated[Path | None, typer.Option(help="The file to report scores on. [default: a tenth of FILE]")]
Name = Annotated[str | None, typer.Option(help="The head's name. [default: the label column's]")]
Kind = Annotated[
    str | None,
    typer.Option(
        help="textcat, pair_classifier, regressor, tagger, ner, answer or summary; in a study also topic or next_word. "
        "[default: from the file]"
    ),
]
MultiLabel = Annotated[bool, typer.Option("--multi-label", help="A row has any number of labels.")]
Symmetric = Annotated[bool, typer.Option("--symmetric", help="The order of a pair's texts does not matter.")]
CleanTweets = Annotated[
    bool, typer.Option("--clean-tweets", help="Hide links, HTML, numbers, mentions and punctuation from the encoder.")
]
Gpu = Annotated[int, typer.Option(help="The GPU to use; -1 is the CPU.")]


def names_a_file(argument: str) -> bool:
    """Of an argument that is a text or a file. A mistyped file name must not pass for a text."""
    return argument == "-" or os.path.exists(argument) or bool(re.fullmatch(r"\S+\.\w{2,7}", argument))  # noqa: PTH110

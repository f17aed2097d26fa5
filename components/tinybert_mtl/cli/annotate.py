from pathlib import Path
from typing import Annotated

import typer

from .console import finish
from .options import DEFAULT_MODEL, Input, Model, Overwrite, Sheet, TextColumns

_OUTPUT_HELP = "A .jsonl, .csv, .tsv, .xlsx, .conllu, .spacy or .html file. [default: standard output]"


def annotate(
    path: Input,
    output: Annotated[Path | None, typer.Option("--output", "-o", help=_OUTPUT_HELP)] = None,
    model: Model = DEFAULT_MODEL,
    text_columns: TextColumns = None,
    sheet: Sheet = None,
    tokens: Annotated[bool, typer.Option("--tokens", help="Add each token with its tags.")] = False,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Add sentiment, entities and your own heads' results to every row.

    An interrupted job with --output resumes when run again. The exit status is 3 if some rows failed.
    """
    from ..jobs.annotate import all_results, annotate_file

    tally = annotate_file(
        path,
        output,
        all_results(model, tokens=tokens),
        text_columns=text_columns or (),
        sheet=sheet,
        overwrite=overwrite,
        cluster=(scheduler, model) if scheduler else None,
    )
    finish(f"Rows written: {tally.n_rows:,}", tally)

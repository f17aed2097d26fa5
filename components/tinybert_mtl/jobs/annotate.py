"""Annotating every row of an input, or comparing every pair."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from spacy.language import Language
from tqdm import tqdm

from ..data.sources import Item, Source, open_source
from ..data.text import STANDARD_INPUT
from ..garbage import rare_collections
from ..outputs.results import ERROR, Entry, Layout, result_shapes
from ..outputs.tables import XLSX_MAX_CELL, XLSX_MAX_ROWS, json_safe, xlsx_limit_error
from ..outputs.target import Target
from .annotator import annotate_chunk, annotate_here, chunks
from .cluster import annotate_on_cluster
from .journal import Journal
from .pipelines import load_pipeline, pipeline_checksum

Loaded = tuple[Language, dict[str, str]]
"""A pipeline, and the shapes of the results that are wanted from it."""
Loader = Callable[[], Loaded]


def all_results(model: str, *, pairs: bool = False, tokens: bool = False) -> Loader:
    return lambda: (nlp := load_pipeline(model), result_shapes(nlp, pairs=pairs, tokens=tokens))


@dataclass
class Tally:
    n_rows: int = 0
    n_failed: int = 0
    n_resumed: int = 0
    first_problem: str | None = None

    def count(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        for entry in entries:
            self.n_rows += 1
            if problem := entry["results"].get(ERROR):
                self.n_failed += 1
                self.first_problem = self.first_problem or problem
            yield entry


@rare_collections()
def annotate_file(
    path: Path,
    output: Path | None,
    load: Loader,
    *,
    text_columns: Sequence[str] = (),
    sheet: str | None = None,
    pairs: bool = False,
    overwrite: bool = False,
    cluster: tuple[str, str] | None = None,
) -> Tally:
    """`cluster` is a scheduler's address, and the name under which its workers find the pipeline."""
    target = Target(output, source=path, overwrite=overwrite, documents=not pairs)
    tally = Tally()
    with open_source(path, text_columns, sheet=sheet, pairs=pairs) as source:
        if target.suffix == ".xlsx" and source.n_rows is not None:
            _check_fits_xlsx(source)
        nlp, shapes = load()
        layout = Layout(source.columns, shapes)
        job = {"checksum": pipeline_checksum(nlp), "shapes": layout.shapes, "with_docs": target.holds_docs}

        def annotate(items: Iterator[Item], n_done: int) -> Iterator[list[Entry]]:
            if cluster:
                done = annotate_on_cluster(cluster[0], chunks(items), model=cluster[1], **job)  # type: ignore[arg-type]
            else:
                done = annotate_here(nlp, chunks(items), layout.shapes, with_docs=target.holds_docs)
            with tqdm(total=source.n_rows, initial=n_done, unit="row", leave=False, disable=None) as bar:
                for entries in done:
                    yield entries
                    bar.update(len(entries))

        items = (item._replace(fields=json_safe(item.fields)) for item in source)
        if target.path is None:
            target.write(tally.count(chain.from_iterable(annotate(items, 0))), layout)
            return tally
        with Journal(target.path, {**job, "text_columns": [columns for _, columns in source.tables]}) as journal:
            for entries in annotate(journal.resume(items), journal.n_resumed):
                journal.append(entries)
            target.write(tally.count(journal.entries()), layout)
        tally.n_resumed = journal.n_resumed
    return tally


def annotate_texts(
    texts: Mapping[str, str], output: Path | None, load: Loader, *, source: Path = STANDARD_INPUT, overwrite: bool
) -> None:
    """One row."""
    target = Target(output, source=source, overwrite=overwrite)
    nlp, shapes = load()
    item = Item(dict(texts), tuple(texts.values()), None)
    (entry,) = annotate_chunk(nlp, [item], shapes, with_docs=False)
    if ERROR in entry["results"]:
        raise ValueError(entry["results"][ERROR])
    target.write([entry], Layout(list(item.fields), shapes))


def _check_fits_xlsx(source: Source) -> None:
    """Before the work, not after it."""
    for number, item in enumerate(source, 1):
        if number > XLSX_MAX_ROWS or any(len(str(value)) > XLSX_MAX_CELL for value in item.fields.values()):
            raise xlsx_limit_error(number)

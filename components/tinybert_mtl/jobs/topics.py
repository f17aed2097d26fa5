"""From a file of texts to a pipeline that knows their topics."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..addons.topics import fit_topics
from ..data.records import DataError
from ..data.sources import open_source
from ..reports.page import Section, write_report
from ..reports.topics import topic_section
from .pipelines import check_output, load_pipeline, own_meta, report_path, save_pipeline


def find_topics(
    path: Path,
    output: Path,
    *,
    model: str,
    text_columns: Sequence[str],
    sheet: str | None,
    overwrite: bool,
    **settings: Any,
) -> Section:
    check_output(output, [path, Path(model)], overwrite)
    with open_source(path, text_columns, sheet=sheet) as source:
        items = list(source)
    if problem := next((item.problem for item in items if item.problem), None):
        raise DataError(path, None, problem)
    nlp = load_pipeline(model)
    finder = fit_topics(nlp, (item.texts[0] for item in items), **settings)
    meta = own_meta([path], output)
    nlp.meta.update(meta, sources=[*nlp.meta.get("sources", ()), *meta["sources"]])
    save_pipeline(nlp, output)
    section = topic_section(finder)
    write_report(report_path(output), f"The topics of {path.name}", [section])
    return section

"""A page of sections, each with text, tables and plots."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import jinja2


class Table(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]


class Plot(NamedTuple):
    description: str
    svg: bytes

    @property
    def address(self) -> str:
        return f"data:image/svg+xml;base64,{base64.b64encode(self.svg).decode()}"


@dataclass
class Section:
    title: str
    text: Sequence[str] = ()
    tables: Sequence[Table] = ()
    plots: Sequence[Plot] = ()
    details: Sequence[Table] = ()
    """Tables that stay folded until the reader opens them."""


def cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.4f}"
    return "" if value is None else f"{value:,}" if isinstance(value, int) else str(value)


def write_report(path: Path, title: str, sections: Sequence[Section]) -> None:
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    template = environment.from_string(files(__package__).joinpath("page.html.jinja").read_text("utf-8"))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(template.render(title=title, sections=sections, cell=cell), "utf-8", errors="replace")

"""The formats that hold whole docs: CoNLL-U, spaCy's DocBin and a displaCy page."""

import html
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import spacy
from spacy import displacy
from spacy.tokens import Doc, DocBin, Span, Token

from ..docs import value_key
from .results import ERROR, Entry, Layout

_PAGE_START = """<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Annotations</title>
<style>
body { font: 16px/1.5 system-ui, sans-serif; max-width: 60em; margin: 2em auto; padding: 0 1em }
section { overflow-wrap: anywhere; border-top: 1px solid #ddd; padding: .5em 0 }
p { color: #555; font-size: .85em; margin: .2em 0 }
</style>
"""


def _docs(entries: Iterable[Entry]) -> Iterator[tuple[Entry, Doc]]:
    """A row that failed has an empty doc."""
    nlp = spacy.blank("en")
    for number, entry in enumerate(entries, 1):
        if number % 10_000 == 0:
            nlp = spacy.blank("en")  # a vocab never forgets a word
        doc = Doc(nlp.vocab)
        if entry["doc"] and entry["doc"]["text"]:
            doc.from_json(entry["doc"]).user_data.update(entry["doc"]["user_data"])
        yield entry, doc


def _whole_text_results(entry: Entry, layout: Layout) -> dict[str, Any]:
    results = entry["results"].items()
    return {
        name: value for name, value in results if layout.shapes.get(name) == "labels" or not isinstance(value, list)
    }


def write_docbin(path: Path, entries: Iterable[Entry], layout: Layout) -> None:
    doc_bin = DocBin(store_user_data=True)
    for entry, doc in _docs(entries):
        doc.user_data["fields"] = json.loads(json.dumps(entry["fields"]), parse_int=_small_int)
        if ERROR in entry["results"]:
            doc.user_data[ERROR] = entry["results"][ERROR]
        doc_bin.add(doc)
    doc_bin.to_disk(path)


def _small_int(digits: str) -> int | str:
    return int(digits) if len(digits) < 19 else digits  # msgpack stops at 64 bits


def write_conllu(path: Path, entries: Iterable[Entry], layout: Layout) -> None:
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as file:
        for number, (entry, doc) in enumerate(_docs(entries), 1):
            notes = {"fields": entry["fields"], **_whole_text_results(entry, layout)}
            file.write(f"# newdoc id = {number}\n")
            file.writelines(f"# {name} = {json.dumps(value)}\n" for name, value in notes.items())
            misc = _token_notes(doc, layout)
            sentences = doc.sents if doc.has_annotation("SENT_START") else [doc[:]]
            # A row with no words leaves only its comments, which join those of the next sentence.
            for i, sentence in enumerate((s for s in sentences if s.text.strip()), 1):
                file.write(f"# sent_id = {number}-{i}\n# text = {' '.join(sentence.text.split())}\n")
                words = (token for token in sentence if not token.is_space)
                file.writelines(_conllu_line(n, token, misc[token.i]) for n, token in enumerate(words, 1))
                file.write("\n")


def _token_notes(doc: Doc, layout: Layout) -> list[list[str]]:
    notes: list[list[str]] = [[] for _ in doc]
    groups: dict[str, Iterable[Span]] = {"NER": doc.ents, **doc.spans}
    for name, spans in groups.items():
        for span in spans:
            for token in span:
                notes[token.i].append(f"{name}={'B' if token.i == span.start else 'I'}-{span.label_}")
    for name, shape in layout.shapes.items():
        if shape == "value" and isinstance(tags := doc.user_data.get(value_key(name)), list):
            for token_notes, tag in zip(notes, tags, strict=True):
                token_notes.append(f"{name}={tag}")
    return notes


def _conllu_line(number: int, token: Token, notes: list[str]) -> str:
    is_last = token.i + 1 == len(token.doc)
    if not (token.whitespace_ or is_last or token.nbor().is_space):
        notes = [*notes, "SpaceAfter=No"]
    misc = "|".join("_".join(note.replace("|", " ").split()) for note in notes)
    return (
        "\t".join(cell or "_" for cell in [str(number), token.text, "", token.pos_, token.tag_, *[""] * 4, misc]) + "\n"
    )


def write_page(path: Path, entries: Iterable[Entry], layout: Layout) -> None:
    groups = [name for name, shape in layout.shapes.items() if shape == "spans"]
    with path.open("w", encoding="utf-8", errors="backslashreplace") as file:
        file.write(_PAGE_START)
        for entry in entries:
            text = entry["doc"]["text"] if entry["doc"] else ""
            file.write("<section>\n")
            for spans in [found for name in groups if (found := entry["results"].get(name))] or [[]]:
                # displaCy escapes the text but not the labels.
                ents = [{**span, "label": html.escape(span["label"])} for span in spans]
                file.write(displacy.render({"text": text, "ents": ents}, style="ent", manual=True, jupyter=False))
            fields = {name: value for name, value in entry["fields"].items() if value != text}
            for notes in filter(None, (_whole_text_results(entry, layout), fields)):
                cells = (f"<b>{html.escape(name)}</b> {html.escape(_readable(value))}" for name, value in notes.items())
                file.write(f"<p>{' &middot; '.join(cells)}</p>\n")
            file.write("</section>\n")
        file.write("</html>\n")


def _readable(value: Any) -> str:
    if isinstance(value, dict) and value.keys() >= {"label", "score"}:
        return f"{value['label']} ({value['score']})"
    return ", ".join(map(_readable, value)) if isinstance(value, list) else "" if value is None else str(value)

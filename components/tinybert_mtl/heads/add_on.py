"""What the optional components share that are no heads: they have no network that learns with the encoder."""

import json
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Self

import srsly
from spacy.language import Language
from spacy.pipeline import Pipe
from spacy.tokens import Doc

from ..docs import batch_docs, doc_kind, value_key
from ..formats import FORMAT, check_format
from . import extensions
from .graded import Graded


class AddOn(Graded, Pipe):
    """Its result is `doc._.<name>`, without the prefix of a pipe that is named after its factory."""

    extension_owners = (Doc,)
    reads_pairs = only_trains = False
    labels: tuple[str, ...] = ()
    shape = "value"
    """Of its result in an output file."""
    checkpoints: Sequence[Any] = ()
    """Pretrained models, which are stored with it."""

    def __init__(self, nlp: Language, name: str, **cfg: Any) -> None:
        self.nlp, self.name, self.extension = nlp, name, name.removeprefix("mtl_")
        self.cfg = {"format": FORMAT, **cfg}
        extensions.bind(self, nlp.vocab)

    def predict(self, docs: Sequence[Doc]) -> list[Any]:
        """A plain value or None for each doc. None of them is blank or a pair."""
        raise NotImplementedError

    def write(self, doc: Doc, prediction: Any) -> None:
        doc.user_data[value_key(self.extension)] = prediction

    def read(self, owner: Doc) -> Any:
        return owner.user_data.get(value_key(self.extension))

    def __call__(self, doc: Doc) -> Doc:
        self._annotate([doc])
        return doc

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 128) -> Iterator[Doc]:
        for docs in batch_docs(stream, batch_size):
            try:
                self._annotate(docs)
            except Exception as error:
                self.get_error_handler()(self.name, self, docs, error)
            else:
                yield from docs

    def _annotate(self, docs: Sequence[Doc]) -> None:
        own = [doc for doc in docs if doc_kind(doc) == "text" and not all(token.is_space for token in doc)]
        for doc, prediction in zip(own, self.predict(own) if own else (), strict=True):
            extensions.bind(self, doc.vocab)
            if prediction is not None:
                self.write(doc, prediction)

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        Path(path).mkdir(parents=True, exist_ok=True)
        Path(path, "cfg").write_text(json.dumps(self.cfg), "utf-8")  # srsly would round its numbers
        for i, checkpoint in enumerate(self.checkpoints):
            checkpoint.save(Path(path, str(i)))

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Self:
        stored = json.loads(Path(path, "cfg").read_bytes())
        check_format(stored, f"The component '{self.name}'")
        self.cfg = stored
        for i, checkpoint in enumerate(self.checkpoints):
            checkpoint.load(Path(path, str(i)))
        return self

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        with tempfile.TemporaryDirectory() as scratch:
            self.to_disk(scratch)
            files = (path for path in Path(scratch).rglob("*") if path.is_file())
            return srsly.msgpack_dumps({path.relative_to(scratch).as_posix(): path.read_bytes() for path in files})

    def from_bytes(self, data: bytes, *, exclude: Iterable[str] = ()) -> Self:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            for name, content in srsly.msgpack_loads(data).items():
                path = Path(scratch, name).resolve()
                if not path.is_relative_to(Path(scratch).resolve()):
                    raise ValueError(f"The stored component '{self.name}' is damaged: it names the file {name}.")
                path.parent.mkdir(exist_ok=True)
                path.write_bytes(content)
            return self.from_disk(scratch)

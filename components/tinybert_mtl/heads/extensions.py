"""`doc._.<name>` and its kin.

spaCy's extensions are global, but a name means what the doc's own pipeline says. So each is a getter that finds the
head through the doc's vocab, and heads store only plain values, which survive `DocBin` and worker processes.
"""

from functools import partial
from typing import TYPE_CHECKING, Any
from weakref import WeakSet

from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.vocab import Vocab

if TYPE_CHECKING:
    from .running import Annotator

_KEY = "tinybert_mtl"
# Methods of `._`, fields of results, and files of a pipeline.
_RESERVED_NAMES = ("compare", "get", "set", "has", "index", "text", "ents", "tokens", "error", "vocab", "tokenizer")
_loaded_heads: WeakSet[Annotator] = WeakSet()


def bind(head: Annotator, vocab: Vocab) -> None:
    """Let docs of `vocab` find `head`."""
    heads = vocab.cfg.setdefault(_KEY, {})
    if heads.get(head.extension) is head:
        return
    if head.extension in _RESERVED_NAMES or not head.extension.isidentifier():
        raise ValueError(
            f"'{head.extension}' cannot name a head. Use letters, digits and _, and none of {_RESERVED_NAMES}."
        )
    for owner in head.extension_owners:
        _register(owner, head.extension, getter=partial(_read, head.extension))
    if head.reads_pairs and not head.only_trains:
        _register(Doc, "compare", method=_compare)
    heads[head.extension] = head
    _loaded_heads.add(head)


def _register(owner: Any, name: str, **definition: Any) -> None:
    if owner.has_extension(name):
        _, method, getter, _ = owner.get_extension(name)
        if method is not _compare and getattr(getter, "func", None) is not _read:
            raise ValueError(
                f"Other code has already set the extension {owner.__name__}._.{name}. Remove it with "
                f"{owner.__name__}.remove_extension('{name}') before loading this pipeline."
            )
    else:
        owner.set_extension(name, **definition)


def _heads_of(vocab: Vocab) -> list[Annotator]:
    """A doc that was unpickled, or read into a fresh vocab, has lost its pipeline; any loaded one may be it."""
    return list(vocab.cfg.get(_KEY, {}).values() or _loaded_heads)


def _read(name: str, owner: Any) -> Any:
    heads = [h for h in _heads_of(owner.vocab) if h.extension == name and type(owner) in h.extension_owners]
    if isinstance(owner, Span) and heads:
        _sole_pipeline(heads)
    return next((value for head in heads if (value := head.read(owner)) is not None), None)


def _compare(doc: Doc, other: str | Doc | Span) -> Any:
    from .comparison import compare

    return compare(_sole_pipeline([head for head in _heads_of(doc.vocab) if head.reads_pairs]), doc, other)


def _sole_pipeline(heads: list[Annotator]) -> Language:
    pipelines = {head.nlp for head in heads}
    if not pipelines:
        raise ValueError("This doc's pipeline has no head that compares two texts.")
    if len(pipelines) > 1:
        raise ValueError(
            "Several pipelines are loaded and this doc belongs to none of them. Read it with its pipeline's vocab, "
            "as in doc_bin.get_docs(nlp.vocab)."
        )
    return pipelines.pop()

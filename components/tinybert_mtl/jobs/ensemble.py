"""From trained pipelines to a fitted, scored ensemble."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import spacy
from spacy.language import Language
from spacy.tokens import Doc

from ..data.augment import plain_example
from ..data.corpus import Corpus
from ..data.records import text_key
from ..data.tasks import Task
from ..docs import doc_texts
from ..evaluation.assess import assess_alike, assess_docs, gold_slot
from ..evaluation.assessment import Assessment
from ..evaluation.contest import verdict
from ..heads.combining import Method
from ..heads.running import heads_of
from ..release.calibrate import calibrate
from ..training.ensemble import fit, join, method_for, without_idle
from .gold import read_gold
from .pipelines import check_output, corpus_behind, load_pipeline, own_meta, save_pipeline

_MIN_FITTING_ROWS = 10


class Combined(NamedTuple):
    """One head of an ensemble."""

    method: str
    votes: dict[str, float]
    ensemble: Assessment
    members: dict[str, Assessment]

    @property
    def verdict(self) -> str:
        return verdict(self.ensemble, self.members)


def build_ensembles(
    names: Sequence[str],
    outputs: Mapping[Method, Path],
    *,
    fit_file: Task | None = None,
    test_file: Task | None = None,
    scored: Mapping[str, Sequence[Assessment]] | None = None,
    overwrite: bool,
    warn: Callable[[str], None],
) -> dict[Method, list[Combined]]:
    """One for each method. Without a file, the rows are those that the members' own training set aside. `scored` has
    each member's assessments on the test rows, if they are at hand."""
    if len(set(names)) < 2:
        raise ValueError("An ensemble needs at least two different pipelines.")
    for output in outputs.values():
        check_output(output, [*map(Path, names), *(task.train for task in (fit_file, test_file) if task)], overwrite)
    members = {name: load_pipeline(name) for name in names}
    corpora = {name: corpus_behind(name, nlp) for name, nlp in members.items()}
    ensembles = {method: join(members, method) for method in outputs}
    first = next(iter(ensembles.values()))
    tests = _rows(first, test_file, corpora.values(), "test", "--test")
    needs_fitting = any(method_for(head, method) != "mean" for head in heads_of(first) for method in outputs)
    fitting = _rows(first, fit_file, corpora.values(), "validation", "--fit") if needs_fitting else []
    if unknown := [name for name, corpus in corpora.items() if corpus is None and (fit_file or test_file)]:
        warn(f"The training rows of {unknown} are not at hand. Make sure yourself that your files hold none of them.")
    seen = _training_texts(corpora.values()) | {text_key(text) for doc in tests for text in doc_texts(doc)}
    unseen = [doc for doc in fitting if seen.isdisjoint(map(text_key, doc_texts(doc)))]
    if len(unseen) < len(fitting):
        warn(f"{len(fitting) - len(unseen):,} rows to fit on were dropped: they are training or test rows.")
    votes = {method: _fit_heads(nlp, method, unseen) for method, nlp in ensembles.items()}
    shared = [head.name for head in heads_of(first)]
    scored = scored or {name: list(assess_docs(member, tests, "test", shared)) for name, member in members.items()}
    results: dict[Method, list[Combined]] = {method: [] for method in outputs}
    for head in (earlier.head for earlier in scored[names[0]]):
        theirs = {name: next(a for a in own if a.head.name == head.name) for name, own in scored.items()}
        for method, ours in zip(outputs, assess_alike([*ensembles.values()], theirs[names[0]]), strict=True):
            own_votes = dict(zip(members, votes[method][head.name], strict=True))
            results[method].append(Combined(method_for(head, method), own_votes, ours, theirs))
    for method, output in outputs.items():
        nlp = without_idle(ensembles[method], members)
        _describe(nlp, members, output, results[method])
        save_pipeline(nlp, output)
    return results


def _rows(nlp: Language, file: Task | None, corpora: Iterable[Corpus | None], split: str, option: str) -> list[Doc]:
    if file:
        head, records = read_gold(nlp, file, {})
        return [record.to_doc(nlp, {head.name: gold_slot(head)}) for record in records]
    first, *others = corpora
    if not first or any(not other or other.manifest["checksum"] != first.manifest["checksum"] for other in others):
        raise ValueError(f"The members share no {split} rows from their training. Give a labelled file with {option}.")
    return [doc for name in first.sizes(split) for doc in first.docs(split, name, nlp.vocab)]


def _training_texts(corpora: Iterable[Corpus | None]) -> set[str]:
    distinct, vocab = {corpus.manifest["checksum"]: corpus for corpus in corpora if corpus}, spacy.blank("en").vocab
    docs = (
        doc
        for corpus in distinct.values()
        for name in corpus.sizes("train")
        for doc in corpus.docs("train", name, vocab)
    )
    return {text_key(text) for doc in docs for text in doc_texts(doc)}


def _fit_heads(nlp: Language, method: Method, golds: Sequence[Doc]) -> dict[str, list[float]]:
    votes = {}
    for head in heads_of(nlp):
        examples = [example for example, _ in head.labelled(map(plain_example, golds))]
        if method_for(head, method) != "mean" and len(examples) < _MIN_FITTING_ROWS:
            raise ValueError(
                f"Only {len(examples)} rows that no member trained on have a label for '{head.name}'. Give at least "
                f"{_MIN_FITTING_ROWS} with --fit, or use --method mean."
            )
        votes[head.name] = fit(nlp, head, examples)
        if method_for(head, method) == "stacking":  # its dropout leaves it less sure than it should be
            calibrate(nlp, examples, [head])
    return votes


def _describe(nlp: Language, members: Mapping[str, Language], output: Path, results: Sequence[Combined]) -> None:
    sources = {source["name"]: source for member in members.values() for source in member.meta.get("sources", ())}
    nlp.meta.update(
        own_meta([], output),
        description=f"An ensemble for {', '.join(head.name for head in heads_of(nlp))}",
        license="; ".join(sorted({member.meta["license"] or "Not stated" for member in members.values()})),
        sources=list(sources.values()),
        scores=[row for result in results for row in result.ensemble.rows],
    )

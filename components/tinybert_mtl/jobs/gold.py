"""A user's labelled file as gold for one head of a trained pipeline."""

from collections.abc import Mapping
from dataclasses import replace

from spacy.language import Language

from ..addons.summaries import ensure_summarizer
from ..data.labelled import Labelled, read_labelled
from ..data.labels import label_key
from ..data.own import as_gold
from ..data.records import DataError, Record
from ..data.tasks import Task
from ..heads.running import Annotator, annotators_of


def read_gold(nlp: Language, task: Task, label_map: Mapping[str, str]) -> tuple[Annotator, list[Record]]:
    """`task.train` is the file, and `task.name` the head if the file could suit several."""
    head, labelled = _head_and_file(nlp, task, label_map)
    spellings = _spellings(head, labelled, label_map)
    if unknown := sorted({name for name in labelled.names() if label_key(name) not in spellings}):
        if labelled.kind in ("textcat", "pair_classifier"):
            problem = (
                f"'{head.name}' has the labels {list(head.labels)}, not {unknown[:20]}. Translate with --map OLD=NEW."
            )
            raise DataError(task.train, None, problem)
        spellings |= {label_key(name): name for name in unknown}  # tags that it lacks simply count against it
    labelled.rename(spellings)
    # Data with no neutral class is scored as positive against negative; in any other case every label competes.
    classes = [label for label in head.labels if label != "neutral" or label in labelled.names()]
    return head, as_gold(labelled, labelled.records, head.name, classes, symmetric=head.cfg.get("symmetric", False))


def _head_and_file(nlp: Language, task: Task, label_map: Mapping[str, str]) -> tuple[Annotator, Labelled]:
    if "summary" in (task.name, task.kind) and "summary" not in nlp.pipe_names:
        ensure_summarizer(nlp)
    heads = {head.name: head for head in annotators_of(nlp) if task.kind in (None, _kind(nlp, head))}
    if not heads:
        raise ValueError(f"None of the pipes {nlp.pipe_names} is of the kind {task.kind}.")
    if task.name is None and len(heads) > 1:
        task = replace(task, name=_suited_head(nlp, heads, read_labelled(task, task.train), label_map))
    head = heads.get(task.name or next(iter(heads)))
    if head is None:
        raise ValueError(f"The pipeline has no head '{task.name}'. Its heads are {list(heads)}.")
    if head.cfg.get("owns") == "token.tag" and task.label_column is None and ".conllu" in task.train.suffixes:
        task = replace(task, label_column="xpos")
    task = replace(task, kind=_kind(nlp, head), multi_label=head.cfg.get("multi_label", False))
    labelled = read_labelled(task, task.train)
    if labelled.pairs != head.reads_pairs:
        raise DataError(
            task.train, None, f"'{head.name}' reads {'two texts' if head.reads_pairs else 'one text'} a row."
        )
    return head, labelled


def _suited_head(nlp: Language, heads: dict[str, Annotator], labelled: Labelled, label_map: Mapping[str, str]) -> str:
    """Among the heads of the file's kind, the one named as its label column, or else the one that knows most labels."""
    able = [head for head in heads.values() if head.reads_pairs == labelled.pairs]
    if any(head.name == labelled.suggested_name for head in able) and labelled.kind not in ("ner", "tagger"):
        return labelled.suggested_name
    keys = set(map(label_key, set(labelled.names())))
    known = {
        h.name: len(keys & _spellings(h, labelled, label_map).keys()) for h in able if _kind(nlp, h) == labelled.kind
    }
    best = [name for name, n_known in known.items() if n_known == max(known.values())]
    if len(best) != 1:
        raise DataError(
            labelled.path, None, f"which head is this file for? Name one of {best or list(heads)} with --task."
        )
    return best[0]


def _kind(nlp: Language, head: Annotator) -> str:
    return nlp.get_pipe_meta(head.name).factory.removeprefix("mtl_")


def _spellings(head: Annotator, labelled: Labelled, label_map: Mapping[str, str]) -> dict[str, str]:
    """The head's label for each label key of the file."""
    spellings = {label_key(label): label for label in head.labels}
    positive = head.cfg.get("positive") or "positive"
    negative = [label for label in head.labels if label not in (positive, "neutral")]
    if positive in head.labels and len(negative) == 1 and set(labelled.names()) <= {"0", "1"}:
        spellings = {"0": negative[0], "1": positive} | spellings
    return spellings | {
        label_key(old): spellings[label_key(new)] for old, new in label_map.items() if label_key(new) in spellings
    }

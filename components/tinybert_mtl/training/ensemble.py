"""One pipeline from several trained ones."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from itertools import accumulate, compress
from typing import Any

import numpy as np
import srsly
from spacy.language import Language
from spacy.training import Example
from spacy.util import load_model_from_config
from thinc.api import Config

from ..encoders.component import encoder_of
from ..heads.base import Head
from ..heads.combining import Method
from ..heads.running import heads_of, run_encoder
from ..heads.voting import fit_votes
from .frozen import fit_frozen, rescore

_STACKING_VALIDATION = 5


def shared_heads(members: Mapping[str, Language]) -> dict[str, list[Head]]:
    """By name, the heads that all members have. They must agree in their kind and their labels."""
    if without := [name for name, nlp in members.items() if not encoder_of(nlp)]:
        raise ValueError(f"A member needs an `mtl_encoder` pipe, and {without[0]} has none.")
    own = {member: {head.name: head for head in heads_of(nlp)} for member, nlp in members.items()}
    (first, heads), *others = own.items()
    shared = {name: [each[name] for each in own.values()] for name in heads if all(name in each for _, each in others)}
    if not shared:
        listed = "; ".join(f"{member} has {list(each)}" for member, each in own.items())
        raise ValueError(f"The members have no head in common: {listed}.")
    for name, (head, *namesakes) in shared.items():
        for (member, _), other in zip(others, namesakes, strict=True):
            if _signature(other) != _signature(head):
                raise ValueError(
                    f"The head '{name}' differs: {first} has {_signature(head)}, {member} {_signature(other)}."
                )
    return shared


def _signature(head: Head) -> dict[str, Any]:
    settings = {key: head.cfg[key] for key in ("multi_label", "symmetric", "low", "high", "spread") if key in head.cfg}
    return {"kind": type(head).__name__, "reads": head.model.reads, "labels": sorted(head.labels), **settings}


def method_for(head: Head, wanted: Method) -> Method:
    """Numbers can only be averaged. The stacking network is too narrow for tags."""
    can_stack = head.model.reads != "token" and not head.cfg.get("multi_label")
    return "mean" if not head.gives_labels or (wanted == "stacking" and not can_stack) else wanted


def join(members: Mapping[str, Language], method: Method) -> Language:
    """With equal votes and an untrained stacking network. It tokenises as the first member does."""
    shared, pipelines = shared_heads(members), list(members.values())
    keys = [f"member{i:02}" for i in range(len(pipelines))]
    encoders: list[Any] = [encoder_of(nlp) for nlp in pipelines]
    configs = [nlp.config.interpolate()["components"] for nlp in pipelines]
    starts = list(accumulate((encoder.engine.width for encoder in encoders), initial=0))
    blocks = {key: config[e.name]["model"] for key, config, e in zip(keys, configs, encoders, strict=True)}
    for block, encoder in zip(blocks.values(), encoders, strict=True):
        block.update({"backbone": encoder.engine.backbone} if "backbone" in block else {})  # not a local path
    components: dict[str, Any] = {
        "sentencizer": {"factory": "sentencizer"},
        "transformer": {
            "factory": "mtl_encoder",
            "model": {"@architectures": "tinybert_mtl.JoinedEncoder.v1", "members": blocks},
        },
    }
    for name, heads in shared.items():
        first = heads[0]
        model = {
            "@architectures": "tinybert_mtl.EnsembleHead.v1",
            "members": {
                key: _listening_at(configs[i][name]["model"], *starts[i : i + 2]) for i, key in enumerate(keys)
            },
            "orders": {key: [*map(list(h.outputs).index, first.outputs)] for key, h in zip(keys, heads, strict=True)},
            "answers": "value"
            if not first.gives_labels
            else "any_labels"
            if first.cfg.get("multi_label")
            else "one_label",
            "method": method_for(first, method),
        }
        components[name] = {**configs[0][name], "model": model}
    settings = {**pipelines[0].config.interpolate()["nlp"], "pipeline": list(components), "disabled": []}
    nlp = load_model_from_config(Config({"nlp": settings, "components": components}), auto_fill=True)
    nlp.tokenizer.from_bytes(pipelines[0].tokenizer.to_bytes(exclude=["vocab"]), exclude=["vocab"])  # type: ignore[union-attr]
    joined: Any = encoder_of(nlp)
    joined.engine.from_bytes(srsly.msgpack_dumps([encoder.engine.to_bytes() for encoder in encoders]))
    joined.model.initialize()
    nlp._link_components()
    for head in heads_of(nlp):
        head.initialize(list, nlp=nlp, labels=shared[head.name][0].labels)
        for network, source in zip(head.model.layers[0].layers, shared[head.name], strict=True):
            network.from_bytes(source.model.to_bytes())
    nlp.meta["backbone"] = joined.engine.backbone
    nlp.meta["requirements"] = sorted({line for member in pipelines for line in member.meta.get("requirements", ())})
    return nlp


def without_idle(nlp: Language, members: Mapping[str, Language]) -> Language:
    """The fitted ensemble `nlp`, less the members that have no vote in any head."""
    combiners = {head.name: head.model.layers[1] for head in heads_of(nlp)}
    has_say = np.any([combiner.attrs.get("votes", [1.0] * len(members)) for combiner in combiners.values()], axis=0)
    if has_say.all():
        return nlp
    smaller = join(dict(compress(members.items(), has_say)), "vote")
    for head in heads_of(smaller):
        if head.name in combiners:
            head.model.layers[1].attrs["votes"] = list(compress(combiners[head.name].attrs["votes"], has_say))
        else:
            smaller.remove_pipe(head.name)  # only the members that are left have it
    return smaller


def _listening_at(block: Any, start: int, stop: int) -> Any:
    if not isinstance(block, dict):
        return deepcopy(block)
    if block.get("@architectures") == "tinybert_mtl.Listener.v1":
        first, end = block.get("columns") or (0, stop - start)
        return {**block, "upstream": "*", "columns": [start + first, start + end]}
    return {key: _listening_at(value, start, stop) for key, value in block.items()}


def fit(nlp: Language, head: Head, examples: Sequence[Example]) -> list[float]:
    """Fit one head of an ensemble. Returns each member's vote."""
    combiner, n_members = head.model.layers[1], len(head.model.layers[0].layers)
    if "votes" not in combiner.attrs:
        train = [example for i, example in enumerate(examples) if i % _STACKING_VALIDATION]
        fit_frozen(nlp, head, train, examples[::_STACKING_VALIDATION], dropout=0.5, seconds_left=lambda: np.inf)
    elif combiner.name == "vote":
        docs = list(run_encoder(nlp, [head], (example.predicted for example in examples), batch_size=nlp.batch_size))

        def score(votes: np.ndarray) -> float:
            combiner.attrs["votes"] = votes.tolist()
            return rescore(head, examples, docs)[head.score_key] or 0.0

        combiner.attrs["votes"] = fit_votes(n_members, score)
    return combiner.attrs.get("votes", [1.0] * n_members)

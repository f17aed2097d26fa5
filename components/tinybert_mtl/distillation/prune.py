"""A smaller backbone cut from a trained encoder, as a student's starting point."""

import re
from collections import defaultdict
from collections.abc import Sequence
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self

import torch
import transformers
from spacy.language import Language
from spacy.tokens import Doc

from ..encoders.component import encoder_of
from ..encoders.pytorch import TorchEngine
from ..encoders.torch_setup import quieten_transformers
from ..folders import replace_folder


class Shape(NamedTuple):
    layers: int
    width: int
    feed_forward: int

    @classmethod
    def parse(cls, text: str) -> Self:
        if not re.fullmatch(r"\d+x\d+x\d+", text):
            raise ValueError(f"Write a shape as LAYERSxWIDTHxFEED_FORWARD, such as 6x320x480, not '{text}'.")
        return cls(*map(int, text.split("x")))

    def slimmer(self, head_size: int) -> Self:
        """Two fifths of the arithmetic. Every layer stays: a student recovers far sooner from the loss of units."""
        width = max(self.width // head_size * 5 // 6, 1) * head_size
        return type(self)(self.layers, width, max(self.feed_forward * 5 // 16, 1))


def prune(nlp: Language, docs: Sequence[Doc], shape: Shape | None, folder: Path) -> Shape:
    """Keeps the layers, attention heads, feed-forward units and state dimensions that matter most on `docs`."""
    engine = getattr(encoder_of(nlp), "engine", None)
    if not isinstance(engine, TorchEngine):
        raise ValueError("A student is cut from a trained PyTorch pipeline, such as training/best/latest/best.")
    source = engine.network.transformer
    config = deepcopy(source.config)
    if config.model_type not in ("bert", "roberta"):
        raise ValueError(f"Only a backbone of type bert or roberta can be cut, not one of type {config.model_type}.")
    own = Shape(config.num_hidden_layers, config.hidden_size, config.intermediate_size)
    head_size = config.hidden_size // config.num_attention_heads
    shape = shape or own.slimmer(head_size)
    if not all(0 < wanted <= has for wanted, has in zip(shape, own, strict=True)) or shape.width % head_size:
        raise ValueError(f"A student must fit inside {own}, with a width that {head_size} divides, not {shape}.")
    importance = _importance(engine, docs)
    dims = _strongest(importance["dims"], shape.width)
    weights = {f"embeddings.{name}": value[..., dims] for name, value in source.embeddings.state_dict().items()}
    changes = torch.stack([importance[f"change{i}"] for i in range(own.layers)])
    for new, old in enumerate(_strongest(changes, shape.layers).tolist()):
        heads = _strongest(importance[f"attention{old}"].reshape(-1, head_size).sum(dim=1), shape.width // head_size)
        attention = (heads[:, None] * head_size + torch.arange(head_size)).ravel()
        units = _strongest(importance[f"units{old}"], shape.feed_forward)
        kept = {  # each module's rows and columns
            "attention.self": (attention, dims),
            "attention.output": (dims, attention),
            "intermediate": (units, dims),
            "output": (dims, units),
        }
        for name, value in source.encoder.layer[old].state_dict().items():
            rows, columns = next(indices for module, indices in kept.items() if name.startswith(module))
            weights[f"encoder.layer.{new}.{name}"] = value[rows][:, columns] if value.ndim == 2 else value[rows]
    config.num_hidden_layers, config.hidden_size, config.intermediate_size = shape
    config.num_attention_heads = shape.width // head_size
    config.described_as = f"{engine.backbone}, cut to {'x'.join(map(str, shape))}"
    student = type(source)(config, add_pooling_layer=False)
    student.load_state_dict(weights)
    quieten_transformers()
    with replace_folder(folder, marker=transformers.CONFIG_NAME) as incoming:
        student.save_pretrained(incoming)
        engine.tokenizer.save_pretrained(incoming)
    return shape


def _strongest(importance: torch.Tensor, n: int) -> torch.Tensor:
    return importance.topk(n).indices.sort().values


def _importance(engine: TorchEngine, docs: Sequence[Doc]) -> dict[str, torch.Tensor]:
    """For a layer, how far it turns the states. For an input of a linear module, its spread times its weights."""
    seen: dict[str, list[torch.Tensor]] = defaultdict(list)

    def watch_layer(i: int, _: torch.nn.Module, inputs: tuple[torch.Tensor, ...], output: torch.Tensor) -> None:
        seen[f"change{i}"].append(1 - torch.cosine_similarity(inputs[0], output, dim=-1)[real].mean())

    def watch_linear(key: str, module: torch.nn.Linear, inputs: tuple[torch.Tensor, ...]) -> None:
        values = inputs[0][real]
        strength = values.std(dim=0) if key == "dims" else values.square().mean(dim=0).sqrt()
        seen[key].append(strength * module.weight.norm(dim=0))

    hooks = []
    for i, layer in enumerate(engine.network.transformer.encoder.layer):
        hooks.append(layer.register_forward_hook(partial(watch_layer, i)))
        readers = [("dims", layer.attention.self.value), ("dims", layer.intermediate.dense)]
        for key, module in [
            *readers,
            (f"attention{i}", layer.attention.output.dense),
            (f"units{i}", layer.output.dense),
        ]:
            hooks.append(module.register_forward_pre_hook(partial(watch_linear, key)))
    for batch in engine.plan(docs)[1]:
        real = torch.from_numpy(batch.mask)
        next(engine.run([batch], embeddings=False))
    for hook in hooks:
        hook.remove()
    return {key: torch.stack(values).mean(dim=0) for key, values in seen.items()}

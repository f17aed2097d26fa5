"""Fine-tuning the model that writes summaries."""

import random
from collections.abc import Callable, Sequence
from copy import deepcopy
from statistics import fmean

import torch
from spacy.util import minibatch

from ..addons.abstractive import MAX_SUMMARY_PIECES, Writer
from ..encoders.torch_setup import choose_device, has_bf16
from .schedule import Schedule

Row = tuple[str, str]
"""A text and its summary."""
_BATCH_ROWS, _MAX_EPOCHS, _MIN_STEPS = 4, 5, 300
_MAX_VALIDATION_ROWS, _EVALUATIONS = 32, 5
_IGNORED = -100


def fine_tune(
    writer: Writer,
    train: Sequence[Row],
    validation: Sequence[Row],
    *,
    minutes: float,
    gpu: int,
    say: Callable[[str], None],
) -> dict[str, float]:
    """Keeps the weights with the lowest validation loss. Returns their `steps` and that `loss`."""
    torch.manual_seed(0)
    writer.warm_start, device, rng = True, choose_device(gpu), random.Random(0)
    model, tokenizer = writer.model.to(device), writer.tokenizer

    def loss_of(rows: Sequence[Row]) -> torch.Tensor:
        texts, summaries = zip(*rows, strict=True)
        wanted = tokenizer(text_target=list(summaries), truncation=True, max_length=MAX_SUMMARY_PIECES)["input_ids"]
        # The model puts its own start marker before the labels.
        labels = writer.padded([ids[ids[0] == model.config.decoder_start_token_id :] for ids in wanted])
        with torch.autocast(device.type, torch.bfloat16, enabled=has_bf16(device)):
            hidden = labels["input_ids"].masked_fill(labels["attention_mask"] == 0, _IGNORED)
            return model(**writer.padded(writer.input_pieces(texts)), labels=hidden).loss

    max_steps = max(_MAX_EPOCHS * len(train) // _BATCH_ROWS, _MIN_STEPS)
    schedule = Schedule(max_steps=max_steps, max_minutes=minutes, warmup=0.06)
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    # Narrow models need, and bear, a higher rate.
    peak_rate = min(0.08 / model.get_input_embeddings().embedding_dim, 3e-3)
    batches = minibatch((row for _ in iter(int, 1) for row in rng.sample(train, len(train))), _BATCH_ROWS)
    best, best_weights, n_evaluations = {"steps": 0, "loss": float("inf")}, None, 0
    for step, rows in enumerate(batches, 1):
        model.train()
        loss_of(rows).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.param_groups[0]["lr"] = peak_rate * schedule.rate_factor(step)
        optimizer.step()
        optimizer.zero_grad()
        schedule.advance(step)
        if step * _EVALUATIONS >= (n_evaluations + 1) * schedule.last_step:
            n_evaluations += 1
            model.eval()
            with torch.no_grad():
                checked = (validation or train)[:_MAX_VALIDATION_ROWS]
                loss = fmean(loss_of(part).item() for part in minibatch(checked, _BATCH_ROWS))
            say(f"Step {step} of {schedule.last_step}: {'validation' if validation else 'training'} loss {loss:.3f}")
            if loss < best["loss"]:
                best, best_weights = {"steps": step, "loss": loss}, deepcopy(model.state_dict())
        if step >= schedule.last_step:
            break
    if best_weights is None:
        raise FloatingPointError("Training diverged: the loss is not finite.")
    model.load_state_dict(best_weights)
    model.cpu().eval()
    return best

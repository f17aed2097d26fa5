"""Whole words for a blank, from a masked or a causal language model."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from threading import get_ident
from typing import Any, NamedTuple

from ..encoders.markers import Frame
from .pretrained import Pretrained, by_length

Blank = tuple[str, str]
"""The text before it, and the text after it."""
Words = Any
"""A `Counter` of probabilities by word."""
_MAX_PIECES, _BATCH_PIECES = 256, 1024
_MAX_CHARACTERS = 20 * _MAX_PIECES
_MAX_WORD_PIECES = 4
# Some of the likeliest pieces turn out to be the start of a word, or another spelling of one.
_SPARE_CANDIDATES = 3
_CAUSAL, _MASKED = ("ForCausalLM", "LMHeadModel"), ("ForMaskedLM", "ForPreTraining")


class _Vocabulary(NamedTuple):
    """Each piece's text, and whether it starts or continues a word."""

    texts: list[str]
    starts: Any
    continues: Any


class LanguageModel(Pretrained):
    def read_model(self, source: str) -> Any:
        import transformers

        config = transformers.AutoConfig.from_pretrained(source)
        saved_as = next(iter(config.architectures or ()), "")
        self.is_causal = saved_as.endswith(_CAUSAL) or type(config) not in transformers.MODEL_FOR_MASKED_LM_MAPPING
        if config.model_type == "xlnet" or config.is_encoder_decoder:
            raise ValueError(f"{source} is neither a masked nor a causal language model.")
        if not saved_as or saved_as.endswith(_CAUSAL + _MASKED):
            loader = transformers.AutoModelForCausalLM if self.is_causal else transformers.AutoModelForMaskedLM
            model, report = loader.from_pretrained(source, output_loading_info=True)
            if not report["missing_keys"] and _has_learnt(model):
                return model
        raise ValueError(
            f"{source} has no trained language-model head, so its words would be noise. Choose a checkpoint such as "
            "FacebookAI/roberta-base or openai-community/gpt2."
        )

    @cached_property
    def _vocabulary(self) -> _Vocabulary:
        """A piece is decoded after a word, which shows its leading space whatever the tokenizer's convention."""
        import torch

        tokenizer = self.tokenizer.backend_tokenizer
        anchor = tokenizer.encode("a", add_special_tokens=False).ids
        n_pieces, skipped = self.model.get_output_embeddings().out_features, len(tokenizer.decode(anchor))
        texts = [text[skipped:] for text in tokenizer.decode_batch([[*anchor, i] for i in range(n_pieces)])]
        starts = torch.tensor([text[:1] == " " and text[1:].isalnum() for text in texts])
        return _Vocabulary([text.strip() for text in texts], starts, torch.tensor([*map(str.isalnum, texts)]))

    def candidates(self, blanks: Sequence[Blank], n: int) -> list[Words]:
        """For each blank, at least the `n` likeliest words with their probabilities."""
        room = self.max_pieces(_MAX_PIECES) - _MAX_WORD_PIECES - 3
        sides = [[b[-_MAX_CHARACTERS:].rstrip() for b, _ in blanks], [after[:_MAX_CHARACTERS] for _, after in blanks]]
        befores, afters = (self.tokenizer(texts, add_special_tokens=False)["input_ids"] for texts in sides)
        if self.is_causal:
            start = next(i for i in (self.tokenizer.bos_token_id, self.tokenizer.eos_token_id, 0) if i is not None)
            rows, search = [[start, *before[-room:]] for before in befores], self._continue
        else:
            frame = Frame.of(self.tokenizer.backend_tokenizer, pair=False)
            first, last = ([piece for piece, _ in markers] for markers in (frame.start, frame.end))
            rows, search = [], self._fill
            for before, after in zip(befores, afters, strict=True):
                kept = after[: max(room // 2, room - len(before))]
                rows.append([*first, *before[len(kept) - room :], self.tokenizer.mask_token_id, *kept, *last])
        return by_length(rows, _BATCH_PIECES, lambda batch: search([rows[i] for i in batch], n))

    def _padded(self, rows: list[list[int]]) -> tuple[Any, Any]:
        import torch

        side = "left" if self.is_causal else "right"
        ids = torch.nn.utils.rnn.pad_sequence([*map(torch.tensor, rows)], True, -1, side)
        return ids.masked_fill(ids < 0, self.tokenizer.pad_token_id or 0), (ids >= 0).long()

    def _first_pieces(self, logits: Any, n: int) -> list[list[tuple[int, float]]]:
        best = (logits.softmax(-1) * self._vocabulary.starts).topk(min(n + _SPARE_CANDIDATES, logits.shape[-1]))
        rows = zip(best.indices.tolist(), best.values.tolist(), strict=True)
        return [[(piece, p) for piece, p in zip(*row, strict=True) if p] for row in rows]

    def _fill(self, rows: list[list[int]], n: int) -> list[Words]:
        """One mask stands for one piece, and the text goes on after it, so that piece is a whole word."""
        ids, mask = self._padded(rows)
        is_blank = ids == self.tokenizer.mask_token_id

        def keep_blanks(module: Any, inputs: Any, output: Any) -> None:
            if get_ident() == thread:
                output.last_hidden_state = output.last_hidden_state[is_blank][:, None]

        thread = get_ident()
        with self.model.base_model.register_forward_hook(keep_blanks):  # spares the head all other pieces
            logits = self.model(input_ids=ids, attention_mask=mask).logits[:, 0]
        return [Counter({self._vocabulary.texts[i]: p for i, p in row}) for row in self._first_pieces(logits, n)]

    def _continue(self, rows: list[list[int]], n: int) -> list[Words]:
        """A word's probability is that of its pieces, and then of anything that does not continue it."""
        import torch

        texts, _, continues = self._vocabulary
        ids, mask = self._padded(rows)
        positions = (mask.cumsum(1) - 1).clamp(min=0)
        output = self.model(ids, attention_mask=mask, position_ids=positions, use_cache=True, logits_to_keep=1)
        found: list[Words] = [Counter() for _ in rows]
        firsts = self._first_pieces(output.logits[:, -1], n)
        # The row of the cache, the blank, the last piece, the word so far and its probability.
        beams = [(i, i, piece, texts[piece], p) for i, row in enumerate(firsts) for piece, p in row]
        for _ in range(_MAX_WORD_PIECES):
            if not beams:
                break
            parents, pieces = torch.tensor([[parent, piece] for parent, _, piece, *_ in beams]).T
            output.cache.reorder_cache(parents)
            mask = torch.nn.functional.pad(mask[parents], (0, 1), value=1)
            state = {"position_ids": mask.sum(1, keepdim=True) - 1, "cache": output.cache}
            output = self.model(pieces[:, None], attention_mask=mask, use_cache=True, **state)
            going_on = output.logits[:, -1].softmax(-1) * continues
            for (_, blank, _, word, p), share in zip(beams, going_on.sum(1).tolist(), strict=True):
                found[blank][word] += p * max(1 - share, 0)
            floors = [own.most_common(n)[-1][1] if len(own) >= n else 0 for own in found]
            best = going_on.topk(2)
            beams = [
                (row, blank, piece, word + texts[piece], p * share)
                for row, (_, blank, _, word, p) in enumerate(beams)
                for piece, share in zip(best.indices[row].tolist(), best.values[row].tolist(), strict=True)
                if p * share > floors[blank]
            ]
        return found


def _has_learnt(model: Any) -> bool:
    """TinyBERT's checkpoint has a head that was never trained. Biases and scales start out all alike."""
    in_base = set(model.base_model.parameters())
    vectors = [weights for weights in model.parameters() if weights.ndim == 1]
    return any(weights.min() != weights.max() for weights in [w for w in vectors if w not in in_base] or vectors)

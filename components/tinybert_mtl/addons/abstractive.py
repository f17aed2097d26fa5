"""Writing a summary with a sequence-to-sequence model."""

from collections.abc import Mapping, Sequence
from typing import Any

from .pretrained import Pretrained, by_length

_MAX_PIECES, _BATCH_PIECES = 1024, 4096
MAX_SUMMARY_PIECES = 128
# No tokenizer needs more than this to fill the model's input.
_MAX_CHARACTERS = 20 * _MAX_PIECES


class Writer(Pretrained):
    """With `warm_start`, an encoder's checkpoint serves as both encoder and decoder, which must then be trained."""

    warm_start = False

    def read_model(self, source: str) -> Any:
        import transformers

        config = transformers.AutoConfig.from_pretrained(source)
        if config.is_encoder_decoder:
            return _with_quick_beams(transformers.AutoModelForSeq2SeqLM.from_pretrained(source))
        tokenizer = transformers.AutoTokenizer.from_pretrained(source)
        if type(config) not in transformers.MODEL_FOR_CAUSAL_LM_MAPPING or tokenizer.sep_token_id is None:
            raise ValueError(f"{source} is a {config.model_type} model, which cannot be both encoder and decoder.")
        if not self.warm_start:
            raise ValueError(
                f"{source} has no decoder. Give it one with `tinybert-mtl train FILE --kind summary --backbone "
                f"{source}`, or choose a sequence-to-sequence checkpoint such as google-t5/t5-small."
            )
        model = transformers.EncoderDecoderModel.from_encoder_decoder_pretrained(source, source)
        for settings in (model.config, model.generation_config):
            settings.decoder_start_token_id, settings.eos_token_id = tokenizer.cls_token_id, tokenizer.sep_token_id
            settings.pad_token_id = tokenizer.pad_token_id
        model.generation_config.no_repeat_ngram_size = 3
        return _with_quick_beams(model)

    @property
    def _task_settings(self) -> dict[str, Any]:
        """T5 keeps its prompt and its settings for summaries in its config."""
        return dict((getattr(self.model.config, "task_specific_params", None) or {}).get("summarization", {}))

    def input_pieces(self, texts: Sequence[str]) -> list[list[int]]:
        prompts = [self._task_settings.get("prefix", "") + text[:_MAX_CHARACTERS] for text in texts]
        return self.tokenizer(prompts, truncation=True, max_length=self.max_pieces(_MAX_PIECES))["input_ids"]

    def padded(self, rows: Sequence[Sequence[int]]) -> Any:
        return self.tokenizer.pad({"input_ids": rows}, return_tensors="pt").to(self.model.device)

    def summaries(self, texts: Sequence[str], generation: Mapping[str, Any]) -> list[str]:
        """A text shorter than the shortest summary would be padded out with inventions, so it stays as it is."""
        settings = {key: value for key, value in self._task_settings.items() if key != "prefix"} | dict(generation)
        defaults = self.model.generation_config
        if not ({"max_length", "max_new_tokens"} & settings.keys() or defaults.max_length or defaults.max_new_tokens):
            settings["max_new_tokens"] = MAX_SUMMARY_PIECES
        shortest = settings.get("min_length", defaults.min_length) or 0
        rows = self.input_pieces(texts)
        long = [i for i, row in enumerate(rows) if len(row) > shortest]

        def write(batch: list[int]) -> list[str]:
            output = self.model.generate(**self.padded([rows[long[i]] for i in batch]), **settings)
            return self.tokenizer.batch_decode(output, skip_special_tokens=True)

        written = dict(zip(long, by_length([rows[i] for i in long], _BATCH_PIECES, write), strict=True))
        return [written.get(i, text).strip() for i, text in enumerate(texts)]


def _with_quick_beams(model: Any) -> Any:
    model._reorder_cache = _reorder_beams  # the hook of transformers' beam search
    return model


def _reorder_beams(cache: Any, beams: Any) -> Any:
    """A text's beams all attend to the same input, so its keys and values need not be copied at every step."""
    cache.self_attention_cache.reorder_cache(beams)
    return cache

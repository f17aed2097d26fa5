"""Words that could stand in each other's place, from a backbone's own word embeddings."""

import torch
from spacy.lang.en.stop_words import STOP_WORDS

from ..data.variants import NearWords
from ..encoders.pytorch import TorchEngine

_N_NEAR = 12
_SEARCH_ROWS = 2000


def near_words(backbone: str) -> NearWords:
    """Function words stay as they are, and replace no others."""
    engine = TorchEngine(backbone, window=8)
    engine.initialize()
    candidates = {engine.tokenizer.decode([i]).strip() for i in range(len(engine.tokenizer))} - STOP_WORDS
    pieces = {
        word: engine.tokenizer.encode(f" {word}", add_special_tokens=False)
        for word in sorted(candidates)
        if word.isascii() and word.isalpha() and word.islower() and len(word) > 2
    }
    words = [word for word, ids in pieces.items() if len(ids) == 1]
    vectors = engine.network.transformer.get_input_embeddings().weight.detach()[[pieces[word][0] for word in words]]
    units = torch.nn.functional.normalize(vectors - vectors.mean(dim=0))
    k = min(_N_NEAR + 1, len(words))
    nearest = torch.cat([(rows @ units.T).topk(k).indices[:, 1:] for rows in units.split(_SEARCH_ROWS)])
    return {word: [words[i] for i in indices] for word, indices in zip(words, nearest.tolist(), strict=True)}

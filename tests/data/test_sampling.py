import random
from collections import Counter
from itertools import islice

import pytest
import spacy

import toys
from tinybert_mtl.data import corpus as corpus_module
from tinybert_mtl.data.augment import varied_example
from tinybert_mtl.data.corpus import Corpus, write_corpus
from tinybert_mtl.data.sampling import POOL_SIZE, Mixture, sampling_shares
from tinybert_mtl.data.shipped import SLOTS
from tinybert_mtl.data.splits import Splits


@pytest.mark.parametrize(
    ("exponent", "boosts", "small"), [(1, {}, 0.1), (0.5, {}, 0.25), (0, {}, 0.5), (1, {"small": 9}, 0.5)]
)
def test_sampling_shares(exponent, boosts, small):
    assert sampling_shares({"small": 100, "large": 900}, exponent, boosts)["small"] == pytest.approx(small)


def test_an_epoch_draws_each_doc_once_across_shards(tmp_path, monkeypatch):
    monkeypatch.setattr(corpus_module, "SHARD_SIZE", 300)
    records = [toys.sentiment(str(i), "neutral") for i in range(POOL_SIZE // 2)]
    write_corpus(tmp_path, {"numbers": Splits(records, [], [])}, SLOTS, {})
    mixture = Mixture(Corpus(tmp_path), spacy.blank("en"), {"numbers": 1.0}, seed=0, swap=True)
    _, pool = next(mixture.batches((0, 0), POOL_SIZE, len))
    assert Counter(example.text for example in pool) == {record.texts[0]: 2 for record in records}


def test_batches_mix_sets_fit_their_size_and_can_start_anywhere(corpus):
    def batches(start):
        mixture = Mixture(Corpus(corpus), spacy.blank("en"), {"reviews": 0.5, "visits": 0.5}, seed=0, swap=True)
        return ((position, [eg.predicted for eg in batch]) for position, batch in mixture.batches(start, 2000, len))

    whole = list(islice(batches((0, 0)), 16))
    assert all(len(docs) * max(map(len, docs)) <= 2000 for _, docs in whole)
    assert any({"visits" in doc.text.lower() for doc in docs} == {True, False} for _, docs in whole)
    for (position, docs), (expected, expected_docs) in zip(batches(whole[11][0]), whole[11:], strict=False):
        assert (position, [doc.text for doc in docs]) == (expected, [doc.text for doc in expected_docs])


def test_examples_vary_in_case_and_keep_gold_off_the_input():
    nlp, rng = spacy.blank("en"), random.Random(0)
    docs = [toys.sentiment("the straße is good", "positive").to_doc(nlp, SLOTS)]
    examples = [varied_example(nlp, docs, 0, rng, swap=True) for _ in range(200)]
    assert {"the straße is good", "The straße is good", "THE straße IS GOOD"} <= {eg.predicted.text for eg in examples}
    assert all(eg.reference.cats["positive"] and not eg.predicted.cats for eg in examples)

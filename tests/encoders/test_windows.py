from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from spacy.tokens import Doc
from tokenizers import Tokenizer

from tinybert_mtl.docs import make_pair
from tinybert_mtl.encoders.pieces import MAX_TOKEN_PIECES, Piecer
from tinybert_mtl.encoders.windows import Windows, pair_windows, text_windows


@pytest.fixture(scope="module")
def piecer(nlp):
    return nlp.get_pipe("transformer").engine.piecer


@given(st.integers(0, 500), st.integers(6, 60), st.sets(st.integers(1, 500)))
def test_text_windows_cover_every_piece_at_linear_cost(length, room, breaks):
    windows = list(text_windows(0, length, room, sorted(breaks)))
    assert {i for window in windows for i in window} == set(range(length))
    assert all(0 < len(window) <= room for window in windows)
    assert sum(map(len, windows)) <= 2 * length


def test_a_window_ends_at_a_sentence_break():
    assert list(text_windows(0, 15, 10, [2, 8])) == [range(8), range(8, 15)]


@given(st.integers(1, 400), st.integers(1, 400), st.integers(5, 60))
def test_pair_windows_cover_both_texts(n_first, n_second, room):
    first, second = range(n_first), range(1000, 1000 + n_second)
    windows = list(pair_windows(first, second, room))
    assert {i for a, _ in windows for i in a} == set(first)
    assert {i for _, b in windows for i in b} == set(second)
    assert all(len(a) + len(b) <= room for a, b in windows)
    assert len(windows) == 1 or n_first + n_second > room


def test_a_pair_is_one_sequence_with_segment_ids(nlp, piecer):
    pair = make_pair(nlp.vocab, nlp.make_doc("the film"), nlp.make_doc("good"))
    (batch,) = Windows([pair], piecer, 128).tight_batches(512)
    reference = Tokenizer.from_str(piecer.tokenizer_json).encode("the film", "good")
    assert batch.ids.tolist() == [reference.ids]
    assert batch.segments.tolist() == [[0, 0, 0, 0, 1, 1]]


def test_a_typed_separator_is_text(nlp, piecer):
    ids = piecer([Doc(nlp.vocab, words=["[SEP]", "[CLS]"])]).ids
    assert len(ids) > 2
    assert not {piece for piece, _ in piecer.text_frame.start + piecer.text_frame.end} & set(ids)


def test_padding_and_truncation_stored_in_the_tokenizer_are_ignored(nlp, piecer):
    tokenizer = Tokenizer.from_str(piecer.tokenizer_json)
    tokenizer.enable_padding(length=128)
    tokenizer.enable_truncation(3)
    assert Piecer(tokenizer.to_str()).count(nlp.make_doc("abcdef")) == 6


@pytest.mark.parametrize(
    ("word", "n_pieces"), [*((w, 0) for w in "\u200b\ufe0f\ufffd\n"), ("\\" * 600, MAX_TOKEN_PIECES)]
)
def test_pieces_of_odd_tokens(nlp, piecer, word, n_pieces):
    assert piecer.count(Doc(nlp.vocab, words=[word])) == n_pieces


@given(st.lists(st.text("ab .\n\u200b", max_size=60), min_size=1, max_size=4), st.booleans())
def test_unpool_is_the_gradient_of_pool(nlp, piecer, texts, tight):
    docs = [nlp.make_doc(text) for text in texts]
    windows = Windows(docs, piecer, 12)
    batches = list(windows.tight_batches(40) if tight else windows.packed_batches(40))
    rng = np.random.default_rng(0)
    states = [rng.normal(size=(*batch.ids.shape, 3)).astype("f") for batch in batches]
    pooled = windows.pool(batches, states, 3)
    assert [len(rows) for rows in windows.token_rows(pooled)] == [len(doc) for doc in docs]
    d_vectors = rng.normal(size=pooled.shape).astype("f")
    forward = (pooled * d_vectors).sum()
    backward = sum((state * d).sum() for state, d in zip(states, windows.unpool(batches, d_vectors), strict=True))
    assert forward == pytest.approx(backward, abs=1e-3)


def test_packed_batches_hold_every_piece_once_in_few_shapes_with_little_padding(nlp, piecer):
    docs = [Doc(nlp.vocab, words=["the"] * length) for length in range(1, 127) for _ in range(3)]
    batches = list(Windows(docs, piecer, 128).packed_batches(512))
    places = np.concatenate([batch.places[batch.mask] for batch in batches])
    assert Counter(places.tolist()) == Counter(place for doc in docs for place in range(len(doc) + 2))
    assert len(places) > 0.9 * sum(batch.ids.size for batch in batches)
    assert {batch.ids.shape[1] for batch in batches} <= set(range(16, 129, 16))
    assert {len(batch.ids) for batch in batches} <= {1, 2, 4, 8, 16}


@pytest.mark.parametrize(("lengths", "shape"), [([20, 19, 18, 18], (4, 22)), ([62, 30, 14, 14], (2, 64))])
def test_training_packs_windows_only_if_their_lengths_differ_much(nlp, piecer, lengths, shape):
    docs = [Doc(nlp.vocab, words=["the"] * length) for length in lengths]
    (batch,) = Windows(docs, piecer, 128).tight_batches(2048)
    assert batch.ids.shape == shape
    assert batch.mask.sum() == sum(lengths) + 2 * len(lengths)

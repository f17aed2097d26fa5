import numpy as np
import pytest
import spacy
import torch
import transformers

import toys
from tinybert_mtl.docs import make_pair
from tinybert_mtl.encoders.listener import SUMMARY
from tinybert_mtl.encoders.network import MODEL_TYPES
from tinybert_mtl.release.export import to_int8

ON_SUMMARY = {"model": {"tok2vec": {"channel": "summary"}}}


@pytest.fixture(scope="module", params=MODEL_TYPES)
def family(request, tmp_path_factory):
    return toys.save_family(tmp_path_factory.mktemp("family") / request.param, request.param)


def test_states_agree_with_transformers(family):
    nlp = toys.assemble(family, ("mtl_regressor", "similarity", ON_SUMMARY))
    toys.fit(nlp, toys.examples(nlp, "pairs"), 0)
    nlp.get_pipe("transformer").engine.bf16 = False
    tokenizer, model = (
        transformers.AutoTokenizer.from_pretrained(family),
        transformers.AutoModel.from_pretrained(family),
    )
    texts = "the film, good", "the book is bad."
    *docs, _ = nlp.pipe(
        [texts[0], make_pair(nlp.vocab, *map(nlp.make_doc, texts)), "a longer text pads the others " * 3]
    )
    for doc, given in zip(docs, (texts[:1], texts), strict=True):
        if family.name == "gpt2":
            given = ("".join(text + tokenizer.eos_token for text in given),)
        inputs = tokenizer(
            *given, return_tensors="pt", return_token_type_ids=family.name in ("bert", "albert", "xlnet")
        )
        with torch.no_grad():
            states = model(**inputs).last_hidden_state[0].numpy()
        np.testing.assert_allclose(doc.user_data[SUMMARY][0], states[-(family.name in ("xlnet", "gpt2"))], atol=1e-4)
        last_piece = np.flatnonzero(~np.isin(inputs["input_ids"][0], tokenizer.all_special_ids))[-1]
        if doc[-1].text == ".":
            np.testing.assert_allclose(doc.tensor[-1], states[last_piece], atol=1e-4)


def test_windows_that_share_a_row_do_not_see_each_other(family):
    nlp = toys.assemble(family)
    nlp.initialize()
    engine = nlp.get_pipe("transformer").engine
    engine.bf16 = False
    docs = [*map(nlp.make_doc, ["the film", "a bad book", "good"])]
    docs.append(make_pair(nlp.vocab, *docs[1:]))
    windows, _ = engine.plan(docs)
    (packed,) = windows.packed_batches(512)
    assert len(packed.ids) == 1
    together = windows.pool([packed], engine.run([packed], embeddings=False), engine.width)
    channels = {"tokens": windows.token_rows(together), "summary": windows.summary_rows(together)}
    for i, doc in enumerate(docs):
        for channel, (alone,) in engine.submit([doc], list(channels))().items():
            np.testing.assert_allclose(channels[channel][i], alone, atol=1e-4)


def test_it_learns_saves_and_exports(family, tmp_path):
    nlp = toys.assemble(family, ("mtl_ner", "ner"))
    examples = toys.examples(nlp, "visits")
    toys.fit(nlp, examples, 30)
    assert all(weights.grad is None for weights in nlp.get_pipe("transformer").engine.network.parameters())
    nlp.to_disk(tmp_path)
    exported = to_int8(trained := spacy.load(tmp_path), [example.predicted for example in examples])
    assert [(ent.text, ent.label_) for ent in exported("Li Wei visits Oslo.").ents] == [
        ("Li Wei", "PER"),
        ("Oslo", "LOC"),
    ]
    long = "Omar visits Paris. " * 60
    assert np.corrcoef(trained(long).tensor.ravel(), exported(long).tensor.ravel())[0, 1] > 0.9


def test_lower_layers_stand_deeper(family):
    nlp = toys.assemble(family)
    nlp.initialize()
    network = nlp.get_pipe("transformer").engine.network
    depths = network.depths()
    assert set(depths.values()) == ({0, 1} if family.name == "albert" else {0, 1, 2})
    assert depths[network.transformer.get_input_embeddings().weight] == max(depths.values())


def test_cleaning_hides_clutter_from_the_encoder(backbone):
    nlp = spacy.blank("en")
    nlp.add_pipe("mtl_encoder", config={"model": {"backbone": str(backbone), "clean_tweets": True}})
    nlp.add_pipe("mtl_textcat", "sentiment").add_label("x")
    nlp.initialize()
    doc = nlp("@omar the film &amp; 1,200 <br> is good!!! https://t.co/x")
    assert [token.text for token, row in zip(doc, doc.tensor, strict=True) if row.any()] == [
        "the",
        "film",
        "is",
        "good",
    ]
    assert nlp("12:30 !")._.sentiment is None

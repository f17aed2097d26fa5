import pytest
import spacy
import torch
from spacy.training import Example

import toys

TRANSFORMER_LISTENER = {
    "@architectures": "spacy-transformers.TransformerListener.v1",
    "pooling": {"@layers": "reduce_mean.v1"},
}
TOK2VEC_LISTENER = {"@architectures": "spacy.Tok2VecListener.v1", "width": 32}


@pytest.mark.parametrize("listener", [TRANSFORMER_LISTENER, TOK2VEC_LISTENER])
def test_a_stock_component_trains_on_our_encoder(backbone, tmp_path, listener):
    nlp = toys.assemble(
        backbone, ("tagger", "tagger", {"model": {"@architectures": "spacy.Tagger.v2", "tok2vec": listener}})
    )
    examples = [Example.from_dict(nlp.make_doc(""), {}), *toys.examples(nlp, "visits")]
    toys.fit(nlp, examples, 20)
    assert nlp.get_pipe("transformer").engine.network.shapes.any()
    nlp.to_disk(tmp_path)
    assert [token.tag_ for token in spacy.load(tmp_path)("Omar visits Oslo.")] == ["NNP", "VBZ", "NNP", "."]


def test_our_heads_train_on_the_stock_transformer(backbone, corpus, tmp_path):
    config = toys.ROOT / "configs" / "stock_transformer.cfg"
    more = {"training.optimizer.learn_rate": 0.005, "corpora.train.boosts": {"pairs": 0}}
    nlp = spacy.load(toys.run_training(backbone, corpus, tmp_path, steps=120, every=120, config=config, **more))
    assert nlp.get_pipe_meta("transformer").factory == "transformer"
    assert nlp("the film is great")._.sentiment.label == "positive"
    assert [(ent.text, ent.label_) for ent in nlp("Omar visits Oslo.").ents] == [("Omar", "PER"), ("Oslo", "LOC")]
    assert [doc._.sentiment for doc in nlp.pipe(["", " ", "good"])][:2] == [None, None]
    with nlp.select_pipes(disable="transformer"), pytest.raises(ValueError, match="without its encoder"):
        nlp("the film is great")


def test_the_stock_transformer_learns_when_our_last_head_has_no_labels(backbone):
    nlp = spacy.blank("en")
    transformer = nlp.add_pipe("transformer", config={"model": {"name": str(backbone)}})
    for factory, name in [("mtl_textcat", "sentiment"), ("mtl_ner", "ner")]:
        nlp.add_pipe(factory, name, config={"model": {"tok2vec": TRANSFORMER_LISTENER}})
    optimizer = nlp.initialize(lambda: toys.examples(nlp))
    optimizer.L2 = 0.0
    weights = transformer.model.transformer.encoder.layer[0].output.dense.weight
    before = weights.clone()
    for _ in range(3):
        nlp.update(toys.examples(nlp, "reviews"), sgd=optimizer)
    assert not torch.equal(weights, before)

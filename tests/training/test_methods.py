"""The methods of the TinyBERT paper, each against its formula."""

import math

import numpy as np
import pytest
import spacy
import torch
import transformers
from spacy.training.initialize import init_nlp
from torch.nn import functional

import toys
from tinybert_mtl.docs import lesson_key
from tinybert_mtl.heads.losses import distilled_cross_entropy, supervised_contrastive
from tinybert_mtl.release.export import to_int8
from tinybert_mtl.training.balance import Dynamic, MovingAverage, Uncertainty
from tinybert_mtl.training.configs import with_settings

RNG = np.random.default_rng(0)


def listener(channel):
    return {"model": {"tok2vec": {"channel": channel}}}


def test_dynamic_weights():
    assert Dynamic().weights({"a": 1.0, "b": 2.0, "c": 6.0}) == pytest.approx({"a": 3, "b": 1.5, "c": 0.5})


def test_moving_average_weights():
    balance = MovingAverage()
    assert balance.weights({"a": 2.0}) == {"a": 0.5}
    assert balance.weights({"a": 1.0, "b": 4.0}) == pytest.approx({"a": 1 / (0.02 * 1 + 0.98 * 2), "b": 0.25})


def test_uncertainty_weights_follow_gradient_descent_on_kendalls_loss():
    balance, log_variance = Uncertainty(), torch.zeros((), requires_grad=True)
    optimizer = torch.optim.SGD([log_variance], lr=0.02)
    for loss in RNG.uniform(0.1, 3, 50):
        assert balance.weights({"a": loss})["a"] == pytest.approx(math.exp(-log_variance.item()), rel=1e-4)
        optimizer.zero_grad()
        (torch.exp(-log_variance) * loss + log_variance / 2).backward()
        optimizer.step()


def test_a_balance_scales_each_heads_gradient_by_this_steps_weight(backbone):
    def gradients(balance):
        pipes = ("mtl_textcat", "sentiment"), ("mtl_ner", "ner")
        nlp = toys.assemble(backbone, *pipes, trainer={"loss_balance": balance, "by_share": False})
        examples = toys.examples(nlp, "reviews", "visits")
        toys.fit(nlp, examples, 0)
        losses = nlp.update(examples, sgd=False)
        return losses, {name: nlp.get_pipe(name).model.layers[1].get_grad("b") for _, name in pipes}

    (losses, fixed), (_, dynamic) = gradients("fixed"), gradients("dynamic")
    assert (losses["sentiment"], losses["ner"]) == pytest.approx((math.log(3), math.log(9)))
    for name, gradient in fixed.items():
        weight = (losses["sentiment"] + losses["ner"]) / (2 * losses[name])
        np.testing.assert_allclose(dynamic[name], gradient * weight, rtol=1e-4, atol=1e-8)


@pytest.mark.parametrize("balance", ["dynamic", "moving_average", "uncertainty"])
def test_heads_learn_under_each_balance(backbone, balance):
    nlp = toys.assemble(backbone, ("mtl_tagger", "tagger"), ("mtl_ner", "ner"), trainer={"loss_balance": balance})
    toys.fit(nlp, toys.examples(nlp, "visits"), 40)
    assert nlp.evaluate(toys.examples(nlp, "visits"))["ents_f"] == 1


def test_the_contrastive_loss_is_khoslas():
    vectors, classes = RNG.normal(size=(6, 5)).astype("f"), np.array([0, 0, 0, 1, 1, 2])
    z = torch.tensor(vectors, requires_grad=True)
    scaled = functional.cosine_similarity(z[:, None], z[None], dim=-1) / 0.3
    terms = []
    for i in range(5):  # the last row has no partner
        others = [a for a in range(6) if a != i]
        partners = [p for p in others if classes[p] == classes[i]]
        terms.append(-sum(scaled[i, p] - scaled[i, others].logsumexp(0) for p in partners) / len(partners))
    (expected := sum(terms) / 5).backward()
    loss, gradient = supervised_contrastive(vectors, classes, 0.3)
    assert loss == pytest.approx(expected.item(), rel=1e-4)
    np.testing.assert_allclose(gradient, z.grad, atol=1e-5)


def test_the_contrastive_pipe_alone_draws_a_class_together(backbone):
    pipes = ("mtl_textcat", "sentiment", {"weight": 0.0}), ("mtl_contrastive", "alike", {"head": "sentiment"})
    nlp = toys.assemble(backbone, *pipes)
    examples = toys.examples(nlp, "reviews")
    toys.fit(nlp, examples, 60)
    good = nlp("the film is good")
    assert good.similarity(nlp("the meal is great")) > good.similarity(nlp("the film is bad")) + 0.2
    assert to_int8(nlp, [example.predicted for example in examples]).pipe_names == ["transformer", "sentiment"]


def test_the_logit_term_is_hintons():
    student, teacher = (torch.tensor(RNG.normal(size=(4, 3)), requires_grad=True) for _ in range(2))
    softened = functional.log_softmax(student / 2, -1), functional.softmax(teacher / 2, -1)
    (expected := 4 * functional.kl_div(*softened, reduction="batchmean")).backward()
    loss, gradient = distilled_cross_entropy(student.detach().numpy(), teacher.softmax(-1).detach().numpy(), 2)
    assert loss == pytest.approx(expected.item())
    np.testing.assert_allclose(gradient, student.grad, atol=1e-7)


def test_the_three_terms_of_distillation_have_their_weights(backbone):
    pipes = [
        ("mtl_textcat", "sentiment"),
        ("mtl_imitation", "embedding", {"weight": 2.0, **listener("embeddings")}),
        ("mtl_imitation", "hidden", {"weight": 3.0}),
    ]
    nlp = toys.assemble(backbone, *pipes, trainer={"logit_weight": 5.0})
    nlp.get_pipe("embedding").cfg["width"] = nlp.get_pipe("hidden").cfg["width"] = 7
    toys.fit(nlp, toys.examples(nlp, "reviews"), 0)
    nlp.get_pipe("transformer").engine.bf16 = False
    (example, *_), wanted = toys.examples(nlp, "visits"), RNG.normal(size=(5, 7)).astype("f")
    lessons = {"sentiment": np.float32([0.5, 0.5, 0]), "embedding": wanted, "hidden": wanted}
    example.predicted.user_data.update({lesson_key(name): rows for name, rows in lessons.items()})
    losses = nlp.update([example], sgd=False)
    assert losses["sentiment"] == pytest.approx(5 * math.log(1.5))
    states = reference(backbone, example.text).hidden_states
    for name, weight, state in (("embedding", 2, states[0]), ("hidden", 3, states[-1])):
        assert losses[name] == pytest.approx((wanted**2).mean())
        expected = weight * -2 * wanted.T @ state[0, 1:-1].numpy() / wanted.size
        np.testing.assert_allclose(nlp.get_pipe(name).model.layers[1].get_grad("W"), expected, atol=1e-4)


def reference(backbone, *texts):
    inputs = transformers.AutoTokenizer.from_pretrained(backbone)(*texts, return_tensors="pt")
    with torch.no_grad():
        return transformers.AutoModel.from_pretrained(backbone)(**inputs, output_hidden_states=True)


def test_the_papers_step_sums_three_plain_losses(backbone, tmp_path):
    corpus = toys.save_corpus(tmp_path / "corpus", opinions=toys.OPINION_ROWS)
    paths = {"paths.backbone": str(backbone), "paths.corpus": str(corpus), "paths.output": str(tmp_path)}
    config = with_settings(toys.ROOT / "configs/paper.cfg", paths, {"vars.sets": ["opinions", "pairs"]})
    nlp = init_nlp(config)
    read = spacy.registry.resolve({"reader": nlp.config.interpolate()["corpora"]["train"]})["reader"]
    batch = [example for _, example in zip(range(32), read(nlp), strict=False)]
    scores = [score for example in batch for score in example.reference.user_data.values()]
    losses = nlp.update(batch, sgd=False)
    assert len(scores) == 16
    assert (losses["sentiment"], losses["paraphrase"]) == pytest.approx([math.log(2)] * 2)
    assert losses["similarity"] == pytest.approx(np.mean((np.array(scores) - 2.5) ** 2))
    network = nlp.get_pipe("transformer").engine.network
    assert network.transformer.get_input_embeddings().weight.grad is not None
    assert network.shapes.grad is None

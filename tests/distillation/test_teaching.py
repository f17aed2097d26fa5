import numpy as np
import pytest
import spacy
import torch
import transformers

import toys
from tinybert_mtl import compare
from tinybert_mtl.data.corpus import Corpus
from tinybert_mtl.data.records import Record
from tinybert_mtl.distillation.prune import Shape, prune
from tinybert_mtl.distillation.teach import teach
from tinybert_mtl.heads.biluo import from_iob
from tinybert_mtl.training.configs import train_config, with_settings

HEADS = ["sentiment", "paraphrase", "similarity", "tagger", "pos", "ner"]


@pytest.fixture(scope="module")
def taught_corpus(tmp_path_factory):
    plain = {f"plain_{name}": [Record(row.texts, {}) for row in rows] for name, rows in toys.RECORDS.items()}
    return toys.save_corpus(tmp_path_factory.mktemp("corpus"), **plain)


@pytest.fixture
def configure(backbone, taught_corpus, tmp_path):
    def config(teachers, **more):
        settings = toys.settings(backbone, taught_corpus, tmp_path / "run", steps=400, every=400)
        own = {"teachers": teachers, "paths.lessons": str(tmp_path / "lessons")}
        return with_settings(toys.CONFIG, settings, own, more)

    return config


def test_a_student_learns_from_lessons_alone(configure, exported, tmp_path):
    config = configure(
        {head: {"source": str(exported)} for head in HEADS},
        **{"corpora.train.sets": [f"plain_{name}" for name in toys.RECORDS]},
    )
    teach(config)
    train_config(config)
    student, teacher = spacy.load(tmp_path / "run/latest/best"), spacy.load(exported)
    assert student("the film is awful")._.sentiment.label == "negative"
    assert toys.annotations(student("Li Wei visits Oslo."))[1:] == toys.annotations(teacher("Li Wei visits Oslo."))[1:]
    assert compare(student, "the film", "the film is here").similarity > 4
    assert str(exported) not in str(student.meta)


def test_lessons_are_cached_and_never_stale(configure, trained, exported, tmp_path):
    config, path = configure({"ner": {"source": str(exported)}}), tmp_path / "lessons/ner/visits/0.npy"
    with pytest.raises(ValueError, match="tinybert-mtl teach"):
        train_config(config)
    config.to_disk(tmp_path / "config.cfg", interpolate=False)
    assert not toys.command("teach", tmp_path / "config.cfg", "--paths.output", "elsewhere")[0]
    first, written = np.load(path), path.stat().st_mtime_ns
    (tmp_path / "lessons/ner/reviews/0.npy").unlink()
    with pytest.raises(ValueError, match="unfinished"):
        train_config(config)
    teach(config)
    assert path.stat().st_mtime_ns == written
    other = configure({"ner": {"source": str(trained)}})
    with pytest.raises(ValueError, match="another corpus or teacher"):
        train_config(other)
    teach(other)
    assert not np.array_equal(np.load(path), first)


def checkpoint(backbone, folder, kind, labels):
    torch.manual_seed(0)
    model = kind.from_pretrained(backbone, id2label=dict(enumerate(labels)), initializer_range=0.3).eval()
    model.save_pretrained(folder)
    (tokenizer := transformers.AutoTokenizer.from_pretrained(backbone)).save_pretrained(folder)

    def run(*texts):
        with torch.no_grad():
            return model(**tokenizer(*texts, return_tensors="pt"), output_hidden_states=True)

    return {"source": str(folder)}, run


def test_checkpoints_teach_what_transformers_computes(configure, backbone, tmp_path):
    texts, tokens = transformers.AutoModelForSequenceClassification, transformers.AutoModelForTokenClassification
    sentiment, run_sentiment = checkpoint(backbone, tmp_path / "a", texts, ["POSITIVE", "NEGATIVE"])
    similarity, run_similarity = checkpoint(backbone, tmp_path / "b", texts, ["LABEL_0"])
    tagger, run_tagger = checkpoint(backbone, tmp_path / "c", tokens, ["VBZ", "NNP", "."])
    entities, _ = checkpoint(backbone, tmp_path / "d", tokens, ["O", "B-PER", "I-PER"])
    teachers = {"sentiment": sentiment, "similarity": similarity, "tagger": tagger, "ner": entities, "hidden": tagger}
    config = configure(teachers, **{"components.hidden": {"factory": "mtl_imitation"}})
    config["nlp"]["pipeline"].insert(-1, "hidden")
    teach(config)

    def lesson(pipe, name):
        return np.load(tmp_path / "lessons" / pipe / name / "0.npy")

    positive, negative = run_sentiment("the film is bad").logits.softmax(-1)[0]
    np.testing.assert_allclose(lesson("sentiment", "reviews")[0], [negative, np.nan, positive], atol=0.02)
    assert lesson("similarity", "pairs")[0, 0] == pytest.approx(
        run_similarity("the film", "the film is here").logits.item(), abs=0.05
    )
    output = run_tagger("Anna Berg visits Paris.")
    np.testing.assert_allclose(lesson("tagger", "visits")[:5], output.logits.softmax(-1)[0, 1:-1].flip(-1), atol=0.03)
    np.testing.assert_allclose(lesson("hidden", "visits")[:5], output.hidden_states[-1][0, 1:-1], atol=0.1)
    np.testing.assert_allclose(np.nansum(lesson("ner", "visits"), axis=1), 1, atol=0.01)


@pytest.mark.parametrize("tags", [["B-X", "I-X", "I-X", "B-X", "O", "B-X"], ["I-X", "I-X", "I-X", "B-X", "O", "I-X"]])
def test_iob_probabilities_become_biluo(tags):
    names = ["O", "B-X", "I-X"]
    probabilities, biluo = from_iob(np.eye(3)[[names.index(tag) for tag in tags]], names)
    assert [biluo[i] for i in probabilities.argmax(axis=1)] == ["B-X", "I-X", "L-X", "U-X", "O", "U-X"]


def test_unfit_teachers_are_refused(configure, backbone, exported, tmp_path):
    unnamed, _ = checkpoint(backbone, tmp_path / "a", transformers.AutoModelForSequenceClassification, ["L0", "L1"])
    cases = {
        "not fine-tuned": {"sentiment": {"source": str(backbone)}},
        "with `labels`": {"sentiment": unnamed},
        "no head 'tagger' of the kind": {"ner": {"source": str(exported), "head": "tagger"}},
        "names no pipe": {"sentimnet": unnamed},
        "leaves no set": {"sentiment": {**unnamed, "sets": ["pairs"]}},
    }
    for message, teachers in cases.items():
        with pytest.raises(ValueError, match=message):
            teach(configure(teachers))
    teach(configure({"sentiment": {**unnamed, "labels": ["negative", "positive"]}}))


def test_pruning_keeps_what_matters(corpus, tmp_path):
    nlp = toys.assemble(toys.save_backbone(tmp_path / "large", layers=2))
    nlp.initialize()
    engine = nlp.get_pipe("transformer").engine
    engine.bf16 = False
    idle, busy = engine.network.transformer.encoder.layer
    with torch.no_grad():
        for module in (idle.attention.output.dense, idle.output.dense):
            module.weight.zero_()
        busy.output.dense.weight.mul_(50)[:, ::2] = 0
    docs = list(Corpus(corpus).sample(nlp.vocab, 30))
    prune(nlp, docs, Shape(1, 32, 32), tmp_path / "small")
    student = toys.assemble(tmp_path / "small")
    student.initialize()
    student.get_pipe("transformer").engine.bf16 = False
    np.testing.assert_allclose(student("the film is good").tensor, nlp("the film is good").tensor, atol=1e-3)
    assert student.meta["backbone"] == "large, cut to 1x32x32"
    assert prune(nlp, docs, None, tmp_path / "small").layers == 2
    assert Shape(6, 384, 1536).slimmer(32) == (6, 320, 480)
    prune(nlp, docs, Shape(2, 16, 8), tmp_path / "small")
    assert transformers.AutoModel.from_pretrained(tmp_path / "small").config.num_attention_heads == 1
    with pytest.raises(ValueError, match="16 divides"):
        prune(nlp, docs, Shape(2, 20, 8), tmp_path / "small")

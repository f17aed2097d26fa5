from collections import Counter

import pytest
import spacy
import torch
import transformers

import toys
from tinybert_mtl import next_words, next_words_many
from tinybert_mtl.data.references import last_word_records


def save_model(folder, *, causal, learnt=True):
    """BERT's word pieces under either kind of model."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(toys.save_family(folder / "plain", "bert"))
    sizes = {"vocab_size": len(tokenizer), "hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    if causal:
        model = transformers.GPT2LMHeadModel(transformers.GPT2Config(**sizes))
    else:
        model = transformers.BertForMaskedLM(transformers.BertConfig(**sizes, intermediate_size=16))
    for weights in model.parameters() if learnt else model.base_model.parameters():
        weights.data += torch.randn_like(weights) * 0.4
    for part in (model, tokenizer):
        part.save_pretrained(folder)
    return str(folder), model.eval(), tokenizer


def predictor(*checkpoints, **config):
    nlp = spacy.blank("en")
    nlp.add_pipe("mtl_next_word", config={"checkpoints": list(checkpoints), **config})
    return nlp


def test_a_masked_model_gives_whole_words_with_its_own_probabilities(tmp_path):
    folder, model, tokenizer = save_model(tmp_path, causal=False)
    probabilities = model(**tokenizer("the [MASK] is good", return_tensors="pt")).logits[0, 2].softmax(0)
    words = Counter({word: probabilities[i].item() for word, i in tokenizer.vocab.items() if word.isalnum()})
    found, at_end, with_stop, long, empty = next_words_many(
        predictor(folder),
        ["the ___ is good", "the film is", "the film is ____.", "bad " * 9000 + "___ " + "a " * 900, ""],
    )
    assert dict(found) == pytest.approx(dict(words.most_common(5)), rel=1e-4)
    assert dict(at_end) == pytest.approx(dict(with_stop))
    assert (len(long), empty) == (5, None)


def test_a_causal_model_scores_a_word_by_its_pieces_and_its_end(tmp_path):
    folder, model, tokenizer = save_model(tmp_path, causal=True)
    goes_on = [i for piece, i in tokenizer.vocab.items() if piece.startswith("##")]
    found = next(next_words_many(predictor(folder, n=60), ["the film is", "the film is good today omar visits"]))
    assert len(found) == 60
    for word, score in found:
        if word in tokenizer.vocab or len(word) == 2:
            ids = [0, *tokenizer(f"the film is {word}", add_special_tokens=False)["input_ids"]]
            steps = model(torch.tensor([ids])).logits[0].softmax(-1)
            expected = steps[range(3, len(ids) - 1), ids[4:]].prod() * (1 - steps[-1, goes_on].sum())
            assert score == pytest.approx(expected.item(), rel=1e-3)
    assert any(word not in tokenizer.vocab for word, _ in found)


def test_a_checkpoint_without_a_trained_head_is_refused(tmp_path):
    for folder in (toys.save_family(tmp_path / "bare", "roberta"), save_model(tmp_path, causal=False, learnt=False)[0]):
        assert "no trained language-model head" in toys.command("next-word", "the film is", "--checkpoint", folder)[0]


def test_two_blanks_are_refused(tmp_path):
    with pytest.raises(ValueError, match="one blank"):
        next_words(predictor(save_model(tmp_path, causal=False)[0]), "___ visits ___")


def test_the_vote_drops_a_member_that_misleads(tmp_path):
    nlp = predictor(*(save_model(tmp_path / name, causal=name == "b")[0] for name in "ab"))
    texts = [f"{person} visits the {thing}" for person in toys.PEOPLE for thing in toys.THINGS]
    right = [words[0].label for words in next_words_many(predictor(str(tmp_path / "b")), texts)]
    nlp.get_pipe("mtl_next_word").fit(texts, right)
    assert nlp.get_pipe("mtl_next_word").cfg["votes"] == [0, 1]
    restored = predictor("missing", "missing").from_bytes(nlp.to_bytes())
    assert [doc._.next_word[0].label for doc in restored.pipe(texts)] == right


def test_a_study_with_a_vote(tmp_path):
    backbones = [f"--backbone={save_model(tmp_path / name, causal=name == 'b')[0]}" for name in "ab"]
    fit, dev = (
        toys.written(tmp_path / f"{word}.txt", f"The film is {word}. Omar visits Oslo!") for word in ("good", "bad")
    )
    arguments = ["study", fit, "--kind", "next_word", *backbones, "--ensembles", "-o", tmp_path / "out"]
    assert "needs --dev" in toys.command(*arguments)[0]
    status, output = toys.command(*arguments, "--dev", dev)
    assert not status
    assert "its best member" in output


def test_the_last_words_of_running_text():
    records = last_word_records(
        [(7, "Thank you. Jobs are passe\u0301. (Applause.) Is it \u201creally so?\u201d We have 1.5 more")]
    )
    assert [(record.texts[0], record.labels["next_word"]) for record in records] == [
        ("Jobs are ___.", "pass\u00e9"),
        ("Is it \u201creally ___?\u201d", "so"),
    ]

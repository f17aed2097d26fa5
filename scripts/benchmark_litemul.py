"""Time en_litemul beside spaCy's small pipeline and three feature CRFs. Use an idle machine."""

import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import pycrfsuite
import spacy
from spacy.language import Language
from spacy.tokens import Doc, Token
from wasabi import msg

from timing import Job, median_rates, print_rows, rows_against, single_texts
from tinybert_mtl.data.corpus import Corpus
from tinybert_mtl.studies.costs import megabytes

PIPELINE = Path("training/litemul/exported")
SMALL = "en_core_web_sm"
CRF_TASKS: dict[str, tuple[str, Callable[[Token], str]]] = {
    "entities": ("conll2003", lambda token: f"{token.ent_iob_}-{token.ent_type_}"),
    "tags": ("ewt", lambda token: token.tag_),
    "pos": ("ewt", lambda token: token.pos_),
}


def features(words: Sequence[str]) -> list[list[str]]:
    """A word, its ends and its case, and its neighbours with theirs."""
    cases = ["title" if w.istitle() else "upper" if w.isupper() else "digit" if w.isdigit() else "other" for w in words]
    lower, cases = ["<", *(word.lower() for word in words), ">"], ["<", *cases, ">"]
    return [
        [f"w={w}", f"p={w[:3]}", f"s2={w[-2:]}", f"s3={w[-3:]}", f"c={cases[i]}"]
        + [f"{name}{step}={values[i + step]}" for step in (-1, 1) for name, values in (("w", lower), ("c", cases))]
        for i, w in enumerate(lower[1:-1], 1)
    ]


def feature_crfs(corpus: Corpus, folder: Path) -> Job:
    """They share spaCy's tokenizer and one extraction of features, and make no Docs of their results."""
    nlp, taggers = spacy.blank("en"), []
    for task, (name, label) in CRF_TASKS.items():
        trainer = pycrfsuite.Trainer(params={"c1": 0.1, "c2": 0.01, "max_iterations": 50}, verbose=False)
        for doc in corpus.docs("train", name if name in corpus.sizes("train") else "starter_tags", nlp.vocab):
            trainer.append(features([token.text for token in doc]), [label(token) for token in doc])
        trainer.train(str(folder / task))
        taggers.append(pycrfsuite.Tagger())
        taggers[-1].open(str(folder / task))

    def tag(doc: Doc) -> list[list[str]]:
        items = pycrfsuite.ItemSequence(features([token.text for token in doc]))
        return [tagger.tag(items) for tagger in taggers]

    return lambda texts: [tag(nlp.make_doc(text)) for text in texts]


def spacy_job(nlp: Language, *, batched: bool) -> Job:
    return lambda texts: [(doc.ents, doc[0].tag) for doc in (nlp.pipe(texts) if batched else map(nlp, texts))]


def main() -> None:
    if not spacy.util.is_package(SMALL):
        sys.exit(f"Error: this benchmark needs {SMALL}. Run: python -m spacy download {SMALL}")
    corpus = Corpus(Path("corpus-litemul"))
    texts = [doc.text for doc in single_texts(corpus, "test", spacy.blank("en").vocab, 6000)]
    with tempfile.TemporaryDirectory() as scratch:
        jobs = {"three feature CRFs": feature_crfs(corpus, Path(scratch))}
        sizes = {"ours": megabytes(PIPELINE), "three feature CRFs": megabytes(Path(scratch))}
        for title, batched in (("nlp.pipe", True), ("one at a time", False)):
            # Loaded afresh, so that no word is in a cache from the last table.
            ours, small = spacy.load(PIPELINE), spacy.load(SMALL, exclude=["parser", "attribute_ruler", "lemmatizer"])
            jobs |= {"ours": spacy_job(ours, batched=batched), SMALL: spacy_job(small, batched=batched)}
            print_rows("LiteMuL", rows_against(title, median_rates(jobs, texts)))
    msg.table([(name, f"{size:.2f}") for name, size in sizes.items()], header=("size", "MB"), divider=True)


if __name__ == "__main__":
    main()

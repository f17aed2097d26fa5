"""Group the pooled questions of QQP's dev file, and score the groups on its labelled pairs.

python scripts/score_duplicates.py assets/QQP/dev.tsv
"""

import random
import sys
import time
from pathlib import Path

import spacy
from sklearn.metrics import f1_score

from tinybert_mtl import find_duplicates
from tinybert_mtl.data.benchmarks import BENCHMARKS


def main(path: Path) -> None:
    nlp = spacy.load("en_tinybert_mtl")
    pairs = list(BENCHMARKS["qqp"].read(path))
    questions = list(dict.fromkeys(text for pair in pairs for text in pair.texts))
    for texts in (random.Random(0).sample(questions, len(questions) // 10), questions):
        start = time.perf_counter()
        groups = find_duplicates(nlp, texts)
        print(f"{len(texts):,} questions in {time.perf_counter() - start:.0f} s")
    group_of = {questions[i]: questions[group[0]] for group in groups for i in group}
    found = [len({group_of.get(text, text) for text in pair.texts}) == 1 for pair in pairs]
    print(f"F1 {f1_score([pair.labels['paraphrase']['paraphrase'] == 1 for pair in pairs], found):.3f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))

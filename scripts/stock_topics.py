"""The hit rates of BERTopic as it comes, on the disaster tweets: python scripts/stock_topics.py tweets.csv"""

import sys
from pathlib import Path

import numpy as np
from bertopic import BERTopic

from tinybert_mtl.addons.topics import hit_rates, is_hit
from tinybert_mtl.data.labelled import read_labelled
from tinybert_mtl.data.tasks import Task


def main() -> None:
    path = Path(sys.argv[1])
    records = read_labelled(Task(path, kind="topic"), path).records
    texts, keywords = [record.texts[0] for record in records], [record.labels["topic"] for record in records]
    np.random.seed(0)
    model = BERTopic(nr_topics=len(set(keywords)), top_n_words=5)
    found, _ = model.fit_transform(texts)
    placed = model.reduce_outliers(texts, found, strategy="c-tf-idf")
    for name, topics in (("as it comes", found), ("with its outliers given a topic", placed)):
        words = ([word for word, _ in model.get_topic(topic)] if topic >= 0 else [] for topic in topics)
        per_text, per_keyword = hit_rates(list(map(is_hit, keywords, words, strict=True)), keywords)
        print(f"BERTopic {name}: hit rate {per_text:.3f} per text, {per_keyword:.3f} per keyword")


if __name__ == "__main__":
    main()

"""`doc._.topic`: BERTopic over the pipeline's own vectors."""

import logging
import warnings
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc

from ..extras import import_extra
from ..heads.add_on import AddOn
from .topic_space import Gist, fit_space, places
from .vectors import encoded, units

_N_WORDS = 5
_MIN_TEXTS = 20
# A text is in no topic if it is further from all than this share of the texts that made them.
_FAR_SHARE = 0.01


class Topic(NamedTuple):
    """Topics are numbered from 0, the largest. `score` is the cosine of the text and the topic's centre."""

    id: int
    words: tuple[str, ...]
    score: float

    @property
    def label(self) -> str:
        return ", ".join(self.words)


class TopicFinder(AddOn):
    """Gives a text the topic with the nearest centre, as a stored BERTopic model does. Only fitting needs BERTopic."""

    shape = "label"
    measures = {"hits": "hit rate per text", "keyword_hits": "hit rate per keyword"}  # noqa: RUF012

    @property
    def topics(self) -> list[dict[str, Any]]:
        """The `id`, the `words` and the `size` of each: how many distinct texts it was given when it was fitted."""
        return [{"id": i, "words": own["words"], "size": own["size"]} for i, own in enumerate(self.cfg["topics"])]

    @property
    def centres(self) -> np.ndarray:
        if not self.cfg["topics"]:
            raise ValueError(f"'{self.name}' has no topics yet. Call its fit(texts), or fit_topics(nlp, texts).")
        if getattr(self, "_stacked", [None])[0] is not self.cfg["topics"]:
            self._stacked = self.cfg["topics"], np.array([own["centre"] for own in self.cfg["topics"]], np.float32)
        return self._stacked[1]

    def fit(
        self,
        texts: Iterable[str],
        *,
        max_topics: int | None = None,
        min_size: int = 10,
        word_weight: float = 2.0,
        seed: int = 0,
    ) -> None:
        """`min_size` is the least number of distinct texts that make a topic. `word_weight` is how much shared words
        count against the encoder's vectors."""
        if min_size < 2 or (max_topics is not None and max_topics < 2):
            raise ValueError("A topic needs at least 2 texts, and there must be room for at least 2 topics.")
        distinct = texts if isinstance(texts, str) else dict.fromkeys(text for text in texts if text.strip())
        read = [*map(Gist.of, encoded(self.nlp, distinct))]
        if len(read) < (needed := max(_MIN_TEXTS, 2 * min_size)):
            raise ValueError(f"Topics need at least {needed} different texts, but there are {len(read)}.")
        space = fit_space(read, min_texts=min_size, word_weight=word_weight)
        vectors = places(read, space)
        members, words = _cluster([" ".join(gist.words) for gist in read], vectors, max_topics, min_size, seed)
        if not words:
            raise ValueError(f"No {min_size} of the texts form a topic. Lower the least size, or give more texts.")
        centres = _centres(vectors, members)
        nearest, cosines = _nearest(vectors, centres)
        floor = float(np.quantile(cosines[members >= 0], _FAR_SHARE))
        sizes = np.bincount(nearest[cosines >= floor], minlength=len(words))
        order = np.argsort(-sizes, kind="stable")
        topics = [{"words": words[i], "size": int(sizes[i]), "centre": centres[i].tolist()} for i in order]
        self.cfg.update(topics=topics, space=space, floor=floor, n_texts=len(read))

    def predict(self, docs: Sequence[Doc]) -> list[Any]:
        centres = self.centres
        nearest, cosines = _nearest(places([*map(Gist.of, docs)], self.cfg["space"]), centres)
        return [
            [i, self.cfg["topics"][i]["words"], cosine] if cosine >= self.cfg["floor"] else None
            for i, cosine in zip(nearest.tolist(), cosines.tolist(), strict=True)
        ]

    def read(self, owner: Doc) -> Topic | None:
        found = super().read(owner)
        return found and Topic(found[0], tuple(found[1]), found[2])

    def in_words(self, doc: Doc, reference: str) -> tuple[str, str]:
        return reference, topic.label if (topic := self.read(doc)) else ""

    def grades(self, doc: Doc, reference: str) -> Sequence[float]:
        topic = self.read(doc)
        return [float(is_hit(reference, topic.words if topic else ()))]

    def totals(self, grades: Sequence[Sequence[float]], references: Sequence[Any]) -> Sequence[float]:
        return hit_rates([hit for (hit,) in grades], references)


def is_hit(keyword: str, words: Sequence[str]) -> bool:
    """Every word of the keyword must be among the topic's."""
    return set(keyword.lower().split()) <= set(words)


def hit_rates(hits: Sequence[float], keywords: Sequence[str]) -> tuple[float, float]:
    """Per text, and per keyword. A keyword counts if any of its texts is a hit."""
    by_keyword = defaultdict(list)
    for hit, keyword in zip(hits, keywords, strict=True):
        by_keyword[keyword.lower()].append(hit)
    return float(np.mean(hits)), float(np.mean([max(own) for own in by_keyword.values()]))


def _centres(vectors: np.ndarray, members: np.ndarray) -> np.ndarray:
    return units(np.array([vectors[members == topic].mean(axis=0) for topic in range(members.max() + 1)]))


def _nearest(vectors: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    cosines = vectors @ centres.T
    return cosines.argmax(axis=1), cosines.max(axis=1)


def _cluster(
    texts: list[str], vectors: np.ndarray, max_topics: int | None, min_size: int, seed: int
) -> tuple[np.ndarray, list[list[str]]]:
    """Each text's topic or -1, and each topic's words."""
    if not any(texts):
        raise ValueError("The texts hold no words that could name a topic.")
    with warnings.catch_warnings():  # importing BERTopic would silence warnings for the whole program
        bertopic = import_extra("bertopic", "topics")
        warnings.simplefilter("ignore")
        umap = import_extra("umap", "topics").UMAP(n_components=5, min_dist=0.0, metric="cosine", random_state=seed)
        # By default HDBSCAN may keep one cluster of most texts, and none of those inside it.
        clusters = import_extra("hdbscan", "topics").HDBSCAN(min_size, cluster_selection_method="leaf")
        model = bertopic.BERTopic(
            language="multilingual",  # keeps accents; given vectors, it loads no model of its own
            top_n_words=_N_WORDS,
            nr_topics=max_topics and max_topics + 1,  # it counts the outliers as a topic
            umap_model=umap,
            hdbscan_model=clusters,
        )
        logging.getLogger("BERTopic").setLevel(logging.ERROR)  # it warns of steps that might follow, and none does
        members = np.array(model.fit_transform(texts, vectors)[0])
        if max_topics and members.max() >= max_topics:  # there were no outliers
            members = np.array(model.reduce_topics(texts, max_topics).topics_)
        if members.max() >= 0:
            # Outliers will be given the nearest topic too, so they have a say in its words.
            given = np.where(members < 0, _nearest(vectors, _centres(vectors, members))[0], members)
            model.update_topics(texts, topics=given.tolist(), top_n_words=_N_WORDS)
    named = ([word for word, _ in model.get_topic(topic)] for topic in range(members.max() + 1))
    return members, [[word for word in words if word not in ("", "emptydoc")] for words in named]


def fit_topics(nlp: Language, texts: Iterable[str], **settings: Any) -> TopicFinder:
    """Find the topics of `texts`, in the pipe "topic". It is added if it is not there. `settings` are those of
    `TopicFinder.fit`.

    >>> fit_topics(nlp, tweets).topics[0]["words"]
    ['fire', 'forest', 'wildfire', 'bush', 'smoke']
    """
    is_new = "topic" not in nlp.component_names
    pipe = nlp.add_pipe("mtl_topic", "topic") if is_new else nlp.get_pipe("topic")
    if not isinstance(pipe, TopicFinder):
        raise ValueError("The pipeline has another component named 'topic'. Add `mtl_topic` under a name of your own.")
    try:
        pipe.fit(texts, **settings)
    finally:
        if is_new and not pipe.topics:
            nlp.remove_pipe("topic")
    return pipe


@Language.factory("mtl_topic")
def make_topic_finder(nlp: Language, name: str) -> TopicFinder:
    return TopicFinder(nlp, name, topics=[])

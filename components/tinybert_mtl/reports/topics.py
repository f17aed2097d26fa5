"""The table and the map of a pipeline's topics."""

import numpy as np
from sklearn.manifold import TSNE

from ..addons.topics import TopicFinder
from . import plots
from .page import Section, Table


def topic_section(finder: TopicFinder) -> Section:
    topics, centres = finder.topics, finder.centres
    sizes = [topic["size"] for topic in topics]
    places = np.eye(len(topics), 2)
    if len(topics) > 2:
        places = TSNE(perplexity=min(len(topics) / 3, 15), metric="cosine", random_state=0).fit_transform(centres)
    names = [" ".join([str(topic["id"]), *topic["words"][:1]]) for topic in topics]
    rows = [(topic["id"], topic["size"], ", ".join(topic["words"])) for topic in topics]
    text = f"{len(topics):,} topics hold {sum(sizes):,} of the {finder.cfg['n_texts']:,} different texts."
    return Section(
        "Topics", [text], [Table("", ("id", "texts", "words"), rows)], [plots.topic_map(places, sizes, names)]
    )

"""What TF-IDF and a linear model reach on a task: the score to beat."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import hstack
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import accuracy_score, f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MultiLabelBinarizer

from ..data.own import OwnTask
from ..data.records import Record

_PENALTIES = (1.0, 0.1)


def baseline_scores(task: OwnTask) -> dict[str, float]:
    """By measure, on the dev set; for classes and scores only. Its regularisation is chosen on validation rows."""
    train, validation, dev = task.splits
    if task.kind not in ("textcat", "pair_classifier", "regressor") or not dev:
        return {}
    vectorizer = TfidfVectorizer(sublinear_tf=True, token_pattern=r"\w+|\S", max_features=50_000)
    vectorizer.fit(text for record in train for text in record.texts)

    binarizer = MultiLabelBinarizer().fit([train[0].labels[task.name]] if task.multi_label else [])

    def features(records: Sequence[Record]) -> Any:
        sides = [vectorizer.transform(texts) for texts in zip(*(record.texts for record in records), strict=True)]
        if not task.pairs:
            return sides[0]
        shared = sides[0].multiply(sides[1])
        return hstack([abs(sides[0] - sides[1]), shared, shared.sum(axis=1)], "csr")

    def labels(records: Sequence[Record]) -> np.ndarray:
        if task.kind == "regressor":
            return np.array([record.labels[task.name] for record in records])
        names = [[name for name, p in record.labels[task.name].items() if p] for record in records]
        return binarizer.transform(names) if task.multi_label else np.array([name for (name,) in names])

    def scores(model: Any, records: Sequence[Record]) -> dict[str, float]:
        gold, predicted = labels(records), model.predict(features(records))
        if task.kind == "regressor":
            return {"Pearson": float(np.nan_to_num(np.corrcoef(gold, predicted)[0, 1]))}
        present = np.flatnonzero(gold.any(axis=0)) if task.multi_label else np.unique(gold)
        macro = {"macro F1": f1_score(gold, predicted, labels=present, average="macro", zero_division=0)}
        if task.multi_label:
            return {"micro F1": f1_score(gold, predicted, average="micro", zero_division=0), **macro}
        return {"accuracy": accuracy_score(gold, predicted), **macro}

    def fitted(penalty: float) -> Any:
        classifier = LogisticRegression(alpha=penalty, max_iter=200)
        model = OneVsRestClassifier(classifier) if task.multi_label else classifier
        return (Ridge(alpha=penalty) if task.kind == "regressor" else model).fit(*examples)

    examples = features(train), labels(train)
    with warnings.catch_warnings():
        for category in (ConvergenceWarning, RuntimeWarning, UserWarning):  # about constant labels in small sets
            warnings.simplefilter("ignore", category)
        best = max(
            map(fitted, _PENALTIES), key=lambda model: sum(scores(model, validation).values()) if validation else 0
        )
        return scores(best, dev)

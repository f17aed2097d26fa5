"""The plots of reports, as SVG."""

import io
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import cycle
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import auc, roc_curve

from ..evaluation.confidence import Choices
from ..evaluation.scores import PAPER, PAPER_TINYBERTS, Score
from .page import Plot

_STYLE: Any = {
    "svg.fonttype": "none",  # the browser draws the text, in whatever script it is
    "svg.hashsalt": "",
    "text.parse_math": False,
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}
_MAX_LABELS, _MAX_CURVES, _MAX_POINTS = 14, 8, 2000
_MAX_LABEL_LENGTH = 24
_SQUARE = 3.7, 3.4


@contextmanager
def _drawing(
    title: str, size: tuple[float, float] = _SQUARE, **settings: Any
) -> Iterator[tuple[Any, Callable[[], Plot]]]:
    """Axes, and the function that finishes them."""

    def finish() -> Plot:
        svg = io.BytesIO()
        figure.savefig(svg, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
        return Plot(title, svg.getvalue())

    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # only the layout uses matplotlib's own font
        figure = Figure(figsize=size, layout="constrained")
        yield figure.add_subplot(title=title, **settings), finish


def _short(label: str) -> str:
    label = "".join(filter(str.isprintable, label))
    return label if len(label) <= _MAX_LABEL_LENGTH else f"{label[: _MAX_LABEL_LENGTH - 1]}…"


def against_paper(title: str, models: Mapping[str, Mapping[str, Score]]) -> Plot:
    """`models` gives each one's main score by set."""
    titles = {"sst2": "SST-2\naccuracy", "qqp": "QQP\naccuracy", "stsb": "STS-B\nPearson"}
    sets = [name for name in titles if any(name in scores for scores in models.values())]
    with _drawing(title, (7.4, 1.2 + 0.6 * len(sets)), xlabel="dev score; bars are 95% bootstrap intervals") as (
        axes,
        finish,
    ):
        for offset, (model, scores) in enumerate(models.items()):
            rows = [(y + 0.17 * offset, scores[name]) for y, name in enumerate(sets) if name in scores]
            errors = np.abs([np.subtract(row["interval"], row["score"]) for _, row in rows]).T
            axes.errorbar([row["score"] for _, row in rows], [y for y, _ in rows], xerr=errors, fmt="o", label=model)
        for model, marker in zip(PAPER_TINYBERTS, "x+", strict=True):
            published = [PAPER[model][name] for name in sets]
            axes.plot(published, np.arange(len(sets)) - 0.2, marker, color="black", label=f"paper: {model}")
        axes.set_yticks(range(len(sets)), [titles[name] for name in sets])
        axes.invert_yaxis()
        axes.grid(axis="x", color="0.92")
        axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))
        return finish()


def lines(title: str, points: Mapping[str, Sequence[tuple[Any, Any]]], *, xlabel: str) -> Plot:
    with _drawing(title, (5.5, 3.4), xlabel=xlabel) as (axes, finish):
        drawn = [axes.plot(*zip(*own, strict=True), ".-")[0] for own in points.values()]
        axes.legend(drawn, list(points), loc="center left", bbox_to_anchor=(1, 0.5))
        return finish()


def score_against_speed(points: Mapping[str, tuple[float, float]], measure: str) -> Plot:
    with _drawing("Score against speed", (7.4, 3.4), xlabel="rows a second", ylabel=measure) as (axes, finish):
        markers = cycle("osD^v")
        drawn = [axes.plot(*point, next(markers))[0] for point in points.values()]
        axes.set_xlim(left=0)
        axes.legend(drawn, list(points), loc="center left", bbox_to_anchor=(1, 0.5))
        return finish()


def confusion_matrix(counts: Counter[tuple[str, str]]) -> Plot:
    """Of many labels, those with the most mistakes."""
    mistakes = Counter({label: 0 for pair in sorted(counts) for label in pair})
    for (gold, found), n in counts.items():
        mistakes.update({gold: n, found: n} if gold != found else {})
    labels = sorted(label for label, _ in mistakes.most_common(_MAX_LABELS))
    matrix = np.array([[counts[gold, found] for found in labels] for gold in labels])
    title = "Confusion" if len(labels) == len(mistakes) else f"Confusion of the {len(labels)} hardest labels"
    side = max(0.42 * len(labels) + 1, _SQUARE[1])
    with _drawing(title, (side + 0.3, side), xlabel="predicted", ylabel="gold") as (axes, finish):
        shares = matrix / np.maximum(matrix.sum(axis=1, keepdims=True), 1)
        axes.pcolormesh(*[np.arange(len(labels))] * 2, np.sqrt(shares), cmap="Blues", vmin=0, vmax=1, shading="nearest")
        axes.invert_yaxis()
        for row, column in zip(*matrix.nonzero(), strict=True):
            colour = "white" if shares[row, column] > 0.36 else "black"
            axes.text(column, row, matrix[row, column], ha="center", va="center", color=colour, fontsize=8)
        axes.set_xticks(range(len(labels)), map(_short, labels), rotation=45, ha="right", rotation_mode="anchor")
        axes.set_yticks(range(len(labels)), map(_short, labels))
        return finish()


def roc(choices: Choices) -> Plot:
    """Each of the commonest labels against the rest."""
    counts = Counter(choices.gold.tolist())
    drawn = (
        [] if len(counts) < 2 else [max(counts)] if len(choices.labels) == 2 else dict(counts.most_common(_MAX_CURVES))
    )
    with _drawing("ROC", xlabel="false positive rate", ylabel="true positive rate") as (axes, finish):
        axes.plot([0, 1], [0, 1], ":", color="grey")
        legend = {}
        for i in sorted(drawn):
            false, true, _ = roc_curve(choices.gold == i, choices.probabilities[:, i])
            legend[axes.plot(false, true)[0]] = f"{_short(choices.labels[i])}: AUC {auc(false, true):.3f}"
        axes.legend(list(legend), list(legend.values()), loc="lower right")
        return finish()


def calibration(choices: Choices) -> Plot:
    """A dot's area is its share of the rows."""
    title = f"Calibration: error {choices.calibration_error():.3f}"
    with _drawing(title, xlabel="probability of the best label", ylabel="accuracy") as (axes, finish):
        confidence, accuracy, share = choices.reliability()
        axes.plot(*[[1 / len(choices.labels), 1]] * 2, ":", color="grey")
        axes.plot(confidence, accuracy)
        axes.scatter(confidence, accuracy, s=4 + 300 * share)
        return finish()


def scatter(predicted: np.ndarray, gold: np.ndarray) -> Plot:
    with _drawing("Predicted against gold", xlabel="gold", ylabel="predicted") as (axes, finish):
        stride = -(-len(gold) // _MAX_POINTS)
        axes.plot(gold[::stride], predicted[::stride], ".", markersize=6, alpha=0.35, markeredgewidth=0)
        axes.plot(*[[gold.min(), gold.max()]] * 2, ":", color="black")
        return finish()


def topic_map(places: np.ndarray, sizes: Sequence[int], names: Sequence[str]) -> Plot:
    """The largest topics come first. One is named if no larger one's name is in the way."""
    with _drawing("Map of the topics: near ones are alike, and area is size", (9, 6.5)) as (axes, finish):
        axes.scatter(*places.T, s=10 + 500 * np.divide(sizes, max(*sizes, 1)), alpha=0.35, linewidths=0)
        in_names = places / (np.ptp(places, axis=0) + 1e-9) / (0.09, 0.03)
        named: list[int] = []
        for i, name in enumerate(names):
            if not (np.abs(in_names[named] - in_names[i]) < 1).all(axis=1).any():
                named.append(i)
                axes.text(*places[i], _short(name), ha="center", va="center", fontsize=7)
        axes.margins(0.08)
        axes.set_axis_off()
        return finish()

"""The report that compares several models on one task."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

from ..evaluation.assessment import Assessment
from ..evaluation.contest import Gap, macro_scores
from ..reports import plots
from ..reports.evaluation import assessment_section, interval_text
from ..reports.page import Section, Table
from .costs import Cost


class Entrant(NamedTuple):
    assessment: Assessment
    cost: Cost
    steps: int | None


def sections(task: str, entrants: Mapping[str, Entrant], remarks: Sequence[str]) -> list[Section]:
    """All were assessed on the same examples. The best comes first."""
    ranked = dict(sorted(entrants.items(), key=lambda entrant: -entrant[1].assessment.tally.score()))
    scores = {name: result.scores | macro_scores(result) for name, (result, *_) in ranked.items()}
    main, *others = next(iter(scores.values()))
    score_rows = [
        [name, own[main], interval_text(ranked[name].assessment.rows[0]), *map(own.get, others)]
        for name, own in scores.items()
    ]
    cost_rows = [[name, round(cost.megabytes), *cost[1:], steps] for name, (_, cost, steps) in ranked.items()]
    gaps = {(a, b): Gap.between(ranked[a].assessment, ranked[b].assessment) for a, b in combinations(ranked, 2)}
    gap_rows = [[*pair, str(gap), gap.p] for pair, gap in gaps.items()]
    tables = [
        Table("Scores", ["model", main, "95% interval", *others], score_rows),
        Table("Costs", ["model", "MB on disk", "MB of memory", "rows a second", "training steps"], cost_rows),
        Table("Differences", ["model", "against", f"gain in {main} (95% interval)", "p, paired t-test"], gap_rows),
    ]
    points = {name: (entrant.cost.rows_a_second, scores[name][main]) for name, entrant in ranked.items()}
    n_rows = len(next(iter(ranked.values())).assessment.examples)
    overview = Section(
        task, [f"Scored on {n_rows:,} rows.", *remarks], tables, [plots.score_against_speed(points, main)]
    )
    return [overview, *(assessment_section(result, f"{task}: {name}") for name, (result, *_) in ranked.items())]

"""Scoring a run's pipeline on its corpus, as the project's workflows and studies do."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import spacy
import srsly

from ..data.corpus import Corpus
from ..encoders.component import encoder_of
from ..evaluation.assess import assess_corpus
from ..evaluation.assessment import Assessment
from ..evaluation.behaviours import check_behaviours
from ..evaluation.scores import Score
from ..evaluation.significance import Tally
from ..reports.evaluation import report_evaluation


@dataclass
class Evaluation:
    """Writes `scores.json` and `report.html` to `folder`."""

    corpus: Path
    folder: Path
    split: str = "test"
    sets: Sequence[str] | None = None
    behaviours: Path | None = None

    def run(self, pipeline: Path, *, gpu: int = -1) -> tuple[list[Score], dict[str, Tally]]:
        """Returns the tally of each set's last head too, for paired comparisons."""
        nlp = spacy.load(pipeline)
        if gpu >= 0 and (encoder := encoder_of(nlp)):
            encoder.engine.speed_up(gpu)
        tallies: dict[str, Tally] = {}

        def assessments() -> Iterator[Assessment]:
            for assessment in assess_corpus(nlp, Corpus(self.corpus), self.split, self.sets):
                tallies[assessment.data] = assessment.tally
                yield assessment

        behaviours = list(check_behaviours(nlp, self.behaviours)) if self.behaviours else []
        scores = report_evaluation(
            self.folder / "report.html", nlp.meta, assessments(), behaviours, on_benchmarks=self.split == "test"
        )
        srsly.write_json(self.folder / "scores.json", scores)
        return scores, tallies

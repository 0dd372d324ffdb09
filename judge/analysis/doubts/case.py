"""What a finder of doubts may know about one comparison."""

from collections.abc import Mapping
from dataclasses import dataclass

from judge.readers.run_folder import RunFolder
from judge.results.comparison import ComparisonFigures
from judge.results.run_summary import RunSummary


@dataclass(frozen=True)
class Case:
    """One comparison, measured and not yet decided."""

    figures: ComparisonFigures
    unknown: Mapping[str, str]
    """Why each figure that is null could not be measured, by its path."""
    served: Mapping[str, list[str]]
    """By judge, the models that answered."""
    authors: Mapping[str, list[str]]
    """By arm, the models that wrote it."""
    run: RunFolder | None
    """None for a file of verdicts, and so is `summary`."""
    summary: RunSummary | None

    @property
    def contenders(self) -> dict[str, int]:
        """The arms that must prove themselves, with 1 for the candidate and -1 for the baseline.

        Keeping the baseline needs no proof, except in a race, where no arm is the one in use.
        """
        is_race = self.run is not None and self.run.study.decision.goal == "best"
        return {self.figures.candidate: 1} | ({self.figures.baseline: -1} if is_race else {})

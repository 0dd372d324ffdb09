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

"""The themes behind an arm's wins, losses and failed grades, and the result of `explain`."""

from typing import TYPE_CHECKING, ClassVar, Literal, Self

from pydantic import Field, PrivateAttr

from judge.results.doubts import Doubt, ResultWithDoubts
from judge.results.figures import FORMAT, Estimate, Number, Result

if TYPE_CHECKING:
    from judge.results.report import Report

ThemeKind = Literal["reasons", "trait", "checked"]


class ThemeExample(Result):
    """One task that shows a theme."""

    task: str
    question: str | None
    arm: str
    """The arm whose answer has the theme."""
    reason: str | None
    """What the judge or the check said of that answer. Null for a measured trait."""
    answer: str | None
    """The beginning of that answer. Null where the source does not hold it."""


class Theme(Result):
    """Something that recurs in the answers that lost, or that failed a check."""

    name: str
    kind: ThemeKind
    """`reasons`: a group of similar reasons. `trait`: measured in the answers by code. `checked`:
    named by a model, and then asked about the answers to other tasks."""
    favours: str | None
    """The arm that gains by it. Null where chance could explain the gap between the arms, after
    allowing for the other themes, and where there is only one arm."""
    tasks: list[str]
    """The tasks that it lies behind. Where it favours an arm, they are the other arm's losses."""
    examples: list[ThemeExample]
    rates: dict[str, Estimate]
    """By arm, the share of the tasks on which its answer has the theme. For `reasons`, that is the
    share that it lost or failed with such a reason."""
    difference: Estimate | None
    """The candidate's rate minus the baseline's. Null where there is only one arm."""
    ask: str | None
    """A question for an `ask` check, which an answer passes if it is free of the fault. Null where
    the theme is no fault of one answer alone, as with length."""


class Explanation(ResultWithDoubts):
    """Why a candidate won and lost against a baseline, or why one arm failed its checks."""

    _ROWS: ClassVar = "themes"

    format: int = FORMAT
    name: str
    arms: list[str]
    """The baseline and the candidate, or the one arm that was graded."""
    source: Literal["verdicts", "grades"]
    """What is explained."""
    tasks: int
    """The number of tasks that have a result."""
    lost: dict[str, int]
    """By arm, the number of tasks that it lost, or on which it failed a check."""
    themes: list[Theme]
    """The weightiest first."""
    dropped: list[Theme] = []
    """The themes that a model named, and that did not hold on the other tasks."""
    calls: int = 0
    """The new calls that were made to the model."""
    cost_usd: Number | None = 0.0
    """What those calls cost. Null where the model's price is not known."""
    saved_check: str | None = Field(default=None, exclude_if=lambda name: name is None)
    """The name under which a theme was added to a file of checks. Absent if none was."""
    doubts: list[Doubt] = []
    _report: "Report | None" = PrivateAttr(default=None)

    def with_report(self, report: "Report") -> Self:
        """Return a copy that also holds the report on the same tasks, for its page to list them."""
        explanation = self.model_copy()
        explanation._report = report
        return explanation

    @property
    def report(self) -> "Report | None":
        """The report that is explained. An explanation that was read from JSON has none."""
        return self._report

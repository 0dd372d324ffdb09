"""What a drift check finds."""

from typing import ClassVar

from pydantic import Field

from judge.results.doubts import Doubt, ResultWithDoubts
from judge.results.figures import FORMAT, Estimate, Number, Result
from judge.results.judging import PartResult
from judge.stats.decision import Conclusion


class Shift(Result):
    """How one measure changed, on the prompts that have it at both times."""

    old: Number
    new: Number
    change: Estimate


class Moved(Result):
    """An ordered pair or an answer whose usual outcome changed, with that of each repeat."""

    task: str
    first: str
    """The arm shown first, or the one whose answer was graded."""
    second: str | None
    """Null for a single answer."""
    old: list[str]
    new: list[str]


class StudyResult(Result):
    """One comparison's result in the study that the anchors were taken from."""

    baseline: str
    candidate: str
    verdict: Conclusion
    effect: Estimate | None
    pairs_won: Estimate | None = Field(default=None, exclude_if=lambda rate: rate is None)
    """Absent where `effect` itself gave the verdict's direction."""


class VerdictChange(Result):
    """Whether the judge's new verdicts would change one comparison's conclusion."""

    baseline: str
    candidate: str
    old: PartResult
    """The baseline's result on the pairs that were judged at both times."""
    new: PartResult
    study_verdict: Conclusion
    study_verdict_now: Conclusion
    """The verdict that the whole study would have today. Where the anchors are only a sample of it,
    the study's interval is shifted by as much as their mean has moved."""


class RoundResult(Result):
    """What a history keeps of one drift check."""

    drifted: bool | None = None
    alpha: float
    compared: int
    changed: int
    shifts: dict[str, Shift]
    setup_changes: list[str] = []


class Drift(ResultWithDoubts):
    """Whether a judge's verdicts on the same pairs, or its grades, have changed, and how."""

    _ROWS: ClassVar = "shifts"

    format: int = FORMAT
    name: str
    graded_check: str | None = None
    """The check whose grader is watched. Null for a judge of pairs."""
    drifted: bool | None
    """None where no habit of the judge shifted, and there were too few repeats or labels to tell
    changed verdicts from noise."""
    summary: str = ""
    reasons: list[str] = []
    alpha: float
    """The significance level of this drift check. Later ones get smaller shares of the study's."""
    check: int | None = None
    """The number of this drift check, among the judge's drift checks against the baseline."""
    compared: int
    """Ordered pairs, or single answers, that were judged at both times."""
    changed: int
    """The compared pairs whose usual verdict changed."""
    accuracy_change: Estimate | None
    shifts: dict[str, Shift]
    detectable_reversal: Number | None
    """Reversing this share of the tasks would be caught four times in five."""
    setup_changes: list[str] = []
    """Known changes to the judge's model, prompt or settings."""
    verdicts: list[VerdictChange] = []
    moved: list[Moved] = []
    """Up to a thousand of the changed pairs, the clearest change first."""
    doubts: list[Doubt] = []
    unknown: dict[str, str] = {}
    history: list[RoundResult] = Field(default=[], exclude=True)
    """This judge's drift checks against the baseline, this one included."""


class Baseline(Result):
    """The size of a recorded baseline, against which later drift checks are measured."""

    format: int = FORMAT
    judge: str
    graded_check: str | None = None
    """The check whose grader is watched. Null for a judge of pairs."""
    anchors: int
    """The number of frozen pairs, or of single answers."""
    labelled: int
    repeats: int
    calls_per_check: int

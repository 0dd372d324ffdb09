"""What watching pass rates over time finds."""

from typing import ClassVar, Literal, Self

from pydantic import PrivateAttr

from judge.results.doubts import Doubt, ResultWithDoubts
from judge.results.figures import FORMAT, Estimate, Number, PValue, Result
from judge.results.grades import FailingAnswer
from judge.results.report import Report

Cause = Literal["system", "judge", "unknown"]


class PeriodCheck(Result):
    """One check in one period."""

    pass_rate: Estimate | None
    """Null where no answer has a grade."""
    answers: int
    """The answers that the check should have graded."""
    ungraded: int
    """Of those, the ones with no grade or a doubtful one, and those that the grader excused."""


class WatchedPeriod(Result):
    """One run or table, or one date of a table."""

    name: str
    checks: dict[str, PeriodCheck]


class MixChange(Result):
    """How the mix of topics differs after a fall from before it."""

    topic: str
    """The topic whose share grew most."""
    share_before: Number
    share_after: Number
    within_topics: Estimate | None
    """The change in the pass rate with the mix held as it is after the fall. Null where too few
    answers are on topics that were there before."""
    explains_the_fall: bool


class Alarm(Result):
    """A fall in one check's pass rate that chance does not explain."""

    check: str
    at: str
    """The period in which the fall was first shown."""
    since: str
    """The period in which it most likely began."""
    before: Estimate
    after: Estimate
    """The rate from `since` to `at`."""
    cause: Cause
    reason: str
    """Why that is the cause, or why the cause is unknown."""
    state: Literal["open", "ended", "accepted"]
    until: str | None
    """The period in which the rate was back, or was accepted. Null while the alarm is open."""
    counts_ungraded: bool
    """Whether it is an outage. `before` and `after` then count ungraded answers as failures."""
    p: PValue
    mix: MixChange | None
    """Null where the mix of topics did not clearly change, or no topics are known."""
    failing: list[FailingAnswer]
    """The first twenty answers that failed in the period `at`, or in an outage had no grade."""


class Watch(ResultWithDoubts):
    """Each check's pass rate over time, and the alarms that it raised."""

    _ROWS: ClassVar = "periods"

    format: int = FORMAT
    status: Literal["steady", "alarm", "blocked", "first_period"]
    """`alarm` while any alarm is open, and `blocked` where a doubt could hide a fall. The command
    exits 1 on both."""
    alarms: list[Alarm]
    """The open ones first, and then the latest first."""
    periods: list[WatchedPeriod]
    doubts: list[Doubt] = []
    _report: Report | None = PrivateAttr(default=None)

    @property
    def needs_attention(self) -> bool:
        """Whether an alarm is open, or a doubt could hide a fall."""
        return self.status in ("alarm", "blocked")

    @property
    def report_at_alarm(self) -> Report | None:
        """The report on the period of the first of `alarms`. One read from JSON has none."""
        return self._report

    def with_report(self, report: Report | None) -> Self:
        """Return a copy of the result that holds this as its `report_at_alarm`."""
        result = self.model_copy()
        result._report = report
        return result

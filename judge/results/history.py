"""A project's runs over time."""

from judge.results.doubts import Doubt, ResultWithDoubts
from judge.results.figures import FORMAT, Estimate, Number, Result
from judge.stats.decision import Conclusion


class PastRun(Result):
    """One comparison of one run. A race, or a run that compares nothing, has one entry."""

    folder: str
    time: str
    """When the run began, in UTC."""
    baseline: str | None = None
    candidate: str | None = None
    """For a race, the best arm. Null where it found none."""
    verdict: Conclusion | None = None
    """For a race, `better` if it found the best arm."""
    delta: Estimate | None = None
    """Null for a race, and where the judge gave no scores."""
    win_rate: Estimate | None = None
    contenders: list[str] = []
    """The arms that a race did not rule out."""
    pass_rates: dict[str, dict[str, Estimate]] = {}
    """By arm, then by check."""
    cost_usd: Number | None
    """What the whole run paid. Null where a price is not known."""
    series: int
    """Runs with the same judge, rubric and tasks share this number. Only they can be compared."""
    comparable: bool
    """False where there are earlier runs, and none has this one's judge, rubric and tasks."""
    changed: list[str]
    """Which of `judge`, `rubric` and `tasks` differ from the run before. Checks count as rubric,
    and the wording of blind-judge's own prompt counts as judge."""


class History(ResultWithDoubts):
    """The runs under a folder, oldest first."""

    format: int = FORMAT
    name: str
    runs: list[PastRun]
    doubts: list[Doubt] = []
    """The folders that were left out, and why."""

"""A project's runs over time."""

from typing import ClassVar, Literal

from judge.results.claim import ClaimStatus
from judge.results.doubts import Doubt, ResultWithDoubts
from judge.results.figures import FORMAT, Estimate, Number, Result
from judge.stats.decision import Conclusion


class PastRun(Result):
    """One comparison of one run. A pick or a grading has one entry."""

    folder: str
    time: str
    """When the run began, in UTC."""
    kind: Literal["comparison", "pick", "grading"]
    commit: str | None
    """The git commit that was checked out when the run began."""
    has_changes: bool | None
    """Whether a tracked file differed from that commit."""
    baseline: str | None = None
    candidate: str | None = None
    """For a pick, the best arm. Null where it found none."""
    verdict: Conclusion | None = None
    """For a pick, `better` if it found the best arm. For a grading, null unless it is `invalid`."""
    claim: ClaimStatus | None = None
    """How the claim of the whole run came out. Null where none was declared."""
    delta: Estimate | None = None
    """Null for a pick, and where the judge gave no scores."""
    win_rate: Estimate | None = None
    contenders: list[str] = []
    """The arms that a pick did not rule out."""
    pass_rates: dict[str, dict[str, Estimate]] = {}
    """By arm, then by check."""
    cost_usd: Number | None
    """What the whole run paid. Null where a price is not known."""
    series: int
    """Runs with the same judge, rubric and tasks share this number. Only they can be compared."""
    comparable: bool
    """False where it follows a run of its kind, and no earlier run has its judge, rubric and
    tasks."""
    changed: list[str]
    """Which of `judge`, `rubric` and `tasks` differ from the last run of this kind. Checks count as
    rubric, and the wording of blind-judge's own prompt counts as judge."""
    unknown: dict[str, str] = {}
    """Why `commit` is null, where it is."""


class History(ResultWithDoubts):
    """The runs under a folder, oldest first."""

    _ROWS: ClassVar = "runs"

    format: int = FORMAT
    name: str
    runs: list[PastRun]
    doubts: list[Doubt] = []
    """The folders that were left out, and why."""

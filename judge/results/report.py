"""The Report: what report.json holds, and what every view is drawn from."""

from pathlib import Path
from typing import TYPE_CHECKING, Self

from pydantic import Field, PrivateAttr

from judge.records.registration import Registration
from judge.results.claim import Claim
from judge.results.comparison import Comparison, EarlyStop
from judge.results.details import Details
from judge.results.doubts import INPUT, Doubt, ResultWithDoubts
from judge.results.figures import FORMAT, Number, Part, Result
from judge.results.grades import CheckResult
from judge.results.run_summary import RunSummary
from judge.results.trade_off import TradeOff
from synthesis.core.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


class ArmStanding(Result):
    """How one arm came out of a race, with the figures to choose by among equals."""

    beaten_by: str | None
    """The arm that was first shown to beat it. Null where none was."""
    answers: int
    """The number of answers behind its length and cost."""
    mean_chars: Number | None
    cost_usd: Number | None
    """The mean cost of one answer. Null where it is not known for every answer."""


class Best(Result):
    """The best of several arms, or the arms among which it is."""

    arm: str | None
    """Null while several remain."""
    contenders: list[str]
    """The arms that are not ruled out, the leader first."""
    summary: str
    """The answer in one line."""
    is_cycle: bool
    """Whether the contenders beat each other in a circle."""
    is_valid: bool
    """False where the race is unfinished, or a comparison that it needs lost too many pairs."""
    doubts: list[str]
    """Why an arm that the judge found beaten is still among the contenders."""
    arms: dict[str, ArmStanding]


class PossibleSaving(Result):
    """What a run that judged every task would have taken with `stop_early` and one repeat."""

    calls_made: int
    calls_needed: int
    """The judge calls up to the stop, with those that would have overrun it."""
    outcomes: list[str]
    """For each comparison, how it would have ended: a verdict, `claim_met` or `claim_failed`."""


class Report(ResultWithDoubts):
    """The result of a study, or of analysing verdicts: one comparison for each pair of arms."""

    format: int = FORMAT
    name: str
    judges: list[str]
    scale: tuple[float, float] | None
    """The lowest and highest score. Null where the verdicts have no scores."""
    best: Best | None = Field(default=None, exclude_if=lambda best: best is None)
    """The result of the race. Absent unless the study's goal is `best`."""
    unchanged: bool = Field(default=False, exclude_if=lambda unchanged: not unchanged)
    """Whether the arms are the same request to the same model, so that no call was made."""
    trade_off: TradeOff | None = Field(default=None, exclude_if=lambda found: found is None)
    """Each arm's quality against its cost and time. Absent unless the arms' models differ."""
    comparisons: list[Comparison]
    grades: dict[str, dict[str, CheckResult]] = Field(default={}, exclude_if=lambda g: not g)
    """By arm and then by check, the pass rates. Absent where there are no checks."""
    early_stop: EarlyStop | None = Field(default=None, exclude_if=lambda stop: stop is None)
    """Present where a study of one arm could stop on its pass rates. Its calls are grades."""
    possible_saving: PossibleSaving | None = Field(default=None, exclude_if=lambda s: s is None)
    """Present where the run judged every task, and could have stopped early."""
    doubts: list[Doubt] = []
    baseline_from_rows: bool = Field(default=False, exclude_if=lambda each: not each)
    """Present where only the order of a file's rows made one arm the baseline. No claim can be
    tested on such a report."""
    one_sided: dict[str, list[str]] = {}
    """By arm, the tasks that were skipped because its file lacks them."""
    claim: Claim | None = None
    """Whether the declared claim holds. Null where none was declared."""
    registration: Registration | None = None
    """When the study was frozen, and what has changed since. Null where it was not frozen."""
    run: RunSummary | None = None
    """The run's failures, cost and time. Null for a verdict file."""
    folder: Path | None = Field(default=None, exclude=True)
    """The run folder. It is not stored, so that the folder can move."""
    tag: str | None = Field(default=None, exclude=True)
    """The tag to whose tasks the report was narrowed, if any. It is not stored."""
    labelled_folder: Path | None = Field(default=None, exclude=True)
    """Where a run's report with labels was written, if no `out` was given."""
    _details: Details | None = PrivateAttr(default=None)

    def with_details(self, details: Details) -> Self:
        """Return a copy of the report that also holds its task-by-task data."""
        report = self.model_copy()
        report._details = details
        return report

    def with_notes(self, *notes: str) -> Self:
        """Return a copy of the report with these notes after its own."""
        return self.with_doubts(*INPUT.notes(notes))

    def to_dataframe(self) -> "pd.DataFrame":
        """Return a table with a row for each comparison and task, as in per_task.csv."""
        import pandas as pd

        return pd.concat(self.details.tables, ignore_index=True)

    @property
    def title(self) -> str:
        """The report's name, with the tag and its number of tasks where it covers only those."""
        if self.tag is None:
            return self.name
        n = max(each.tasks.planned for each in self.comparisons)
        return Part(tag=self.tag, tasks=n).title(self.name)

    @property
    def has_details(self) -> bool:
        """Whether the report holds its tasks, answers and calls. One read from JSON does not."""
        return self._details is not None

    @property
    def details(self) -> Details:
        """The tasks, answers and calls behind the report. One read from JSON has none."""
        if self._details is None:
            raise InputError("A report read from JSON has no tasks. Use judge.analyze(source).")
        return self._details

    @property
    def blocks_release(self) -> bool:
        """Whether a claim was declared, and did not pass."""
        return self.claim is not None and self.claim.status != "passed"

    @property
    def has_verdicts(self) -> bool:
        """Whether a judge compared answers, as opposed to checks alone grading them."""
        return not self.grades or any(each.has_verdicts for each in self.comparisons)

    @property
    def is_valid(self) -> bool:
        """Whether the run finished, no comparison is invalid, and no check wholly failed to run."""
        if self.best:  # a race does not need every comparison that it began
            return self.best.is_valid
        results = (each for checks in self.grades.values() for each in checks.values())
        if any(each.pass_rate is None and each.answers.ungraded for each in results):
            return False
        finished = self.run is None or self.run.complete
        return finished and all(each.verdict != "invalid" for each in self.comparisons)

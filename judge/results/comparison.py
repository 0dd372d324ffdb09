"""One candidate against one baseline, with every figure about it."""

from typing import Any, Literal

from pydantic import Field, computed_field, field_serializer, model_validator

from judge.records.verdicts import DamageKind
from judge.results.doubts import Doubt
from judge.results.figures import Estimate, Number, Result
from judge.results.grades import CheckDifference
from judge.results.judging import (
    Labels,
    Noise,
    Panel,
    PartResult,
    Position,
    SelfJudging,
)
from judge.results.themes import Theme
from judge.stats.decision import Conclusion, Thresholds
from judge.study.spec import Metric


class TaskCounts(Result):
    """How many tasks a comparison planned and scored, and how they came out."""

    planned: int
    scored: int
    independent: int
    """Scored tasks, counting a group once: the n of the estimates."""
    worse: int = 0
    """The tasks on which the candidate lost."""
    declined: int = 0
    """The tasks that an arm chose not to answer."""
    identical: int | None = None
    """The tasks on which the arms' answers are the same text. Null for a verdict file."""

    @property
    def unit(self) -> str:
        """The word for what the estimates' n counts."""
        return "group" if self.independent < self.scored else "task"


class PairCounts(Result):
    """How many pairs were planned and scored.

    A pair is one task's two answers before one judge, once, in both orders.
    """

    planned: int
    scored: int
    one_order: int
    """Scored pairs that were not swapped, or whose order is not known."""


class CallCounts(Result):
    """How many judge calls succeeded, failed or were never made."""

    ok: int
    failed: int
    not_made: int
    """Calls that were not made because an answer was missing, or the run stopped first."""
    contradictory: int
    """Successful calls whose winner has the lower score."""
    unscored: int = Field(default=0, exclude_if=lambda count: not count)
    """Calls with a winner and no scores, in a file where others have them."""


class Scores(Result):
    """Each arm's mean score on the rubric's scale."""

    baseline: Number | None = None
    candidate: Number | None = None


class Preferences(Result):
    """How many calls of the scored pairs each arm won, and how many were ties."""

    candidate: int
    baseline: int
    tie: int


class Slice(Result):
    """The result on one criterion, or on the tasks with one tag."""

    delta: Estimate | None = None
    win_rate: Estimate | None = None
    relative_delta: Number | None = None
    """The delta as a share of the baseline's score above the scale's floor."""
    missing: Number = 0.0
    """For a tag, the share of its pairs that were lost or declined."""
    exploratory: bool = False
    """Whether the study could stop early on its overall result, so that this slice is only a
    hint."""


class Measure(Result):
    """Both arms' means of a figure that needs no judge."""

    baseline: Estimate | None
    candidate: Estimate | None
    difference: Estimate | None
    """Candidate minus baseline, on the tasks that both have."""
    agreement_with_judge: Estimate | None
    """Of the tasks on which both this measure and the judge tell the arms apart, the share on which
    they favour the same arm."""


class Scenario(PartResult):
    """The result if some pairs had gone to one arm outright."""

    by_tag: dict[str, Slice] = {}


class Damage(Result):
    """The tasks on which the judge did not see what the arms really gave."""

    tasks: int
    kinds: dict[DamageKind, int]
    """The number of tasks with each kind of damage."""
    at_worst: Scenario
    """The result if the baseline had won every damaged pair."""
    at_best: Scenario
    """The result if the candidate had won every damaged pair."""
    could_change_verdict: bool


Action = Literal["adopt", "keep", "either", "undecided"]


class Decision(Result):
    """What to do: adopt the candidate, keep the baseline, take either, or not choose yet."""

    action: Action
    why: str
    """The advice and its reason, in the words that every view shows."""
    claim_passed: bool | None = Field(default=None, exclude_if=lambda passed: passed is None)
    """Absent where there is no claim about this comparison. False makes a command exit 1."""
    blocked_by: str | None = Field(default=None, exclude_if=lambda code: code is None)
    """The code of the doubt that stands in the way. Absent where none does."""


class Regression(Result):
    """A task on which the candidate did worse than the baseline."""

    task: str
    question: str | None
    delta: Number | None
    win_rate: Number
    reasoning: str | None
    """The judge's reasoning in the call that went most clearly against the candidate."""
    shown_first: str
    """The arm that the reasoning calls A."""


class EarlyStop(Result):
    """What a study that may stop early used and saved."""

    stopped: bool
    """False where every task was needed."""
    gave_up: bool = Field(default=False, exclude_if=lambda gave_up: not gave_up)
    """Whether it stopped because the remaining tasks were unlikely to settle it."""
    tasks_available: int
    calls_made: int
    calls_saved: int
    """How many fewer calls were made than every task with every repeat would take."""


class Rule(Result):
    """What the verdict was decided by."""

    metric: Metric
    """What measures the size of the effect, and so gives the units of `min_effect` and `margin`."""
    direction: Literal["pairs_won", "metric"] = "metric"
    """What decides whether the candidate is better or worse."""
    alpha: float
    """The significance level. Intervals have a confidence of 1 - alpha."""
    min_effect: float
    """The smallest effect that counts as better or worse."""
    margin: Number
    """The largest difference that still counts as equivalent."""
    reach: Number = 0.5
    """The largest difference that the metric can show."""
    sequential: bool = False
    """Whether the intervals and p-values allow for stopping early."""

    @property
    def no_effect(self) -> float:
        """The metric's value when the arms are equally good."""
        return 0.0 if self.metric == "delta" else 0.5

    @property
    def no_lead(self) -> float:
        """The value of a comparison's `lead` when the arms are equally good."""
        return 0.5 if self.direction == "pairs_won" else self.no_effect

    @property
    def thresholds(self) -> Thresholds:
        """The same limits, in the form that `judge.stats` takes."""
        bounds = self.no_effect - self.reach, self.no_effect + self.reach
        return Thresholds(bounds, self.alpha, self.min_effect, self.margin)


class _Headline(Result):
    """The fields that open a comparison's JSON."""

    baseline: str
    candidate: str
    verdict: Conclusion
    summary: str = ""
    """The answer in one sentence."""
    decision: Decision = Decision(action="undecided", why="No decision has been made.")
    reasons: list[str] = []
    """Why this verdict, then the finding of each doubt that is a warning."""


class ComparisonFigures(Result):
    """All that was measured about one candidate against one baseline.

    The doubts, the wording and the decision of a `Comparison` are derived from these figures.
    """

    baseline: str
    candidate: str
    verdict: Conclusion
    """What the judge's verdicts show about the candidate. `decision` says what to do about it."""
    rule: Rule
    tasks: TaskCounts
    pairs: PairCounts
    calls: CallCounts
    scores: Scores
    delta: Estimate | None
    """Candidate minus baseline, in rubric points."""
    relative_delta: Number | None = None
    """The delta as a share of the baseline's score above the scale's floor."""
    win_rate: Estimate | None
    """The candidate's win rate, with a tie as half a win."""
    pairs_won: Estimate | None = Field(default=None, exclude_if=lambda rate: rate is None)
    """The win rate with each pair as a whole win, tie or loss. Absent unless a judge gives token
    probabilities, whose mean can stay near a half however many pairs an arm loses."""
    pooled_win_rate: Estimate | None = None
    """The win rate over calls, as Arena-Hard gives it: a task with more votes counts for more."""
    survives_missing: bool | None
    """Whether the verdict stands whichever way the lost pairs would have gone."""
    damage: Damage | None = Field(default=None, exclude_if=lambda damage: damage is None)
    """Absent where the judge saw every pair whole."""
    worst_case: Scenario | None = Field(default=None, exclude_if=lambda case: case is None)
    """The result if the baseline had won every pair that a doubt marks. Absent where none is."""
    best_case: Scenario | None = Field(default=None, exclude_if=lambda case: case is None)
    """The result if the candidate had won every such pair."""
    preferences: Preferences
    position: Position
    noise: Noise
    self_judging: SelfJudging
    length_controlled_win_rate: Estimate | None = None
    """The win rate that answers of equal length would give."""
    corrected_win_rate: Estimate | None = None
    """The win rate by human labels, with its interval narrowed by the judge's verdicts."""
    labels: Labels | None = None
    panel: Panel | None = None
    by_criterion: dict[str, Slice] = {}
    by_tag: dict[str, Slice] = {}
    cross_source_advantage: Slice | None = None
    """The result on the tasks that need several sources."""
    off_schema: Slice | None = None
    """The result on the tasks whose answer synthesis has no field for."""
    measures: dict[str, Measure] = {}
    """The figures that need no judge, by name."""
    by_check: dict[str, CheckDifference] = Field(default={}, exclude_if=lambda each: not each)
    """The difference in each check's pass rate. Absent where the study has no checks."""
    early_stop: EarlyStop | None = Field(default=None, exclude_if=lambda stop: stop is None)
    regressions: list[Regression] = []
    """The worst twenty tasks."""
    noise_floor: Number | None = Field(default=None, exclude_if=lambda floor: floor is None)
    """Where both arms are the same: the size of effect that chance alone can show."""
    worst_case_loss: Number | None = Field(default=None, exclude_if=lambda loss: loss is None)
    """Where some answers are identical: the most that the candidate could lose on the others."""

    @property
    def has_verdicts(self) -> bool:
        """Whether a judge compared the answers. If not, the verdict rests on `by_check`."""
        return self.pairs.planned > 0 or not self.by_check

    @property
    def effect(self) -> Estimate | None:
        """The size of the difference, in the metric's units."""
        return self.delta if self.rule.metric == "delta" else self.win_rate

    @property
    def lead(self) -> Estimate | None:
        """The estimate that gives the verdict's direction."""
        if self.rule.direction == "metric":
            return self.effect
        return self.pairs_won or self.win_rate

    def tags_that_show(self, sign: int) -> list[str]:
        """Return the tags on which the candidate is shown to win (+1) or lose (-1) more pairs.

        The test allows for the number of tags.
        """
        rates = {tag: part.win_rate for tag, part in self.by_tag.items()}
        return [
            tag
            for tag, rate in rates.items()
            if rate and (rate.p_holm or 1) < self.rule.alpha and sign * (rate.estimate - 0.5) > 0
        ]

    def checks_that_show(self, sign: int) -> list[str]:
        """Return the checks on which the candidate is shown to be better (+1) or worse (-1)."""
        return [name for name, each in self.by_check.items() if each.shows(sign, self.rule.alpha)]


# Pydantic lists the fields of the last base first, which puts the answer above the figures.
class Comparison(ComparisonFigures, _Headline):
    """One candidate against one baseline: the decision, its reasons, the figures and the doubts."""

    tries: int = 1
    """How many different candidates are known to have met this baseline on these tasks, with this
    one. A decision to adopt allows for them."""
    checks: list[Doubt] = []
    """Every doubt that was looked for, including those that were not found, whose status is
    `ok`."""
    themes: list[Theme] = []
    """What lies behind the wins and losses, the weightiest first: traits of the answers, and words
    that recur in the judge's reasons. Each favours an arm. `explain` finds more."""
    unknown: dict[str, str] = {}
    """Why each figure that is null could not be measured, by its path."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def doubts(self) -> list[Doubt]:
        """The doubts in `checks` whose status is not `ok`."""
        return [each for each in self.checks if each.status != "ok"]

    @field_serializer("checks")
    def _with_names(self, checks: list[Doubt]) -> list[dict[str, Any]]:
        return [{"name": c.code} | c.model_dump(mode="json", exclude={"code"}) for c in checks]

    @model_validator(mode="before")
    @classmethod
    def _from_json(cls, stored: Any) -> Any:
        if not isinstance(stored, dict):
            return stored
        checks = [
            {"code" if key == "name" else key: value for key, value in doubt.items()}
            if isinstance(doubt, dict)
            else doubt
            for doubt in stored.get("checks", ())
        ]
        return {key: value for key, value in stored.items() if key != "doubts"} | {"checks": checks}

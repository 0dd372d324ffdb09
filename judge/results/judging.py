"""How far a judge can be trusted: its lean, its noise, and its agreement with others."""

from pydantic import Field

from judge.results.figures import Estimate, Number, Result
from judge.stats.decision import Conclusion
from judge.study.lineage import Risk


class PartResult(Result):
    """The verdict and estimates that a subset of a comparison's pairs gives."""

    verdict: Conclusion
    delta: Estimate | None
    win_rate: Estimate | None
    pairs_won: Estimate | None = Field(default=None, exclude_if=lambda rate: rate is None)
    """The win rate with each pair as a whole win, tie or loss. Absent unless a judge gives token
    probabilities, whose mean can stay near a half however many pairs an arm loses."""


class Position(Result):
    """How the order in which answers were shown affected the judge.

    `first`, `second` and `tie` count successful calls by winner. The rates are over the pairs that
    were judged in both orders.
    """

    first: int | None = None
    second: int | None = None
    tie: int | None = None
    slot_preference: Estimate | None = None
    """How often the first slot wins, leaving ties out."""
    consistency: Number | None = None
    """The share of pairs with the same outcome in both orders."""
    consistency_by_chance: Number | None = None
    """The consistency that guessing would give, with the same ties and slot habits."""
    beats_chance: bool | None = None
    """Whether the consistency is clearly above that of guessing."""
    guesses: bool | None = None
    """Whether the judge names a winner on most pairs, and is near chance on those."""


class UnstableTask(Result):
    """A task whose calls disagree, with the metric's standard deviation and range over them."""

    task: str
    sd: Number
    low: Number
    high: Number


class Influence(Result):
    """The task, or group, that moves the result most."""

    task: str
    shift: Number
    """How the metric changes when it is left out."""
    verdict_without: Conclusion
    """The verdict when it is left out."""
    hinges_on: str | None = Field(default=None, exclude_if=lambda task: task is None)
    """A task that moves the result less, yet without which the verdict would be another."""


class Narrowing(Result):
    """What doubling the tasks, samples or repeats would gain, and what it would add in cost."""

    double: str
    """What is doubled: `tasks`, `samples` or `repeats`."""
    narrows_by: Number
    """The share of the interval's width that would go."""
    judge_calls: int
    cost_usd: Number | None = None


class Noise(Result):
    """How much the verdicts vary when nothing has changed."""

    delta_by_repeat: list[Number | None] | None = None
    win_rate_by_repeat: list[Number | None] | None = None
    repeated_tasks: int = 0
    """The number of tasks behind `delta_by_repeat` and `win_rate_by_repeat`."""
    repeat_spread: Number | None = None
    """The mean over tasks of the largest minus the smallest per-repeat delta."""
    flip_rate: Number | None = None
    """The share of repeated prompts whose winner was not always the same."""
    variance: dict[str, Number | None] | None = None
    """The metric's variance over single calls, by source: task, sample, judge, order and repeat."""
    least_stable: list[UnstableTask] = []
    influence: Influence | None = None
    narrowing: list[Narrowing] = []
    """Ways to narrow the interval, the best value for money first."""

    @property
    def variance_shares(self) -> dict[str, float]:
        """Each source's share of the variance. Empty unless there are several to compare."""
        parts = {name: part for name, part in (self.variance or {}).items() if part is not None}
        total = sum(parts.values())
        return {name: p / total for name, p in parts.items()} if len(parts) > 1 and total else {}


class JudgeAgreement(Result):
    """How often two judges gave the same outcome on the prompts that both answered."""

    judges: tuple[str, str]
    agreement: Estimate
    kappa: Number | None
    """Cohen's kappa. Null where both always gave the same one outcome."""


class Panel(Result):
    """How the result depends on each of several judges."""

    alone: dict[str, PartResult]
    """By judge, the result from its verdicts alone."""
    without: dict[str, PartResult]
    """By judge, the result from all the other judges."""
    survives_dropping_any: bool
    agreement: list[JudgeAgreement]


class SelfPreference(Result):
    """One judge that wrote an arm or its context, or is of that author's family."""

    judge: str
    arms: list[str]
    """The arms that the judge, or its family, wrote."""
    risk: Risk
    reference: str | None = None
    """What the judge was measured against: human labels, or judges of other families."""
    raw_difference: Estimate | None = None
    """Its win rate for its own arms, less the reference's."""
    bias: Estimate | None = None
    """The difference after allowing for noise, or the raw one where `accused` is null."""
    accused: bool | None = None
    """Whether the judge is shown to favour its own arms."""
    note: str | None = None
    """Why a figure here is null."""


class SelfJudging(Result):
    """Whether any judge scored its own writing, and how much it favoured it."""

    risk: Risk
    """The closest relation between a judge and an arm's author, or a simulated user's model."""
    user_risk: Risk | None = Field(default=None, exclude_if=lambda risk: risk is None)
    """The relation to that user's model alone. Absent where the study has none."""
    bias: Estimate | None = None
    """The largest measured self-preference, in win rate."""
    judges: list[SelfPreference] = []

    @property
    def why_unmeasured(self) -> str:
        notes = (each.note for each in self.judges if each.note)
        return next(notes, "No judge is known to have written an arm.")


class LabellerAgreement(Result):
    """How often people agree with each other, on the pairs or answers that several labelled."""

    names: list[str]
    """The labellers. Votes that have a number and no name are not listed."""
    items: int
    """The number of pairs or answers with two labellers or more."""
    agreement: Estimate
    """How often two labellers of the same item chose the same."""
    alpha: Estimate | None
    """Krippendorff's alpha, where 0 is chance. Null where all the votes have one outcome."""
    with_judge: dict[str, Estimate]
    """By judge, how often it chose the same as one labeller, on those items."""


class Labels(Result):
    """How the judge compares with human labels."""

    accuracy: Estimate | None
    """The share of the judge's calls that agree with the label."""
    kappa: Number | None
    win_rate: Estimate | None
    """The candidate's win rate by the labels alone."""
    saved: int
    """How many more tasks would need labels for as narrow an interval without the judge."""
    look_chosen: bool = Field(default=False, exclude_if=lambda each: not each)
    """Present where the judge's verdicts show that the labelled tasks are no random sample."""
    untied: int = Field(default=0, exclude_if=lambda each: not each)
    """The labelled pairs that may have had other answers. With any, labels clear no doubt."""
    labellers: LabellerAgreement | None = Field(default=None, exclude_if=lambda each: each is None)
    """How often the labellers agree. Absent where no pair has two labellers."""

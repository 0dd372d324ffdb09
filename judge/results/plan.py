"""What a study will cost and can show."""

from typing import ClassVar

from judge.results.doubts import Doubt, ResultWithDoubts
from judge.results.figures import FORMAT, Number, Result
from judge.study.spec import Metric


class Stage(Result):
    """The estimated calls, tokens and cost of one model in one stage of a study."""

    stage: str
    model: str
    calls: int
    input_tokens: int
    output_tokens: int
    cost_usd: Number | None
    cached_input_tokens: int = 0
    """The input tokens that are priced as read from the provider's prompt cache."""


class Design(Result):
    """One choice of tasks and repeats."""

    tasks: int
    """The number of independent tasks. A group counts once."""
    repeats: int
    judge_calls: int
    cost_usd: Number | None
    detectable_effect: Number | None
    """The smallest effect that the report's interval would find with the wanted power."""
    textbook_tasks: int | None = None
    """The tasks that the textbook formula gives for the target effect, where there is one."""


class Way(Result):
    """What one way of running the study would find and take, at a supposed true effect."""

    stop_early: bool
    effect: Number
    """The supposed lead of the candidate, in points or in win rate above 0.5."""
    repeats: int
    power: Number
    """The chance of the verdict `better`, or for a study that stops early of meeting its claim."""
    judge_calls: int
    """For a study that stops early, the mean over simulated studies."""


class Plan(ResultWithDoubts):
    """What a study will cost, and the smallest effect that it can show."""

    _ROWS: ClassVar = "stages"

    format: int = FORMAT
    name: str
    tasks: int
    """The number of independent tasks. A group counts once."""
    calls: int
    judge_calls: int
    input_tokens: int
    output_tokens: int
    cost_usd: Number | None
    stages: list[Stage]
    metric: Metric
    power: float
    """The wanted chance of finding an effect."""
    variance: Number
    """The variance of one task's metric."""
    detectable_effect: Number | None
    gate_advice: str | None = None
    """How many tasks a claim that allows a loss needs, where the study has too few."""
    ways: list[Way] = []
    """Judging every task, and stopping early, at the target effect or else the detectable one."""
    recommendation: Design | None = None
    """The best design for the target effect or budget, where there is one."""
    alternatives: list[Design] = []
    doubts: list[Doubt] = []
    unknown: dict[str, str] = {}

"""What came of fitting a judge to human labels."""

from pathlib import Path
from typing import ClassVar, Literal

from pydantic import Field

from judge.results.doubts import Doubt, ResultWithDoubts
from judge.results.figures import FORMAT, Estimate, Number, Result
from judge.results.judging import LabellerAgreement


class Disagreement(Result):
    """A labelled pair on which the judge's calls, taken together, differ from the label."""

    task: str
    question: str | None
    arms: tuple[str, str]
    people: str | None
    """The arm that people preferred. None is a tie."""
    judge: str | None
    """The arm that the judge preferred. None is a tie, or calls that cancel out."""
    reasons: list[str]
    """The judge's reasons in the calls that went against the label, each after its order."""
    held_out: bool
    """Whether the task is among those that measure the result."""


class Trial(Result):
    """One kind of change to the judge, and how it did on the tasks that are used for fitting."""

    change: str
    kept: bool = False
    gain: Number | None = None
    """The cross-validated agreement that it added to the changes kept before it."""
    tasks: int = 0
    """The number of independent tasks, or groups of tasks, behind `gain`."""
    why_not_tried: str | None = None


class HeldOut(Result):
    """The old and the fitted judge, measured once on tasks that had no part in the fitting."""

    tasks: int
    before: Number
    """The share of the old judge's calls that agree with the label on A, B or tie."""
    after: Number
    """The same share for the chosen changes."""
    gain: Estimate
    """`after` less `before`, with a paired interval that counts each task or group once."""
    gain_beyond_chance: Estimate
    """The gain, less what a judge would gain by luck from merely choosing ties or one slot more or
    less often. Only its lower end is tested, so its interval is at 1 - 2 alpha."""
    changed: Number
    """The share of the calls whose verdict changed."""


class LabelsNeeded(Result):
    """How many labels in all would show a gain of this size four times in five."""

    labels: int
    gain: Number


class AlignmentCost(Result):
    """The calls that examples and guidance need, and what was really spent on them."""

    planned_calls: int
    """The most calls that are made, apart from retries."""
    estimated_usd: Number | None
    """None where the model's price is not known."""
    calls: int = 0
    """The requests that were sent. Replies from the cache are not among them."""
    spent_usd: Number | None = 0.0


class Alignment(ResultWithDoubts):
    """Whether changes to a judge made it agree better with human labels."""

    _ROWS: ClassVar = "disagreements"

    format: int = FORMAT
    name: str
    judges: list[str]
    verdict: Literal["improved", "not_shown"]
    why: str
    held_out: HeldOut
    changes: list[str]
    """What judge.yaml changes. Empty where the old judge is kept."""
    unproven_changes: list[str]
    """The changes that were chosen, and then showed no gain on the held-out tasks."""
    labels: int
    """The number of labelled pairs that were used."""
    labellers: LabellerAgreement | None = Field(default=None, exclude_if=lambda each: each is None)
    """How often the labellers agree. Absent where no pair has two labellers."""
    fitting_tasks: int
    """The number of tasks whose labels chose the changes."""
    labels_needed: LabelsNeeded | None
    """None where the gain is already shown."""
    trials: list[Trial]
    disagreements: list[Disagreement]
    cost: AlignmentCost | None
    """None where only changes that need no calls could be tried, as for a verdict file."""
    seed: int
    doubts: list[Doubt] = []
    judge_file: Path | None = Field(default=None, exclude=True)
    """The judge.yaml that was written."""

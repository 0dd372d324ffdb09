"""What an audit finds about each judge."""

from pathlib import Path
from typing import ClassVar

from pydantic import Field

from judge.results.doubts import Doubt, ResultWithDoubts
from judge.results.figures import FORMAT, Estimate, Number, Part, Result
from judge.results.judging import JudgeAgreement, LabellerAgreement, SelfJudging


class AuditCalls(Result):
    """How many of a judge's calls succeeded and failed."""

    ok: int
    failed: int


class JudgeAudit(Result):
    """One judge's accuracy, consistency and biases.

    Rates are per successful call, with intervals that count each task once. Where verdicts come
    from token probabilities, a call's winner is its pair's, except in the figures on slots.
    """

    calls: AuditCalls
    accuracy: Estimate | None = None
    """Agreement with the labels; in a live audit, the share of probe calls passed."""
    pair_accuracy: Estimate | None = Field(default=None, exclude_if=lambda rate: rate is None)
    """Agreement with the labels of a pair's two orders taken together, where a split is a tie.
    Absent without labels, or where no labelled pair has both orders."""
    shared_accuracy: Estimate | None = Field(default=None, exclude_if=lambda rate: rate is None)
    """The accuracy on the prompts that every judge answered. Absent where they all did."""
    kappa: Number | None = None
    """Cohen's kappa against the labels."""
    consistency: Number | None = None
    """The share of the `swapped_pairs` with the same outcome in both orders."""
    consistency_by_chance: Number | None = None
    swapped_pairs: int = 0
    first_slot_rate: Number | None = None
    """How often the answer shown first wins, leaving ties out."""
    slot_preference: Estimate | None = None
    """The first-slot rate, with its interval."""
    longer_rate: Estimate | None = None
    """How often the longer answer wins, leaving ties out."""
    tie_rate: Number | None = None
    flip_rate: Number | None = None
    """The share of repeated prompts whose winner was not always the same."""
    self_preference: Estimate | None = None
    """The win rate that the judge adds to arms of its own model or family."""
    self_judging: SelfJudging
    probes: dict[str, Estimate | None] = {}
    """In a live audit, the pass rate of each probe."""
    cost_usd: Number | None = None
    median_latency_s: Number | None = None
    unknown: dict[str, str] = {}
    """Why each figure that is null could not be measured."""


class Audit(ResultWithDoubts):
    """How far each judge can be trusted, and how often the judges agree."""

    _ROWS: ClassVar = "judges"

    format: int = FORMAT
    name: str
    judges: dict[str, JudgeAudit]
    agreement: list[JudgeAgreement] = []
    labellers: LabellerAgreement | None = Field(default=None, exclude_if=lambda each: each is None)
    """How often the labellers agree. Absent where no pair has two labellers."""
    doubts: list[Doubt] = []
    valid: bool = True
    """False where no call succeeded, or a live audit did not finish."""
    folder: Path | None = Field(default=None, exclude=True)
    part: Part | None = Field(default=None, exclude_if=lambda part: part is None)
    """The tag whose tasks alone were used. Absent where all were."""

    @property
    def title(self) -> str:
        """The name, with the tag and its number of tasks where it covers only those."""
        return self.part.title(self.name) if self.part else self.name

"""The records of what a run's checks and its verifier said about each answer."""

from pydantic import BaseModel

from judge.records.jobs import VERIFIER, Job
from synthesis.core.outputs import CheckedClaim, Outcome


class GradeRecord(Outcome):
    """What a model or the user's code said about one answer on one check."""

    task: str
    arm: str
    sample: int = 1
    check: str
    passed: bool | None = None
    """None where the check failed to run, or does not apply."""
    score: float | None = None
    reasoning: str | None = None
    damage: str | None = None
    """How the judge was kept from seeing the whole answer: `cut` or `scrubbed`."""

    @property
    def key(self) -> Job:
        return Job.on_answer((self.task, self.arm, self.sample), self.check)

    @property
    def is_excused(self) -> bool:
        """Whether a grader saw the answer, and said that the check does not apply to it."""
        return self.passed is None and self.call is not None and not self.failure


class Verification(Outcome):
    """What the verifier said about each claim of one answer."""

    task: str
    arm: str
    sample: int = 1
    claims: list[CheckedClaim] = []

    @property
    def key(self) -> Job:
        return Job.on_answer((self.task, self.arm, self.sample), VERIFIER)


class CodeGrades(BaseModel):
    """What one built-in code check said about one sample of all of an arm's answers.

    They are one record, since a run may have millions of such grades.
    """

    arm: str
    sample: int
    check: str
    passed: list[str] = []
    """The ids of the tasks whose answer passed."""
    failed: dict[str, str] = {}
    """By task, why its answer did not pass."""
    not_applicable: list[str] = []
    errors: dict[str, tuple[str, str]] = {}
    """By task, the kind of failure that kept the check from a result, and its detail."""

    @property
    def settled(self) -> int:
        """The number of answers that have a result."""
        return len(self.passed) + len(self.failed) + len(self.not_applicable)

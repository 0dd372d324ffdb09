"""Whether a run meets the claim that its study declared."""

from typing import Literal

from judge.results.figures import Result

ClaimStatus = Literal["passed", "failed", "pending_evidence"]


class Requirement(Result):
    """One condition of a claim, and whether the evidence meets it."""

    name: str
    status: ClaimStatus
    finding: str


class Claim(Result):
    """The outcome of a declared claim. Its status is the worst of its requirements'."""

    status: ClaimStatus
    reasons: list[str]
    """The findings of the requirements that did not pass, or of all if the claim passed."""
    requirements: list[Requirement]

"""Whether a run meets the claim that its study declared."""

from typing import Literal

from pydantic import Field

from judge.results.figures import Result

ClaimStatus = Literal["passed", "failed", "pending_evidence"]


class Requirement(Result):
    """One condition of a claim, and whether the evidence meets it."""

    name: str
    status: ClaimStatus
    finding: str
    is_doubt: bool = Field(default=False, exclude_if=lambda is_doubt: not is_doubt)
    """Whether it is a doubt that stands in the claim's way. `name` is then the doubt's code,
    or the requirement's own where only a doubt keeps one arm's pass rate from meeting it."""
    arms: tuple[str, str] | None = Field(default=None, exclude_if=lambda arms: arms is None)
    """The baseline and candidate that it is about, where the claim covers several comparisons."""
    check: str | None = Field(default=None, exclude_if=lambda check: check is None)
    """The check that it is about, if it is about one."""
    tag: str | None = Field(default=None, exclude_if=lambda tag: tag is None)
    """The tag that it is about, if it is about one."""


class Claim(Result):
    """The outcome of a declared claim. Its status is the worst of its requirements'."""

    status: ClaimStatus
    reasons: list[str]
    """The findings of the requirements that did not pass, or of all if the claim passed."""
    requirements: list[Requirement]

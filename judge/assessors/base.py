"""The two ways to assess answers: a Judge compares two, and a Grader assesses one alone."""

from collections.abc import Awaitable, Callable
from typing import Any, Literal, Protocol, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, model_validator

from judge.records.tasks import Task
from synthesis.core.models import Call, Reply
from synthesis.core.outputs import CheckedClaim
from synthesis.core.response import Response

Draw = tuple[str | int, ...]
"""What makes a call a separate one from another with the same text, such as its repeat."""


class _Assessment(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    reasoning: str | None = None
    """Why, in words that the report can quote."""
    failure: str | None = None
    """The kind of failure, where there is no result. A failure is never counted as a score."""
    detail: str | None = None
    """What went wrong."""
    call: Call | None = None
    """The tokens, cost and time that it took. blind-judge fills this in."""


class Preference(_Assessment):
    """Which of two answers a judge prefers. A is the one that it was shown first."""

    winner: Literal["A", "B", "tie"] | None = None
    """Unset: it follows from `probability`."""
    probability: float | None = Field(default=None, ge=0, le=1)
    """The probability that A is better. The report then counts this share, and not the winner."""
    from_logprobs: bool = False
    """Whether `probability` comes from token probabilities. A pair's two orders are then averaged
    as log-odds, which cancels a steady lean to one slot."""
    score_a: float | None = None
    """A's score on the rubric's scale, where the judge gives scores."""
    score_b: float | None = None
    criteria_a: dict[str, float] | None = None
    """A's score on each of the rubric's criteria."""
    criteria_b: dict[str, float] | None = None

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if (self.winner is None and self.probability is None) != (self.failure is not None):
            raise ValueError("a Preference needs a winner or a probability, or else a failure")
        if (self.score_a is None) != (self.score_b is None):
            raise ValueError("a Preference needs both scores, or neither")
        if (self.criteria_a or {}).keys() != (self.criteria_b or {}).keys():
            raise ValueError("a Preference needs the same criteria for both answers")
        return self


class Grade(_Assessment):
    """What a grader says about one answer."""

    passed: bool | None = None
    """Whether the answer passes. None where the check does not apply, or only gives a score."""
    score: float | None = None
    """A figure for the answer, such as the share of key facts that it states."""
    claims: list[CheckedClaim] = []
    """From the verifier, each claim of the answer with its status."""


class Judge(Protocol):
    """Compares two answers to one task.

    Blinding, the swap, repeats, the cache and the records stand outside it, so every kind of judge
    gets them. Whatever `compare` raises is recorded as a failure.
    """

    fingerprint: str
    """All that could change a verdict. It is a part of each cache key."""

    async def compare(self, task: Task, first: Response, second: Response) -> Preference:
        """Return which answer is better, where `first` is A and `second` is B."""


class Grader(Protocol):
    """Assesses one answer alone. Whatever `grade` raises is recorded as a failure."""

    fingerprint: str
    """All that could change a grade. It is a part of each cache key."""

    async def grade(self, task: Task, response: Response) -> Grade:
        """Return the grade of one answer."""


RepeatableJudge = Callable[[Task, Response, Response, Draw], Awaitable[Preference]]
"""A judge as a run uses it: it never raises, and it caches each draw apart from the others."""
RepeatableGrader = Callable[[Task, Response, Draw], Awaitable[Grade]]
"""The same for a grader."""
Assessment = TypeVar("Assessment", Preference, Grade)

SECRET_IS_GONE = Grade(
    failure="redacted",
    detail="a secret was replaced when this was stored, so code cannot grade what was really "
    "said. Run it again with --fresh",
)
"""The grade where an earlier process saw a secret and this one has not."""


def failed(kind: type[Assessment], reply: Reply[Any]) -> Assessment:
    """Return the assessment that records why a model's reply has no value."""
    return kind(call=reply.call, failure=reply.failure, detail=reply.detail)

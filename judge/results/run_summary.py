"""What a run took: failures, cost, time and provenance."""

from pydantic import Field

from judge.results.figures import Estimate, Number, Result
from synthesis.context.evidence.record import Provenance


class Conversations(Result):
    """One arm's conversations with a simulated user. The means leave out that user's own part."""

    n: int
    """The conversations that came to an end, over which the figures are taken."""
    mean_turns: Number | None
    """The arm's replies in a conversation. This and the other means are null where `n` is 0."""
    reached_max_turns: int
    """The conversations that `max_turns` ended, and not the user."""
    lost_by_user: int
    """The further conversations in which the simulated user failed. They are in no figure."""
    mean_cost_usd: Number | None
    """Of a whole conversation. Null unless the cost of each one is known."""
    median_latency_s: Number | None
    """Of all the arm's turns in a conversation together. Null unless each one was timed."""


class ArmSummary(Result):
    """What one arm answered in a run, and what was done to its answers."""

    authors: list[str]
    answers: int
    failures: dict[str, int]
    cut_off: int
    """Answers that ran into max_tokens."""
    mean_chars: Number | None
    mean_context_chars: Number | None
    scrubs: int
    """Names replaced before judging, over all its answers."""
    cuts: int
    """Answers cut to blind.max_chars before judging."""
    thinking_stripped: int = 0
    """Answers of a file, command or function whose private thinking was taken off."""
    reused: int = 0
    """Answers that came from the cache, or from before the run was last resumed."""
    reused_from: str | None = None
    """When the oldest of those was given. Null where there is none, or it was not recorded."""
    claims: int | None = None
    """The claims in a synthesis arm's notes that were kept. `dropped_claims` cited nothing."""
    dropped_claims: int | None = None
    feedback: dict[str, Estimate] = Field(default={}, exclude_if=lambda feedback: not feedback)
    """By name, the mean rating of the answers in traces that have one. Absent where none has."""
    conversations: Conversations | None = Field(default=None, exclude_if=lambda its: its is None)
    """Absent unless the study has a simulated user."""


class Usage(Result):
    """The calls, tokens, cost and time of one stage of a run.

    They include failed attempts, and the original cost of cached replies.
    """

    calls: int
    cached: int
    attempts: int
    failures: dict[str, int]
    input_tokens: int | None
    output_tokens: int | None
    reasoning_tokens: int | None
    cost_usd: Number | None
    """None if any call that was answered has no known price."""
    median_latency_s: Number | None


class Stop(Result):
    """Why a run stopped before it finished, and how to fix that."""

    cause: str
    fix: str


class RunSummary(Result):
    """A run's failures, cost and time, which are kept apart from the arms' quality."""

    complete: bool
    stopped: Stop | None
    rubric: str
    rubric_is_used: bool = True
    """False where every judge brings criteria of its own."""
    gate: dict[str, float]
    """The limits on empty and cut-off outputs that the run was held to."""
    arms: dict[str, ArmSummary]
    usage: dict[str, Usage]
    """By stage."""
    spent_usd: Number | None
    """What this run paid, so without cached replies. None if a price is not known."""
    seconds: Number
    evidence: Provenance | None = None
    served: dict[str, list[str]] = {}
    """By judge, the models that answered in its name."""
    hashes: dict[str, str] = {}
    """The SHA-256 of each part of the study."""
    commits: dict[str, str] = Field(default={}, exclude_if=lambda commits: not commits)
    """By each `REV:PATH`, the commit that it was read from. Absent where there is none."""
    replaces: str | None = Field(default=None, exclude_if=lambda path: path is None)
    """Where in the run's folder the run is kept that it held before. Absent where there is none."""
    packages: dict[str, str] = {}
    platform: str = ""

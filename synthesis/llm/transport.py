"""The base of each way of reaching a model, and the error of a failed attempt."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, Literal

from synthesis.core.models import Capacity, Completion, PromptMessage
from synthesis.core.secrets import Redactor
from synthesis.core.transcripts import neutral_calls

ErrorKind = Literal[
    "key", "model", "quota", "rate_limit", "timeout", "server", "too_long", "refused", "rejected"
]


class AttemptError(Exception):
    """One attempt failed. Its `kind` decides whether it is retried, recorded or ends the run."""

    def __init__(
        self,
        kind: ErrorKind,
        message: str,
        retry_after_s: float | None = None,
        used: Completion | None = None,
    ) -> None:
        """Describe the failure. `used` has the tokens that the attempt took before it failed."""
        super().__init__(message)
        self.kind = kind
        self.retry_after_s = retry_after_s
        self.used = used

    def __reduce__(self) -> tuple[Any, ...]:  # to come back from a Ray worker
        return AttemptError, (self.kind, str(self), self.retry_after_s, self.used)


def read_tool_calls(calls: Any) -> list[dict[str, Any]] | None:
    """Return a reply's tool calls in the neutral form, or None. Raises AttemptError."""
    try:
        return neutral_calls(calls) if calls else None
    except ValueError as error:
        raise AttemptError("server", f"the reply's tool calls cannot be read: {error}") from None


def without_secrets(completion: Completion, redactor: Redactor) -> Completion:
    """Return a completion whose text and tool calls can be stored."""
    text, calls = redactor.data([completion.text, completion.tool_calls])
    return replace(completion, text=text, tool_calls=calls)


class Transport(ABC):
    """Makes single attempts at a model, with no retry and no cache."""

    one_at_a_time = False
    """True where parallel calls would only queue."""
    needs_a_test_call = True
    """False where a successful `prepare` already proves that the model answers."""

    @abstractmethod
    async def prepare(self) -> None:
        """Load the model, or find its key. Raises AttemptError."""

    @abstractmethod
    async def send(
        self, messages: list[PromptMessage], settings: dict[str, Any], timeout_s: float
    ) -> Completion:
        """Make one attempt, or raise AttemptError.

        `settings` have OpenAI's names, and hold the user's own under `params`.
        """

    def capacity(self) -> Capacity:
        """Return the model's limits in tokens, as far as they are known."""
        return Capacity()

    async def sees_pictures(self) -> bool | None:
        """Say whether the model takes pictures, or return None if its engine does not tell."""
        return None

    async def close(self) -> None:  # noqa: B027 (most transports hold nothing)
        """Release any connections. A loaded model stays loaded, for the next run."""

"""The interface that each way of reaching a model implements."""

from dataclasses import replace
from typing import Any, Literal, Protocol

from synthesis.core.models import Capacity, Completion, PromptMessage
from synthesis.core.secrets import Redactor
from synthesis.core.transcripts import neutral_calls

ErrorKind = Literal[
    "key", "model", "quota", "rate_limit", "timeout", "server", "too_long", "refused", "rejected"
]


def input_tokens_of(usage: dict[str, Any]) -> tuple[int, int]:
    """Return all the input tokens of a reply in OpenAI's format, and how many were cached."""
    total = int(usage.get("prompt_tokens") or 0)
    cached = int(
        (usage.get("prompt_tokens_details") or {}).get("cached_tokens")
        or usage.get("prompt_cache_hit_tokens")  # DeepSeek
        or usage.get("cache_read_input_tokens")  # gateways to Anthropic
        or 0
    )
    stored = cache_writes_of(usage)
    # Some gateways leave the cache's tokens out of the total.
    return total + cached + stored if cached + stored > total else total, cached


def cache_writes_of(usage: dict[str, Any]) -> int:
    """Return how many of a reply's input tokens the provider wrote to its prompt cache."""
    details = usage.get("prompt_tokens_details") or {}
    return int(details.get("cache_write_tokens") or usage.get("cache_creation_input_tokens") or 0)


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


def refusal_in(choice: dict[str, Any]) -> dict[str, Any] | None:
    """Return the details of a refusal in a choice in OpenAI's format, or None if it holds none.

    litellm, and gateways that are built on it, pass on Anthropic's `stop_details`.
    """
    message, reasons = choice["message"], map(choice.get, ("finish_reason", "native_finish_reason"))
    details = (message.get("provider_specific_fields") or {}).get("stop_details") or {}
    if message.get("refusal") or "refusal" in (*reasons, details.get("type")):
        return {"explanation": message.get("refusal"), **details}
    return None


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


class Transport(Protocol):
    """Makes single attempts at a model, with no retry and no cache."""

    one_at_a_time: bool
    """True where parallel calls would only queue."""

    async def prepare(self) -> bool:
        """Load the model or find its key. Return True if that proves that the model answers."""

    def capacity(self) -> Capacity:
        """Return the model's limits in tokens."""

    async def send(
        self, messages: list[PromptMessage], settings: dict[str, Any], timeout_s: float
    ) -> Completion:
        """Make one attempt, or raise AttemptError.

        `settings` have OpenAI's names, and hold the user's own under `params`.
        """

    async def close(self) -> None:
        """Release any connections."""

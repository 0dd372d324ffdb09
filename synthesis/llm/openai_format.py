"""The format of OpenAI's Chat Completions API, as direct calls, litellm and batches share it."""

import re
from dataclasses import replace
from typing import Any

from synthesis.core.logprobs import first_token_logprobs
from synthesis.core.models import Completion, ModelSpec
from synthesis.llm.prices import Tokens, cost_of
from synthesis.llm.provider_errors import attempt_error, describe_error
from synthesis.llm.transport import AttemptError, read_tool_calls

# litellm reports each of these as "stop".
_BROKE_OFF = (
    "error",
    "abort",
    "network_error",
    "insufficient_system_resource",
    "malformed_response",
)


class MaxTokensName:
    """The name under which a server takes `max_tokens`.

    OpenAI's reasoning models know only the newer name. Behind a gateway, or in an Azure deployment
    with a name of its own, nothing but the server's refusal shows that a model is one of them.
    """

    def __init__(self) -> None:
        self._name = "max_tokens"

    def use_newer(self) -> None:
        self._name = "max_completion_tokens"

    def applied(self, settings: dict[str, Any]) -> dict[str, Any]:
        return {self._name if name == "max_tokens" else name: v for name, v in settings.items()}

    def learn(self, problem: str, sent: dict[str, Any]) -> None:
        """If the server asks for the newer name, adopt it and raise an error that is retried."""
        if "max_tokens" in sent and re.search(r"max_completion_tokens\W+instead", problem):
            self.use_newer()
            raise AttemptError("server", problem)


def read_completion(reply: Any, model: ModelSpec) -> Completion:
    """Read a server's reply. Raises AttemptError if it holds an error or no message."""
    try:
        choice = (reply.get("choices") or [{}])[0]
        if error := reply.get("error") or choice.get("error"):  # gateways send these with a 200
            code = error.get("code") if isinstance(error, dict) else None
            raise attempt_error(code if isinstance(code, int) else None, describe_error(error), {})
        tokens = read_usage(reply.get("usage") or {})
        cost_usd = cost_of(model, tokens, reply.get("service_tier"))
        completion = read_choice(choice, reply.get("model"), tokens, cost_usd)
    except (AttributeError, KeyError, TypeError, ValueError):
        raise AttemptError("server", "the reply had no choices") from None
    return require_complete(completion, completion.finish_reason)


def read_usage(usage: dict[str, Any]) -> Tokens:
    """Return the tokens that a reply's `usage` counts."""
    details = usage.get("prompt_tokens_details") or {}
    cached = int(
        details.get("cached_tokens")
        or usage.get("prompt_cache_hit_tokens")  # DeepSeek
        or usage.get("cache_read_input_tokens")  # gateways to Anthropic
        or 0
    )
    stored = int(details.get("cache_write_tokens") or usage.get("cache_creation_input_tokens") or 0)
    read = int(usage.get("prompt_tokens") or 0)
    if cached + stored > read:  # some gateways leave the cache's tokens out of the total
        read += cached + stored
    reasoning = (usage.get("completion_tokens_details") or {}).get("reasoning_tokens")
    return Tokens(read, int(usage.get("completion_tokens") or 0), cached, stored, reasoning)


def read_choice(
    choice: dict[str, Any], served: object, tokens: Tokens, cost_usd: float | None
) -> Completion:
    """Return the completion in a reply's choice. With no input tokens, its usage is unknown."""
    message, logprobs, refusal = choice["message"], choice.get("logprobs"), _refusal_in(choice)
    text = message.get("content") or ""
    listed = logprobs.get("content") if isinstance(logprobs, dict) else None
    return Completion(
        text=text if isinstance(text, str) else "".join(part.get("text", "") for part in text),
        served=str(served) if served else None,
        finish_reason="content_filter" if refusal else str(choice.get("finish_reason") or "stop"),
        input_tokens=tokens.read or None,
        output_tokens=tokens.written if tokens.read else None,
        reasoning_tokens=tokens.reasoning,
        cost_usd=cost_usd if tokens.read else None,
        cached_tokens=tokens.cached,
        cache_write_tokens=tokens.stored,
        refusal=refusal,
        tool_calls=read_tool_calls(message.get("tool_calls")),
        top_logprobs=first_token_logprobs(listed) if listed else None,
    )


def require_complete(completion: Completion, native_reason: str | None) -> Completion:
    """Return the completion, or raise AttemptError if it broke off despite a status of 200."""
    if str(native_reason).lower() in _BROKE_OFF:
        used = replace(completion, text="", finish_reason="error")
        raise AttemptError("server", f"the reply broke off ({native_reason})", used=used)
    return completion


def _refusal_in(choice: dict[str, Any]) -> dict[str, Any] | None:
    """Return the details of a refusal in a choice, or None if it holds none.

    litellm, and gateways that are built on it, pass on Anthropic's `stop_details`.
    """
    message, reasons = choice["message"], map(choice.get, ("finish_reason", "native_finish_reason"))
    details = (message.get("provider_specific_fields") or {}).get("stop_details") or {}
    if message.get("refusal") or "refusal" in (*reasons, details.get("type")):
        return {"explanation": message.get("refusal"), **details}
    return None

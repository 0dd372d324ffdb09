"""Posts to an OpenAI-compatible server directly.

litellm and the OpenAI SDK each take more time for a call, and to import, than all the rest.
"""

import json
import os
from collections.abc import Mapping
from typing import Any

from synthesis.core.logprobs import first_token_logprobs
from synthesis.core.models import Capacity, Completion, ModelSpec, PromptMessage
from synthesis.llm.call_params import split_params
from synthesis.llm.http import (
    Connection,
    MaxTokensName,
    attempt_error,
    error_codes,
    require_complete,
)
from synthesis.llm.keys import OPENAI_ADDRESS, address_from_environment, openai_key
from synthesis.llm.prices import cost_of, listing
from synthesis.llm.transport import (
    AttemptError,
    cache_writes_of,
    input_tokens_of,
    read_tool_calls,
    refusal_in,
)


class DirectTransport:
    """Makes attempts at an `openai/` model through the Chat Completions API."""

    one_at_a_time = False

    def __init__(self, spec: ModelSpec) -> None:
        self._spec, self._listed = spec, listing(spec)
        address = spec.api_base or address_from_environment(spec) or OPENAI_ADDRESS
        self.url = f"{address.strip().rstrip('/')}/chat/completions"
        self._connection: Connection | None = None
        self._max_tokens_name = MaxTokensName()

    async def prepare(self) -> bool:
        self._connected()
        return False

    def _connected(self) -> Connection:
        self._connection = self._connection or openai_connection(self._spec, self.url)
        return self._connection

    def capacity(self) -> Capacity:
        return Capacity(self._listed.get("max_input_tokens"), self._listed.get("max_output_tokens"))

    async def send(
        self, messages: list[PromptMessage], settings: dict[str, Any], timeout_s: float
    ) -> Completion:
        body = {"model": self._spec.name.removeprefix("openai/"), "messages": messages}
        settings, params = split_params(settings)
        body |= self._max_tokens_name.applied(settings) | params.fields | params.extra_body
        reply = await self._connected().request(
            "POST", self.url, timeout_s, json=body, headers=params.headers, params=params.query
        )
        if reply.status >= 300:
            problem = problem_in(reply.content)
            self._max_tokens_name.learn(problem, body)
            raise attempt_error(reply.status, problem, reply.headers)
        try:
            return self._read(json.loads(reply.content), reply.headers)
        except (ValueError, RecursionError):
            raise AttemptError("server", "the reply was not JSON") from None

    def _read(self, reply: Any, headers: Mapping[str, str]) -> Completion:
        return read_completion(reply, self._spec)

    async def close(self) -> None:
        if self._connection:
            await self._connection.close()


def openai_connection(spec: ModelSpec, url: str) -> Connection:
    """Return a connection that sends the key, and the headers that OpenAI's variables ask for."""
    variable = os.environ.get
    # OPENAI_ORGANIZATION is litellm's own name, which does not apply to an `api_base`.
    organization = None if spec.api_base else variable("OPENAI_ORGANIZATION")
    custom = (line.partition(":") for line in variable("OPENAI_CUSTOM_HEADERS", "").splitlines())
    given = [
        ("Accept", "application/json"),
        ("Authorization", f"Bearer {openai_key(spec)}"),
        ("OpenAI-Organization", organization or variable("OPENAI_ORG_ID")),
        ("OpenAI-Project", variable("OPENAI_PROJECT_ID")),
        *((name, value) for name, _, value in custom),
    ]
    headers = {name.strip(): value.strip() for name, value in given if value}
    return Connection(url, headers, follows_elsewhere=True)


def problem_in(content: bytes) -> str:
    """Return what the body of a failed request says, whether or not it is JSON."""
    try:
        body = json.loads(content)
        return describe_error(body.get("error") or body if isinstance(body, dict) else body)
    except (ValueError, RecursionError):
        return describe_error(content.decode(errors="replace").strip())


def describe_error(error: Any) -> str:
    """Return the message and codes of an error in a provider's reply."""
    if not isinstance(error, dict):
        return str(error or "an error with no text")
    if isinstance(error.get("error"), dict):
        return describe_error(error["error"])
    return f"{error.get('message') or error}{error_codes(error)}"


def logprobs_of(choice: dict[str, Any]) -> dict[str, float] | None:
    """Return the likeliest first tokens of a choice in OpenAI's format, if it lists them."""
    listed = choice.get("logprobs")
    return first_token_logprobs(listed.get("content")) if isinstance(listed, dict) else None


def read_completion(reply: Any, model: ModelSpec) -> Completion:
    """Read a reply in OpenAI's format. Raises AttemptError if it holds an error or no message."""
    try:
        choice = (reply.get("choices") or [{}])[0]
        if error := reply.get("error") or choice.get("error"):  # gateways send these with a 200
            code = error.get("code") if isinstance(error, dict) else None
            raise attempt_error(code if isinstance(code, int) else None, describe_error(error), {})
        message, usage = choice["message"], reply.get("usage") or {}
        text = message.get("content") or ""
        read, cached = input_tokens_of(usage)
        written, refusal = int(usage.get("completion_tokens") or 0), refusal_in(choice)
        completion = Completion(
            text=text if isinstance(text, str) else "".join(part.get("text", "") for part in text),
            served=str(reply.get("model") or "") or None,
            finish_reason="content_filter"
            if refusal
            else str(choice.get("finish_reason") or "stop"),
            input_tokens=read or None,
            output_tokens=written if read else None,
            reasoning_tokens=(usage.get("completion_tokens_details") or {}).get("reasoning_tokens"),
            cost_usd=cost_of(model, usage, reply.get("service_tier")),
            cached_tokens=cached,
            cache_write_tokens=cache_writes_of(usage),
            refusal=refusal,
            tool_calls=read_tool_calls(message.get("tool_calls")),
            top_logprobs=logprobs_of(choice),
        )
    except (AttributeError, KeyError, TypeError):
        raise AttemptError("server", "the reply had no choices") from None
    return require_complete(completion, completion.finish_reason)

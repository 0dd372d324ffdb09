"""Posts directly to OpenAI, to Anthropic, or to a server with the API of either.

litellm and the providers' SDKs each take more time for a call, and to import, than all the rest. So
an `openai/` or `anthropic/` model is sent the request that litellm would send. A call for which
litellm does more, such as one to a model on the Responses API, is left to litellm.
"""

import json
import os
import re
from abc import abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from math import inf
from typing import Any

from synthesis.core.models import Capacity, Completion, ModelSpec, PromptMessage
from synthesis.llm.anthropic_format import (
    VERSION_HEADER,
    NotPlain,
    anthropic_key,
    messages_url,
    plain_body,
    read_message,
)
from synthesis.llm.call_params import CallParams, split_params
from synthesis.llm.http import Connection
from synthesis.llm.keys import OPENAI_ADDRESS, address_from_environment, openai_key, own_server
from synthesis.llm.openai_format import MaxTokensName, read_completion
from synthesis.llm.prices import listing
from synthesis.llm.provider_errors import attempt_error, problem_in
from synthesis.llm.transport import AttemptError, Transport
from synthesis.llm.transports.hosted import HostedTransport

# litellm passes these on as they are, and none of them changes a price.
_PLAIN_PARAMS = frozenset(
    {"seed", "top_p", "stop", "presence_penalty", "frequency_penalty", "logit_bias", "user"}
    | {"tool_choice", "parallel_tool_calls", "verbosity", "extra_body", "extra_headers"}
)
_LITELLM_VARIABLES = (
    *("SSL_VERIFY", "SSL_CERTIFICATE", "SSL_SECURITY_LEVEL", "SSL_ECDH_CURVE"),
    *("AIOHTTP_TRUST_ENV", "DISABLE_AIOHTTP_TRUST_ENV", "OPENAI_IDENTITY_TOKEN_FILE"),
    *("LITELLM_ROUTE_ALL_CHAT_OPENAI_TO_RESPONSES", "LITELLM_ANTHROPIC_DISABLE_URL_SUFFIX"),
)
# Prefixes that choose another API, and models with prices that are not in one listed entry.
_SPECIAL_NAME = re.compile(r"openai/(responses/|chat_completions/|ft:|gpt-.*(search|audio))")
# An address with a password or a query, or one of OpenAI's regions, which charge more.
_SPECIAL_ADDRESS = re.compile(r"[@?]|\.api\.openai\.com")
_REASONING_NAME = re.compile(r"gpt-(?!5-chat)[56]|^openai/chat-latest")
_O_SERIES = re.compile(r"openai/o\d")
_COST_FROM_A_LITELLM_GATEWAY = "x-litellm-response-cost"


class _PostingTransport(Transport):
    """Posts each attempt to one address, or hands it to litellm."""

    def __init__(self, spec: ModelSpec, url: str) -> None:
        self._spec, self._listed, self.url = spec, listing(spec), url
        self._connection: Connection | None = None
        self._hosted: HostedTransport | None = None

    @abstractmethod
    def _connect(self) -> Connection:
        """Return a new connection that sends the provider's key and headers."""

    async def prepare(self) -> None:
        self._connected()

    def _connected(self) -> Connection:
        self._connection = self._connection or self._connect()
        return self._connection

    def capacity(self) -> Capacity:
        return Capacity(self._listed.get("max_input_tokens"), self._listed.get("max_output_tokens"))

    async def _post(
        self, body: dict[str, Any], params: CallParams, timeout_s: float
    ) -> tuple[Any, Mapping[str, str]]:
        """Return the JSON and the headers of the reply to a request. Raises AttemptError."""
        reply = await self._connected().request(
            "POST", self.url, timeout_s, json=body, headers=params.headers, params=params.query
        )
        if reply.status >= 300:
            raise attempt_error(reply.status, problem_in(reply.content), reply.headers)
        try:
            return json.loads(reply.content), reply.headers
        except (ValueError, RecursionError):
            raise AttemptError("server", "the reply was not JSON") from None

    async def _send_through_litellm(
        self, messages: list[PromptMessage], settings: dict[str, Any], timeout_s: float
    ) -> Completion:
        if not self._hosted:
            await (hosted := HostedTransport(self._spec)).prepare()
            self._hosted = hosted
        return await self._hosted.send(messages, settings, timeout_s)

    async def close(self) -> None:
        if self._connection:
            await self._connection.close()


class DirectTransport(_PostingTransport):
    """Makes attempts at an `openai/` model through the Chat Completions API."""

    def __init__(self, spec: ModelSpec) -> None:
        address = own_server(spec) or OPENAI_ADDRESS
        super().__init__(spec, f"{address.strip().rstrip('/')}/chat/completions")
        self._max_tokens_name = MaxTokensName()

    def _connect(self) -> Connection:
        return openai_connection(self._spec, self.url)

    async def send(
        self, messages: list[PromptMessage], settings: dict[str, Any], timeout_s: float
    ) -> Completion:
        body = {"model": self._spec.name.removeprefix("openai/"), "messages": messages}
        settings, params = split_params(settings)
        body |= self._max_tokens_name.applied(settings) | params.fields | params.extra_body
        try:
            reply, headers = await self._post(body, params, timeout_s)
        except AttemptError as error:
            self._max_tokens_name.learn(str(error), body)
            raise
        return self._read(reply, headers)

    def _read(self, reply: Any, headers: Mapping[str, str]) -> Completion:
        return read_completion(reply, self._spec)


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


def needs_litellm(spec: ModelSpec) -> bool:
    """Say whether an `openai/` model with no `api_base` needs more than a plain chat request."""
    address, listed = address_from_environment(spec), listing(spec)
    if "alias_of" in listed:  # litellm resolves such a name itself, and so may a gateway
        is_chat = bool(address)
    elif listed.get("litellm_provider") in ("openai", "text-completion-openai"):
        endpoints = listed.get("supported_endpoints", ["/v1/chat/completions"])
        is_chat = listed.get("mode") == "chat" and "/v1/chat/completions" in endpoints
    else:  # litellm guesses the ways of a new model of OpenAI's from its name
        is_chat = bool(address) and not _O_SERIES.match(spec.name)
    return bool(not is_chat or _SPECIAL_NAME.match(spec.name) or _connects_specially(address))


def _connects_specially(address: str | None) -> bool:
    """Say whether the address, or one of litellm's variables, needs litellm's own connection."""
    is_set = any(map(os.environ.get, _LITELLM_VARIABLES))
    return is_set or bool(_SPECIAL_ADDRESS.search(address or ""))


class PlainOpenAITransport(DirectTransport):
    """Reaches a model with no `api_base`, and follows the rules of OpenAI's reasoning models."""

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__(spec)
        self._is_o_series = bool(_O_SERIES.match(spec.name))
        self._reasons = self._is_o_series or bool(_REASONING_NAME.search(spec.name))
        if self._reasons:
            self._max_tokens_name.use_newer()

    async def send(
        self, messages: list[PromptMessage], settings: dict[str, Any], timeout_s: float
    ) -> Completion:
        if self._call_needs_litellm(settings):
            return await self._send_through_litellm(messages, settings, timeout_s)
        if settings.get("temperature", 1) != 1 and not self._takes_a_temperature(settings):
            raise AttemptError("rejected", "the model takes no temperature while it reasons")
        if self._is_o_series and not self._listed.get("supports_system_messages"):
            messages = [{**m, "role": "user"} if m["role"] == "system" else m for m in messages]
        return await super().send(messages, settings, timeout_s)

    def _call_needs_litellm(self, settings: dict[str, Any]) -> bool:
        """Decide for each call, since an arm and a judge may share a model but not its params."""
        has_other_params = bool(settings.get("params", {}).keys() - _PLAIN_PARAMS)
        # Some reasoning models take tools on the Responses API only.
        return has_other_params or (self._reasons and "tools" in settings)

    def _takes_a_temperature(self, settings: dict[str, Any]) -> bool:
        effort = settings.get("reasoning_effort", self._listed.get("default_reasoning_effort"))
        can_skip_reasoning = self._listed.get("supports_none_reasoning_effort", False)
        return not self._reasons or (can_skip_reasoning and effort == "none")

    def _read(self, reply: Any, headers: Mapping[str, str]) -> Completion:
        """Read a reply. A gateway may state its cost, or name the model behind an alias."""
        completion = read_completion(reply, self._spec)
        if completion.input_tokens is None:
            return completion
        if (cost := _cost_stated_in(headers)) is not None:
            return replace(completion, cost_usd=cost)
        if completion.served:
            served = self._spec.model_copy(update={"name": f"openai/{completion.served}"})
            if served.name != self._spec.name and listing(served):
                return read_completion(reply, served)
        return completion


class AnthropicTransport(_PostingTransport):
    """Makes attempts at an `anthropic/` model through the Messages API."""

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__(spec, messages_url(spec))

    def _connect(self) -> Connection:
        return Connection(self.url, VERSION_HEADER | {"x-api-key": anthropic_key(self._spec)})

    async def send(
        self, messages: list[PromptMessage], settings: dict[str, Any], timeout_s: float
    ) -> Completion:
        try:
            body = plain_body(self._spec, messages, settings)
        except NotPlain:
            return await self._send_through_litellm(messages, settings, timeout_s)
        if body.get("temperature", 1) != 1 and not self._listed.get(
            "supports_sampling_params", True
        ):
            raise AttemptError("rejected", "the model takes no temperature")
        reply, headers = await self._post(body, split_params(settings)[1], timeout_s)
        completion, cost = read_message(reply, self._spec), _cost_stated_in(headers)
        return completion if cost is None else replace(completion, cost_usd=cost)


def anthropic_needs_litellm(spec: ModelSpec) -> bool:
    """Say whether an `anthropic/` model needs more than an API key and one plain address."""
    key = os.environ.get(spec.api_key_env or "ANTHROPIC_API_KEY", "").strip()
    # Where both are set, litellm prefers this one to ANTHROPIC_BASE_URL.
    preferred = spec.api_base or os.environ.get("ANTHROPIC_API_BASE")
    return (
        not key  # litellm has other ways to sign in
        or key.startswith("sk-ant-oat")  # an OAuth token
        or bool(preferred and preferred != own_server(spec))
        or _connects_specially(own_server(spec))
    )


def _cost_stated_in(headers: Mapping[str, str]) -> float | None:
    """Return the cost that a gateway built on litellm states for a reply, or None."""
    with suppress(KeyError, ValueError):
        if 0 <= (cost := float(headers[_COST_FROM_A_LITELLM_GATEWAY])) < inf:
            return cost
    return None

"""Posts to OpenAI, or to an OpenAI-compatible server, directly.

litellm and the OpenAI SDK each take more time for a call, and to import, than all the rest. So an
`openai/` model is sent the request that litellm would send. A call for which litellm does more,
such as one to a model on the Responses API, is left to litellm.
"""

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from math import inf
from typing import Any

from synthesis.core.models import Capacity, Completion, ModelSpec, PromptMessage
from synthesis.llm.call_params import split_params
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
    "LITELLM_ROUTE_ALL_CHAT_OPENAI_TO_RESPONSES",
)
# Prefixes that choose another API, and models with prices that are not in one listed entry.
_SPECIAL_NAME = re.compile(r"openai/(responses/|chat_completions/|ft:|gpt-.*(search|audio))")
# An address with a password or a query, or one of OpenAI's regions, which charge more.
_SPECIAL_ADDRESS = re.compile(r"[@?]|\.api\.openai\.com")
_REASONING_NAME = re.compile(r"gpt-(?!5-chat)[56]|^openai/chat-latest")
_O_SERIES = re.compile(r"openai/o\d")
_COST_FROM_A_LITELLM_GATEWAY = "x-litellm-response-cost"


class DirectTransport(Transport):
    """Makes attempts at an `openai/` model through the Chat Completions API."""

    def __init__(self, spec: ModelSpec) -> None:
        self._spec, self._listed = spec, listing(spec)
        address = own_server(spec) or OPENAI_ADDRESS
        self.url = f"{address.strip().rstrip('/')}/chat/completions"
        self._connection: Connection | None = None
        self._max_tokens_name = MaxTokensName()

    async def prepare(self) -> None:
        self._connected()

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
    return bool(
        not is_chat
        or _SPECIAL_NAME.match(spec.name)
        or _SPECIAL_ADDRESS.search(address or "")
        or any(map(os.environ.get, _LITELLM_VARIABLES))
    )


class PlainOpenAITransport(DirectTransport):
    """Reaches a model with no `api_base`, and follows the rules of OpenAI's reasoning models."""

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__(spec)
        self._is_o_series = bool(_O_SERIES.match(spec.name))
        self._reasons = self._is_o_series or bool(_REASONING_NAME.search(spec.name))
        if self._reasons:
            self._max_tokens_name.use_newer()
        self._through_litellm: HostedTransport | None = None

    async def send(
        self, messages: list[PromptMessage], settings: dict[str, Any], timeout_s: float
    ) -> Completion:
        if self._call_needs_litellm(settings):
            if not self._through_litellm:
                await (hosted := HostedTransport(self._spec)).prepare()
                self._through_litellm = hosted
            return await self._through_litellm.send(messages, settings, timeout_s)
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
        with suppress(KeyError, ValueError):
            if 0 <= (cost := float(headers[_COST_FROM_A_LITELLM_GATEWAY])) < inf:
                return replace(completion, cost_usd=cost)
        if completion.served:
            served = self._spec.model_copy(update={"name": f"openai/{completion.served}"})
            if served.name != self._spec.name and listing(served):
                return read_completion(reply, served)
        return completion

"""Reaches `openai/` models that have no `api_base`, at OpenAI or at OPENAI_BASE_URL.

They get the request that litellm would send, without its cost in time. Whatever litellm does more
for, such as a model on the Responses API, is left to it.
"""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from math import inf
from typing import Any

from synthesis.core.models import Completion, ModelSpec, PromptMessage
from synthesis.llm.keys import address_from_environment
from synthesis.llm.openai_format import read_completion
from synthesis.llm.prices import listing
from synthesis.llm.transport import AttemptError
from synthesis.llm.transports.direct import DirectTransport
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
    """Makes direct attempts that follow the rules of OpenAI's reasoning models from the start."""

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

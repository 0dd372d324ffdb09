"""Reaches a model through litellm."""

import asyncio
import os
import re
import warnings
from copy import deepcopy
from dataclasses import replace
from functools import cache
from typing import Any

from synthesis.core.models import Capacity, Completion, ModelSpec, PromptMessage
from synthesis.llm.call_params import changed_settings, note_request, split_params, watch_requests
from synthesis.llm.http import MaxTokensName, attempt_error, error_codes, require_complete
from synthesis.llm.keys import key_for
from synthesis.llm.prices import listing, price_of
from synthesis.llm.transport import (
    AttemptError,
    cache_writes_of,
    input_tokens_of,
    read_tool_calls,
    refusal_in,
)
from synthesis.llm.transports.direct import logprobs_of

_LITELLM_PREFIXES = re.compile(r"^((litellm\.)?\w+(Error|Exception)(: | - ))+")
_TRACEBACK = "Traceback (most recent call last)"  # litellm adds one to some messages


def import_litellm() -> Any:
    """Return litellm, set to stay offline. It is imported late, because that takes seconds."""
    # Otherwise it downloads these lists, one of them on first use, and reads any .env above it.
    os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    os.environ.setdefault("LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS", "True")
    os.environ.setdefault("LITELLM_MODE", "PRODUCTION")
    return _quiet_litellm()


@cache
def _quiet_litellm() -> Any:
    warnings.filterwarnings("ignore", ".*`ReadOnly` qualifier")  # about its own types
    import litellm

    litellm.suppress_debug_info = True
    litellm.input_callback.append(note_request)
    return litellm


class HostedTransport:
    """Makes attempts through litellm, with its own retries turned off."""

    one_at_a_time = False
    _embeds = False

    def __init__(self, spec: ModelSpec) -> None:
        self._spec = spec
        self._key: str | None = None
        self._max_tokens_name = MaxTokensName()

    async def prepare(self) -> bool:
        self._key = key_for(self._spec, import_litellm(), self._embeds)
        return False

    async def close(self) -> None:
        """Do nothing, since litellm keeps its connections for the whole process."""

    def capacity(self) -> Capacity:
        listed = listing(self._spec)
        return Capacity(listed.get("max_input_tokens"), listed.get("max_output_tokens"))

    async def send(
        self, messages: list[PromptMessage], settings: dict[str, Any], timeout_s: float
    ) -> Completion:
        settings = self._max_tokens_name.applied(settings)
        bodies = watch_requests()
        response = await self.call("acompletion", timeout_s, messages=messages, **settings)
        changes = changed_settings(settings, bodies[-1]) if bodies else None
        return replace(_completion(response, self._spec), sent_instead=changes)

    async def call(self, function: str, timeout_s: float, **settings: Any) -> Any:
        """Call the litellm function of this name, and turn any failure into an AttemptError."""
        settings, params = split_params(deepcopy(settings))  # litellm may edit what it is given
        special = {
            "extra_body": params.extra_body,
            "extra_headers": params.headers,
            "api_version": params.api_version,
        }
        settings |= params.fields | {name: value for name, value in special.items() if value}
        try:
            # litellm's own timeout restarts with every byte received.
            async with asyncio.timeout(timeout_s):
                return await getattr(import_litellm(), function)(
                    model=self._spec.name,
                    api_base=self._spec.api_base,
                    api_key=self._key,
                    timeout=timeout_s,
                    max_retries=0,
                    drop_params=False,  # or the record would not show what was sent
                    **settings,
                )
        except TimeoutError:
            raise AttemptError("timeout", f"no reply within {timeout_s:g} s") from None
        except Exception as error:
            problem = _LITELLM_PREFIXES.sub("", str(error)).partition(_TRACEBACK)[0].strip()
            self._max_tokens_name.learn(problem, settings)
            raise attempt_error(
                getattr(error, "status_code", None),
                problem + _error_code(error),
                getattr(error, "litellm_response_headers", None) or {},
            ) from None


def _error_code(error: BaseException | None) -> str:
    """Return the code that litellm drops, by which OpenAI tells no credit from a rate limit."""
    while error is not None:
        body = getattr(error, "body", None)
        if isinstance(body, dict) and (codes := error_codes(body)):
            return codes
        error = error.__context__
    return ""


def _cost(response: Any, model: ModelSpec) -> float | None:
    """Return litellm's cost. It gives 0 for an unlisted model whose name is like a listed one's."""
    cost: float | None = response.hidden_params.get("response_cost")
    return cost if cost or price_of(model) else None


def _completion(response: Any, model: ModelSpec) -> Completion:
    if not response.choices:
        raise AttemptError("server", "the reply had no choices")
    choice, usage = response.choices[0], response.usage
    fields = choice.model_dump(warnings=False)
    refusal = refusal_in(fields)
    read, cached = input_tokens_of(counts := usage.model_dump())
    counted = bool(read)  # litellm fills in zeros where a server reports nothing
    completion = Completion(
        text=choice.message.content or "",
        served=response.model or None,
        finish_reason="content_filter" if refusal else choice.finish_reason,
        input_tokens=read or None,
        output_tokens=usage.completion_tokens if counted else None,
        reasoning_tokens=getattr(usage.completion_tokens_details, "reasoning_tokens", None),
        cost_usd=_cost(response, model) if counted else None,
        cached_tokens=cached,
        cache_write_tokens=cache_writes_of(counts),
        refusal=refusal,
        tool_calls=read_tool_calls(choice.message.tool_calls),
        top_logprobs=logprobs_of(fields),
    )
    native = getattr(choice, "provider_specific_fields", None) or {}
    return require_complete(
        completion, "error" if native.get("error") else native.get("native_finish_reason")
    )

"""Reaches a model through litellm."""

import asyncio
import json
import os
import re
import warnings
from contextvars import ContextVar
from copy import deepcopy
from dataclasses import replace
from functools import cache
from typing import Any

from synthesis.core.attachments import urls_in
from synthesis.core.models import Capacity, Completion, ModelSpec, PromptMessage
from synthesis.llm.call_params import changed_settings, split_params
from synthesis.llm.keys import key_for
from synthesis.llm.openai_format import MaxTokensName, read_choice, read_usage, require_complete
from synthesis.llm.prices import listing, price_of
from synthesis.llm.provider_errors import attempt_error, error_codes
from synthesis.llm.transport import AttemptError, Transport

_LITELLM_PREFIXES = re.compile(r"^((litellm\.)?\w+(Error|Exception)(: | - ))+")
_TRACEBACK = "Traceback (most recent call last)"  # litellm adds one to some messages
_bodies: ContextVar[list[dict[str, Any]]] = ContextVar("bodies")
"""The bodies of the requests that litellm has made for the current attempt."""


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
    litellm.input_callback.append(_note_request)
    return litellm


def _note_request(details: dict[str, Any]) -> None:
    """Keep a request's body. litellm calls this just before it sends one."""
    body = details.get("additional_args", {}).get("complete_input_dict")
    if isinstance(body := json.loads(body) if isinstance(body, str) else body, dict) and body:
        _bodies.get([]).append(body)


class HostedTransport(Transport):
    """Makes attempts through litellm, with its own retries turned off."""

    _embeds = False

    def __init__(self, spec: ModelSpec) -> None:
        self._spec = spec
        self._key: str | None = None
        self._max_tokens_name = MaxTokensName()

    async def prepare(self) -> None:
        self._key = key_for(self._spec, import_litellm(), self._embeds)

    def capacity(self) -> Capacity:
        listed = listing(self._spec)
        return Capacity(listed.get("max_input_tokens"), listed.get("max_output_tokens"))

    async def send(
        self, messages: list[PromptMessage], settings: dict[str, Any], timeout_s: float
    ) -> Completion:
        settings = self._max_tokens_name.applied(settings)
        bodies: list[dict[str, Any]] = []
        _bodies.set(bodies)
        response = await self.call("acompletion", timeout_s, messages=messages, **settings)
        changes = changed_settings(settings, bodies[-1]) if bodies else None
        completion = replace(_completion(response, self._spec), sent_instead=changes)
        # For a provider that takes only text, litellm leaves a file out and says nothing.
        if bodies and (urls := urls_in(messages)):
            sent = str(bodies[-1])
            if not all(url.partition(",")[2] in sent for url in urls):
                problem = "litellm does not pass a picture or a PDF on to this provider"
                raise AttemptError("model", problem, used=completion)
        return completion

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


class HostedEmbedder(HostedTransport):
    """Embeds texts through litellm."""

    _embeds = True

    async def send(
        self, messages: list[PromptMessage], settings: dict[str, Any], timeout_s: float
    ) -> Completion:
        texts = [message["content"] for message in messages]
        response = await self.call("aembedding", timeout_s, input=texts, **settings)
        if len(response.data or []) != len(texts):
            raise AttemptError("server", "the reply did not have a vector for each text")
        tokens = response.usage.prompt_tokens if response.usage else None
        return Completion(
            text="",
            served=response.model,
            finish_reason="stop",
            input_tokens=tokens or None,
            output_tokens=0,
            cost_usd=response.hidden_params.get("response_cost") or None,
            vectors=[item["embedding"] for item in sorted(response.data, key=lambda d: d["index"])],
        )


def _error_code(error: BaseException | None) -> str:
    """Return the code that litellm drops, by which OpenAI tells no credit from a rate limit."""
    while error is not None:
        body = getattr(error, "body", None)
        if isinstance(body, dict) and (codes := error_codes(body)):
            return codes
        error = error.__context__
    return ""


def _completion(response: Any, model: ModelSpec) -> Completion:
    if not response.choices:
        raise AttemptError("server", "the reply had no choices")
    choice, tokens = response.choices[0], read_usage(response.usage.model_dump())
    cost_usd = response.hidden_params.get("response_cost")
    if not (cost_usd or price_of(model)):
        cost_usd = None  # litellm gives 0 for an unlisted model whose name is like a listed one's
    completion = read_choice(choice.model_dump(warnings=False), response.model, tokens, cost_usd)
    native = getattr(choice, "provider_specific_fields", None) or {}
    return require_complete(
        completion, "error" if native.get("error") else native.get("native_finish_reason")
    )

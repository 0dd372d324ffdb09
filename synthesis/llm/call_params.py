"""Sorts an attempt's settings into a request, and finds those that were not sent as given.

litellm leaves out or changes settings for some models even with `drop_params` off, and only the
request's body shows it.
"""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from synthesis.core.json_settings import filled
from synthesis.llm.transport import AttemptError

# For each setting that shapes a reply, the endings of the names under which providers take it.
_NAMES = {
    "temperature": ("temperature",),
    "reasoning_effort": ("effort", "reasoning", "thinking", "thinkingconfig", "think", "kwargs"),
    "top_p": ("topp", "_p"),
    "top_k": ("topk", "_k"),
    "min_p": ("minp",),
    "seed": ("seed",),
    "stop": ("stop", "stopsequences"),
    "frequency_penalty": ("frequencypenalty", "repetitionpenalty", "repeatpenalty"),
    "presence_penalty": ("presencepenalty",),
    "logit_bias": ("logitbias",),
}


@dataclass(frozen=True)
class CallParams:
    """A model's params, ready to send. Its headers hold secrets, so it is never stored."""

    fields: dict[str, Any]
    """Settings under OpenAI's or litellm's names, which a route may translate."""
    extra_body: dict[str, Any]
    """Fields for the request's body, which no route translates."""
    headers: dict[str, str]
    api_version: str | None

    @property
    def query(self) -> dict[str, str]:
        """Return the query by which an OpenAI-compatible server is told the API's version."""
        return {"api-version": self.api_version} if self.api_version else {}


def sorted_params(params: Mapping[str, Any] | None) -> CallParams:
    """Sort params and fill in their headers. Raises AttemptError if a variable is unset."""
    fields = dict(params or {})
    try:
        headers = filled(fields.pop("extra_headers", None))
    except ValueError as error:
        raise AttemptError("key", str(error)) from None
    extra_body, version = fields.pop("extra_body", {}), fields.pop("api_version", None)
    return CallParams(fields, extra_body, headers, None if version is None else str(version))


def split_params(settings: Mapping[str, Any]) -> tuple[dict[str, Any], CallParams]:
    """Return an attempt's own settings, and the user's params. Raises AttemptError."""
    own = dict(settings)
    return own, sorted_params(own.pop("params", None))


def as_sent(settings: dict[str, Any], changes: dict[str, Any] | None) -> dict[str, Any]:
    """Return the settings, and the params among them, with the changes that a route made."""
    if not changes:
        return settings
    sent = {name: changes.get(name, value) for name, value in settings.items()}
    if params := sent.get("params"):
        sent["params"] = as_sent(params, changes) or None
    return {name: value for name, value in sent.items() if value is not None}


def as_recorded(settings: dict[str, Any]) -> dict[str, Any]:
    """Return an attempt's settings as a record shows them, each as one number or text."""
    sent = dict(settings)
    if isinstance(shape := sent.get("response_format"), dict):
        sent["response_format"] = shape["type"]
    if isinstance(tools := sent.get("tools"), list):
        sent["tools"] = ", ".join(tool["function"]["name"] for tool in tools)
    if isinstance(params := sent.get("params"), dict):
        sent["params"] = json.dumps(params)
    return sent


def changed_settings(settings: dict[str, Any], body: dict[str, Any]) -> dict[str, Any] | None:
    """Return the settings that a body changes, each with the value sent, or None if left out."""
    given, fields = settings | settings.get("params", {}), dict(_fields(body))
    changes: dict[str, Any] = {}
    for name in _NAMES.keys() & given.keys():
        sent = [value for field, value in fields.items() if field.endswith(_NAMES[name])]
        if not sent and given[name] != "none":  # no reasoning is asked for by saying nothing
            changes[name] = None
        elif name == "temperature" and given[name] not in sent:
            changes[name] = sent[0]
    return changes or None


def _fields(body: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Yield the fields of nested objects, with `top_p` and `topP` both named `_topp`."""
    for name, value in body.items():
        if value is not None and name != "properties":  # which are those of a reply's schema
            yield "_" + str(name).replace("_", "").lower(), value
            yield from _fields(value) if isinstance(value, dict) else ()

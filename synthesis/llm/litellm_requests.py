"""Finds the settings that litellm left out of a request, or changed.

It does both for some models even with `drop_params` off, and only the request's body shows it.
"""

import json
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any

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
_bodies: ContextVar[list[dict[str, Any]]] = ContextVar("bodies")


def watch_requests() -> list[dict[str, Any]]:
    """Return a list that gets the body of each request that litellm makes for the current task."""
    bodies: list[dict[str, Any]] = []
    _bodies.set(bodies)
    return bodies


def note_request(details: dict[str, Any]) -> None:
    """Keep a request's body. litellm calls this just before it sends one."""
    body = details.get("additional_args", {}).get("complete_input_dict")
    if isinstance(body := json.loads(body) if isinstance(body, str) else body, dict) and body:
        _bodies.get([]).append(body)


def changed_settings(settings: dict[str, Any], body: dict[str, Any]) -> dict[str, Any] | None:
    """Return the settings that a body does not hold as given: None, or the value that it has."""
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

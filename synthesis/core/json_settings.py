"""The settings that hold free-form JSON: a service's body, headers, a model's params and tools."""

import json
import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

from synthesis.core.nesting import check_depth

# JSON's numbers, and YAML's `+1` and `.5`. A leading zero marks text, as in a postal code.
_NUMBER = re.compile(r"[-+]?((0|[1-9][0-9]*)(\.[0-9]+)?|\.[0-9]+)([eE][-+]?[0-9]+)?")

_VARIABLE = re.compile(r"\{\{\s*env\.([A-Za-z_][A-Za-z0-9_]*)\s*\}\}")
_HEADER_NAME = re.compile(r"[-!#$%&'*+.^_`|~0-9A-Za-z]+")
_HEADER_VALUE = re.compile(r"[\t -~]*")
_SECRET_HEADER = re.compile(
    r"(authorization|authentication|auth|cookie|(?<!idempotency-)key|token|secret|password"
    r"|credentials?)$",
    re.IGNORECASE,
)
_SECRET_VALUE = re.compile(r"(?i:bearer|basic) \S{8}|sk-[\w-]{16}")
_SECRET_FIELD = re.compile(
    r"((api|access|secret|private)[-_]?key|secret|password|credentials|authorization"
    r"|(^|access|ad|api|auth|bearer|refresh|session)[-_]?token)$",
    re.IGNORECASE,
)
ADVICE = 'keep the secret in an environment variable, and write "{{ env.NAME }}" in a header'

_REFUSED = {
    **dict.fromkeys(
        ["messages", "input", "model", "stream", "stream_options", "n"],
        "blind-judge sets it for each call",
    ),
    **dict.fromkeys(
        ["temperature", "max_tokens", "reasoning_effort", "api_base"],
        "write it beside the model's name",
    ),
    **dict.fromkeys(
        ["max_completion_tokens", "num_predict"], "write max_tokens beside the model's name"
    ),
    **dict.fromkeys(["tools", "functions"], "give the arm `tools`"),
    **dict.fromkeys(["timeout", "request_timeout"], "use limits.timeout_s"),
    "base_url": "write api_base beside the model's name",
    "headers": "use extra_headers",
    "api_key": 'use api_key_env, or write "{{ env.NAME }}" in one of the extra_headers',
    # These are litellm's own options.
    **dict.fromkeys(
        [
            *("max_retries", "num_retries", "fallbacks", "context_window_fallback_dict"),
            *("drop_params", "additional_drop_params", "custom_llm_provider", "model_list"),
            *("mock_response", "mock_tool_calls", "caching"),
        ],
        "the run's records would not show what was asked, or of which model",
    ),
}

_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")  # what both OpenAI and Anthropic accept
_FIELDS = ("name", "description", "parameters", "strict")


class Unquoted(str):
    """A scalar that a YAML file wrote without quotation marks.

    It is text everywhere but in JsonSettings, where it may be a number or a boolean.
    """

    def as_json(self) -> str | int | float | bool:
        """Return the number or boolean that this spells, or else the text. `no` stays text."""
        if self.lower() in ("true", "false"):
            return self.lower() == "true"
        if not _NUMBER.fullmatch(self):
            return str(self)
        return int(self) if self.lstrip("+-").isdecimal() else float(self)


class HashableDict(dict[str, Any]):
    """A dict that a frozen settings block can hold and still be hashed. Do not change one."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self))


def json_object(given: Mapping[str, Any]) -> HashableDict:
    """Return a copy with its unquoted scalars typed. Raises ValueError if it is not JSON."""
    check_depth(given)
    return HashableDict(_typed(given))


def texts_in(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """Yield each string inside a JSON value, after the nearest key above it."""
    if isinstance(value, str):
        yield name, value
    elif isinstance(value, Mapping):
        for key, inner in value.items():
            yield from texts_in(inner, key)
    elif isinstance(value, list):
        for inner in value:
            yield from texts_in(inner, name)


def _typed(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {
            str(key) if isinstance(key, str) else json.dumps(_typed(key)): _typed(inner)
            for key, inner in value.items()
        }
    if isinstance(value, list | tuple):
        return [_typed(inner) for inner in value]
    if isinstance(value, Unquoted):
        value = value.as_json()
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError("holds a number that JSON cannot carry. If it is text, quote it")
    if value is None or isinstance(value, str | int | float):
        return value
    raise ValueError(f"holds a {type(value).__name__}, which is not JSON")


JsonSettings = Annotated[dict[str, Any], AfterValidator(json_object)]
"""A hashable JSON object. From a YAML file, `1`, `0.9` and `true` are typed and `"1"` is text."""


def checked_headers(given: Any) -> dict[str, str]:
    """Return headers as text. Raises ValueError for a malformed one, or one that holds a secret."""
    if not isinstance(given, Mapping):
        raise ValueError("headers are lines of the form 'Name: value'")
    headers = {}
    for name, written in given.items():
        if not _HEADER_NAME.fullmatch(str(name)):
            raise ValueError("a header's name may hold only letters, digits and hyphens")
        if not isinstance(written, str | int | float):
            raise ValueError(f"the header {name} needs a text as its value")
        value = str(written).strip()
        literal = _VARIABLE.sub("", value)
        if "{{" in literal or "${" in literal:
            raise ValueError(f'the header {name} can use only the form "{{{{ env.NAME }}}}"')
        if not _HEADER_VALUE.fullmatch(literal):
            raise ValueError(f"the header {name} must be one line of ASCII text")
        if _SECRET_VALUE.match(literal) or (literal == value and _SECRET_HEADER.search(name)):
            raise ValueError(f"the header {name} would be stored with the run: {ADVICE}")
        headers[str(name)] = value
    return headers


def refuse_secrets(settings: Mapping[str, Any]) -> None:
    """Raise ValueError if JSON settings, which are stored as written, hold or name a secret."""
    for name, text in texts_in(settings):
        if _VARIABLE.search(text):
            raise ValueError(f"{name} uses an environment variable, which only a header can")
        if text and "{{" not in text and _SECRET_FIELD.search(name):
            raise ValueError(f"{name} would be stored with the run: {ADVICE}")


def variables_in(headers: Mapping[str, str] | None) -> tuple[str, ...]:
    """Return the names of the environment variables that the headers use."""
    names = (name for value in (headers or {}).values() for name in _VARIABLE.findall(value))
    return tuple(dict.fromkeys(names))


def filled(headers: Mapping[str, str] | None) -> dict[str, str]:
    """Return the headers to send. Raises ValueError if a variable is unset or cannot be sent."""

    def value_of(variable: re.Match[str]) -> str:
        if not (value := os.environ.get(variable[1], "").strip()):
            raise ValueError(f"{variable[1]} is not set")
        if not _HEADER_VALUE.fullmatch(value):
            raise ValueError(f"{variable[1]} is not one line of ASCII text, as a header must be")
        return value

    return {name: _VARIABLE.sub(value_of, value) for name, value in (headers or {}).items()}


Headers = Annotated[dict[str, str], BeforeValidator(checked_headers), AfterValidator(json_object)]
"""Hashable HTTP headers, with no secret written in them."""


def _checked(given: dict[str, Any]) -> dict[str, Any] | None:
    """Return the params in the order of their names, or None if there are none."""
    fields = dict(given)
    headers = checked_headers(fields.pop("extra_headers", None) or {})
    params = json_object({name: value for name, value in fields.items() if value is not None})
    if not isinstance(extra_body := params.get("extra_body", {}), dict):
        raise ValueError("extra_body takes lines of the form 'key: value'")
    for name in (*params, *extra_body):
        if name in _REFUSED:
            raise ValueError(f"'{name}' cannot be set here: {_REFUSED[name]}")
    refuse_secrets(params)
    if headers:
        params["extra_headers"] = headers
    return json_object(dict(sorted(params.items()))) or None


Params = Annotated[dict[str, Any], AfterValidator(_checked)]
"""JsonSettings that hold no secret, and no setting that blind-judge must control."""


def openai_tools(tools: Iterable[Mapping[str, Any]]) -> tuple[dict[str, Any], ...]:
    """Return tools, given in OpenAI's or Anthropic's form, in OpenAI's. Raises ValueError."""
    functions = [_function(tool) for tool in tools]
    if len({function["name"] for function in functions}) < len(functions):
        raise ValueError("two tools have the same name")
    return tuple(json_object({"type": "function", "function": each}) for each in functions)


def _function(tool: Mapping[str, Any]) -> dict[str, Any]:
    fields = dict(tool)
    if fields.pop("type", "function") not in ("function", "custom"):
        raise ValueError("a tool must be a function, not one that is built into a provider")
    if isinstance(fields.get("function"), Mapping):
        fields = {**fields.pop("function"), **fields}
    if "input_schema" in fields:
        fields["parameters"] = fields.pop("input_schema")
    if not isinstance(name := fields.get("name"), str) or not _NAME.fullmatch(name):
        raise ValueError("a tool needs a 'name' of up to 64 letters, digits, _ and -")
    if unknown := [key for key in fields if key not in _FIELDS]:
        raise ValueError(f"the tool {name} has the unknown key '{unknown[0]}'")
    if not isinstance(fields.setdefault("parameters", {"type": "object", "properties": {}}), dict):
        raise ValueError(f"the parameters of the tool {name} must be a JSON schema")
    fields["name"] = str(name)  # text, even where a YAML file wrote it as a number
    return {key: fields[key] for key in _FIELDS if fields.get(key) is not None}


Tools = Annotated[tuple[dict[str, Any], ...], AfterValidator(openai_tools)]
"""A hashable list of tools for a settings block, with its scalars typed as in JsonSettings."""

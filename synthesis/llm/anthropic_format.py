"""The format of Anthropic's Messages API, as direct calls and batches share it.

Only plain requests are built here: a conversation, with a schema and an effort if it has them. They
are what litellm would send, so that a cached reply stands for the same request by either route.
The schema alone goes to `output_config`, since Anthropic has deprecated litellm's `output_format`.
"""

import json
import os
import re
from typing import Any

from synthesis.core.attachments import Part, url_in
from synthesis.core.models import Completion, ModelSpec, PromptMessage
from synthesis.llm.keys import named_key, own_server
from synthesis.llm.prices import Tokens, cost_of, listing
from synthesis.llm.provider_errors import attempt_error, describe_error
from synthesis.llm.transport import AttemptError, read_tool_calls

VERSION_HEADER = {"anthropic-version": "2023-06-01"}
_USUAL_ADDRESS = "https://api.anthropic.com"
_STRUCTURED_REPLY_TOOL = "json_tool_call"  # litellm's name for it
_PLAIN_SETTINGS = {"max_tokens", "temperature", "reasoning_effort", "response_format", "params"}
_PLAIN_EFFORTS = (None, "low", "medium", "high")
_PLAIN_CONVERSATION = re.compile(r"(system )?user( assistant user)*")
_PLAIN_KEYWORDS = {"type", "title", "description", "enum", "const", "default", "required"}
_CLOSED = ("additionalProperties", False)
# Anthropic refuses a schema with these limits, so the model is told of them in words.
_LIMITS = {
    "minItems": "minimum number of items",
    "maxItems": "maximum number of items",
    "minimum": "minimum value",
    "maximum": "maximum value",
    "minLength": "minimum length",
    "maxLength": "maximum length",
}
_STATUS = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "request_too_large": 413,
}
_FINISH = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "content_filter",
    "tool_use": "tool_calls",
}


class NotPlain(Exception):
    """A request needs more translation than is done here, so it is left to litellm."""


def messages_url(model: ModelSpec) -> str:
    """Return the address of the Messages API, whether or not the user's address has its path."""
    address = (own_server(model) or _USUAL_ADDRESS).strip().rstrip("/")
    return address.removesuffix("/v1/messages") + "/v1/messages"


def anthropic_key(model: ModelSpec) -> str:
    """Return the model's key, or "" if the usual one is unset. Raises AttemptError."""
    return named_key(model) or os.environ.get("ANTHROPIC_API_KEY", "").strip()


def plain_body(
    model: ModelSpec, messages: list[PromptMessage], settings: dict[str, Any]
) -> dict[str, Any]:
    """Return the body of a plain request. Raises NotPlain for any other."""
    listed, effort = listing(model), settings.get("reasoning_effort")
    if (
        "alias_of" in listed
        or listed.get("litellm_provider") != "anthropic"
        or not listed.get("supports_native_structured_output")
        or settings.keys() - _PLAIN_SETTINGS
        or settings.get("params", {}).keys() - {"extra_headers"}
        or effort not in _PLAIN_EFFORTS
        or (effort and not listed.get("supports_adaptive_thinking"))
        or not _PLAIN_CONVERSATION.fullmatch(" ".join(each["role"] for each in messages))
    ):
        raise NotPlain
    turns = [{"role": each["role"], "content": _blocks(each["content"])} for each in messages]
    body = {
        "model": model.name.removeprefix("anthropic/"),
        "system": turns.pop(0)["content"] if turns[0]["role"] == "system" else None,
        "messages": turns,
        "max_tokens": settings.get("max_tokens", listed.get("max_output_tokens")),
        "temperature": settings.get("temperature"),
    }
    output: dict[str, Any] = {}
    if effort:
        body["thinking"] = {"type": "adaptive", "display": "summarized"}
        output["effort"] = effort
    # Anthropic has no JSON mode, so without a schema the prompt alone describes the reply.
    if schema := settings.get("response_format", {}).get("json_schema", {}).get("schema"):
        output["format"] = {"type": "json_schema", "schema": _schema(schema, schema.get("$defs"))}
    body["output_config"] = output or None
    return {name: value for name, value in body.items() if value is not None}


def _blocks(content: Any) -> Any:
    """Return a message's text, or its parts, as blocks."""
    if not isinstance(content, str):
        return list(map(_block, content))
    if not content.strip():  # Anthropic refuses a blank text, and litellm puts words in its place
        raise NotPlain
    return [{"type": "text", "text": content}]


def _block(part: Part) -> Part:
    if not (url := url_in(part)):
        return part
    media_type, _, data = url.removeprefix("data:").partition(";base64,")
    source = {"type": "base64", "media_type": media_type, "data": data}
    return {"type": "document" if part["type"] == "file" else "image", "source": source}


def _schema(part: dict[str, Any], definitions: Any) -> dict[str, Any]:
    """Return a strict schema with its references written out, and its limits put in words."""
    if "$ref" in part:
        return _schema(definitions[part["$ref"].rpartition("/")[2]], definitions)
    limits = {name: part[name] for name in _LIMITS if name in part}
    if limits.get("minItems") in (0, 1):  # Anthropic can enforce these two
        del limits["minItems"]
    written: dict[str, Any] = {}
    if limits:
        note = ", ".join(f"{_LIMITS[name]}: {value}" for name, value in limits.items())
        written["description"] = f"{part.get('description', '')} Note: {note}.".lstrip()
    for name, value in part.items():
        if name == "properties":
            written[name] = {field: _schema(each, definitions) for field, each in value.items()}
        elif name == "items":
            written[name] = _schema(value, definitions)
        elif name == "anyOf":
            written[name] = [_schema(each, definitions) for each in value]
        elif name in limits or name == "$defs":
            continue
        elif name in (*_PLAIN_KEYWORDS, "minItems") or (name, value) == _CLOSED:
            written.setdefault(name, value)
        else:
            raise NotPlain
    return written


def read_error(error: Any) -> AttemptError:
    """Return the failure in an error that came with no status of its own."""
    error = error.get("error", error)
    return attempt_error(_STATUS.get(error.get("type")), describe_error(error), {})


def read_message(reply: Any, model: ModelSpec) -> Completion:
    """Read a reply. Raises AttemptError if it holds an error or no message."""
    try:
        if reply.get("error"):  # gateways send these with a 200
            raise read_error(reply)
        # Models without structured output are made to reply by calling a tool.
        uses = [block for block in reply["content"] if block["type"] == "tool_use"]
        inputs = [json.dumps(use["input"]) for use in uses if use["name"] == _STRUCTURED_REPLY_TOOL]
        usage = reply.get("usage") or {}
        tokens = _tokens(usage)
        if cost_usd := cost_of(model, tokens, usage.get("service_tier")):
            surcharges = listing(model).get("provider_specific_entry", {})
            cost_usd *= surcharges.get(usage.get("inference_geo"), 1)
        finish = _FINISH.get(reply["stop_reason"], "stop")
        return Completion(
            text="".join(inputs or (block.get("text", "") for block in reply["content"])),
            served=reply.get("model"),
            finish_reason="stop" if inputs and finish == "tool_calls" else finish,
            input_tokens=tokens.read or None,
            output_tokens=tokens.written if tokens.read else None,
            reasoning_tokens=tokens.reasoning,
            cost_usd=cost_usd,
            cached_tokens=tokens.cached,
            cache_write_tokens=tokens.stored,
            refusal=reply.get("stop_details"),
            tool_calls=None if inputs else read_tool_calls(uses),
        )
    except (AttributeError, KeyError, TypeError, ValueError):
        raise AttemptError("server", "the reply had no message") from None


def _tokens(usage: dict[str, Any]) -> Tokens:
    """Return the tokens that `usage` counts. Its `input_tokens` leave out those of the cache."""
    cached = int(usage.get("cache_read_input_tokens") or 0)
    stored = int(usage.get("cache_creation_input_tokens") or 0)
    read = int(usage.get("input_tokens") or 0) + cached + stored
    thinking = (usage.get("output_tokens_details") or {}).get("thinking_tokens")
    return Tokens(read, int(usage.get("output_tokens") or 0), cached, stored, thinking)

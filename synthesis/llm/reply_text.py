"""Turns what a model returned into the text that is read and cached, or into a failure."""

import json
from typing import Any

from synthesis.core.models import Call, Completion, Request
from synthesis.core.quoting import storable
from synthesis.core.response import Response
from synthesis.core.thinking import split_thinking
from synthesis.core.truncation import input_was_dropped

_DROPPED = (
    "the server read only {tokens:,} tokens of a prompt of {chars:,} characters. Give the model a "
    "larger window; for Ollama, name it ollama_chat/<model> and leave /v1 out of its address"
)
_ASK_NO_REASONING = (
    "Have your prompt ask for a short explanation, and not for the model's reasoning. If the "
    "prompt is blind-judge's own, run the study again, or give it a new --out"
)


class UnusableReply(Exception):
    """A reply is a failure of this `kind`, and asking again would not help."""

    def __init__(self, kind: str, detail: str) -> None:
        super().__init__(detail)
        self.kind = kind


def text_of(completion: Completion, request: Request, must_be_whole: bool) -> str:
    """Return a new reply's text, which may be empty. Tool calls and probabilities become JSON.

    Raises UnusableReply if the model refused, read only a part of the prompt, or ran out of tokens.
    """
    if input_was_dropped(prompt := _prompt(request), completion.input_tokens):
        detail = _DROPPED.format(tokens=completion.input_tokens, chars=len(prompt))
        raise UnusableReply("too_long", detail)
    if completion.finish_reason == "content_filter":
        raise UnusableReply("refused", _why_refused(completion.refusal or {}))
    if request.wants_logprobs:
        likeliest = completion.top_logprobs
        return json.dumps({storable(t): p for t, p in likeliest.items()}) if likeliest else ""
    text = _without_thinking(completion.text, request).strip()
    calls = completion.tool_calls if request.tools else None
    if completion.finish_reason == "length":
        if not (text or calls):
            raise UnusableReply("empty", "max_tokens ran out before any text")
        if must_be_whole or calls:
            raise UnusableReply("cut_off", "max_tokens ran out mid-reply")
    if request.tools and (text or calls):
        return Response.model_validate({"answer": text, "tool_calls": calls}).model_dump_json()
    return text


def _why_refused(details: dict[str, Any]) -> str:
    """Return a refusal's category, what to do about it, and the provider's own words."""
    category, words = details.get("category"), details.get("explanation")
    why = "the model or its filter refused"
    if category:
        advice = _ASK_NO_REASONING if category == "reasoning_extraction" else "Try another model"
        why += f" (category: {category}). {advice}"
    return storable(f"{why}. The provider says: {words}".rstrip(".") if words else why)


def cached_text(text: str, call: Call, request: Request) -> str:
    """Return a cached reply's text, or "" if its server had read only a part of the prompt."""
    if input_was_dropped(_prompt(request), call.input_tokens, call.attempts):
        return ""
    return text if request.tools or request.wants_logprobs else _without_thinking(text, request)


def _prompt(request: Request) -> str:
    return "\n".join(message["content"] for message in request.messages)


def _without_thinking(reply: str, request: Request) -> str:
    """Return a reply's answer. A tag inside a structured reply belongs to one of its strings."""
    is_json = request.response_format is not None and reply.lstrip().startswith(("{", "```"))
    return reply if is_json else split_thinking(reply)[1]

"""Reads the output of OpenAI's and of Anthropic's batch API. Neither holds the questions."""

from collections.abc import Iterator
from typing import Any, Literal

from judge.readers.logs.common import LOGS, Log, Shape, TaskId, early_stop, failure
from judge.readers.tables import cells
from judge.readers.tables.answers import tokens_in_usage
from judge.readers.tables.cells import Cells
from synthesis.core.transcripts import Fields, neutral_messages

# Of the Responses API's items, only these are what the assistant said or did.
_SPOKEN = ("message", "_call", "_call_output")


class _Message(Shape):
    content: str | list[Fields] | None = None
    refusal: str | None = None
    tool_calls: list[Fields] | None = None
    function_call: Fields | None = None
    audio: Any = None
    reasoning_content: Any = None


class _Choice(Shape):
    message: _Message | None = None
    text: str | None = None
    finish_reason: str | None = None


class _Reply(Shape):
    """What each vendor's reply says beside its messages."""

    model: str = ""
    usage: Fields | None = None


class _OpenAIReply(_Reply):
    """A reply from chat completions, from completions or from the Responses API."""

    choices: list[_Choice] | None = None
    output: list[Fields] | None = None
    status: str | None = None
    incomplete_details: Fields | None = None
    error: Any = None


class _HTTPResponse(Shape):
    status_code: int
    body: Any = None


class _OpenAILine(Shape):
    custom_id: TaskId
    response: _HTTPResponse | None
    error: Any = None


class _AnthropicReply(_Reply):
    content: list[Fields]
    stop_reason: str | None = None


class _Result(Shape):
    type: Literal["succeeded", "errored", "canceled", "expired"]
    message: _AnthropicReply | None = None
    error: Any = None


class _AnthropicLine(Shape):
    custom_id: TaskId
    result: _Result


def _is_anthropic(row: Cells) -> bool:
    match row:
        case {"custom_id": _, "result": {"type": _} | {"message": _}}:
            return True
    return False


def _is_openai(row: Cells) -> bool:
    match row:
        case {"custom_id": _, "response": {"body": _} | {"status_code": _}}:
            return True
        case {"response": {"status_code": _, "body": _}}:
            return True
        case {"custom_id": _, "response": None, "error": dict()}:
            return True
    return False


@LOGS.register("Anthropic batch output", when=_is_anthropic)
def read_anthropic(rows: Iterator[Cells], log: Log) -> None:
    for line in map(_AnthropicLine.model_validate, rows):
        log.claim_id(key := line.custom_id)
        if (result := line.result).type != "succeeded":
            cause = result.error or f"The request's result is '{result.type}'."
            log.add_answer(key, failure(cause))
        elif (reply := result.message) is None:
            raise ValueError("the request succeeded, but its result has no 'message'")
        else:
            message = {"role": "assistant", "content": reply.content}
            _add_samples(key, reply, [([message], early_stop(reply.stop_reason))], log)


@LOGS.register("OpenAI batch output", when=_is_openai)
def read_openai(rows: Iterator[Cells], log: Log) -> None:
    for line in map(_OpenAILine.model_validate, rows):
        log.claim_id(key := line.custom_id)
        http = line.response
        if line.error or http is None or http.status_code != 200:
            cause = line.error or (http and (http.body or f"HTTP {http.status_code}"))
            log.add_answer(key, failure(cause))
            continue
        reply = _OpenAIReply.model_validate(http.body)
        if reply.error or reply.status not in (None, "completed", "incomplete"):
            cause = reply.error or f"The response's status is '{reply.status}'."
            log.add_answer(key, failure(cause), reply.model)
        elif reply.output is not None:
            reason = cells.text((reply.incomplete_details or {}).get("reason"))
            stop = reason or ("incomplete" if reply.status == "incomplete" else None)
            _add_samples(key, reply, [(_items(reply.output, log), stop)], log)
        elif reply.choices:
            samples = [([_message(c)], early_stop(c.finish_reason)) for c in reply.choices]
            _add_samples(key, reply, samples, log)
        else:
            raise ValueError("the reply has no 'choices' and no 'output', so it holds no answer")


def _add_samples(
    key: str, reply: _Reply, samples: list[tuple[list[Fields], str | None]], log: Log
) -> None:
    """Add a reply's choices, each given as its messages and the limit that ended them, if any."""
    usage = reply.usage or {}
    has_total = any(usage.get(name) is not None for name in ("total_tokens", "output_tokens"))
    # The usage of several choices is given only as their sum.
    tokens = tokens_in_usage(usage) if has_total and len(samples) == 1 else None
    for messages, stop in samples:
        log.count_thinking(messages)
        answer = log.answer_of_messages(neutral_messages(messages), stop, tokens=tokens)
        log.add_answer(key, answer, reply.model)


def _items(output: list[Fields], log: Log) -> list[Fields]:
    """Return the messages, reasoning and tool calls in a reply from the Responses API."""
    kept = []
    for item in output:
        if (kind := cells.text(item.get("type", "message"))) == "image_generation_call":
            kept.append(item | {"result": [{"type": "image", "data": item.get("result")}]})
        elif kind.endswith(_SPOKEN):
            # A built-in tool has its own names for what it was given and what it returned.
            given = {
                name: item[name] for name in ("code", "operation", "actions") if item.get(name)
            }
            result = item.get("results") or item.get("outputs") or item.get("error")
            kept.append({k: v for k, v in (("arguments", given), ("result", result)) if v} | item)
        elif kind == "reasoning":
            kept.append({"type": kind})
        else:
            log.name("Items of these types are left out of the answers", [kind])
    return kept


def _message(choice: _Choice) -> Fields:
    if choice.message is None and choice.text is None:
        raise ValueError("a choice has no 'message' and no 'text'")
    message = choice.message or _Message(content=choice.text)
    if not message.model_fields_set:
        raise ValueError("a message has no 'content'")
    return {**dict(message), "role": "assistant"}

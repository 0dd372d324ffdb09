"""Reads the output and error files of OpenAI's Batch API. They hold no questions."""

from collections.abc import Iterator
from typing import Any

from judge.readers.logs.builder import LOGS, Failure, LogBuilder
from judge.readers.logs.conversations import (
    THINKING_LEFT_OUT,
    has_thinking,
    response_of_messages,
    unless_stopped,
)
from judge.readers.logs.fields import Count, Shape, TaskId, failure
from judge.readers.tables import cells
from judge.readers.tables.rows import Cells, Row
from synthesis.core.response import Response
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


class _Usage(Shape):
    total_tokens: Count | None = None


class _Body(Shape):
    """A reply from chat completions, from completions or from the Responses API."""

    model: str = ""
    choices: list[_Choice] | None = None
    output: list[Fields] | None = None
    status: str | None = None
    incomplete_details: Fields | None = None
    usage: _Usage | None = None
    error: Any = None


class _Reply(Shape):
    status_code: int
    body: Any = None


class _Line(Shape):
    custom_id: TaskId
    response: _Reply | None
    error: Any = None


def _is_reply(row: Cells) -> bool:
    match row:
        case {"custom_id": _, "response": {"body": _} | {"status_code": _}}:
            return True
        case {"response": {"status_code": _, "body": _}}:
            return True
        case {"custom_id": _, "response": None, "error": dict()}:
            return True
    return False


@LOGS.register("OpenAI batch output", when=_is_reply)
def read(rows: Iterator[Row], log: LogBuilder) -> None:
    for number, row in rows:
        with log.reading(number):
            line = _Line.model_validate(row)
            log.claim_id(line.custom_id)
            reply = line.response
            if line.error or reply is None or reply.status_code != 200:
                cause = line.error or (reply and (reply.body or f"HTTP {reply.status_code}"))
                log.add_answer(line.custom_id, failure(cause))
                continue
            body = _Body.model_validate(reply.body)
            for answer in _answers(body, log):
                log.add_answer(line.custom_id, answer, body.model)


def _answers(body: _Body, log: LogBuilder) -> Iterator[Response | Failure]:
    """Yield one sample for each choice."""
    if body.error or body.status not in (None, "completed", "incomplete"):
        yield failure(body.error or f"The response's status is '{body.status}'.")
        return
    if body.output is not None:
        samples = [(_items(body.output, log), _why_incomplete(body))]
    elif body.choices:
        early = ("length", "content_filter")
        samples = [
            (
                [_message(choice, log)],
                choice.finish_reason if choice.finish_reason in early else None,
            )
            for choice in body.choices
        ]
    else:
        raise ValueError("the reply has no 'choices' and no 'output', so it holds no answer")
    # The usage of several choices is given only as their sum.
    tokens = body.usage.total_tokens if body.usage and len(samples) == 1 else None
    for items, stop in samples:
        response = response_of_messages(neutral_messages(items), log, tokens=tokens)
        yield unless_stopped(response, stop, log)


def _why_incomplete(body: _Body) -> str | None:
    reason = cells.text((body.incomplete_details or {}).get("reason"))
    return reason or ("incomplete" if body.status == "incomplete" else None)


def _items(output: list[Fields], log: LogBuilder) -> list[Fields]:
    """Return the messages and tool calls among the items of a reply from the Responses API."""
    log.count(THINKING_LEFT_OUT, has_thinking(output))
    kept = []
    for item in output:
        if (kind := cells.text(item.get("type", "message"))) == "image_generation_call":
            kept.append(item | {"result": "[image not shown]"})
        elif kind.endswith(_SPOKEN):
            # A built-in tool has its own names for what it was given and what it returned.
            given = {
                name: item[name] for name in ("code", "operation", "actions") if item.get(name)
            }
            result = item.get("results") or item.get("outputs") or item.get("error")
            kept.append({k: v for k, v in (("arguments", given), ("result", result)) if v} | item)
        elif kind != "reasoning":
            log.name("Items of these types are left out of the answers", [kind])
    return kept


def _message(choice: _Choice, log: LogBuilder) -> Fields:
    if choice.message is None and choice.text is None:
        raise ValueError("a choice has no 'message' and no 'text'")
    message = choice.message or _Message(content=choice.text)
    if not message.model_fields_set:
        raise ValueError("a message has no 'content'")
    log.count(THINKING_LEFT_OUT, bool(message.reasoning_content))
    return {**dict(message), "role": "assistant"}

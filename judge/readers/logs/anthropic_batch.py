"""Reads the results of Anthropic's Message Batches API. They hold no questions."""

from collections.abc import Iterator
from typing import Any, Literal

from judge.readers.logs.builder import LOGS, Failure, LogBuilder
from judge.readers.logs.conversations import (
    THINKING_LEFT_OUT,
    has_thinking,
    response_of_messages,
    unless_stopped,
)
from judge.readers.logs.fields import Count, Shape, TaskId, failure
from judge.readers.tables.rows import Cells, Row
from synthesis.core.response import Response
from synthesis.core.transcripts import Fields, neutral_messages

_EARLY_STOPS = ("max_tokens", "model_context_window_exceeded", "pause_turn", "refusal")


class _Usage(Shape):
    """Four counts that do not overlap."""

    input_tokens: Count
    output_tokens: Count
    cache_creation_input_tokens: Count | None = None
    cache_read_input_tokens: Count | None = None


class _Message(Shape):
    model: str = ""
    content: list[Fields]
    stop_reason: str | None = None
    usage: _Usage | None = None


class _Result(Shape):
    type: Literal["succeeded", "errored", "canceled", "expired"]
    message: _Message | None = None
    error: Any = None


class _Line(Shape):
    custom_id: TaskId
    result: _Result


def _is_result(row: Cells) -> bool:
    match row:
        case {"custom_id": _, "result": {"type": _} | {"message": _}}:
            return True
    return False


@LOGS.register("Anthropic batch output", when=_is_result)
def read(rows: Iterator[Row], log: LogBuilder) -> None:
    for number, row in rows:
        with log.reading(number):
            line = _Line.model_validate(row)
            log.claim_id(line.custom_id)
            result = line.result
            if result.type != "succeeded":
                cause = result.error or f"The request's result is '{result.type}'."
                log.add_answer(line.custom_id, failure(cause))
            elif result.message is None:
                raise ValueError("the request succeeded, but its result has no 'message'")
            else:
                log.add_answer(line.custom_id, _answer(result.message, log), result.message.model)


def _answer(message: _Message, log: LogBuilder) -> Response | Failure:
    replies = neutral_messages({"role": "assistant", "content": message.content})
    tokens = sum(count or 0 for _, count in message.usage) if message.usage else None
    log.count(THINKING_LEFT_OUT, has_thinking(message.content))
    stop = message.stop_reason if message.stop_reason in _EARLY_STOPS else None
    return unless_stopped(response_of_messages(replies, log, tokens=tokens), stop, log)

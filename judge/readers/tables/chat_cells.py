"""Reads a question or an answer that a cell holds as chat messages, or as a provider's reply."""

import json
from contextlib import suppress
from typing import Any

from pydantic import TypeAdapter, ValidationError

from judge.readers.tables import cells
from synthesis.core.file_formats import LimitError
from synthesis.core.finish_reasons import says_cut_off
from synthesis.core.models import PromptMessage
from synthesis.core.transcripts import (
    GEMINI_FILES,
    Fields,
    final_text,
    is_media,
    lacks_content,
    neutral_messages,
    text_of_parts,
)

_MESSAGES = TypeAdapter(list[PromptMessage])
_TEXT_PARTS = ("text", "input_text", "output_text")
_REPLY_PARTS = (*_TEXT_PARTS, "refusal", "thinking", "redacted_thinking", "tool_use")


def question_in(cell: Any) -> str | list[PromptMessage]:
    """Read a question, which is text or a conversation. Raises ValueError."""
    if not (written := cells.text(cell)):
        raise ValueError("the question is empty")
    if written[0] not in "[{":
        return written
    match given := cells.structured(written if isinstance(cell, str) else cell, as_text=True):
        case {"role": "user", "content": _}:
            given = [given]
        case [{"type": str(kind), "text": str()}, *_] if kind in _TEXT_PARTS:
            given = [{"role": "user", "content": given}]
        case list() if has_media(given):
            given = [{"role": "user", "content": given}]
    try:
        messages = _conversation(given)
    except LimitError:
        raise
    except ValueError as error:
        if isinstance(cell, str):
            return written  # a question may well be a piece of JSON
        problem = f"a question is text, or a list of {{role, content}} messages ({error})"
        raise ValueError(problem) from None
    if not isinstance(messages, str) and (not messages or messages[-1]["role"] != "user"):
        raise ValueError("the last message of a question must have the role 'user'")
    parts = (part for m in given if isinstance(m.get("content"), list) for part in m["content"])
    for part in (part for part in parts if isinstance(part, dict)):
        kind = str(part.get("type"))
        is_a_medium = any(word in kind for word in ("image", "audio", "video", "file", "document"))
        if is_a_medium and lacks_content(text_of_parts(part)):
            raise ValueError(
                f"the question has a part of type '{kind}' that holds no picture or PDF in base64, "
                "and no address is fetched. Give the path of such a file in a column 'files'"
            )
    return messages


def _conversation(given: Any) -> str | list[PromptMessage]:
    if not isinstance(given, list) or not all(isinstance(message, dict) for message in given):
        raise ValueError("it is not a list of objects")
    if not any(message.get("tool_calls") or message.get("function_call") for message in given):
        with suppress(ValidationError):  # plain messages are kept letter for letter
            return _MESSAGES.validate_json(cells.text(given) or "[]")
    return question_of_messages(neutral_messages(given))


def question_of_messages(messages: list[Fields]) -> str | list[PromptMessage]:
    """Return neutral messages as a question. One message from the user is plain text."""
    turns: list[PromptMessage] = []
    for message in messages:
        # A question has no tool calls, so those in its history are written out.
        calls = [f"[tool call] {json.dumps(c, ensure_ascii=False)}" for c in message["tool_calls"]]
        content = cells.text("\n".join([message["content"], *calls]))
        if message["role"] == "tool":
            turns.append({"role": "user", "content": f"[tool result] {content}"})
        else:
            turns.append({"role": message["role"], "content": content})
    if not any(turn["content"] for turn in turns):
        raise ValueError("the question is empty")
    return turns[0]["content"] if len(turns) == 1 and turns[0]["role"] == "user" else turns


def reply_in(value: Any) -> Fields | None:
    """Return a model's reply as the cells of a row, or None for an answer of any other shape.

    The cells are those of `response_fields`, and what a provider says beside them: `usage`,
    `model`, `cut_off` and `later_choices`. Raises ValueError.
    """
    later: list[Any] = []
    match value:
        case {"choices": [{"message": {"role": "assistant"} as message}, *later]}:
            messages = [message]
        case {"choices": [{"text": str(text), "finish_reason": _}, *later]}:
            messages = [{"role": "assistant", "content": text}]
        case {"output": list(messages)} if value.get("object") == "response":
            pass
        case {"candidates": [{"content": {"parts": list()} as message}, *later]}:  # Gemini
            messages = [_gemini_message(message)]
        case {"role": "model", "parts": list()}:
            messages = [_gemini_message(value)]
        case {"message": {"role": "assistant"} as message}:  # Ollama, or one choice alone
            messages = [message]
        case dict() if _is_a_reply(value):
            messages = [value]
        case dict() | list() if has_media(value if isinstance(value, list) else [value]):
            messages = [{"role": "assistant", "content": value}]
        case [dict(), *_] if all(isinstance(item, dict) for item in value):
            if all(_is_a_part(item) for item in value):
                messages = [{"role": "assistant", "content": value}]
            elif any(_is_a_reply(item) or item.get("type") == "function_call" for item in value):
                messages = value
            else:
                return None
        case _:
            return None
    beside = {key: value.get(key) for key in ("usage", "model")} if isinstance(value, dict) else {}
    beside["cut_off"] = says_cut_off(value)
    return response_fields(neutral_messages(messages)) | {"later_choices": later, **beside}


def response_fields(replies: list[Fields]) -> Fields:
    """Return the answer, tool calls and transcript in the neutral messages of a model's reply."""
    return {
        "answer": final_text(replies),
        "tool_calls": [call for message in replies for call in message["tool_calls"]],
        "messages": replies if len(replies) > 1 else [],
    }


def reply_text(cell: Any) -> Any:
    """Return the final text of a cell that holds a model's reply, and any other cell as it is."""
    with suppress(ValueError):
        if reply := reply_in(cells.structured(cell)):
            return reply["answer"]
    return cell


def _is_a_reply(message: Fields) -> bool:
    speaks = message.get("role") == "assistant" or message.get("type") == "ai"  # LangChain's
    return speaks and not message.keys().isdisjoint(("content", "tool_calls", "function_call"))


def _is_a_part(item: Fields) -> bool:
    """Tell a content part from an answer's own data, such as {"type": "text", "label": "Name"}."""
    if item.get("type") in _TEXT_PARTS:
        filled = {key for key, value in item.items() if value}
        return "text" in item and filled <= {"type", "text", "annotations", "citations", "logprobs"}
    return item.get("type") in _REPLY_PARTS


def has_media(items: list[Any]) -> bool:
    """Tell content with a picture or a file from data, such as [{"type": "file", "name": "a"}]."""
    others = [item for item in items if not is_media(item)]
    parts = [item for item in others if isinstance(item, dict) and _is_a_part(item)]
    return (
        len(others) < len(items)
        and all(isinstance(item, str) or item in parts for item in others)
        and any(item in parts or is_media(item, must_hold_it=True) for item in items)
    )


def _gemini_message(message: Fields) -> Fields:
    parts = [part for part in message["parts"] if isinstance(part, dict)]
    calls = (part.get("functionCall") or part.get("function_call") for part in parts)
    shown = [part for part in parts if not part.get("thought")]
    return {
        "role": "assistant",
        "content": [part for part in shown if any(map(part.get, ("text", *GEMINI_FILES)))],
        "tool_calls": list(filter(None, calls)),
    }

"""Finds the messages, answer and passages in a span's input and output. Raises ValueError."""

import re
from contextlib import suppress
from typing import Any

from pydantic_core import from_json

from judge.readers.logs.common import question_of_fields
from judge.readers.tables import cells
from judge.readers.tables.chat_cells import question_of_messages, reply_in
from judge.readers.tables.columns import QUESTION_COLUMNS
from judge.readers.tables.reading import Reading
from judge.readers.traces.conventions import unflattened
from synthesis.core.models import PromptMessage
from synthesis.core.transcripts import Fields, final_text, neutral_messages

_QUESTION_KEYS = (*QUESTION_COLUMNS, "user_input", "user_message", "user_query", "message", "text")
_HISTORY_KEYS = ("chat_history", "history")
_ANSWER_KEYS = ("answer", "output", "response", "result", "reply", "output_text")
# A function that streams its answer is recorded as returning the stream's name.
_STREAM = re.compile(r"<(?:\w*generator\b.*|[\w.]*Stream\w*|.* object at 0x\w+)>")
_PLAIN_ROLES = ("system", "user", "assistant")
_LANGCHAIN_ROLES = ("system", "human", "ai", "tool")


def parsed(value: Any) -> Any:
    """Return the data that an attribute holds as JSON text or as flattened keys."""
    if isinstance(value, str) and value.startswith(("{", "[")):
        try:
            return from_json(value)
        except ValueError:
            return value
    if isinstance(value, dict) and str(next(iter(value), "")).startswith("0."):
        return unflattened(value)
    return value


def decoded(value: Any) -> Any:
    """Return text or nothing that a tool has stored as JSON, and any other value as it is."""
    if isinstance(value, str) and (value.startswith('"') or value == "null"):
        with suppress(ValueError):
            return from_json(value)
    return value


def arguments_in(given: Any) -> Any:
    """Return a tool's input as its arguments."""
    match value := parsed(given):
        case {"args": [], "kwargs": named}:
            return named
    return value or {}


def asked_in(given: Any, notes: Reading | None = None) -> list[Fields]:
    """Return a span's input as neutral messages. `notes` gets the names of the fields left out."""
    value = parsed(given)
    if isinstance(value, dict) and "role" not in value:
        return _asked_in_fields(value, notes)
    if isinstance(value, list | dict) and ((messages := _messages(value)) or not value):
        return messages
    text = cells.text(given if isinstance(given, str) else value)
    return [_said("user", text)] if text else []


def _asked_in_fields(fields: Fields, notes: Reading | None) -> list[Fields]:
    match fields:
        case {"args": list(args), "kwargs": dict(named)}:  # a decorated function's arguments
            is_clear = len(args) == 1 and named.keys().isdisjoint(_QUESTION_KEYS)
            numbered = {f"argument_{number}": each for number, each in enumerate(args, start=1)}
            fields = ({"question": args[0]} if is_clear else numbered) | named
    fields = {key: cell for key, cell in fields.items() if cell not in (None, "", [], {})}
    keys = [key for key in ("messages", "contents", *_QUESTION_KEYS) if key in fields]
    if len(keys := keys or list(fields)) != 1:
        return [_said("user", question_of_fields(fields))] if fields else []
    question = asked_in(fields.pop(keys[0]), notes)
    for key in _HISTORY_KEYS:
        if history := _messages(fields.get(key)):
            question = history + question
            del fields[key]
    if notes:
        notes.name("These inputs beside the question are not used", fields)
    return question


def last_said_in(given: Any) -> str:
    """Return the user's last message in a span's input."""
    return next((each["content"] for each in asked_in(given)[::-1] if each["role"] == "user"), "")


def question_of(messages: list[Fields]) -> str | list[PromptMessage]:
    """Return messages as a question, without the system's, which belong to the arm."""
    if len(messages) == 1 and (text := cells.text(messages[0]["content"])):
        return text
    return question_of_messages([each for each in messages if each["role"] != "system"])


def replied_in(given: Any) -> list[Fields]:
    """Return a span's output as neutral messages. Data of any other shape is the answer's text."""
    if (value := parsed(given)) in (None, "", [], {}):
        return []
    is_fields = isinstance(value, dict) and "role" not in value
    if is_fields and (inner := _replied_in_fields(value)) is not None:
        return inner
    if isinstance(value, list | dict) and (messages := _messages(value)):
        # Several replies that each ended are a model's choices, and the first is used.
        is_choices = len(messages) > 1 and all("finish_reason" in each for each in value)
        is_choices = is_choices and not any(each["tool_calls"] for each in messages)
        return messages[:1] if is_choices else after_the_question(messages)
    text = cells.text(given if isinstance(given, str) else value)
    return [] if _STREAM.fullmatch(text) else [_said("assistant", text)]


def _replied_in_fields(fields: Fields) -> list[Fields] | None:
    match fields:
        case {"generations": [[{"message": message}, *_], *_] | [{"message": message}, *_]}:
            return _messages([message])  # LangChain
        case {"generations": [[{"text": text}, *_], *_]}:
            return [_said("assistant", cells.text(text))]
    if reply := reply_in(fields):
        return [_said("assistant", reply["answer"] or "") | {"tool_calls": reply["tool_calls"]}]
    if len(keys := [key for key in _ANSWER_KEYS if key in fields]) == 1:
        return replied_in(fields[keys[0]])  # beside it may be its sources, or the input again
    state = _messages(fields.get("messages"))  # an agent's state holds the whole conversation
    return after_the_question(state) if state else None


def after_the_question(messages: list[Fields]) -> list[Fields]:
    """Return the messages that follow the user's last one."""
    for at in range(len(messages), 0, -1):
        if messages[at - 1]["role"] == "user":
            return messages[at:]
    return messages


def text_of(replies: list[Fields]) -> str:
    """Return the last text of the assistant in these messages."""
    return cells.text(final_text(replies))


def documents_in(output: Any) -> list[tuple[str, str]]:
    """Return the id and text of each document that a retriever gave. Either may be empty."""
    if isinstance(value := parsed(output), dict):
        value = value.get("documents", value.get("output", value))
    found = []
    for item in value if isinstance(value, list) else [value] * bool(value):
        if not isinstance(item, dict):
            found.append(("", cells.text(item)))
            continue
        item = item.get("document") or item.get("kwargs") or item
        text = cells.first_of(item, ("content", "page_content", "document.content", "text"))
        if text is None and item.keys() - {
            "id",
            "score",
            "metadata",
            "document.id",
            "document.score",
        }:
            text = item
        if not (name := item.get("id") or item.get("document.id")) and "metadata" in item:
            name = cells.first_of(cells.object_in(item, "metadata"), ("source", "doc_uri"))
        found.append((cells.text(name), cells.text(text)))
    return found


def _said(role: str, text: str) -> Fields:
    return {"role": role, "content": text, "tool_calls": []}


def _messages(value: Any) -> list[Fields]:
    """Return any tool's messages in the neutral form, or none if the value is something else."""
    if isinstance(value, list) and len(value) == 1 and isinstance(value[0], list):
        value = value[0]  # LangChain's batch of one
    items = value if isinstance(value, list) else [value]
    if len(plain := list(filter(None, map(_plain_message, items)))) == len(items):
        return plain
    converted = list(map(_in_openai_form, items))
    return [] if None in converted else neutral_messages(converted)


def _plain_message(item: Any) -> Fields | None:
    """Return a message that is only a text, as most are. The general way is ten times slower."""
    if type(item := item.get("message", item) if type(item) is dict else None) is not dict:
        return None
    text, parts = item.get("content") if len(item) == 2 else None, item.get("parts")
    if type(parts) is list and len(parts) == 1 and parts[0].get("type") == "text":
        text = parts[0].get("content")
    if type(text) is str and item.get("role") in _PLAIN_ROLES:
        return _said(item["role"], text)
    return None


def _in_openai_form(item: Any) -> Fields | None:
    match item:
        case {"role": role, "parts": list(parts)}:  # GenAI
            results = [_part(part) for part in parts if part.get("type") == "tool_call_response"]
            role = "user" if results and role == "tool" else role  # where Anthropic has results
            return {"role": role, "content": list(map(_part, parts))}
        case {"role": str()}:
            return dict(item)
        case {"message.role": _}:  # Phoenix
            return _in_openai_form(unflattened(item))
        case {"message": {"role": _} as message}:  # OpenInference
            message = dict(message)
            if contents := message.pop("contents", None):
                message["content"] = [_part(unflattened(c)["message_content"]) for c in contents]
            if calls := message.get("tool_calls"):
                message["tool_calls"] = [unflattened(c).get("tool_call", c) for c in calls]
            return {"content": ""} | message
        case {"lc": _, "id": [*_, str(name)], "kwargs": dict(fields)} if "Message" in name:
            return fields | {"role": name.partition("Message")[0].lower()}
        case {"type": str(role), "data": dict(fields)} if role in _LANGCHAIN_ROLES:
            return fields | {"role": role}
        case {"type": str(role), "content": _} if role in _LANGCHAIN_ROLES:
            return dict(item) | {"role": role}
        case {"type": "function_call" | "function_call_output" | "reasoning"}:
            return dict(item)
        case [("system" | "human" | "user" | "ai" | "assistant") as role, str(text)]:
            return {"role": role, "content": text}
    return None


def _part(part: Fields) -> Any:
    """Return a GenAI part of a message in a form that `neutral_messages` reads."""
    match part:
        case {"type": "text", "content": text}:
            return {"type": "text", "text": text}
        case {"type": "tool_call_response"}:
            result = cells.first_of(part, ("response", "result"))
            return {"type": "tool_result", "tool_use_id": part.get("id"), "content": result}
        case {"type": "uri", "modality": "image"}:
            return {"type": "image_url", "image_url": part.get("uri")}
    return part

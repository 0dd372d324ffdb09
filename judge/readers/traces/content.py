"""Finds the messages, answer and passages in a span's input and output. Raises ValueError."""

from contextlib import suppress
from typing import Any

from pydantic_core import from_json

from judge.readers.logs.common import question_of_fields
from judge.readers.tables import cells
from judge.readers.tables.chat_cells import reply_in
from judge.readers.tables.columns import QUESTION_COLUMNS
from judge.readers.traces.conventions import unflattened
from synthesis.core.transcripts import Fields, final_text, neutral_messages

_QUESTION_KEYS = (*QUESTION_COLUMNS, "user_input", "user_message", "user_query", "message", "text")
_HISTORY_KEYS = ("chat_history", "history")
_ANSWER_KEYS = ("answer", "output", "response", "result", "reply", "output_text")
_PLAIN_ROLES = ("system", "user", "assistant")
_LANGCHAIN_ROLES = ("system", "human", "ai", "tool")


def parsed(value: Any) -> Any:
    """Return the data that an attribute holds as JSON text or as flattened keys."""
    if isinstance(value, str) and value.startswith(("{", "[")):
        with suppress(ValueError):
            return from_json(value)
    if isinstance(value, dict) and str(next(iter(value), "")).startswith("0."):
        return unflattened(value)
    return value


def asked_in(given: Any) -> tuple[list[Fields], list[str]]:
    """Return a span's input as neutral messages, and the names of the fields that are left out."""
    match value := parsed(given):
        case {"args": list(args), "kwargs": dict(named)}:  # a decorated function's arguments
            places = ("question", *(f"argument_{n}" for n in range(2, len(args) + 1)))
            is_clear = len(args) == 1 and named.keys().isdisjoint(_QUESTION_KEYS)
            names = places if is_clear else ("argument_1", *places[1:])
            return asked_in(dict(zip(names, args, strict=False)) | named)
        case dict() if "role" not in value:
            return _asked_in_fields({k: v for k, v in value.items() if v not in (None, "", [], {})})
    text = "" if value == [] else cells.text(value if not isinstance(given, str) else given)
    return _messages(value) or ([_said("user", text)] if text else []), []


def _asked_in_fields(fields: Fields) -> tuple[list[Fields], list[str]]:
    keys = [key for key in ("messages", "contents", *_QUESTION_KEYS) if key in fields]
    if len(keys := keys or list(fields)) != 1:
        return [_said("user", question_of_fields(fields))] if fields else [], []
    history = next((key for key in _HISTORY_KEYS if _messages(fields.get(key))), "")
    messages, unread = asked_in(fields[keys[0]])
    unread += [key for key in fields if key not in (keys[0], history)]
    return (_messages(fields[history]) if history not in ("", keys[0]) else []) + messages, unread


def replied_in(given: Any) -> list[Fields]:
    """Return a span's output as neutral messages. Data of any other shape is the answer's text."""
    match value := parsed(given):
        case None | "" | []:
            return []
        case {"generations": [[{"message": message}, *_], *_] | [{"message": message}, *_]}:
            return _messages([message])  # LangChain
        case {"generations": [[{"text": text}, *_], *_]}:
            return [_said("assistant", cells.text(text))]
        case {"messages": list(state)} if messages := _messages(state):
            return after_the_question(messages)  # an agent's state holds the whole conversation
        case dict() if "role" not in value and (reply := reply_in(value)):
            return [_said("assistant", reply["answer"] or "") | {"tool_calls": reply["tool_calls"]}]
        case dict() if len(keys := [key for key in _ANSWER_KEYS if key in value]) == 1:
            # Beside an answer there may be its sources, or the input again.
            return replied_in(value[keys[0]])
        case dict() if not value:
            return []
    if messages := _messages(value):
        # Several replies with nothing between them are a model's choices, and the first is used.
        is_choices = isinstance(value, list) and all("finish_reason" in each for each in value)
        is_choices = is_choices and not any(each["tool_calls"] for each in messages)
        return messages[:1] if is_choices else after_the_question(messages)
    return [_said("assistant", cells.text(given if isinstance(given, str) else value))]


def after_the_question(messages: list[Fields]) -> list[Fields]:
    """Return the messages that follow the user's last one."""
    last = max((at for at, each in enumerate(messages) if each["role"] == "user"), default=-1)
    return messages[last + 1 :]


def text_of(replies: list[Fields]) -> str:
    """Return the last text of the assistant in these messages."""
    return cells.text(final_text(replies))


def documents_in(output: Any) -> list[tuple[str, str]]:
    """Return the id and text of each document that a retriever gave. Either may be empty."""
    match value := parsed(output):
        case {"documents": list(inner)} | {"output": list(inner)}:
            value = inner
    found = []
    for item in value if isinstance(value, list) else [value] * bool(value):
        if not isinstance(item, dict):
            found.append(("", cells.text(item)))
            continue
        item = unflattened(item)
        item = item.get("document") or item.get("kwargs") or item
        text = cells.first_of(item, ("content", "page_content", "text"))
        if text is None and item.keys() - {"id", "score", "metadata"}:
            text = item
        about = cells.object_in(item, "metadata")
        name = item.get("id") or about.get("source") or about.get("doc_uri")
        found.append((cells.text(name), cells.text(text)))
    return found


def _said(role: str, text: str) -> Fields:
    return {"role": role, "content": text, "tool_calls": []}


def _messages(value: Any) -> list[Fields]:
    """Return any tool's messages in the neutral form, or none if the value is something else."""
    if isinstance(value, list) and len(value) == 1 and isinstance(value[0], list):
        value = value[0]  # LangChain's batch of one
    items = [_in_openai_form(item) for item in (value if isinstance(value, list) else [value])]
    if not (messages := [item for item in items if item]) or len(messages) < len(items):
        return []
    if all(
        each.get("role") in _PLAIN_ROLES and type(each.get("content")) is str and len(each) == 2
        for each in messages
    ):  # the usual messages, of which a file may have millions
        return [_said(each["role"], each["content"]) for each in messages]
    return neutral_messages(messages)


def _in_openai_form(item: Any) -> Fields | None:
    match item:
        case {"role": role, "parts": [{"type": "text", "content": str(text)}]}:
            return {"role": role, "content": text}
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
    """Return a GenAI or an OpenInference part of a message as OpenAI or Anthropic writes it."""
    match part:
        case {"type": "text", "content": text}:
            return {"type": "text", "text": text}
        case {"type": "tool_call_response"}:
            result = cells.first_of(part, ("response", "result"))
            return {"type": "tool_result", "tool_use_id": part.get("id"), "content": result}
        case {"type": "image", "image": {"image": {"url": url}}}:
            return {"type": "image_url", "image_url": {"url": url}}
        case {"type": "blob" | "uri"}:
            media = part.get("mime_type") or "application/octet-stream"
            url = part.get("uri") or f"data:{media};base64,{part.get('content', '')}"
            if part.get("modality") == "image":
                return {"type": "image_url", "image_url": {"url": url}}
            return {"type": "file", "file": {"file_data": url}}
    return part

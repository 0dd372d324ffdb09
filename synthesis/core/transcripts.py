"""Converts vendors' transcripts, tool calls and retrieved passages to one neutral form.

It reads OpenAI's chat and Responses forms, Anthropic's, ShareGPT's and the neutral form itself.
Call ids, vendors' fields and thinking blocks are left out, because they would identify an arm.
A picture or a PDF that a part holds becomes its mark, and any other medium `[image not shown]` or
the like. No path or address in a part is opened. What cannot be read raises ValueError.
"""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from pydantic import BaseModel

from synthesis.core.content import from_base64
from synthesis.core.file_formats import LimitError
from synthesis.core.nesting import TOO_DEEP, check_depth
from synthesis.core.quoting import storable

Fields = dict[str, Any]

_ROLES = {
    **dict.fromkeys(["system", "developer"], "system"),
    **dict.fromkeys(["user", "human"], "user"),
    **dict.fromkeys(["assistant", "gpt", "chatgpt", "ai", "bot", "model"], "assistant"),
    **dict.fromkeys(["tool", "function", "observation", "function_response"], "tool"),
}
_TEXT = ("text", "input_text", "output_text", "refusal")
_THINKING = ("thinking", "redacted_thinking", "reasoning")
_MEDIA = {
    **dict.fromkeys(["image", "image_url", "input_image"], "image"),
    **dict.fromkeys(["audio", "input_audio", "output_audio"], "audio"),
    **dict.fromkeys(["video", "video_url"], "video"),
    **dict.fromkeys(["file", "input_file", "document", "blob"], "file"),
}
# The keys under which vendors put a file's bytes, or an object that holds them.
_HOLDERS = (
    *("image_url", "url", "source", "data", "base64", "image", "file", "file_data", "document"),
    *("inlineData", "inline_data", "bytes", "content", "uri"),
)
GEMINI_FILES = ("inlineData", "inline_data", "fileData", "file_data")
_NOT_SHOWN = re.compile(r"\[(?:image|audio|video|file|content) not shown\]")
# The endings of a block's or an item's `type`, which cover server-side and MCP tools too.
_CALL = ("tool_use", "_call")
_RESULT = ("tool_result", "_call_output")
# The keys of a tool call. Some vendors put its name and arguments in an inner object.
_INNER_KEYS = ("function", "custom", "function_call", "functionCall", "toolUse")
_NAME_KEYS = ("name", "tool", "tool_name", "toolName")
_ARGUMENT_KEYS = (
    *("arguments", "input", "args", "parameters", "tool_input", "action", "queries", "kwargs"),
    *("input_parameters", "inputParameters", "params", "inputs", "tool_args", "tool_arguments"),
)
_OTHER_KEYS = (
    *("result", "output", "type", "index", "status", "description", "reasoning"),
    *("id", "call_id", "tool_call_id", "toolCallId", "toolUseId"),
)


def neutral_messages(transcript: Any) -> list[Fields]:
    """Return a transcript's messages, with each tool result attached to its call.

    A result whose call is not in the transcript stays a message with the role `tool`.
    """
    reader = _TranscriptReader()
    for item in _listed(transcript):
        reader.read(_fields(item, "a message"))
    return reader.messages


def neutral_calls(calls: Any, *, strict: bool = False) -> list[Fields]:
    """Return a list of tool calls. Results that stand in the list are attached to their calls.

    With `strict`, a call is refused if it has a key that could hold arguments which are not read.
    """
    reader = _TranscriptReader(strict)
    for item in _listed(calls):
        fields = _fields(item, "a tool call")
        if "role" in fields or _kind(fields).endswith(_RESULT) or _kind(fields) in _THINKING:
            reader.read(fields)
        else:
            reader.add_call(fields)
    if any(message["role"] == "tool" for message in reader.messages):
        raise ValueError("a tool result belongs to none of the tool calls")
    return [call for message in reader.messages for call in message["tool_calls"]]


def neutral_passages(context: Any) -> list[str]:
    """Return the text of each retrieved passage, after its id in brackets where it has one.

    An object with no text field is shown as JSON.
    """
    passages = []
    for item in map(_plain, _listed(context)):
        text = _first(item, "text", "content", "page_content") if isinstance(item, dict) else None
        if text is None:
            passages.append(_data_text(item))
            continue
        metadata = item["metadata"] if isinstance(item.get("metadata"), dict) else {}
        label = _first(item, "id", "source") or metadata.get("source")
        has_label = isinstance(label, str | int) and _data_text(text).strip()
        passages.append((f"[{label}] " if has_label else "") + _data_text(text))
    return [passage for passage in passages if passage.strip()]


def final_text(messages: list[Fields]) -> str | None:
    """Return the last text of the assistant's last turn, or None if the assistant never spoke."""
    text = None
    for message in reversed(messages):
        if message["role"] == "assistant" and (text := message["content"]).strip():
            break
        if message["role"] == "user" and text is not None:
            break  # what came before answers an earlier question
    return text


def lacks_content(text: str | None) -> bool:
    """Tell whether a text holds the mark that stands in for a picture, a file or the like."""
    return bool(text and " not shown]" in text and _NOT_SHOWN.search(text))


def is_media(part: Any, must_hold_it: bool = False) -> bool:
    """Tell whether a part is of a picture's or a file's type, and if asked, holds the thing too."""
    if (kind := _kind(part)) not in _MEDIA:
        return False
    holders = {kind, "source", "data", "base64", "image_url", "file_id", "file_data", "file_url"}
    return not must_hold_it or not holders.isdisjoint(part)


def has_thinking(items: list[Any]) -> bool:
    """Tell whether a vendor's messages hold private reasoning, which the neutral form drops."""
    messages = [item for item in items if isinstance(item, dict)]
    blocks = [block for message in messages for block in _listed(message.get("content"))]
    is_apart = any(message.get("reasoning_content") for message in messages)
    return is_apart or any(_kind(block) in _THINKING for block in messages + blocks)


class _TranscriptReader:
    """Collects neutral messages, and remembers which calls still wait for their results."""

    def __init__(self, strict: bool = False) -> None:
        self._strict = strict
        self.messages: list[Fields] = []
        self._waiting: list[tuple[Any, Fields]] = []
        self._turn_is_open = False

    def read(self, item: Fields) -> None:
        speaker = _first(item, "role", "from")
        kind = _kind(item)
        if speaker == "function_call":  # ShareGPT writes the call as JSON text
            for call in _listed(_parsed(_first(item, "value", "content"))):
                self.add_call(_fields(call, "a tool call"))
        elif speaker is None and kind.endswith(_CALL):
            self.add_call(item)
        elif speaker is None and kind.endswith(_RESULT):
            self._add_result(item)
        elif speaker is not None or kind not in _THINKING:
            role = _ROLES.get(str(speaker or kind).casefold())
            if role is None:
                raise ValueError("a message needs the role system, user, assistant or tool")
            if role == "tool":
                self._add_result(item)
            else:
                self._add_message(role, item)

    def add_call(self, item: Fields) -> None:
        if not self._turn_is_open:
            self._append("assistant", "")
        call = _call(item, self._strict)
        self.messages[-1]["tool_calls"].append(call)
        if "result" not in item and call["result"] is None:
            self._waiting.append((_first(item, "call_id", "id"), call))

    def _add_message(self, role: str, item: Fields) -> None:
        if (given := _listed(item.get("parts"))) and all(map(_is_plain_gemini_part, given)):
            item = {"content": given} | item
        calls = _listed(item.get("tool_calls") or item.get("function_call"))
        has_content = calls or item.keys() & {"content", "value", "text", "refusal"}
        if not has_content and item.keys() - {"role", "tool_calls"}:
            raise ValueError("a message needs 'content' or 'tool_calls'")
        parts = [_plain(part) for part in _listed(_first(item, "content", "value", "text"))]
        if item.get("refusal"):
            parts.append(item["refusal"])
        if item.get("audio"):
            parts.append({"type": "audio"})
        results = [part for part in parts if _kind(part).endswith(_RESULT)]
        calls = [part for part in parts if _kind(part).endswith(_CALL)] or calls
        text = _joined([part for part in parts if not _kind(part).endswith(_CALL + _RESULT)])
        # A user's message holds the results of earlier calls, and an assistant's those of its own.
        for result in results if role != "assistant" else ():
            self._add_result(result)
        if text or calls or not results:
            self._append(role, text)
        for call in calls:
            self.add_call(_fields(call, "a tool call"))
        for result in results if role == "assistant" else ():
            self._add_result(result)

    def _add_result(self, item: Fields) -> None:
        text = _result_text(_first(item, "content", "output", "value", "result"))
        if error := item.get("error"):
            text = f"[error] {_data_text(error)} {text}".rstrip()
        elif item.get("is_error"):
            text = f"[error] {text}"
        key, name = _first(item, "tool_call_id", "tool_use_id", "call_id"), item.get("name")
        matches = [call for its_key, call in self._waiting if key is not None and its_key == key]
        matches = matches or [
            call
            for its_key, call in self._waiting
            if None in (key, its_key) and name in (None, call["name"])
        ]
        if matches:
            # Of the calls that fit, the result answers the first one in the latest turn.
            latest = [c for c in matches if any(c is d for d in self.messages[-1]["tool_calls"])]
            answered = (latest or matches)[0]
            answered["result"] = text
            self._waiting = [pair for pair in self._waiting if pair[1] is not answered]
        else:
            self._append("tool", text)
        self._turn_is_open = False

    def _append(self, role: str, content: str) -> None:
        self.messages.append({"role": role, "content": content, "tool_calls": []})
        self._turn_is_open = role == "assistant"


def _is_plain_gemini_part(part: Any) -> bool:
    return isinstance(part, dict) and part.keys() <= {"text", *GEMINI_FILES}


def _call(item: Fields, strict: bool) -> Fields:
    inner = _plain(_first(item, *_INNER_KEYS))
    fields = item | inner if isinstance(inner, dict) else item
    name = inner if isinstance(inner, str) else _first(fields, *_NAME_KEYS)
    if name is None and _kind(item).endswith("_call") and _kind(item) != "function_call":
        name = _kind(item).removesuffix("_call")  # a built-in tool, such as web_search_call
    if not isinstance(name, str) or not name:
        raise ValueError("a tool call needs a 'name'")
    known = (*_INNER_KEYS, *_NAME_KEYS, *_ARGUMENT_KEYS, *_OTHER_KEYS)
    if strict and (unknown := [k for k in fields if k not in known and fields[k] is not None]):
        raise ValueError(
            f"the call of '{name}' has the unknown key '{unknown[0]}'. "
            'Write a call as {"name": ..., "arguments": {...}}'
        )
    result = _first(item, "result", "output")
    return {
        "name": storable(name),
        "arguments": _sorted_json(_arguments(fields, strict)),
        "result": None if result is None else _result_text(result),
    }


def _arguments(call: Fields, strict: bool) -> Any:
    """Return a call's arguments, under whichever key it has them."""
    given = {key: _parsed(call[key]) for key in _ARGUMENT_KEYS if call.get(key) not in (None, "")}
    filled = {key: value for key, value in given.items() if value not in ({}, [])}
    if filled.keys() == {"args", "kwargs"} and isinstance(filled["args"], list | tuple):
        return filled  # a Python call, with arguments by position and by name
    first, *others = [*(filled or given).values()] or [{}]
    if strict and filled and any(other != first for other in others):
        raise ValueError(f"a call has different arguments under {' and '.join(map(repr, filled))}")
    return first


def _parsed(value: Any) -> Any:
    """Return the object or list that a JSON string holds. Anything else is returned as it is."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        try:
            with suppress(json.JSONDecodeError):  # a model's broken arguments are evidence too
                return json.loads(value, strict=False)
        except RecursionError:
            raise ValueError(TOO_DEEP) from None
    return value


def _sorted_json(value: Any) -> Any:
    """Return the value as JSON would store it, with the keys of every object in order."""
    check_depth(value)
    try:
        written = json.dumps(value, ensure_ascii=False, default=_unknown_object)
    except TypeError as error:
        raise ValueError(f"it cannot be written as JSON ({error})") from None
    return json.loads(
        storable(written),
        parse_constant=str,
        object_hook=lambda fields: dict(sorted(fields.items())),
    )


def _unknown_object(value: Any) -> Any:
    return _plain(value) if isinstance(value, BaseModel | Mapping) else str(value)


def _data_text(value: Any) -> str:
    data = _sorted_json(value)
    return data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)


def _result_text(content: Any) -> str:
    """Return what a tool gave, which is text, content blocks or data of its own."""
    parts = [_plain(part) for part in _listed(content)]
    if content is None or (parts and all(map(_is_block, parts))):
        return _joined(parts)
    return _data_text(content)


def _is_block(part: Any) -> bool:
    """Tell a content block from a tool's own data, such as {"type": "file", "name": "a.txt"}."""
    if _kind(part) in _MEDIA:
        return bool(part.keys() & {"source", "data", "image", "image_url", "file_id", "file_data"})
    return _kind(part) in _TEXT and "text" in part


def text_of_parts(content: Any) -> str:
    """Return a message's content as one text, in which a mark holds the place of each file."""
    return _joined([_plain(part) for part in _listed(content)])


def _mark_of(part: Fields, medium: str) -> str:
    """Return the mark of the picture or PDF that a part holds, or else say that it is missing."""
    held: Any = part
    while isinstance(held, dict):
        held = _first(held, *_HOLDERS)
    try:
        if isinstance(held, str):
            return from_base64(held).mark
    except LimitError as error:
        raise LimitError(f"a message's {medium} cannot be used: {error}") from None
    except ValueError:
        pass  # an address, an id or a file of another type
    return f"[{medium} not shown]"


def _joined(parts: list[Any]) -> str:
    texts = []
    for part in parts:
        kind = _kind(part)
        if kind in _MEDIA:
            is_read = _MEDIA[kind] in ("image", "file")
            texts.append(_mark_of(part if is_read else {}, _MEDIA[kind]))
        elif not kind and isinstance(part, dict) and any(map(part.get, GEMINI_FILES)):
            texts.append(_mark_of(part, "file"))
        elif kind in _TEXT or (not kind and isinstance(part, dict) and "text" in part):
            texts.append(_data_text(_first(part, "text", "refusal") or ""))
        elif kind not in _THINKING:
            texts.append("[content not shown]" if kind else _data_text(part))
    return "\n".join(filter(None, texts))


def _kind(part: Any) -> str:
    kind = part.get("type") if isinstance(part, dict) else None
    return kind if isinstance(kind, str) else ""


def _first(fields: Fields, *names: str) -> Any:
    return next((fields[name] for name in names if fields.get(name) is not None), None)


def _listed(value: Any) -> list[Any]:
    if isinstance(value, list | tuple):
        return list(value)
    return [] if value is None or value == "" else [value]


def _plain(value: Any) -> Any:
    """Return an SDK's object or a mapping as a dict, and anything else as it is."""
    if isinstance(value, BaseModel):
        return value.model_dump()
    return dict(value) if isinstance(value, Mapping) else value


def _fields(value: Any, what: str) -> Fields:
    fields = _plain(value)
    if not isinstance(fields, dict):
        raise ValueError(f"{what} must be an object, not {type(value).__name__}")
    return fields

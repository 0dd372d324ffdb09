"""Splits a streamed reply into its events, and tells a whole stream from one that broke off."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import jmespath

from synthesis.core.nesting import TOO_DEEP, check_depth
from synthesis.llm.transport import AttemptError

_END_MARK = "[DONE]"
_END_EVENTS = ("end", "done")
_WITHOUT_CONTENT = ("ping", "heartbeat", "keepalive", "keep-alive")
_FAILURE = re.compile(
    r"((response|thread\.run|run|workflow|message|stream|chat)[._-]?)?"
    r"(error|exception|failed|failure|incomplete|abort(ed)?|cancell?ed)",
    re.IGNORECASE,
)
# Where an event names its kind or its outcome. The last is the end of a workflow in Dify.
_OUTCOMES = jmespath.compile(
    "[type, event, status, finishReason, finish_reason, choices[0].finish_reason,"
    " event == 'workflow_finished' && data.error && 'error']"
)
_ERROR_FIELDS = ("error", "errors", "error_message", "errorMessage")
_STATUS_FIELDS = ("code", "status", "status_code", "statusCode")
# An event that shows that a stream is in a known format, and the event that it must then have.
_KNOWN_ENDINGS = (
    ("type == 'response.created'", "type == 'response.completed'"),  # OpenAI's Responses
    ("type == 'message_start'", "type == 'message_stop'"),  # Anthropic
    ("event == 'workflow_started'", "event == 'workflow_finished'"),  # Dify
    ("task_id && ends_with(to_string(event), 'message')", "event == 'message_end'"),  # Dify
    ("candidates[0].content", "candidates[0].finishReason"),  # Gemini
)
# In these formats, the end mark will do instead.
_ENDINGS_WITHOUT_THE_MARK = (
    ("choices[0].delta != null", "choices[0].finish_reason"),  # OpenAI's chat
    ("type == 'text-delta'", "type == 'finish'"),  # Vercel's AI SDK
    ("done == `false`", "done"),  # Ollama
)
_GROWTHS_THAT_ARE_NO_CHANCE = 3


@dataclass(frozen=True)
class Stream:
    """The events of one reply: JSON values, or pieces of plain text."""

    events: list[Any]
    has_end_mark: bool = False

    def require_complete(self, done: str | None, needs_end_mark: bool) -> None:
        """Raise AttemptError if an event reports an error, or if the stream's end is missing."""
        for event in (event for event in self.events if isinstance(event, dict)):
            outcomes = [str(outcome) for outcome in _OUTCOMES.search(event)]
            if any(kind.startswith("tool") for kind in outcomes[:2]):
                continue  # an agent may get over the failure of a tool
            if _holds_an_error(event) or any(map(_FAILURE.fullmatch, outcomes)):
                raise _broke_off(f"with the event {json.dumps(event, ensure_ascii=False)}")
        if done:
            is_complete = self._has(done)
        else:
            known = _KNOWN_ENDINGS + (() if self.has_end_mark else _ENDINGS_WITHOUT_THE_MARK)
            endings = (self._has(end) for start, end in known if self._has(start))
            is_complete = all(endings) and (self.has_end_mark or not needs_end_mark)
        if not (is_complete and self.events):
            raise _broke_off("before its last event")

    def _has(self, path: str) -> bool:
        return any(map(jmespath.compile(path).search, self.events))


def _holds_an_error(event: dict[str, Any]) -> bool:
    """Say whether an event has an error's field, a failed HTTP status, or FastAPI's lone detail."""
    return (
        any(map(event.get, _ERROR_FIELDS))
        or any(event.get(field) in range(400, 600) for field in _STATUS_FIELDS if field in event)
        or any(event.get(field) is False for field in ("success", "ok"))
        or list(event) == ["detail"]
    )


def is_cumulative(pieces: list[str], earlier: bool | None) -> bool | None:
    """Say whether each piece of a streamed text repeats the text so far, or only adds to it.

    Where the pieces leave that open, this returns `earlier`, which the service's other replies
    showed. Raises ValueError if there is none, and both readings are likely.
    """
    steps = list(pairwise(pieces))
    growths = sum(new != old and new.startswith(old) for old, new in steps)
    if len(set(pieces)) < 2:  # such as "ha", "ha"
        return earlier
    if all(new.startswith(old) for old, new in steps):
        # A number or a repeated syllable, such as "1", "10" or "ha", "haha", can grow by chance.
        is_a_word = sum(map(str.isalpha, pieces[0])) > 1 and pieces[0] != pieces[1]
        if growths >= _GROWTHS_THAT_ARE_NO_CHANCE:
            return True
        if earlier is not None:
            return earlier
        if is_a_word and pieces[-1].replace(pieces[0], ""):
            return True
    elif growths < _GROWTHS_THAT_ARE_NO_CHANCE or 2 * growths <= len(steps):
        return False
    raise ValueError(
        "its events may each repeat the text so far, or each add to it. "
        "Set reply.cumulative to true or false"
    )


def parse_json(text: str) -> Any:
    """Return a JSON value. Raises JSONDecodeError, or ValueError if it is nested too deeply."""
    try:
        value = json.loads(text)
    except RecursionError:
        raise ValueError(TOO_DEEP) from None
    check_depth(value)
    return value


def server_sent_events(text: str) -> Stream:
    """Read server-sent events. Raises AttemptError for an error, or an end inside an event."""
    texts, names, has_end_mark = [], set(), False
    for name, data in _named_events(text):
        names.add(name)
        if _FAILURE.fullmatch(name) or data.lstrip().startswith("[ERROR]"):
            raise _broke_off(f"with the event '{name}': {data}")
        is_an_end = name in _END_EVENTS and data.strip().lower() in ("", "{}", *_END_EVENTS)
        has_end_mark |= name in _END_EVENTS or data.strip() == _END_MARK
        is_a_run_id = name == "metadata" and data.startswith('{"run_id"')  # LangServe's first event
        if data and not (is_an_end or is_a_run_id or name in _WITHOUT_CONTENT):
            texts += [data] * (data.strip() != _END_MARK)
    if {"metadata", "data"} <= names and not has_end_mark:  # LangServe
        raise _broke_off("before its last event")
    if any(re.match(r'\s*\{\s*"', text) for text in texts):
        if error := next((text for text in texts if _FAILURE.match(text.lstrip())), None):
            raise _broke_off(f"with the event {error}")
        objects = (text for text in texts if text.lstrip().startswith(("{", "[")))
        return Stream([_event(text) for text in objects], has_end_mark)
    are_json_strings = all(re.fullmatch(r'".*"', text) for text in texts)
    return Stream([_event(text) for text in texts] if are_json_strings else texts, has_end_mark)


def _named_events(text: str) -> Iterator[tuple[str, str]]:
    """Yield the name and the data of each event, as the HTML standard defines them."""
    *blocks, rest = re.sub(r"\r\n?", "\n", text).split("\n\n")
    for block in [*blocks, rest]:
        fields = re.findall(r"^(event|data)(?:: ?(.*))?$", block, re.MULTILINE)
        name = next((value for key, value in reversed(fields) if key == "event"), "message")
        yield name.strip(), "\n".join(value for key, value in fields if key == "data")
    # The standard drops an event that no empty line ends, which would lose a piece in silence.
    is_an_end = rest.rstrip().endswith(_END_MARK) or name.strip() in _END_EVENTS
    if re.search(r"^[^:\s]", rest, re.MULTILINE) and not is_an_end:
        raise _broke_off("inside an event")


def json_lines(text: str) -> Stream:
    """Read newline-delimited JSON. Raises AttemptError if a line is incomplete."""
    lines = [line for line in map(str.strip, text.split("\n")) if line]
    return Stream([_event(line) for line in lines if line != _END_MARK], _END_MARK in lines)


def numbered_parts(text: str) -> Stream:
    """Read the text in the data stream of Vercel's AI SDK 4, whose lines are `KIND:JSON`."""
    lines = (line.partition(":") for line in text.split("\n") if line.strip())
    parts = [(kind, _event(value)) for kind, _, value in lines]
    for kind, value in parts:
        if kind == "3" or (kind == "d" and jmespath.search("finishReason", value) == "error"):
            raise _broke_off(f"with the error {value}")
    return Stream([value for kind, value in parts if kind == "0"], parts[-1][0] == "d")


def _event(text: str) -> Any:
    try:
        return parse_json(text)
    except json.JSONDecodeError:
        raise _broke_off(f"in the incomplete JSON {text}") from None


def _broke_off(where: str) -> AttemptError:
    return AttemptError("server", f"the reply broke off {where}")

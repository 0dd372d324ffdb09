"""Turns the body of a service's reply into a Response."""

import json
import re
from typing import Any

import jmespath
from pydantic import ValidationError

from synthesis.arms.services.settings import ReplyPaths
from synthesis.arms.services.streams import (
    Stream,
    is_cumulative,
    json_lines,
    numbered_parts,
    parse_json,
    server_sent_events,
)
from synthesis.core.content import Content, from_base64
from synthesis.core.finish_reasons import FINISH_FIELDS, says_cut_off
from synthesis.core.prompts import Session
from synthesis.core.response import Response
from synthesis.core.secrets import Redactor
from synthesis.llm.http import HttpReply
from synthesis.llm.transport import AttemptError

_LISTS = ("context", "tool_calls", "messages", "files")
_OWN_NAMES = {*Response.model_fields, *FINISH_FIELDS}
_JSON_LINES = re.compile(r"ndjson|jsonl|json-lines|stream\+json")
_WEB_PAGE = re.compile(r"\s*<(!doctype html|html)", re.IGNORECASE)
_OPENAI_CALLS = ("message.tool_calls", "delta.tool_calls")  # left out when no tool is called
_SAY_WHERE = "so `reply` must say where the answer is"


class ReplyReader:
    """Reads one service's replies, and remembers how its streams add text and how they end."""

    def __init__(self, paths: ReplyPaths | None, redactor: Redactor) -> None:
        self._paths = paths.model_dump(exclude_none=True) if paths else {}
        self._done = self._paths.pop("done", None)
        self._session = self._paths.pop("session", None)
        self._cumulative: bool | None = self._paths.pop("cumulative", None)
        if self._cumulative is None and "delta" in self._paths.get("answer", ""):
            self._cumulative = False
        self._was_cumulative: bool | None = None
        self._redactor = redactor
        self._sends_end_mark = False

    def read(self, reply: HttpReply, session: Session | None = None) -> Response:
        """Return the response in a reply, without secrets, and give the session any name in it.

        Raises AttemptError if another attempt may do better, and ValueError if it would not.
        """
        events = self._events(reply)
        if session and self._session:
            names = (jmespath.search(self._session, event) for event in reversed(events))
            session.id = next((name for name in names if name not in (None, "")), session.id)
            if session.id is None:
                raise ValueError(f"the reply has no session at {self._session}")
        found = self._at_paths(events) if self._paths else _at_own_names(events)
        found["answer"] = self._pieces_to_join(found.get("answer", []), events)
        fields = {name: _joined(name, values) for name, values in found.items()}
        self._require_each_path(fields)
        fields["cut_off"] = fields.get("cut_off") or any(map(says_cut_off, events))
        fields["files"] = list(map(_file_in, fields.get("files") or ()))
        try:
            # Secrets are removed after the pieces are joined, since one may span several.
            return Response.model_validate(self._redactor.data(fields))
        except ValidationError as error:
            problem = error.errors()[0]
            place = "".join(f"{step}: " for step in problem["loc"][:1])
            raise ValueError(place + problem["msg"].removeprefix("Value error, ")) from None

    def _events(self, reply: HttpReply) -> list[Any]:
        """Return the events of a stream, or a list of the one value that another reply holds."""
        kind = reply.headers.get("content-type", "").lower()
        if not (text := reply.text.removeprefix("\ufeff")).strip():
            raise AttemptError("server", "the reply was empty")
        if kind.startswith("text/event-stream"):
            return self._complete(server_sent_events(text))
        if "x-vercel-ai-data-stream" in reply.headers:
            return self._complete(numbered_parts(text))
        if _JSON_LINES.search(kind):
            return self._complete(json_lines(text))
        expects_json = "json" in kind or bool(self._paths)
        try:
            value = parse_json(text)
        except json.JSONDecodeError:
            if expects_json and text.lstrip().startswith(("{", "[")):
                return self._complete(json_lines(text))
            if _WEB_PAGE.match(text):
                raise ValueError("the reply is a web page") from None
            return [text]
        if isinstance(value, dict) and expects_json:
            if value.get("error"):
                raise AttemptError("server", f"the service reported an error: {text}")
            if value.get("done") is False:  # only the first line of a stream has come
                return self._complete(Stream([value]))
        is_a_response = isinstance(value, dict) and value.keys() <= _OWN_NAMES
        return [value if expects_json or (value and is_a_response) else text]

    def _complete(self, stream: Stream) -> list[Any]:
        stream.require_complete(self._done, self._sends_end_mark)
        self._sends_end_mark |= stream.has_end_mark
        return stream.events

    def _at_paths(self, events: list[Any]) -> dict[str, list[Any]]:
        """Return, for each field, its value in each event."""
        paths = self._paths.items()
        return {name: list(map(jmespath.compile(path).search, events)) for name, path in paths}

    def _pieces_to_join(self, found: list[Any], events: list[Any]) -> list[Any]:
        """Return the pieces of an answer, without those that a later event repeats or replaces."""
        for place, event in reversed(list(enumerate(events))):
            if isinstance(event, dict) and event.get("event") == "message_replace":  # Dify
                return found[place:]
        pieces = [piece for piece in found if piece not in (None, "")]
        if len(pieces) < 2 or not all(isinstance(piece, str) for piece in pieces):
            return found
        if self._cumulative is not None:
            return pieces[-1:] if self._cumulative else pieces
        *added, last = pieces
        if len(set(added)) > 1 and last.strip() == "".join(added).strip():
            return [last]  # the last event holds the whole text once more
        self._was_cumulative = is_cumulative(pieces, self._was_cumulative)
        return [last] if self._was_cumulative else pieces

    def _require_each_path(self, fields: dict[str, Any]) -> None:
        for name, path in self._paths.items():
            may_be_absent = path.endswith(_OPENAI_CALLS) or (
                name == "answer" and (fields.get("tool_calls") or fields.get("files"))
            )
            if fields[name] is None and not may_be_absent:
                hint = f' (if it is optional, write "{path} || `[]`")' if name in _LISTS else ""
                raise ValueError(f"the reply has no {name} at {path}{hint}")


def _file_in(given: Any) -> Content:
    """Return a file that the reply itself holds. A service may name no path and no address."""
    try:
        return from_base64(str(given))
    except ValueError as error:
        raise ValueError(f"files: each must be a picture or a PDF in base64 ({error})") from None


def _at_own_names(events: list[Any]) -> dict[str, list[Any]]:
    """Return each field's values in a reply that is plain text, or uses a Response's names."""
    if not any(isinstance(event, dict | list) for event in events):
        return {"answer": events}
    if not all(isinstance(event, dict) for event in events):
        raise ValueError(f"the reply is not one object, {_SAY_WHERE}")
    for name in (name for event in events for name in event):
        if name not in _OWN_NAMES and name not in ("done", "error"):
            raise ValueError(f"the reply has the unknown key '{name}', {_SAY_WHERE}")
    return {name: [event.get(name) for event in events] for name in Response.model_fields}


def _joined(name: str, found: list[Any]) -> Any:
    """Join a field's value in each event: text and lists add up, and the last number counts."""
    pieces = [piece for piece in found if piece is not None]
    if not pieces:
        return None
    if name == "answer":
        if any(isinstance(piece, dict | list) for piece in pieces):
            raise ValueError("the answer is not text: use a longer path, join() or to_string()")
        return "".join(piece if isinstance(piece, str) else json.dumps(piece) for piece in pieces)
    if name not in _LISTS:
        return pieces[-1]
    if all(piece == pieces[0] for piece in pieces) and name != "tool_calls":
        pieces = pieces[:1]  # every event repeats the same list
    items = [item for piece in pieces for item in (piece if isinstance(piece, list) else [piece])]
    return _joined_calls(items) if name == "tool_calls" else items


def _joined_calls(items: list[Any]) -> list[Any]:
    """Join calls that are streamed as OpenAI does: a name, then pieces of the arguments."""
    calls: list[Any] = []
    started: dict[int, dict[str, Any]] = {}
    for item in items:
        index, function = (jmespath.search(key, item) for key in ("index", "function"))
        if not (isinstance(index, int) and isinstance(function, dict)):
            calls.append(item)
        elif function.get("name") or index not in started:
            calls.append(item)
            started[index] = function
        else:
            pieces = started[index].get("arguments"), function.get("arguments")
            started[index]["arguments"] = "".join(str(piece or "") for piece in pieces)
    return calls

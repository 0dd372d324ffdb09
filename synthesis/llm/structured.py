"""Structured replies: pydantic describes and checks the JSON, and instructor finds it in prose.

Small slips are corrected: a stray backslash or a raw line break in a string, and a comma before a
closing bracket. Nothing is added or guessed, so JSON that was cut short stays unreadable.

instructor's own retry loop is not used. It drops the tokens of failed attempts, and feeds error
text, which can quote an answer, back into the prompt.
"""

import json
import re
from contextlib import suppress
from copy import deepcopy
from functools import lru_cache
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from synthesis.core.models import PromptMessage

_OBJECT_START = re.compile(r'\{\s*"')
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"|(?<![,\[{\s])\s*+,(?=\s*+[}\]])|[{}"]', re.DOTALL)
# JSON would read these LaTeX commands as a control character and the rest of a word.
_LATEX = (
    r"[bf][a-zA-Z]|(?:t(?:imes|ext[a-z]*|heta|au|anh?|ilde|frac|riangle|herefore|op?)"
    r"|n(?:eq|abla|otin|ot|eg|u)|r(?:ight[a-z]*|ho|angle|floor|ceil))(?![a-zA-Z])"
)
_IN_A_STRING = re.compile(rf'(\\(?!{_LATEX})(?:["\\/bfnrt]|u[0-9a-fA-F]{{4}}))|[\\\n\r\t]')
_MOST_BROKEN_OBJECTS = 20  # each costs a pass over the rest of the text

Shape = TypeVar("Shape", bound=BaseModel)

REMINDER = "\n\nReply with one JSON object in the form described, and nothing else."
_END_OF_THINKING = "</think>"
# Fences, spaces, and all that `corrected` may change, so that a corrected quotation is still found.
_LAYOUT = re.compile(r"```(json)?|\\+[nrt]?|[\s,]+")


def corrected(text: str) -> str:
    """Return the text with each JSON object in it corrected, where that makes the object valid."""
    parts: list[str] = []
    copied = searched = broken = 0
    while broken < _MOST_BROKEN_OBJECTS and (start := _OBJECT_START.search(text, searched)):
        if found := _object_at(text, start.start()):
            parts += [text[copied : start.start()], found[0]]
            copied = searched = found[1]
        else:
            searched, broken = start.start() + 1, broken + 1
    return "".join(parts) + text[copied:]


def _object_at(text: str, start: int) -> tuple[str, int] | None:
    """Return the corrected object and where it ends, or None if it cannot be made valid."""
    depth = 0
    for token in _TOKEN.finditer(text, start):
        depth += (token[0] == "{") - (token[0] == "}")
        if token[0] == '"':  # a string that never ends
            return None
        if depth == 0:
            candidate = _TOKEN.sub(_corrected_token, text[start : token.end()])
            try:
                json.loads(candidate)
            except (ValueError, RecursionError):
                return None
            return candidate, token.end()
    return None


def _corrected_token(token: re.Match[str]) -> str:
    if token[0].endswith(","):
        return ""
    return _IN_A_STRING.sub(lambda found: found[1] or json.dumps(found[0])[1:-1], token[0])


@lru_cache(maxsize=64)
def response_format(shape: type[BaseModel]) -> dict[str, Any]:
    """Return the `response_format` setting that asks a model for JSON of this shape."""
    # instructor gives the same, but imports the OpenAI SDK for it, which takes about a second.
    schema = shape.model_json_schema()
    _make_strict(schema, schema.get("$defs", {}))
    described = {"name": shape.__name__, "schema": schema, "strict": True}
    return {"type": "json_schema", "json_schema": described}


def _make_strict(part: dict[str, Any], definitions: dict[str, Any]) -> None:
    """Edit a schema for OpenAI's strict mode: every field is required, and no other is allowed."""
    if "$ref" in part and len(part) > 1:  # a reference must stand alone
        part.update(deepcopy(definitions[part.pop("$ref").rpartition("/")[2]]) | part)
    if "properties" in part:
        part |= {"additionalProperties": False, "required": list(part["properties"])}
    if part.get("default", True) is None:
        del part["default"]
    inner = [*part.get("$defs", {}).values(), *part.get("properties", {}).values()]
    for each in filter(None, [*inner, *part.get("anyOf", ()), part.get("items")]):
        _make_strict(each, definitions)


def parse(text: str, shape: type[Shape], prompt: list[PromptMessage]) -> Shape:
    """Read a reply as `shape`. Raises ValueError, with a short reason, if it cannot be trusted."""
    if "\\" not in text:  # valid JSON needs correcting only where LaTeX reads as an escape
        with suppress(ValidationError):
            return shape.model_validate_json(text)
    text = corrected(text)
    with suppress(ValidationError):
        return shape.model_validate_json(text)

    from instructor.utils import extract_json_from_codeblock

    if _END_OF_THINKING not in extract_json_from_codeblock(text):
        text = text.rpartition(_END_OF_THINKING)[2]  # a draft before it is not the result
    found = extract_json_from_codeblock(text)
    try:
        value = shape.model_validate_json(found)
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"]))
        raise ValueError(f"{place}: {problem['msg']}" if place else problem["msg"]) from None
    bare = _LAYOUT.sub("", found)
    amid_prose = bare != _LAYOUT.sub("", text)
    if amid_prose and any(bare in _LAYOUT.sub("", part["content"]) for part in prompt):
        raise ValueError("the JSON is a quotation from the prompt")
    with suppress(ValidationError):
        if shape.model_validate_json(extract_json_from_codeblock(text.replace(found, ""))) != value:
            raise ValueError("the reply holds two results that differ")
    return value

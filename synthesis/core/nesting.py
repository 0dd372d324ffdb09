"""Walks a user's nested JSON, and limits how deep it may be."""

from collections.abc import Callable
from typing import Any

# pydantic reads JSON to a depth of 200, and a record adds a few levels of its own.
MAX_DEPTH = 180
TOO_DEEP = f"the data is nested too deeply (over {MAX_DEPTH} levels)"


def check_depth(value: Any) -> None:
    """Raise ValueError if lists and objects are nested too deeply to be stored and read again."""
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        containers = {id(item): item for item in level if isinstance(item, dict | list | tuple)}
        if not containers:
            return
        level = [
            inner
            for item in containers.values()
            for inner in (item.values() if isinstance(item, dict) else item)
        ]
    raise ValueError(TOO_DEEP)


def map_texts(value: Any, rewrite: Callable[[str], Any]) -> Any:
    """Return a copy of a JSON value with each string rewritten. An object's keys stay."""
    if isinstance(value, dict):
        return {key: map_texts(inner, rewrite) for key, inner in value.items()}
    if isinstance(value, list):
        return [map_texts(inner, rewrite) for inner in value]
    return rewrite(value) if isinstance(value, str) else value

"""The limit on how deeply a user's JSON may be nested."""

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

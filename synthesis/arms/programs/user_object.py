"""A user's judge or grader, with a fingerprint that changes when its code does."""

import inspect
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from synthesis.arms.programs.loading import is_users_code
from synthesis.core.hashing import digest

_DEEPEST = 20
_after_a_run: dict[str, str] = {}
"""The fingerprint that code had before a run, by the hash of the values that it had after."""


@dataclass(frozen=True)
class UserObject:
    """A function or object that the user wrote."""

    value: Any
    fingerprint: str

    @classmethod
    def of(cls, value: Any) -> "UserObject":
        """Take the fingerprint that the object declares, or else derive one from its code.

        A derived one covers the function's source, and the user's own functions, modules and plain
        values that it refers to. It cannot cover files, environment variables or a remote service.
        """
        if isinstance(declared := getattr(value, "fingerprint", None), str):
            return cls(value, digest([type(value).__qualname__, declared]))
        state = digest(_state(value, []))
        return cls(value, _after_a_run.get(state, state))

    def note_that_it_ran(self) -> None:
        """Note the values that the code changed itself, so that they do not pass for an edit."""
        if not hasattr(self.value, "fingerprint"):
            _after_a_run[digest(_state(self.value, []))] = self.fingerprint


def _state(value: Any, path: list[int]) -> object:
    """Return a value as plain data. `path` holds the ids of its containers, to detect cycles."""
    if value is None or isinstance(value, str | bytes | int | float | complex | Path):
        return repr(value)
    if id(value) in path or len(path) > _DEEPEST:
        return "..."
    inner = partial(_state, path=[*path, id(value)])
    match value:
        case dict():
            return [(inner(key), inner(item)) for key, item in list(value.items())]
        case list() | tuple():
            return [inner(item) for item in value]
        case set() | frozenset():
            return sorted(digest(inner(item)) for item in value)
        case partial():
            return inner([value.func, value.args, value.keywords])
        case MethodType():
            return inner([value.__func__, value.__self__])
        case FunctionType():
            # A library's function may wrap the user's, but its own globals are no concern of ours.
            is_users = _is_users(value.__module__, value.__code__.co_filename)
            return [_source(value.__code__), inner(_referred_to(value, with_globals=is_users))]
        case ModuleType() if _is_users(value.__name__, getattr(value, "__file__", None)):
            return inner({k: v for k, v in vars(value).items() if not k.startswith("__")})
    if wrapped := inspect.getattr_static(value, "__wrapped__", None):  # such as by lru_cache
        return inner(wrapped)
    kind = value if isinstance(value, type) else type(value)
    if _is_users(kind.__module__, getattr(inspect.getmodule(kind), "__file__", "")):
        members = {k: v for k, v in vars(kind).items() if k == "__call__" or k[:2] != "__"}
        return inner([members, {} if value is kind else getattr(value, "__dict__", {})])
    return str(getattr(value, "pattern", getattr(value, "__qualname__", kind.__qualname__)))


def _is_users(module: str | None, file: str | None) -> bool:
    if module == "__main__" or file == "<string>":
        return True
    return file is not None and is_users_code(module or "", Path(file))


def _source(code: CodeType) -> object:
    """Return a function's bytecode and constants, which stay the same when it is only moved."""
    constants = [
        _source(each) if isinstance(each, CodeType) else _state(each, []) for each in code.co_consts
    ]
    return [code.co_code.hex(), constants, code.co_names]


def _referred_to(function: FunctionType, with_globals: bool) -> list[object]:
    """Return the defaults, enclosed variables and globals that a function can read."""
    enclosed = []
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # it has no value yet
            enclosed.append(cell.cell_contents)
    names = sorted(_names(function.__code__).intersection(function.__globals__))
    used = {name: function.__globals__[name] for name in names if with_globals}
    return [function.__defaults__, function.__kwdefaults__, enclosed, used]


def _names(code: CodeType) -> set[str]:
    nested = (_names(each) for each in code.co_consts if isinstance(each, CodeType))
    return set(code.co_names).union(*nested)

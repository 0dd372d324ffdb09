"""A Jinja sandbox that writes values as JSON, and refuses a template that runs away."""

import json
import re
import time
from collections.abc import Callable, ItemsView, Iterable, Iterator, KeysView, Mapping, ValuesView
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache, wraps
from typing import Any

from jinja2 import StrictUndefined, Template, TemplateSyntaxError, meta, nodes, pass_context
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.visitor import NodeTransformer

MAX_CHARS = 10_000_000
MAX_SECONDS = 2
_MAX_NUMBER_BITS = 10_000
_LIST_LIKE = (KeysView, ValuesView, ItemsView, Iterator)
# These filters would turn their input into text with Python's str().
_TEXT_FILTERS = frozenset(
    {"capitalize", "center", "e", "escape", "indent", "lower", "replace", "safe", "string"}
    | {"striptags", "title", "trim", "upper", "wordcount", "wordwrap"}
)
# A number given to one of these decides how large its result is.
_SIZED_BY_A_NUMBER = frozenset(
    {"batch", "center", "expandtabs", "indent", "ljust", "rjust", "slice", "to_bytes", "zfill"}
)
_LOADING_TAGS = frozenset({"include", "extends", "import", "from"})
_HUGE_WIDTH = re.compile(r"(?:%(?:\(\w*\))?|\{[\w.]*:)[^\s%{}\d]{0,5}(?:\d{1,7}\.)?\d{8}")


class TemplateLimitError(ValueError):
    """A template takes too long to fill, or makes too much text."""


def as_text(value: object) -> str:
    """Return a value as a model should read it: JSON for objects, lists, booleans and null."""
    if value is None or isinstance(value, (bool, Mapping, list, tuple, *_LIST_LIKE)):
        return json.dumps(value, ensure_ascii=False, default=_as_json)
    return str(value)


def _as_json(value: object) -> object:
    if isinstance(value, Mapping):
        return dict(value)
    return list(value) if isinstance(value, _LIST_LIKE) else str(value)


@lru_cache
def compile_template(source: str) -> tuple[Template, frozenset[str]]:
    """Return a template for `render`, and the names that it uses. Raises ValueError."""
    try:
        names = meta.find_undeclared_variables(_SANDBOX.parse(source))
        tree = _AddChecks().visit(_SANDBOX.parse(source)).set_environment(_SANDBOX)
        return _SANDBOX.from_string(tree), frozenset(names)
    except TemplateSyntaxError as error:
        raise ValueError(f"line {error.lineno} of the template: {error.message}") from None
    except (RecursionError, SyntaxError):  # Python's own limits on nesting
        raise ValueError("the template is nested too deeply") from None


def with_includes(source: str, text_of: Callable[[str], str]) -> str:
    """Return a template with each `{% include "name" %}` replaced by that file's template.

    A stored prompt then needs no other file. Raises ValueError if the template cannot be read.
    """
    pieces: list[str] = []
    words: list[tuple[str, str]] = []
    start = 0
    try:
        tokens = list(_SANDBOX.lex(source + "\n"))  # the lexer drops one last line break
    except TemplateSyntaxError as error:
        raise ValueError(f"line {error.lineno} of the template: {error.message}") from None
    size = len(source)
    for line, kind, text in tokens:
        pieces.append(text)
        if kind == "block_begin":
            start, words = len(pieces) - 1, []
        elif kind == "block_end" and words and words[0][1] in _LOADING_TAGS:
            if [kind for kind, _ in words] != ["name", "string"] or words[0][1] != "include":
                raise ValueError(
                    f"line {line} of the template: another file can be used only as "
                    '{% include "name" %}'
                )
            # The block keeps what the file sets to itself, as Jinja's own include does.
            pieces[start:] = [f"{{% with %}}{text_of(words[1][1][1:-1])}{{% endwith %}}"]
            if (size := size + len(pieces[-1])) > MAX_CHARS:
                raise TemplateLimitError(f"its includes make more than {MAX_CHARS:,} characters")
        elif kind != "whitespace":
            words.append((kind, text))
    return "".join(pieces)


def render(template: Template, values: Mapping[str, Any]) -> str:
    """Fill a template. Raises TemplateLimitError past MAX_SECONDS of CPU time or MAX_CHARS."""
    token = _usage.set(_Usage(time.thread_time() + MAX_SECONDS))
    try:
        return template.render(values)
    finally:
        _usage.reset(token)


@dataclass
class _Usage:
    deadline: float
    printed: int = 0


_usage: ContextVar[_Usage] = ContextVar("usage")


def _check(size: float = 0) -> None:
    if size > MAX_CHARS:
        raise TemplateLimitError(f"the template makes more than {MAX_CHARS:,} characters")
    if time.thread_time() > _usage.get().deadline:
        raise TemplateLimitError(f"the template is still running after {MAX_SECONDS} seconds")


def _size(value: object) -> int:
    """Return about how long a value would be as text, and raise if that is past the limit."""
    size, waiting = 0, [value]
    while waiting:
        item = waiting.pop()
        size += len(item) if isinstance(item, str | bytes) else 1
        if isinstance(item, dict | list | tuple):
            waiting += item.items() if isinstance(item, dict) else item
        _check(size + len(waiting))
    return size


def _check_before(name: str, subject: Any, arguments: list[Any]) -> None:
    """Refuse a filter or method that would make a huge value in one step."""
    texts = [argument for argument in arguments if isinstance(argument, str)]
    if name in _SIZED_BY_A_NUMBER:
        times = subject.count("\n") + 1 if name == "indent" else 1
        _check(times * max((n for n in arguments if isinstance(n, int)), default=0))
    elif name == "replace" and isinstance(subject, str) and len(texts) == 2:
        _check(subject.count(texts[0]) * len(texts[1]))
    elif name == "join" and isinstance(subject, str) and arguments:
        _check(len(subject) * len(arguments[0]))
    elif name in ("format", "%") and isinstance(subject, str) and _HUGE_WIDTH.search(subject):
        _check(MAX_CHARS + 1)


class _Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset({"+", "*", "**", "%"})

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if isinstance(left, int) and isinstance(right, int):
            bits = (left.bit_length() - 1) * right if operator == "**" else left.bit_length()
            if bits > _MAX_NUMBER_BITS:
                raise TemplateLimitError("the template makes a number with thousands of digits")
        elif operator == "*" and (isinstance(left, int) or isinstance(right, int)):
            times, repeated = (left, right) if isinstance(left, int) else (right, left)
            _check(0 if isinstance(repeated, float) else times * _size(repeated))
        _check_before(operator, left, [right])
        return _bounded(context, super().call_binop(context, operator, left, right))

    def call(self, context: Context, function: Any, /, *arguments: Any, **named: Any) -> Any:
        name = getattr(function, "__name__", "")
        subject = getattr(getattr(function, "__wrapped__", function), "__self__", None)
        given = [list(each) if isinstance(each, Iterator) else each for each in arguments]
        _check_before(name, subject, [*given, *named.values()])
        if name == "generate_lorem_ipsum":
            _check(1000 * max([0, *(n for n in (*given, *named.values()) if isinstance(n, int))]))
        return _bounded(context, super().call(context, function, *given, **named))

    @staticmethod
    def concat(pieces: Iterable[str]) -> str:
        kept, size = [], 0
        for piece in pieces:
            _check(size := size + len(piece))
            kept.append(piece)
        return "".join(kept)


class _AddChecks(NodeTransformer):
    """Passes loops, literals and the operands of `~` through the filters below."""

    def generic_visit(self, node: nodes.Node, *arguments: Any, **named: Any) -> nodes.Node:
        node = super().generic_visit(node)
        if isinstance(node, nodes.For):
            node.iter = _filtered(node.iter, "_timed")
        elif isinstance(node, nodes.Concat):
            node.nodes = [_filtered(part, "string") for part in node.nodes]
        is_assigned_to = getattr(node, "ctx", "load") != "load"
        if isinstance(node, nodes.Concat | nodes.List | nodes.Dict | nodes.Tuple):
            return node if is_assigned_to else _filtered(node, "_bounded")
        return node


def _filtered(node: nodes.Node, name: str) -> nodes.Filter:
    return nodes.Filter(node, name, [], [], None, None, lineno=node.lineno)


# Each of these takes the context, which keeps Jinja from running it while it compiles.
@pass_context
def _timed(context: Context, items: Iterable[Any]) -> Iterator[Any]:
    for item in items:
        _check()
        yield item


@pass_context
def _bounded(context: Context, value: Any) -> Any:
    _size(value)
    return value


@pass_context
def _printed(context: Context, value: Any) -> str:
    text, usage = as_text(value), _usage.get()
    usage.printed += len(text)
    _check(usage.printed / 10)  # text is counted again by each macro that passes it on
    return text


def _checked_filter(name: str, apply: Callable[..., Any]) -> Callable[..., Any]:
    @pass_context
    @wraps(apply, updated=())
    def checked(context: Context, value: Any, /, *arguments: Any, **named: Any) -> Any:
        given = [*arguments, *named.values()]
        if name == "join":
            value = list(value)
            if len(arguments) < 2 and "attribute" not in named:
                value = [as_text(item) for item in value]
            _check_before(name, given[0] if given else "", [value])
        else:
            value = as_text(value) if name in _TEXT_FILTERS else value
            _check_before(name, value, given)
        return _bounded(context, context.call(apply, value, *arguments, **named))

    return checked


_SANDBOX = _Sandbox(undefined=StrictUndefined, finalize=_printed)
_SANDBOX.filters = {name: _checked_filter(name, apply) for name, apply in _SANDBOX.filters.items()}
_SANDBOX.filters |= {"_timed": _timed, "_bounded": _bounded}

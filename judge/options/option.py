"""Describes an option, and gives a public function its options as keywords."""

import inspect
import re
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import wraps
from inspect import Parameter
from typing import Any, TypeVar, cast, get_args

Function = TypeVar("Function", bound=Callable[..., Any])

# Most functions inherit these, and inherited options would otherwise head each list.
_LISTED_LAST = ("columns", "out", "fresh", "max_cost", "max_calls", "on_progress")


@dataclass(frozen=True)
class Option:
    """Everything about an option apart from its name and its Python type."""

    help: str
    """Its meaning. Name another option by its flag: Python's help shows that as a keyword."""
    metavar: str | None = None
    """What `--help` calls its value, such as FILE."""
    default: Any = None
    python_help: str = ""
    """What only Python's help adds, such as the forms that cannot be typed as text."""
    cli_help: str = ""
    """What only `--help` adds, such as the exit code."""
    flag: str | None = None
    """The flag, where that is not the option's name with hyphens."""
    cli_type: Any = None
    """What the flag takes, where that is not the Python type. With a list, it may be repeated."""
    parse: Callable[[list[str]], Any] | None = None
    """Turns the texts of a flag that may be repeated into the Python value."""
    cli_min: int | None = None
    python_only: bool = False


def declared(function: Callable[..., Any]) -> Iterator[tuple[Parameter, Option]]:
    """Yield each key of a function's `**options: Unpack[...]` as a keyword, with its Option."""
    (typed_dict,) = get_args(function.__annotations__["options"])
    required, annotations = typed_dict.__required_keys__, typed_dict.__annotations__
    for name in sorted(annotations, key=lambda name: (name not in required, name in _LISTED_LAST)):
        annotated = get_args(annotations[name])[0] if name in required else annotations[name]
        kind, option = get_args(annotated)
        keyword = Parameter(
            name,
            Parameter.KEYWORD_ONLY,
            default=Parameter.empty if name in required else option.default,
            annotation=getattr(kind, "__forward_arg__", kind),  # a quoted type stays text
        )
        yield keyword, option


def with_options(function: Function) -> Function:
    """List a function's options in its signature and its docstring, and fill in their defaults.

    A call with an unknown keyword, or without a required one, raises TypeError as usual.
    """
    written = inspect.signature(function)
    arguments = [each for each in written.parameters.values() if each.name != "options"]
    signature = written.replace(parameters=arguments + [each for each, _ in declared(function)])

    def call(*args: Any, **keywords: Any) -> Any:
        try:
            bound = signature.bind(*args, **keywords)
        except TypeError as error:
            raise TypeError(f"{function.__name__}() {error}") from None
        bound.apply_defaults()
        return function(*bound.args, **bound.kwargs)

    async def call_async(*args: Any, **keywords: Any) -> Any:
        return await call(*args, **keywords)

    public: Any = wraps(function)(call_async if inspect.iscoroutinefunction(function) else call)
    public.__signature__, public.__doc__ = signature, _docstring(function)
    return cast(Function, public)


def _docstring(function: Callable[..., Any]) -> str:
    """Return the function's docstring, with its options under Args if it has a Returns section."""
    before, returns, after = (inspect.getdoc(function) or "").partition("\n\nReturns:")
    if not returns:  # an async twin, which refers to the docstring of the other
        return before
    lines = [before] if "Args:" in before else [before, "", "Args:"]
    for keyword, option in declared(function):
        text = re.sub(r"--([\w-]+)", lambda flag: f"`{flag[1].replace('-', '_')}`", option.help)
        entry = f"    {keyword.name}: {text} {option.python_help}"
        lines += textwrap.wrap(entry, 96, subsequent_indent=" " * 8, break_on_hyphens=False)
    return "\n".join(lines) + returns + after

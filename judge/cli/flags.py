"""Makes a command's flags from the options of its function, and holds those that Python lacks."""

import inspect
from collections.abc import Callable
from functools import wraps
from inspect import Parameter
from pathlib import Path
from typing import Annotated, Any, get_origin

import typer

from judge.cli.output import clear_errors
from judge.options.option import Option, declared

Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON, and nothing else.")]
Verbose = Annotated[
    bool, typer.Option("--verbose", help="Print the whole result, not just a summary.")
]
StudyFile = Annotated[Path, typer.Argument(help="A study file, or its folder.")]
RunDir = Annotated[Path, typer.Argument(help="The folder of an earlier run.")]


def with_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command a flag for each key of its `**options: Unpack[...]`.

    The command receives the options as Python takes them, and its expected errors are printed as
    one line.
    """
    options = {keyword.name: option for keyword, option in declared(command)}
    flags = [_flag(*each) for each in declared(command) if not each[1].python_only]
    own = [
        each for each in inspect.signature(command).parameters.values() if each.name != "options"
    ]

    @wraps(command)
    def call(**given: Any) -> None:
        with clear_errors():
            for name, option in options.items():
                if given.get(name) is None:
                    given[name] = option.default
                elif option.parse:
                    given[name] = option.parse(given[name])
            command(**given)

    # Typer reads this signature. Required flags are listed first, and --verbose and --json last.
    parameters = [each.replace(kind=Parameter.KEYWORD_ONLY) for each in [*flags, *own]]
    parameters.sort(key=lambda each: each.default is not Parameter.empty)
    setattr(call, "__signature__", inspect.Signature(parameters))  # noqa: B010 (mypy forbids `=`)
    return call


def _flag(keyword: Parameter, option: Option) -> Parameter:
    """Return an option's keyword as typer wants it declared."""
    kind = option.cli_type or keyword.annotation
    may_repeat = get_origin(kind) is list
    sentences = option.help, option.cli_help, "May be repeated." if may_repeat else ""
    flag = typer.Option(
        option.flag or f"--{keyword.name.replace('_', '-')}",
        help=" ".join(filter(None, sentences)),
        metavar=option.metavar,
        min=option.cli_min,
    )
    default = None if keyword.default == () else keyword.default
    return keyword.replace(annotation=Annotated[kind, flag], default=default)


def only(kind: type, options: Any) -> Any:
    """Return the options that a TypedDict has, for a command that calls one of two functions."""
    return {name: options[name] for name in kind.__annotations__}

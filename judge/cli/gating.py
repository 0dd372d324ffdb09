"""Makes a command that can gate a build, by giving it --junit."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from judge.cli.flags import with_flags
from judge.cli.output import NOT_PASSED, Told, add_error_to_step_summary, clear_errors, told
from synthesis.core.errors import InputError

if TYPE_CHECKING:
    from judge.views.render.junit import Exit

Command = Callable[..., None]

_HELP = "Write the outcome as JUnit XML, with a test for each requirement."
_JUNIT = inspect.Parameter(
    "junit",
    inspect.Parameter.KEYWORD_ONLY,
    default=None,
    annotation=Annotated[Path | None, typer.Option(metavar="FILE", help=_HELP)],
)
_UNFINISHED = "The command was killed or crashed before it had a result, or is still running."


def gating_command(app: typer.Typer) -> Callable[[Command], Command]:
    """Return a decorator that does what `app.command()` and `with_flags` do, and adds --junit."""

    def register(command: Command) -> Command:
        flagged = with_flags(command)

        @wraps(flagged)
        def call(junit: Path | None, **given: Any) -> None:  # _GatingCommand writes the file
            flagged(**given)

        own = inspect.signature(flagged).parameters.values()
        setattr(call, "__signature__", inspect.Signature([*own, _JUNIT]))  # noqa: B010
        return app.command(cls=_GatingCommand)(call)

    return register


class _GatingCommand(TyperCommand):
    """Writes the JUnit file however the command ends, so that an old one never stands as a pass."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        # The file is found before any argument can be refused.
        lenient = type(ctx)(self, resilient_parsing=True, ignore_unknown_options=True)
        ctx.meta["junit"] = self.make_parser(lenient).parse_args(list(args))[0].get("junit")
        _write(ctx, Told(error=_UNFINISHED))
        try:
            return super().parse_args(ctx, args)
        except Exception as error:
            if word := getattr(error, "format_message", None):  # as opposed to the end of --help
                add_error_to_step_summary(f"Error: {word()}")
                _write(ctx, Told(error=f"Error: {word()}"))
            raise

    def invoke(self, ctx: Any) -> None:
        told.set(ending := Told())
        try:
            super().invoke(ctx)
        except typer.Exit as exit:
            _write(ctx, ending, "not_passed" if exit.exit_code == NOT_PASSED else "invalid")
            raise
        _write(ctx, ending)


def _write(ctx: Any, ending: Told, exit: "Exit" = "passed") -> None:
    """Write the JUnit file, if one was asked for."""
    if ctx.meta["junit"] is None:
        return
    from judge.views.render.junit import junit_of_error, junit_of_result

    path, suite = Path(ctx.meta["junit"]), ctx.command_path
    with clear_errors():
        # With the file's name left out, --junit would take the next argument, such as a prompt.
        if path.is_file() and path.stat().st_size and b"<testsuite" not in _opening_of(path):
            raise InputError(f"--junit would replace {path}, which is no JUnit file.")
        path.parent.mkdir(parents=True, exist_ok=True)
        if ending.result is None or ending.error:
            path.write_bytes(junit_of_error(suite, ending.error))
        else:
            path.write_bytes(junit_of_result(suite, ending.result, exit, ending.page))


def _opening_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(200)

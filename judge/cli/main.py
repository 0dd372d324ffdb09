"""The judge command. Subcommands import what they need when they run, so --help is quick."""

import atexit
import gc
import io
import sys
from typing import Annotated

import typer

import judge
from judge.cli import analysis_commands, drift_commands, run_commands, task_commands
from judge.cli.help import CommandsByQuestion

app = typer.Typer(
    cls=CommandsByQuestion,
    help=judge.__doc__,
    epilog="New here? Try `judge compare --help`. Each command's help ends with an example.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # they can print local variables, and so keys
)
app.add_typer(run_commands.app)
app.add_typer(analysis_commands.app)
app.add_typer(task_commands.app)
app.add_typer(drift_commands.app, name="drift")


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"blind-judge {version('blind-judge')}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    """Run the `judge` command on the process's arguments."""
    gc.set_threshold(400_000)  # imports and large files make many objects and little garbage
    atexit.register(_skip_last_collection)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for consoles that lack a character
    app(prog_name="judge")


def _skip_last_collection() -> None:
    """Spare Python from freeing every imported object at exit, which takes seconds for litellm.

    That is left to happen after a user's own code, whose open files may be flushed only by it.
    """
    loading = sys.modules.get("synthesis.arms.programs.loading")
    if not (loading and loading.StudyImports.active):
        gc.freeze()

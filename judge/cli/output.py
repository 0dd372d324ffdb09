"""Prints results to stdout and messages to stderr, and chooses the exit code.

In GitHub Actions, each result or error also goes into the job's summary.
"""

import errno
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NoReturn

import typer

from judge.options.shared import CallingOptions
from synthesis.core.errors import Halt, InputError

if TYPE_CHECKING:
    from pydantic import BaseModel
    from rich.console import Console

    from judge.readers.tables.text import AnyPath
    from judge.results.report import Report

NOT_PASSED = 1
BAD_INPUT = 2
RUN_FAILED = 3
_WIDTH_IN_A_PIPE = 120
_STEP_SUMMARY_BYTES = 1024 * 1024  # GitHub drops the whole summary of a step that writes more


@dataclass
class Told:
    """What a command has told its user: a result with its page, or why there is none."""

    result: "BaseModel | None" = None
    page: Path | None = None
    error: str = ""


told: ContextVar[Told] = ContextVar("told")
"""A command that gates sets this, and reads it at its end to write its JUnit file."""


def say(message: str) -> None:
    """Print a message to stderr, with control characters made harmless."""
    from judge.views.render.escaping import printable

    print(printable(message), file=sys.stderr)


def show(result: "BaseModel", text: str, as_json: bool) -> None:
    """Print a result that needs no layout to stdout: as JSON, or else as this text."""
    from judge.views.document import Paragraph
    from judge.views.render.terminal import to_terminal

    if as_json:
        _print_json(result)
    else:
        to_terminal(_console(), [Paragraph(text)])


def _print_json(result: "BaseModel") -> None:
    from synthesis.core.secrets import redacted_json

    text = result.model_dump_json(indent=2, ensure_ascii=True)
    print(redacted_json(text, indent=2, ensure_ascii=True))


def _console() -> "Console":
    from rich.console import Console

    width = None if sys.stdout.isatty() else _WIDTH_IN_A_PIPE
    styles: Literal["auto"] | None = None if os.environ.get("NO_COLOR") else "auto"
    return Console(width=width, color_system=styles)


@contextmanager
def clear_errors() -> Iterator[None]:
    """Turn an expected error into a one-line message and an exit code, with no traceback."""
    try:
        yield
    except InputError as error:
        _stop(f"Error: {error}", BAD_INPUT)
    except Halt as halt:
        _stop(f"Stopped: {halt}", RUN_FAILED)
    except BrokenPipeError:
        raise
    except OSError as error:
        is_full = error.errno in (errno.ENOSPC, errno.EFBIG, errno.EDQUOT)
        fix = " Finished calls are kept: make room, and run it again to resume." if is_full else ""
        message = f"Error: {error.filename or 'a file'}: {error.strerror or error}.{fix}"
        names_a_path = (
            FileNotFoundError
            | FileExistsError
            | NotADirectoryError
            | IsADirectoryError
            | PermissionError
        )
        _stop(message, BAD_INPUT if isinstance(error, names_a_path) else RUN_FAILED)
    except KeyboardInterrupt:
        _stop("Interrupted. Finished calls are kept: run it again to resume.", RUN_FAILED)


def _stop(message: str, code: int) -> NoReturn:
    """Say why there is no result, and exit."""
    say(message)
    told.get(Told()).error = message
    add_error_to_step_summary(message)
    raise typer.Exit(code) from None


def add_error_to_step_summary(message: str) -> None:
    from judge.views.render.escaping import as_markdown_text

    _add_to_step_summary(lambda: as_markdown_text(message) + "\n")


def _add_to_step_summary(markdown: Callable[[], str]) -> None:
    """Append to the summary that GitHub Actions shows for a step. A failure changes no outcome."""
    if not (path := os.environ.get("GITHUB_STEP_SUMMARY")):
        return
    text = f"\n{markdown()}".encode(errors="replace")
    try:
        with Path(path).open("ab") as file:
            if file.tell() + len(text) <= _STEP_SUMMARY_BYTES:
                file.write(text)
            else:
                say("The step's summary is left as it is, since GitHub would show none over 1 MiB.")
    except OSError as error:
        say(f"GITHUB_STEP_SUMMARY cannot be written: {error}.")


@contextmanager
def running(options: CallingOptions, as_json: bool) -> Iterator[None]:
    """Show progress, by setting the option `on_progress`, and say in one line why a run stopped."""
    from judge.cli.progress import progress_line
    from judge.run.aborted import RunAborted

    try:
        with progress_line() as on_progress:
            options["on_progress"] = on_progress
            yield
    except RunAborted as aborted:
        diagnostic = aborted.folder / "diagnostic.md"
        see = f" See {diagnostic}" if diagnostic.exists() else ""
        if as_json and aborted.report:
            _print_json(aborted.report)
        _stop(f"Waiting: {aborted}" if aborted.waiting else f"Stopped: {aborted}{see}", RUN_FAILED)


def show_result(
    result: "BaseModel",
    as_json: bool,
    verbose: bool,
    folder: "AnyPath | None" = None,
    *,
    also: str | None = None,
) -> None:
    """Print a result as JSON, in full, or in its short form, and say where its page is.

    `folder` is where its files were written, if anywhere. `also` is printed before the page's line.
    """
    from judge.views.layouts import document_of
    from judge.views.render.full import full_form
    from judge.views.render.markdown import summary_of
    from judge.views.render.short import short_form
    from judge.views.render.terminal import to_terminal

    document = document_of(result)
    page = Path(folder, f"{document.stem}.html") if folder else None
    page = page if page and page.exists() else None
    ending = told.get(Told())
    ending.result, ending.page = result, page
    _add_to_step_summary(lambda: summary_of(document))
    if as_json:
        _print_json(result)
    elif verbose:
        to_terminal(_console(), full_form(document))
    else:
        rest = _where_the_rest_is(page, can_write_a_page=bool(document.stem))
        to_terminal(_console(), short_form(document, [also, rest] if also else [rest]))
        return
    if also:
        say(also)
    if page and page.parent == getattr(result, "folder", None):
        say(f"Run folder: {page.parent} (open its {page.name})")
    elif page:
        say(f"Page: {page}")


def _where_the_rest_is(page: Path | None, can_write_a_page: bool) -> str:
    from rich.cells import cell_len

    from judge.views.document import COLUMNS

    if page is None:
        return f"--verbose prints the rest{', and --out DIR writes a page' * can_write_a_page}."
    line = f"Page: {page} (--verbose prints the rest)"
    return line if cell_len(line) <= COLUMNS else f"Page: {page}"


def exit_unless_valid(is_valid: bool) -> None:
    if not is_valid:
        raise typer.Exit(RUN_FAILED)


def finish_report(report: "Report", as_json: bool, verbose: bool, folder: "AnyPath | None") -> None:
    """Print a report, and exit with a code other than 0 if it is invalid or blocks a release.

    `folder` is where this report's own files were written, if anywhere.
    """
    show_result(report, as_json, verbose, report.labelled_folder or folder)
    exit_unless_valid(report.is_valid)
    if report.blocks_release:
        raise typer.Exit(NOT_PASSED)

"""Prints results to stdout and messages to stderr, and chooses the exit code."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Literal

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
        say(f"Error: {error}")
        raise typer.Exit(BAD_INPUT) from None
    except Halt as halt:
        say(f"Stopped: {halt}")
        raise typer.Exit(RUN_FAILED) from None
    except BrokenPipeError:
        raise
    except OSError as error:
        is_full = error.errno in (errno.ENOSPC, errno.EFBIG, errno.EDQUOT)
        fix = " Finished calls are kept: make room, and run it again to resume." if is_full else ""
        say(f"Error: {error.filename or 'a file'}: {error.strerror or error}.{fix}")
        names_a_path = (
            FileNotFoundError
            | FileExistsError
            | NotADirectoryError
            | IsADirectoryError
            | PermissionError
        )
        raise typer.Exit(BAD_INPUT if isinstance(error, names_a_path) else RUN_FAILED) from None
    except KeyboardInterrupt:
        say("Interrupted. Finished calls are kept: run it again to resume.")
        raise typer.Exit(RUN_FAILED) from None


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
        say(f"Waiting: {aborted}" if aborted.waiting else f"Stopped: {aborted}{see}")
        if as_json and aborted.report:
            _print_json(aborted.report)
        raise typer.Exit(RUN_FAILED) from None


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
    from judge.views.render.short import short_form
    from judge.views.render.terminal import to_terminal

    document = document_of(result)
    page = Path(folder, f"{document.stem}.html") if folder else None
    page = page if page and page.exists() else None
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

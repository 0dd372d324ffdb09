"""Prints results to stdout and messages to stderr, and chooses the exit code."""

import errno
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Literal, cast

import typer

from synthesis.errors import Halt, InputError

if TYPE_CHECKING:
    from pydantic import BaseModel
    from rich.console import Console

    from judge.report.figures import Result
    from judge.report.model import Report
    from judge.run.work import OnProgress
    from judge.views.blocks import Block

NOT_PASSED = 1
BAD_INPUT = 2
RUN_FAILED = 3
_WIDTH_IN_A_PIPE = 120


def say(message: str) -> None:
    """Print a message to stderr, with control characters made harmless."""
    from judge.views.blocks import printable

    print(printable(message), file=sys.stderr)


def show(result: "BaseModel", blocks: "Iterable[Block]", as_json: bool) -> None:
    """Print a result to stdout: as JSON, or else as these blocks."""
    from judge.views.blocks import to_terminal

    if as_json:
        print(result.model_dump_json(indent=2, ensure_ascii=True))
    else:
        to_terminal(_console(), blocks)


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
def running(as_json: bool) -> Iterator["OnProgress"]:
    """Show progress, and say in one line why a run stopped."""
    with clear_errors():
        from judge.cli.progress import progress_line
        from judge.run.aborted import RunAborted

        try:
            with progress_line() as on_progress:
                yield on_progress
        except RunAborted as aborted:
            diagnostic = aborted.folder / "diagnostic.md"
            see = f" See {diagnostic}" if diagnostic.exists() else ""
            say(f"Waiting: {aborted}" if aborted.waiting else f"Stopped: {aborted}{see}")
            if as_json and aborted.report:
                show(aborted.report, [], as_json)
            raise typer.Exit(RUN_FAILED) from None


def show_result(
    result: "BaseModel",
    as_json: bool,
    verbose: bool,
    page: Path | None = None,
    *,
    blocks: "Iterable[Block] | None" = None,
    can_write_a_page: bool = True,
    also: str | None = None,
) -> None:
    """Print a result as JSON, in full, or in its short form, and say where its `page` is.

    `blocks` replace the result's own full form. `also` is a line to print before the page's.
    """
    from judge.report.audit import Audit
    from judge.report.ranking import Ranking
    from judge.views.blocks import Paragraph
    from judge.views.layout import blocks_of
    from judge.views.short.drawing import print_lines
    from judge.views.short.layout import short_form
    from judge.views.short.parts import closing_lines

    page = page if page and page.exists() else None
    if not (as_json or verbose):
        print_lines(_console(), short_form(result, *closing_lines(page, can_write_a_page, also)))
        return
    if not as_json and isinstance(result, Audit | Ranking) and result.part:
        show(result, [Paragraph(result.title)], as_json)
    show(result, () if as_json else blocks or blocks_of(cast("Result", result)), as_json)
    if also:
        say(also)
    if page and page.parent == getattr(result, "folder", None):
        say(f"Run folder: {page.parent} (open its {page.name})")
    elif page:
        say(f"Page: {page}")


def page_in(folder: Path | None, name: str) -> Path | None:
    return folder / f"{name}.html" if folder else None


def exit_unless_valid(is_valid: bool) -> None:
    if not is_valid:
        raise typer.Exit(RUN_FAILED)


def finish_report(report: "Report", as_json: bool, verbose: bool, folder: Path | None) -> None:
    """Print a report, and exit with a code other than 0 if it is invalid or blocks a release.

    `folder` is where this report's own files were written, if anywhere.
    """
    folder = report.labelled_folder or folder
    show_result(report, as_json, verbose, page_in(folder, "report"))
    exit_unless_valid(report.is_valid)
    if report.blocks_release:
        raise typer.Exit(NOT_PASSED)

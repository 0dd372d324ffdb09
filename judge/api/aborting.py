"""Turns a halt inside a run into the public error, and leaves a diagnostic in the run folder."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from judge.readers.run_folder import RunFolder
from judge.records.folder import DIAGNOSTIC
from judge.records.journal import write_whole
from judge.results.report import Report
from judge.run.aborted import RunAborted
from judge.views.document import Paragraph
from judge.views.render.markdown import to_markdown
from synthesis.core.errors import Halt


@contextmanager
def aborting(run: RunFolder, report: Callable[[RunFolder], Report] | None = None) -> Iterator[None]:
    """Raise RunAborted for a Halt, with the `report` on what was done until then."""
    try:
        yield
    except Halt as halt:
        cause = Paragraph("Cause", "heading"), Paragraph(halt.cause)
        fix = Paragraph("Fix", "heading"), Paragraph(halt.fix)
        write_whole(run.path / DIAGNOSTIC, to_markdown("The run was stopped", [*cause, *fix]))
        raise RunAborted(halt, run.path, report(run) if report else None) from None

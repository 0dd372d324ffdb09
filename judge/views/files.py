"""Writes a result's files: JSON, Markdown and a page."""

import errno
from os import PathLike
from pathlib import Path

from judge.records.folder import LABELLED
from judge.records.journal import write_whole
from judge.results.figures import Result
from judge.results.report import Report
from judge.views.layouts import document_of
from judge.views.render.html import page_of
from judge.views.render.markdown import markdown_of
from judge.views.render.spreadsheet import to_csv


def save(result: Result, out: str | PathLike[str] | None) -> None:
    """Write a result into the folder `out` as JSON, Markdown and HTML. None writes nothing."""
    if out is None:
        return
    Path(out).mkdir(parents=True, exist_ok=True)
    document = document_of(result)
    stem = Path(out, document.stem)
    write_whole(stem.with_suffix(".json"), result.model_dump_json(indent=2) + "\n")
    write_whole(stem.with_suffix(".md"), markdown_of(document, isinstance(result, Report)))
    if isinstance(result, Report):
        write_whole(Path(out, "per_task.csv"), to_csv(result.details.tables))
    write_whole(stem.with_suffix(".html"), page_of(document))


def save_in_run(report: Report, run: Path, has_labels: bool) -> Report:
    """Write a report into its run folder, or add a note if that is read-only, and return it.

    A report with labels goes into a subfolder, so that the run's own follows from its records.
    """
    try:
        save(report, run / LABELLED if has_labels else run)
    except OSError as error:
        if error.errno not in (errno.EACCES, errno.EPERM, errno.EROFS):
            raise
        return report.with_notes(
            "The run folder is read-only. --out DIR writes the report elsewhere."
        )
    return report.model_copy(update={"labelled_folder": run / LABELLED}) if has_labels else report

"""Writes a result's files: JSON, Markdown and a page."""

import errno
from os import PathLike
from pathlib import Path

from judge.records.folder import LABELLED
from judge.records.journal import write_whole
from judge.report.alignment import Alignment
from judge.report.audit import Audit
from judge.report.drift import Drift
from judge.report.model import Report
from judge.report.ranking import Ranking
from judge.report.retrieval import RetrievalReport
from judge.views.blocks import to_markdown
from judge.views.layout import blocks_of, title_of
from judge.views.markdown import report_markdown
from judge.views.page.report_page import report_page
from judge.views.page.summary_pages import summary_page
from judge.views.spreadsheet import to_csv

_STEMS = {
    Report: "report",
    Alignment: "alignment",
    Audit: "audit",
    Ranking: "ranking",
    Drift: "drift",
    RetrievalReport: "retrieval",
}


def save(
    result: Report | Alignment | Audit | Ranking | Drift | RetrievalReport,
    out: str | PathLike[str] | None,
) -> None:
    """Write a result into the folder `out` as JSON, Markdown and HTML. None writes nothing."""
    if out is None:
        return
    Path(out).mkdir(parents=True, exist_ok=True)
    stem = Path(out, _STEMS[type(result)])
    write_whole(stem.with_suffix(".json"), result.model_dump_json(indent=2) + "\n")
    if not isinstance(result, Report):
        write_whole(stem.with_suffix(".md"), to_markdown(title_of(result), blocks_of(result)))
    else:
        write_whole(stem.with_suffix(".md"), report_markdown(result))
        write_whole(Path(out, "per_task.csv"), to_csv(result.details.tables))
    page = report_page(result) if isinstance(result, Report) else summary_page(result)
    write_whole(stem.with_suffix(".html"), page)


def save_in_run(report: Report, run: Path, has_labels: bool) -> Report:
    """Write a report into its run folder, or add a note if that is read-only, and return it.

    One with labels goes into a folder of its own, so the run's stays what its records give.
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

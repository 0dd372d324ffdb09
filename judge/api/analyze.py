"""Computes a report from stored verdicts, with no key and no network."""

from collections.abc import Mapping

from judge.analysis.observations.selection import choose_pairs, narrow, note_arms_left_out
from judge.readers.labels.files import read_labels
from judge.readers.tables.columns import ColumnPaths
from judge.readers.tables.text import AnyPath
from judge.results.report import Report
from judge.run.reporting import report_for, report_on_run
from judge.run.sources import Labels, Source, run_folder_of, verdicts_of
from judge.views.files import save, save_in_run
from synthesis.core.errors import InputError


def analyze(
    source: Source,
    *,
    baseline: str | None = None,
    candidate: str | None = None,
    judge: str | None = None,
    tag: str | None = None,
    labels: Labels | None = None,
    scale: tuple[float, float] | None = None,
    authors: Mapping[str, str] | None = None,
    columns: Mapping[str, str] | None = None,
    out: AnyPath | None = None,
) -> Report:
    """Compare arms from verdicts that already exist, with no model call.

    Args:
        source: A run folder, one or several verdict files, or the verdicts as a DataFrame or a
            list of rows.
        baseline: Make only the comparisons against this arm.
        candidate: Make only the comparisons of this arm.
        judge: Use only this judge's verdicts.
        tag: Use only the tasks with this tag.
        labels: Human labels, as a file, a DataFrame or a list of rows, or a list of these.
        scale: The lowest and highest possible score. Unset: the rubric's, or the range seen.
        authors: By arm, the model that wrote its answers, for the check on self-judging.
        columns: By field, where the tables hold it, as a column or a JMESPath:
            `{"winner": "result.pick"}`.
        out: A folder to write the result to, as JSON, Markdown and HTML.
            With no `out` and no other option, a run folder's own report is rewritten.
            With `labels` and no `out`, a run's report goes to its folder `labelled`.

    Returns:
        A report with a comparison for each judged pair of arms that fits the options.

    Raises:
        InputError: The input cannot be read, or an option names something that it lacks.
    """
    run, is_part = run_folder_of(source), any([baseline, candidate, judge, tag])
    files = read_labels(labels, paths := ColumnPaths(columns))
    if run and not run.study.is_pairwise:
        if is_part or scale or authors:
            raise InputError(f"{run.path} has grades and no verdicts: only --labels applies.")
        report = report_on_run(run, labels=files)
    else:
        of_answers = files.of_answers() if files and run and run.study.checks else None
        of_pairs = files.of_pairs() if files and of_answers else files
        verdicts = narrow(verdicts_of(source, run, scale, of_pairs, paths), judge, tag, authors)
        pairs = choose_pairs(verdicts, baseline, candidate, any_number=run is not None)
        report = report_for(run, verdicts, pairs, with_claim=not is_part, labels=of_answers)
        report = report.with_notes(*note_arms_left_out(verdicts, pairs))
        report = report.model_copy(update={"tag": verdicts.tag})
    paths.check_all_found()
    is_its_own = not any([is_part, scale, authors])
    if run and not out and (files or is_its_own):
        return save_in_run(report, run.path, has_labels=files is not None)
    save(report, out)
    return report

"""Watches a judge for drift. These functions are public as `judge.drift.record` and so on."""

from collections.abc import Mapping
from pathlib import Path

from judge.readers.labels.files import Labels, read_labels
from judge.readers.run_folder import RunFolder
from judge.readers.tables.columns import ColumnPaths
from judge.readers.tables.text import AnyPath
from judge.results.drift import Baseline, Drift
from judge.run.sources import run_folder_of
from judge.run.work import OnProgress
from judge.views.files import save
from judge.workflows.drift import monitor, offline
from synthesis.core.errors import InputError


def record(
    run: AnyPath,
    out: AnyPath,
    *,
    anchors: int = 100,
    repeats: int | None = None,
    labels: Labels | None = None,
    judge: str | None = None,
    check: str | None = None,
    columns: Mapping[str, str] | None = None,
    on_progress: OnProgress | None = None,
) -> Baseline:
    """Freeze pairs of answers from a run, with the judge's verdicts on them as the baseline.

    With `check`, or for a run that only grades, it freezes single answers with their grades. Only
    the verdicts or grades that the run lacks are asked for.

    Args:
        run: A run folder.
        out: The folder for the anchors and their history.
        anchors: How many pairs or answers to freeze.
        repeats: How often each anchor is judged. Unset: the run's, or 3 if it had one.
        labels: One or several files of human labels, with which checks also measure accuracy.
        judge: The judge to watch, where the run has several.
        check: The check whose grader to watch.
        columns: By field, where the tables hold it, as a column or a JMESPath:
            `{"winner": "result.pick"}`.
        on_progress: Called with a `Progress` after each call.

    Returns:
        The baseline's size, and the number of calls that a check will make.

    Raises:
        InputError: The run cannot give a baseline, or `out` already has one.
        RunAborted: The provider stopped the work. Calling again resumes it.
    """
    if (source := run_folder_of(run)) is None:
        raise InputError(f"{run}: anchors need the answers' text, so give a run folder.")
    labels = read_labels(labels, paths := ColumnPaths(columns))
    paths.check_all_found()
    if _is_about_a_grader(source, judge, check):
        return monitor.record_grader(
            source, Path(out), anchors, repeats, labels, check, on_progress
        )
    return monitor.record_judge(source, Path(out), anchors, repeats, labels, judge, on_progress)


def _is_about_a_grader(run: RunFolder | None, judge: str | None, check: str | None) -> bool:
    is_about_one = bool(check) or (run is not None and not run.study.is_pairwise)
    if is_about_one and judge:
        raise InputError("--judge chooses a judge of pairs. A --check has only one grader.")
    return is_about_one


def check(
    folder: AnyPath,
    *,
    judge: str | None = None,
    api_base: str | None = None,
    judge_api_base: str | None = None,
    on_progress: OnProgress | None = None,
) -> Drift:
    """Judge the anchors again, never from the cache, and add the result to their history.

    Args:
        folder: A folder that `record` made.
        judge: Another model to try in the recorded one's place.
        api_base: Another name for `judge_api_base`.
        judge_api_base: The address at which the judge is asked.
        on_progress: Called with a `Progress` after each call.

    Returns:
        Whether the judge has drifted, and what changed. It is also written into the folder.

    Raises:
        InputError: The folder has no baseline.
        RunAborted: The provider stopped the work. Calling again resumes it.
    """
    result = monitor.check(folder, judge, api_base, judge_api_base, on_progress)
    save(result, folder)
    return result


def accept(
    folder: AnyPath, *, fresh: bool = False, on_progress: OnProgress | None = None
) -> Baseline:
    """Make the last check's judge and verdicts the new baseline.

    Args:
        folder: A folder that `record` made.
        fresh: Ask that judge again, and do not take the check's own verdicts.
        on_progress: Called with a `Progress` after each call.

    Returns:
        The new baseline.

    Raises:
        InputError: There is no check to accept.
        RunAborted: The provider stopped the work. Calling again resumes it.
    """
    return monitor.accept(folder, fresh, on_progress)


def compare(
    old: AnyPath,
    new: AnyPath,
    *,
    labels: Labels | None = None,
    judge: str | None = None,
    check: str | None = None,
    columns: Mapping[str, str] | None = None,
    out: AnyPath | None = None,
) -> Drift:
    """Compare two sets of verdicts on the same pairs, or two runs' grades, with no call.

    Args:
        old: A run folder or a verdict file.
        new: The same pairs, judged later.
        labels: One or several files of human labels, to measure the change in accuracy.
        judge: The judge to compare, where there are several.
        check: The check whose grades to compare, in two run folders.
        columns: By field, where the tables hold it, as a column or a JMESPath:
            `{"winner": "result.pick"}`.
        out: A folder to write the result to, as JSON, Markdown and HTML.

    Returns:
        Whether the judge has drifted, and what changed.

    Raises:
        InputError: The two share no pair that was judged afresh at both times.
    """
    runs = run_folder_of(old), run_folder_of(new)
    labels = read_labels(labels, paths := ColumnPaths(columns))
    if not _is_about_a_grader(runs[0], judge, check):
        result = offline.compare_verdicts(old, new, runs, labels, judge, paths)
    elif runs[0] and runs[1]:
        result = offline.compare_grades(runs[0], runs[1], labels, check)
    else:
        raise InputError("Grades are compared between two run folders.")
    paths.check_all_found()
    save(result, out)
    return result

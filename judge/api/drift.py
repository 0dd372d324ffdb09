"""Watches a judge for drift. These functions are public as `judge.drift.record` and so on."""

from pathlib import Path
from typing import Any, Unpack

from judge.options.analysing import (
    DriftAcceptOptions,
    DriftCheckOptions,
    DriftCompareOptions,
    DriftRecordOptions,
)
from judge.options.option import with_options
from judge.readers.labels.files import read_labels
from judge.readers.run_folder import RunFolder
from judge.readers.tables.columns import ColumnPaths
from judge.readers.tables.text import AnyPath
from judge.results.drift import Baseline, Drift
from judge.run.sources import run_folder_of
from judge.views.files import save
from judge.workflows.drift import monitor, offline
from judge.workflows.drift.answers import answers_of
from judge.workflows.drift.pairs import pairs_of
from judge.workflows.drift.store import Source
from synthesis.core.errors import InputError


@with_options
def record(run: AnyPath, out: AnyPath, **options: Unpack[DriftRecordOptions]) -> Baseline:
    """Freeze pairs of answers from a run, with the judge's verdicts on them as the baseline.

    With `check`, or for a run that only grades, it freezes single answers with their grades. Only
    the verdicts or grades that the run lacks are asked for. With `labels`, each drift check also
    measures the judge's accuracy.

    Args:
        run: A run folder.
        out: The folder for the anchors and their history.

    Returns:
        The baseline's size, and the number of calls that a drift check will make.

    Raises:
        InputError: The run cannot give a baseline, or `out` already has one.
        RunAborted: The provider stopped the work. Calling again resumes it.
    """
    if (source := run_folder_of(run)) is None:
        raise InputError(f"{run}: anchors need the answers' text, so give a run folder.")
    labels = read_labels(options["labels"], paths := ColumnPaths(options["columns"]))
    paths.check_all_found()
    judge, check = options["judge"], options["check"]
    if _is_about_a_grader(source, judge, check):
        supplied: Source[Any] = answers_of(source, check, labels, options["repeats"])
    else:
        supplied = pairs_of(source, judge, labels, options["repeats"])
    return monitor.record(source, supplied, Path(out), options["anchors"], options)


def _is_about_a_grader(run: RunFolder | None, judge: str | None, check: str | None) -> bool:
    is_about_one = bool(check) or (run is not None and not run.study.is_pairwise)
    if is_about_one and judge:
        raise InputError("--judge chooses a judge of pairs. A --check has only one grader.")
    return is_about_one


@with_options
def check(folder: AnyPath, **options: Unpack[DriftCheckOptions]) -> Drift:
    """Judge the anchors again, never from the cache, and add the result to their history.

    Args:
        folder: A folder that `record` made.

    Returns:
        Whether the judge has drifted, and what changed. It is also written into the folder.

    Raises:
        InputError: The folder has no baseline.
        RunAborted: The provider stopped the work. Calling again resumes it.
    """
    result = monitor.check(
        folder,
        options["judge"],
        options["api_base"],
        options["judge_api_base"],
        options,
    )
    save(result, folder)
    return result


@with_options
def accept(folder: AnyPath, **options: Unpack[DriftAcceptOptions]) -> Baseline:
    """Make the last drift check's judge and verdicts the new baseline.

    Args:
        folder: A folder that `record` made.

    Returns:
        The new baseline.

    Raises:
        InputError: There is no drift check to accept.
        RunAborted: The provider stopped the work. Calling again resumes it.
    """
    return monitor.accept(folder, options["fresh"], options)


@with_options
def compare(old: AnyPath, new: AnyPath, **options: Unpack[DriftCompareOptions]) -> Drift:
    """Compare two sets of verdicts on the same pairs, or two runs' grades, with no call.

    With `labels`, it also measures the change in accuracy.

    Args:
        old: A run folder or a verdict file.
        new: The same pairs, judged later.

    Returns:
        Whether the judge has drifted, and what changed.

    Raises:
        InputError: The two share no pair that was judged afresh at both times.
    """
    runs = run_folder_of(old), run_folder_of(new)
    labels = read_labels(options["labels"], paths := ColumnPaths(options["columns"]))
    if not _is_about_a_grader(runs[0], options["judge"], options["check"]):
        result = offline.compare_verdicts(old, new, runs, labels, options["judge"], paths)
    elif runs[0] and runs[1]:
        result = offline.compare_grades(runs[0], runs[1], labels, options["check"])
    else:
        raise InputError("Grades are compared between two run folders.")
    paths.check_all_found()
    save(result, options["out"])
    return result

"""Assertions on studies, for test suites.

This is also the pytest plugin, which every test run loads, so it imports the rest on first use.
"""

from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

import judge

if TYPE_CHECKING:
    from judge.results.report import Report

    Subject = Report | judge.Study | str | PathLike[str]


def assert_better(subject: "Subject", *, min_effect: float | None = None) -> "Report":
    """Assert that the candidate is shown to be better than the baseline.

    Args:
        subject: A report, a run folder, a verdict file, or a study, which is then run.
        min_effect: The lead that the whole interval must reach, in the metric's units.

    Returns:
        The report, for further assertions.

    Raises:
        AssertionError: It is not shown. The message says why, and names the worst tasks.
        InputError: The subject cannot be read.
        RunAborted: The study stopped before its end. Calling again resumes it.
    """
    __tracebackhide__ = True
    return _assert(subject, verdict="better", min_effect=min_effect)


def assert_not_worse(subject: "Subject", *, margin: float | None = None) -> "Report":
    """Assert that the candidate is shown to be worse than the baseline by no more than a margin.

    Args:
        subject: A report, a run folder, a verdict file, or a study, which is then run.
        margin: The largest loss to allow, in the metric's units. Unset: `decision.margin`.

    Returns:
        The report, for further assertions.

    Raises:
        AssertionError: A larger loss is not ruled out. The message says why.
        InputError: The subject cannot be read.
        RunAborted: The study stopped before its end. Calling again resumes it.
    """
    __tracebackhide__ = True
    if margin is None:
        return _assert(subject, verdict="not_worse")
    return _assert(subject, max_regression=margin)


def assert_pass_rate(subject: "Subject", check: str, at_least: float) -> "Report":
    """Assert that the candidate, or the only arm, is shown to pass a check often enough.

    Args:
        subject: A report, a run folder, a file of grades, or a study, which is then run.
        check: The check's name.
        at_least: The pass rate that the whole interval must reach, above 0 and below 1.

    Returns:
        The report, for further assertions.

    Raises:
        AssertionError: It is not shown. The message says why, and names answers that failed.
        InputError: The subject cannot be read, or has no such check.
        RunAborted: The study stopped before its end. Calling again resumes it.
    """
    __tracebackhide__ = True
    return _assert(subject, min_pass_rate={check: at_least})


@pytest.fixture(name="assert_pass_rate")
def _assert_pass_rate() -> Callable[..., "Report"]:
    """blind-judge: assert that a system passes a check often enough."""
    return assert_pass_rate


@pytest.fixture(name="assert_better")
def _assert_better() -> Callable[..., "Report"]:
    """blind-judge: assert that a study's candidate is better than its baseline."""
    return assert_better


@pytest.fixture(name="assert_not_worse")
def _assert_not_worse() -> Callable[..., "Report"]:
    """blind-judge: assert that a study's candidate is no worse than a margin."""
    return assert_not_worse


def _assert(subject: "Subject", **settings: object) -> "Report":
    """Assert the claim with these settings, which are those of a study file's `claim`."""
    from judge.analysis.claims.gate import decided
    from judge.readers.study.yaml_files import validated
    from judge.study.claim import ClaimSpec
    from judge.views.reasons import worst_task_lines
    from judge.views.render.escaping import printable

    __tracebackhide__ = True
    claim = validated(ClaimSpec, settings)
    report = _report(subject, judge.grade if claim.checks else judge.analyze)
    outcome = decided(report, claim).claim
    assert outcome is not None  # a claim was given
    if outcome.status == "passed":
        return report
    lines = [f"{outcome.status}: {' '.join(outcome.reasons)}"]
    unmet = (each for each in outcome.requirements if each.status != "passed")
    lines += dict.fromkeys(line for each in unmet for line in worst_task_lines(report, each))
    if report.folder:
        lines.append(f"Report: {report.folder / 'report.md'}")
    raise AssertionError(printable("\n".join(lines)))


def _report(subject: "Subject", read_stored: Callable[[Path], "Report"]) -> "Report":
    if isinstance(subject, judge.Report):
        return subject
    if isinstance(subject, judge.Study):
        return judge.run_study(subject)
    from judge.readers.study.study_files import is_study

    return judge.run_study(subject) if is_study(Path(subject)) else read_stored(Path(subject))

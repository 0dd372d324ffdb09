"""Assertions on studies, for test suites.

This is also the pytest plugin, which every test run loads, so it imports the rest on first use.
"""

from collections.abc import Callable
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

import judge

if TYPE_CHECKING:
    from judge.results.report import Report

    Subject = Report | judge.Study | str | PathLike[str]


def assert_better(
    subject: "Subject", *, min_effect: float | None = None, baseline: str | None = None
) -> "Report":
    """Assert that the candidate is shown to be better than the baseline.

    Args:
        subject: A report, a run folder, a verdict file, or a study, which is then run.
        min_effect: The lead that the whole interval must reach, in the metric's units.
        baseline: The arm to beat. It is needed where only the order of a file's rows would say.

    Returns:
        The report, for further assertions.

    Raises:
        AssertionError: It is not shown. The message says why, and names the worst tasks.
        InputError: The subject cannot be read, or does not say which arm is the baseline.
        RunAborted: The study stopped before its end. Calling again resumes it.
    """
    __tracebackhide__ = True
    return _assert(subject, baseline, verdict="better", min_effect=min_effect)


def assert_not_worse(
    subject: "Subject", *, margin: float | None = None, baseline: str | None = None
) -> "Report":
    """Assert that the candidate is shown to be worse than the baseline by no more than a margin.

    Args:
        subject: A report, a run folder, a verdict file, or a study, which is then run.
        margin: The largest loss to allow, in the metric's units. Unset: `decision.margin`.
        baseline: The arm to beat. It is needed where only the order of a file's rows would say.

    Returns:
        The report, for further assertions.

    Raises:
        AssertionError: A larger loss is not ruled out. The message says why.
        InputError: The subject cannot be read, or does not say which arm is the baseline.
        RunAborted: The study stopped before its end. Calling again resumes it.
    """
    __tracebackhide__ = True
    if margin is None:
        return _assert(subject, baseline, verdict="not_worse")
    return _assert(subject, baseline, max_regression=margin)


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
    return _assert(subject, None, min_pass_rate={check: at_least})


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


def _assert(subject: "Subject", baseline: str | None, **settings: object) -> "Report":
    """Assert the claim with these settings, which are those of a study file's `claim`."""
    from judge.analysis.claims.gate import decided
    from judge.readers.study.yaml_files import validated
    from judge.run.reporting import for_a_new_claim
    from judge.study.claim import ClaimSpec
    from judge.views.reasons import worst_task_lines
    from judge.views.render.escaping import printable

    __tracebackhide__ = True
    claim = validated(ClaimSpec, settings)
    read_stored = judge.grade if claim.checks else partial(judge.analyze, baseline=baseline)
    _check_the_baseline(report := _report(subject, read_stored), baseline)
    outcome = decided(for_a_new_claim(report), claim).claim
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
    from judge.api.run import run_to_assert
    from judge.readers.study.study_files import is_study

    if isinstance(subject, judge.Study) or is_study(Path(subject)):
        return run_to_assert(subject)
    return read_stored(Path(subject))


def _check_the_baseline(report: "Report", named: str | None) -> None:
    """Raise InputError unless the report's baseline is the one that the user chose."""
    if named is None and report.baseline_from_rows:
        one, other = report.comparisons[0].baseline, report.comparisons[0].candidate
        advice = (
            f"Add baseline={one!r} to test {other}, or baseline={other!r} to test {one}."
            if report.has_verdicts
            else f"Assert on judge.grade(..., name={one!r}), or on the same with name={other!r}."
        )
        raise judge.InputError(
            f"{report.name} does not say whether {one} or {other} is the baseline, and a gate "
            f"does not take that from the order of its rows. {advice}"
        )
    for used in {each.baseline for each in report.comparisons} if named else ():
        if used.casefold() != str(named).casefold():
            raise judge.InputError(
                f"The baseline of {report.name} is {used}, not {named}. Give the arms in the other "
                f"order, or assert on judge.analyze(..., baseline={named!r})."
            )

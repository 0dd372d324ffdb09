"""Words a task that went wrong, with the reason that the judge or a check gave.

In a judge's quoted reason A is the baseline, or else the quote says who A is.
"""

import pandas as pd

from judge.analysis.tasks.details import reasons_by_task
from judge.analysis.wording import percent, shorten, signed
from judge.results.claim import Requirement
from judge.results.comparison import Comparison, Regression
from judge.results.grades import FailingAnswer
from judge.results.report import Report

_LONGEST_REASON = 400
_TASKS_LISTED = 5


def legend(baseline: str, candidate: str) -> str:
    return f"In the judge's reasons, A is {baseline} and B is {candidate}."


def other_order(first: str) -> str:
    return f"From the other order only, so here A is {first}:"


def task_line(worse: Regression) -> str:
    """Return a lost task's id, how badly it was lost, and its question."""
    size = f"win rate {percent(worse.win_rate)}" if worse.delta is None else signed(worse.delta)
    if worse.question == worse.task:  # as in files that name their tasks by the question
        return f"({size}) {shorten(worse.task, 150)}"
    question = f": {shorten(worse.question, 100)}" if worse.question else ""
    return f"{shorten(worse.task, 50)} ({size}){question}"


def failing_line(failing: FailingAnswer) -> str:
    """Return a task, its answer and the check's reason as one line."""
    parts = [shorten(failing.task, 60) + f" (sample {failing.sample})" * (failing.sample > 1) + ":"]
    parts += [shorten(failing.question, 100)] if failing.question else []
    parts += [f'Answer: "{shorten(failing.answer, 200)}"'] if failing.answer else []
    parts += [shorten(failing.reason, 400)] if failing.reason else []
    return " ".join(parts).removesuffix(":")


def worst_task_lines(report: Report, unmet: Requirement) -> list[str]:
    """Return the tasks that count most against a requirement, as the text of a failed test."""
    lines = []
    results = [r for r in report.comparisons if unmet.arms in (None, (r.baseline, r.candidate))]
    for result in results:
        lines.append(result.summary)
        if unmet.check is None:
            lines += _lost_task_lines(report, result, unmet.tag)
    if unmet.check is None:
        return lines
    if unmet.name in ("max_check_regression", "no_regression"):
        answers = [each.by_check[unmet.check].pass_to_fail for each in results]
    else:
        arms = dict.fromkeys(each.candidate for each in results) or report.grades
        graded = (report.grades[arm][unmet.check] for arm in arms)
        answers = [[*each.failing, *each.ungraded] for each in graded]
    return lines + [f"  {failing_line(each)}" for own in answers for each in own[:_TASKS_LISTED]]


def _lost_task_lines(report: Report, result: Comparison, tag: str | None) -> list[str]:
    worst = result.regressions
    if tag and report.has_details:
        calls = _calls_of(report, result)
        tags = dict(zip(calls["task"], calls["tags"], strict=True))
        worst = [each for each in worst if tag in tags[each.task]]
    if not worst:
        return []
    reasons = quoted_reasons(report, result)
    lines = [f"  {task_line(each)} {reasons.get(each.task, '')}".rstrip() for each in worst]
    return [legend(result.baseline, result.candidate)] * bool(reasons) + lines[:_TASKS_LISTED]


def quoted_reasons(report: Report, result: Comparison) -> dict[str, str]:
    """Return the judge's reason on each of a comparison's worst tasks that has one.

    Without the report's calls, there is only the one reason that the comparison stores.
    """
    if not report.has_details:
        return {
            each.task: _quoted(each.reasoning, each.shown_first, result)
            for each in result.regressions
            if each.reasoning
        }
    return reasons_on_lost_tasks(report, result, [each.task for each in result.regressions])


def reasons_on_lost_tasks(report: Report, result: Comparison, tasks: list[str]) -> dict[str, str]:
    """Return the judge's reason on each of these tasks, which the candidate lost, that has one."""
    calls = _calls_of(report, result)
    worst = calls[calls["task"].isin(tasks)]
    return {
        str(task): _quoted(reason, first, result, lead > 0)
        for task, reason, first, lead in reasons_by_task(
            worst, result.baseline, result.rule.metric
        ).itertuples()
    }


def _calls_of(report: Report, result: Comparison) -> pd.DataFrame:
    arms = [(each.baseline, each.candidate) for each in report.comparisons]
    return report.details.calls[arms.index((result.baseline, result.candidate))]


def _quoted(reason: str, first: object, result: Comparison, favours_candidate: bool = False) -> str:
    words = f'"{shorten(reason, _LONGEST_REASON)}"'
    if not isinstance(first, str):
        return f"The order is not known, so A may be either arm: {words}"
    if first != result.baseline:
        return f"{other_order(first)} {words}"
    return f"Lost in the other order. In this one: {words}" if favours_candidate else words

"""Puts grades into a report."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, cast

import pandas as pd

from judge.analysis.decision import decide
from judge.analysis.grades.comparison import comparison_on_checks
from judge.analysis.grades.rates import Pair, check_result, differences
from judge.analysis.grades.unseen import unseen_notes
from judge.analysis.label_columns import answer_label_columns
from judge.analysis.labellers import agreement_in_words
from judge.analysis.observations.grades import (
    GradeTable,
)
from judge.analysis.observations.table import Status
from judge.analysis.per_task import PerTaskDetails
from judge.analysis.wording import counted, shorten, tally
from judge.readers.run_folder import RunFolder
from judge.report.grades import CheckResult
from judge.report.model import Report


class GradeDetails(PerTaskDetails):
    """The task-by-task data behind a report that has grades and no verdicts."""

    grades: GradeTable

    @cached_property
    def tables(self) -> list[pd.DataFrame]:
        """For each arm, a row for each task, with the share of its answers that pass each check."""
        found, tables = self.grades, []
        tags = [";".join(each) for each in found.tags]
        for arm, checks in found.grades.items():
            table = pd.DataFrame({"task": found.ids, "arm": arm, "tags": tags})
            for check, grades in checks.items():
                name = re.sub(r"[^\w.-]+", "_", check)
                columns: dict[str, Any] = {f"passed_{name}": grades.passes.per_task().values}
                if any(each[check].labels for each in found.grades.values()):
                    columns |= answer_label_columns(grades, name)
                for title, cells in columns.items():
                    table.insert(table.shape[1], title, cells, True)
            tables.append(table)
        return tables


def results_on(found: GradeTable) -> dict[str, dict[str, CheckResult]]:
    """Return each arm's result on each check."""
    return {
        arm: {check: check_result(found, arm, check) for check in checks}
        for arm, checks in found.grades.items()
    }


def with_grades(report: Report, found: GradeTable, pairs: Sequence[Pair]) -> Report:
    """Return the report with each arm's grades, and each pair's differences and new decision.

    A report with no verdicts gets a comparison for each pair, which rests on the checks alone.
    """
    by_pair = differences(found, list(pairs))
    details = cast(PerTaskDetails, report.details)
    if report.comparisons:
        details = replace(details, grades=found)
        comparisons = [
            each.model_copy(update={"by_check": by_pair[each.baseline, each.candidate]})
            for each in report.comparisons
        ]
    else:
        is_valid = report.run is None or report.run.complete
        comparisons = [comparison_on_checks(found, p, by_pair[p], is_valid) for p in pairs]
        answers = {answer.key: answer for answer in found.answers.values()}
        details = GradeDetails([], found.tasks, answers, run=details.run, grades=found)
    grades = results_on(found)
    notes = [*(_on_a_run(details.run, found) if details.run else ()), *found.notes]
    update = {
        "grades": grades,
        "comparisons": [each.model_copy(update={"decision": decide(each)}) for each in comparisons],
        "notes": [*report.notes, *notes, *_unused_labels(found), *_warnings(grades)],
    }
    return report.with_details(details).model_copy(update=update)


def report_on_grades(name: str, found: GradeTable) -> Report:
    """Return the report on a file of grades. Its first arm is the baseline of the others."""
    baseline, *others = found.grades
    judges = sorted({judge for _, _, grades in found.each() for judge in grades.graders})
    empty = Report(name=name, judges=judges, scale=None, comparisons=[])
    pairs = [(baseline, other) for other in others]
    return with_grades(empty.with_details(PerTaskDetails([])), found, pairs)


def _on_a_run(run: RunFolder, found: GradeTable) -> Iterator[str]:
    """Yield notes on what the graders did not see, and on tasks that repeat a question."""
    yield from unseen_notes(run)
    # Only the user knows whether such tasks are samples of one another.
    tasks = filter(None, map(run.tasks.get, found.ids))
    asked = [(task.question_text(), task.reference) for task in tasks if not task.group]
    if repeats := len(asked) - len(set(asked)):
        yield (
            f"An earlier question and its reference come again in {counted(repeats, 'task')}. "
            "If they are not independent, the intervals are too narrow: give them the same `group`."
        )


def _unused_labels(found: GradeTable) -> Iterator[str]:
    for arm, check, grades in found.each():
        voted = [row for row, each in grades.labels.items() if each.label.share is not None]
        statuses = grades.passes.status[voted].tolist()
        if count := statuses.count(Status.LOST) + statuses.count(Status.NOT_APPLICABLE):
            unused = counted(count, "label")
            yield f"On {check}: {unused} of {arm} left out, where the check gave no result."


def _warnings(grades: Mapping[str, Mapping[str, CheckResult]]) -> Iterator[str]:
    for arm, results in grades.items():
        by_warning: dict[str, list[str]] = {}
        for check, result in results.items():
            for warning in _warnings_on(arm, result):
                by_warning.setdefault(warning, []).append(check)
        yield from (f"On {', '.join(checks)}: {text}" for text, checks in by_warning.items())


def _warnings_on(arm: str, result: CheckResult) -> Iterator[str]:
    counts = result.answers
    if counts.ungraded:
        why = next((each.reason for each in result.ungraded if ": " in (each.reason or "")), None)
        example = f" The first: {shorten(why.partition(': ')[2], 120)}" if why else ""
        causes = tally(counts.ungraded)
        yield f"answers of {arm} have no grade, and are in no rate ({causes}).{example}"
    if counts.excused:
        excused = counted(counts.excused, "answer")
        yield f"the grader said that it does not apply to {excused} of {arm}, left out of its rate."
    if unfilled := counts.not_applicable - counts.excused:
        answers = counted(unfilled, "answer")
        yield f"the task's cell is empty for {answers} of {arm}, left out of its rate."
    if counts.doubtful:
        yield f"grades of {arm} may not hold for its real answers ({tally(counts.doubtful)})."
    if people := result.labels and result.labels.labellers:
        yield f"several people labelled the answers of {arm}. {agreement_in_words(people)}"
    if result.labels and not result.corrected_pass_rate:
        yield f"the rate of {arm} is not corrected. {result.unknown['corrected_pass_rate']}"
    if result.self_judging in ("same_model", "same_family") and not result.corrected_pass_rate:
        whose = "its own" if result.self_judging == "same_model" else "its own family's"
        yield (
            f"self-judging. {result.grader} graded {whose} answers in {arm}, and may flatter them. "
            "Use a judge of another family, or give --labels."
        )

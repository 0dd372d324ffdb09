"""Puts grades into a report."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, cast

import pandas as pd

from judge.analysis.decision import decide
from judge.analysis.doubts.grading import doubts_about_grades
from judge.analysis.grades.comparison import comparison_on_checks
from judge.analysis.grades.rates import Pair, check_result, differences
from judge.analysis.label_columns import answer_label_columns
from judge.analysis.observations.grades import (
    GradeTable,
)
from judge.analysis.per_task import PerTaskDetails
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
    update = {
        "grades": grades,
        "comparisons": [each.model_copy(update={"decision": decide(each)}) for each in comparisons],
        "doubts": [*report.doubts, *doubts_about_grades(found, grades, details.run)],
    }
    return report.with_details(details).model_copy(update=update)


def report_on_grades(name: str, found: GradeTable) -> Report:
    """Return the report on a file of grades. Its first arm is the baseline of the others."""
    baseline, *others = found.grades
    judges = sorted({judge for _, _, grades in found.each() for judge in grades.graders})
    empty = Report(name=name, judges=judges, scale=None, comparisons=[])
    pairs = [(baseline, other) for other in others]
    return with_grades(empty.with_details(PerTaskDetails([])), found, pairs)

"""Puts grades into a Report, and compares two arms that only checks have assessed."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, cast

import numpy as np
import pandas as pd

from judge.analysis.comparison.pass_rates import Pair, check_result, differences, gaps_of
from judge.analysis.doubts.grading import (
    doubts_about_grades,
    lost_tags_on_checks,
    overruled_on_checks,
)
from judge.analysis.observations.grades import GradeTable
from judge.analysis.tasks.details import PerTaskDetails, answer_label_columns
from judge.analysis.themes.weighing import with_themes
from judge.analysis.wording import counted
from judge.results.comparison import (
    CallCounts,
    Comparison,
    PairCounts,
    Preferences,
    Rule,
    Scores,
    TaskCounts,
)
from judge.results.grades import CheckDifference, CheckResult
from judge.results.judging import Noise, Position, SelfJudging
from judge.results.report import Report
from judge.stats.decision import Conclusion

_NO_JUDGE = "No judge compared the arms' answers. by_check has their differences."
_PAIRWISE_FIGURES = ("delta", "relative_delta", "win_rate", "scores", "position", "noise")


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
    """Return the report with each arm's grades, and each pair's differences.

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
    is_race = details.run is not None and details.run.study.decision.goal == "best"

    def with_doubts(result: Comparison) -> Comparison:
        doubts = [
            *overruled_on_checks(found, result, is_race),
            *lost_tags_on_checks(result, is_race),
        ]
        return result.model_copy(update={"checks": [*doubts, *result.checks]})

    grades = results_on(found)
    update = {
        "grades": grades,
        "comparisons": list(map(with_doubts, comparisons)),
        "doubts": [*report.doubts, *doubts_about_grades(found, grades, details.run)],
    }
    graded = report.with_details(details).model_copy(update=update)
    return graded if report.comparisons else with_themes(graded)


def report_on_grades(name: str, found: GradeTable) -> Report:
    """Return the report on a file of grades. Its first arm is the baseline of the others."""
    baseline, *others = found.grades
    judges = sorted({judge for _, _, grades in found.each() for judge in grades.graders})
    empty = Report(
        name=name, judges=judges, scale=None, comparisons=[], baseline_from_rows=bool(others)
    )
    pairs = [(baseline, other) for other in others]
    return with_grades(empty.with_details(PerTaskDetails([])), found, pairs)


def comparison_on_checks(
    found: GradeTable, pair: Pair, by_check: dict[str, CheckDifference], is_valid: bool
) -> Comparison:
    """Return a comparison whose verdict rests on its checks, with no decision made yet."""
    observed = [gaps_of(found, pair, check) for check in by_check]
    gaps = np.array([each.values for each in observed])
    is_scored = ~np.isnan(gaps).all(axis=0)
    verdict, summary = _verdict(pair, by_check, found.alpha)
    if not (is_valid and is_scored.any()):
        verdict, summary = "invalid", f"The comparison of {pair[1]} with {pair[0]} is invalid"
    tasks = TaskCounts(
        planned=len(found.ids),
        scored=is_scored.sum(),
        independent=len(set(observed[0].jobs["unit"][is_scored])),
        worse=(gaps < 0).any(axis=0).sum(),
    )
    return comparison_without_verdicts(
        _NO_JUDGE,
        baseline=pair[0],
        candidate=pair[1],
        verdict=verdict,
        summary=f"{summary} ({counted(tasks.independent, tasks.unit)}).",
        rule=Rule(metric="delta", alpha=found.alpha, min_effect=0, margin=0),
        tasks=tasks,
        survives_missing=_survives_missing(by_check, found.alpha),
        by_check=by_check,
    )


def comparison_without_verdicts(why: str, **fields: Any) -> Comparison:
    """Return a comparison with these fields, whose judge's figures are null for this reason."""
    return Comparison(
        pairs=PairCounts(planned=0, scored=0, one_order=0),
        calls=CallCounts(ok=0, failed=0, not_made=0, contradictory=0),
        scores=Scores(),
        delta=None,
        win_rate=None,
        preferences=Preferences(candidate=0, baseline=0, tie=0),
        position=Position(),
        noise=Noise(),
        self_judging=SelfJudging(risk="none"),
        unknown=dict.fromkeys(_PAIRWISE_FIGURES, why),
        **fields,
    )


def _verdict(
    pair: Pair, by_check: Mapping[str, CheckDifference], alpha: float
) -> tuple[Conclusion, str]:
    baseline, candidate = pair
    gains, losses = (
        ", ".join(name for name, each in by_check.items() if each.shows(sign, alpha))
        for sign in (1, -1)
    )
    if gains and losses:
        return "inconclusive", f"{candidate} beats {baseline} on {gains}, and loses on {losses}"
    if losses:
        return "worse", f"{candidate} is worse than {baseline} on {losses}"
    if gains:
        return "better", f"{candidate} is better than {baseline} on {gains}"
    return "inconclusive", f"No check shows a difference between {candidate} and {baseline}"


def _survives_missing(by_check: Mapping[str, CheckDifference], alpha: float) -> bool:
    """Return whether some gain stands if every answer without a sure grade goes against it."""
    cases = [each.worst_case for each in by_check.values() if each.shows(1, alpha)]
    return not cases or any(case is None or case.low > 0 for case in cases)

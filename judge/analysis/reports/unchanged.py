"""Builds the report on arms that are the same request to the same model, which needs no call."""

from functools import cached_property

import pandas as pd

from judge.analysis.reports.grades import comparison_without_verdicts
from judge.analysis.reports.verdicts import report_without_verdicts
from judge.analysis.tasks.details import PerTaskDetails
from judge.analysis.wording import counted
from judge.readers.run_folder import RunFolder
from judge.results.comparison import Rule, TaskCounts
from judge.results.report import Report

_NO_CALL = "The arms are the same request to the same model, so nothing was asked or measured."


class _Details(PerTaskDetails):
    run: RunFolder

    @cached_property
    def tables(self) -> list[pd.DataFrame]:
        """For each comparison, a row for each task, with no figure."""
        return [
            pd.DataFrame({"task": list(self.tasks), "baseline": baseline, "candidate": candidate})
            for baseline, candidate in self.run.study.pairs()
        ]


def report_on_unchanged(run: RunFolder) -> Report:
    """Return the report, with no decision made yet."""
    decision, tasks = run.study.decision, len(run.tasks)
    comparisons = [
        comparison_without_verdicts(
            _NO_CALL,
            baseline=baseline,
            candidate=candidate,
            verdict="equivalent",
            summary=(
                f"Unchanged: {candidate} and {baseline} are the same request to the same model, "
                f"on {counted(tasks, 'task')}."
            ),
            rule=Rule(metric=decision.metric, alpha=decision.alpha, min_effect=0, margin=0),
            tasks=TaskCounts(planned=tasks, scored=0, independent=0),
            survives_missing=True,
        )
        for baseline, candidate in run.study.pairs()
    ]
    report = report_without_verdicts(run, ()).with_details(_Details([], run.tasks, run=run))
    return report.model_copy(update={"unchanged": True, "judges": [], "comparisons": comparisons})

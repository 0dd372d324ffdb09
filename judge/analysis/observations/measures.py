"""Figures that need no judge: one value for each task and arm, compared in pairs."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from judge.analysis.observations.table import Observations, Sampling, correct_together
from judge.readers.tables.outside_scores import RankedList
from judge.records.tasks import Task
from judge.records.units import unit_of
from judge.results.comparison import Measure
from judge.results.figures import Estimate
from judge.stats.intervals import RATE, Bounds
from judge.stats.retrieval import retrieval_scores
from judge.study.claim import SYSTEM_MEASURES
from synthesis.context.evidence.record import gold_name, names_of

ByTask = Mapping[str, float]
Tasks = Mapping[str, Task]
FEEDBACK = "feedback:"
"""What the name of a measure begins with if it is feedback, which keeps the scale it came on."""
AMOUNTS = (
    *SYSTEM_MEASURES,
    *SYSTEM_MEASURES.values(),
    "ledger_facts_found",
    "ledger_tokens",
    "ledger_cost_usd",
)
"""The measures that are amounts, and not shares from 0 to 1. Their range is taken to end at the
largest value seen."""


def mean_of(name: str, values: ByTask, tasks: Tasks, sampling: Sampling) -> Estimate | None:
    """Return one arm's mean on a measure."""
    return _observed(values, tasks, _bounds(name, values), sampling).estimate()


def difference_in(
    name: str, baseline: ByTask, candidate: ByTask, tasks: Tasks, sampling: Sampling
) -> Estimate | None:
    """Return the candidate's mean on a measure minus the baseline's, on the tasks of both."""
    ends = (*_bounds(name, baseline), *_bounds(name, candidate))
    top = max(ends) - min(ends)
    return _observed(_gaps(baseline, candidate), tasks, (-top, top), sampling).estimate(tested=True)


def compare_measures(
    values: Mapping[str, tuple[ByTask, ByTask]], leads: ByTask, tasks: Tasks, sampling: Sampling
) -> dict[str, Measure]:
    """Compare two arms on each measure, correcting the differences' p-values together.

    `values` holds the baseline's and the candidate's values for each measure. `leads` is how far
    the judge put the candidate ahead on each task.
    """

    def agreement(gaps: ByTask) -> Estimate | None:
        signs = {task: np.sign(round(gap * leads.get(task, 0), 12)) for task, gap in gaps.items()}
        agrees = {task: float(sign > 0) for task, sign in signs.items() if sign}
        return _observed(agrees, tasks, RATE, sampling).estimate()

    differences = correct_together(
        {name: difference_in(name, *arms, tasks, sampling) for name, arms in values.items()}
    )
    return {
        name: Measure(
            baseline=mean_of(name, baseline, tasks, sampling),
            candidate=mean_of(name, candidate, tasks, sampling),
            difference=differences[name],
            agreement_with_judge=None if name in AMOUNTS else agreement(_gaps(baseline, candidate)),
        )
        for name, (baseline, candidate) in values.items()
    }


def scores_by_task(
    tasks: Mapping[str, Task], lists: Mapping[str, RankedList], depths: Sequence[int] = ()
) -> dict[str, dict[str, float]]:
    """Return one system's retrieval scores, by measure and then by task."""
    values: dict[str, dict[str, float]] = defaultdict(dict)
    for key in (key for key in tasks if key in lists):
        given, gold = lists[key], [gold_name(item) for item in tasks[key].relevant]
        ranked = [names_of(item) | {gold_name(item)} for item in given.ranked]
        costs = {"tokens": given.tokens, "truncation_rate": given.truncated}
        scores = retrieval_scores(ranked, gold, sorted({1, 3, 5, *depths}))
        for name, value in {**scores, **costs, "latency_s": given.latency_s}.items():
            if value is not None:
                values[name][key] = float(value)
    return dict(values)


def _observed(values: ByTask, tasks: Tasks, bounds: Bounds, sampling: Sampling) -> Observations:
    units = (unit_of(key, tasks[key].group) for key in values)
    return Observations.of_tasks(units, values.values(), bounds, sampling)


def _gaps(baseline: ByTask, candidate: ByTask) -> dict[str, float]:
    return {task: candidate[task] - value for task, value in baseline.items() if task in candidate}


def _bounds(name: str, values: ByTask) -> Bounds:
    if name.startswith(FEEDBACK):
        return min([0, *values.values()]), max([1, *values.values()])
    return 0, max(values.values(), default=0.0) if name in AMOUNTS else 1.0

"""Scores ranked lists against the items that are known to be relevant."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from judge.analysis.claims.assessment import claim_of, within
from judge.analysis.observations.measures import AMOUNTS, difference_in, mean_of, scores_by_task
from judge.analysis.observations.table import Sampling, correct_together
from judge.analysis.wording import counted, percent, some_of
from judge.readers.tables.outside_scores import RankedList
from judge.records.tasks import Task
from judge.results.claim import Claim, Requirement
from judge.results.doubts import INPUT
from judge.results.figures import Estimate
from judge.results.retrieval import RetrievalReport, System, SystemComparison
from judge.stats.decision import MAX_LOST_SHARE
from synthesis.core.errors import InputError

_MEANS = ("top1", "top3", "top5", "mrr", "recall", "precision", "tokens", "truncation_rate")
PERCENTILES = {"latency_p50_s": 50, "latency_p95_s": 95, "latency_p99_s": 99}


def build_retrieval(
    name: str,
    tasks: Mapping[str, Task],
    systems: Mapping[str, Mapping[str, RankedList]],
    depths: Sequence[int],
    notes: Sequence[str],
    at_least: Mapping[str, float],
    at_most: Mapping[str, float],
) -> RetrievalReport:
    """Return each system's scores against the first one's. Any bounds become the claim."""
    scores = {system: scores_by_task(tasks, lists, depths) for system, lists in systems.items()}
    results = {system: _system(tasks, scores[system], systems[system]) for system in systems}
    (baseline, before), *others = scores.items()
    gaps = correct_together(
        {
            (candidate, measure): difference_in(
                measure, before[measure], after[measure], tasks, Sampling()
            )
            for candidate, after in others
            for measure in before
            if measure in after
        }
    )
    comparisons = [
        SystemComparison(
            baseline=baseline,
            candidate=candidate,
            differences={m: gap for m in before if (gap := gaps.get((candidate, m)))},
        )
        for candidate, _ in others
    ]
    notes = list(notes)
    if bare := [key for key, task in tasks.items() if not task.relevant]:
        notes.append(f"{counted(len(bare), 'task')} with no relevant item: {some_of(bare)}.")
    for system, lists in systems.items():
        if missing := results[system].missing:
            notes.append(
                f"{system} has no list for {counted(len(missing), 'task')}: {some_of(missing)}."
            )
        if stray := [key for key in lists if key not in tasks]:
            notes.append(f"{system} has lists for ids that are no task's: {some_of(stray)}.")
    claim = _assess_bounds(results, at_least, at_most) if at_least or at_most else None
    return RetrievalReport(
        name=name, systems=results, comparisons=comparisons, doubts=INPUT.notes(notes), claim=claim
    )


def _assess_bounds(
    systems: Mapping[str, System], least: Mapping[str, float], most: Mapping[str, float]
) -> Claim:
    """Return whether the candidates, or the only system, keep the bounds.

    A percentile has no interval, so its value alone decides.
    """
    found = []
    for name in list(systems)[1:] or list(systems):
        system = systems[name]
        known = {*_MEANS, *PERCENTILES, "coverage", "latency_s", *system.intervals}
        if "coverage" not in least and system.coverage < 1 - MAX_LOST_SHARE:
            finding = f"{name} has a list for only {percent(system.coverage)} of the tasks."
            found.append(Requirement(name="coverage", status="pending_evidence", finding=finding))
        for bounds, is_floor in ((least, True), (most, False)):
            for measure, bound in bounds.items():
                if measure not in known:
                    raise InputError(
                        f"There is no measure '{measure}': {', '.join(sorted(known))}."
                    )
                value = system.intervals.get(measure) or getattr(system, measure, None)
                is_rate = measure in system.intervals and measure not in AMOUNTS
                missing = (1 - system.coverage) * (is_rate and "coverage" not in least)
                found.append(within(f"{measure} of {name}", value, bound, is_floor, missing))
    return claim_of(found)


def _system(
    tasks: Mapping[str, Task], scores: dict[str, dict[str, float]], lists: Mapping[str, RankedList]
) -> System:
    def intervals(tag: str | None) -> dict[str, Estimate]:
        inside = {key for key, task in tasks.items() if tag in (None, *task.tags)}
        means = {
            name: mean_of(name, {k: v for k, v in values.items() if k in inside}, tasks, Sampling())
            for name, values in scores.items()
        }
        return {name: mean for name, mean in means.items() if mean}

    missing, total = [key for key in tasks if key not in lists], len(tasks)
    tags = sorted({tag for task in tasks.values() for tag in task.tags})
    overall = intervals(None)
    figures: dict[str, Any] = {name: overall[name].estimate for name in _MEANS if name in overall}
    if latencies := list(scores.get("latency_s", {}).values()):
        figures |= {name: np.percentile(latencies, q) for name, q in PERCENTILES.items()}
    no_denominator = "No task has both a relevant item and a list that can be scored."
    return System(
        tasks=total - len(missing),
        missing=missing,
        coverage=1 - len(missing) / total,
        **figures,
        intervals=overall,
        by_tag={tag: intervals(tag) for tag in tags},
        unknown={
            name: no_denominator if name in _MEANS[:6] else "The lists do not give it."
            for name in (*_MEANS, *PERCENTILES)
            if name not in figures
        },
    )

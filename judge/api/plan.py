"""Works out a study's calls, cost and power before anything is spent."""

from judge.readers.study.study_files import locate
from judge.readers.tables.text import AnyPath
from judge.results.plan import Plan
from judge.run.runner import prepare
from judge.study.spec import Study
from judge.workflows.planning.build import PlanOptions, build_plan


def plan(
    study: AnyPath | Study,
    *,
    pilot: AnyPath | None = None,
    effect: float | None = None,
    budget_usd: float | None = None,
    budget_calls: int | None = None,
    variance: float | None = None,
    power: float = 0.8,
) -> Plan:
    """Work out a study's calls, cost and power, without making any model call.

    Args:
        study: A study file, or a `Study`.
        pilot: A run folder or verdict file on which to measure the variance.
        effect: The distance from no difference that the study should be able to show.
        budget_usd: Recommend the most sensitive design that costs this many dollars.
        budget_calls: Recommend the most sensitive design that makes this many judge calls.
        variance: The variance of one task's metric. Unset: the pilot's, or a typical one.
        power: The wanted chance of finding the effect, from 0.5 up to 1.

    Returns:
        The plan. With an effect, a budget or a pilot, it recommends tasks and repeats.

    Raises:
        InputError: The study or pilot cannot be used, a number is out of range, or more than one
            goal or source of variance is given.
    """
    options = PlanOptions(pilot, effect, budget_usd, budget_calls, variance, power)
    return build_plan(prepare(*locate(study)), options)

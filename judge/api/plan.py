"""Works out a study's calls, cost and power before anything is spent."""

from typing import Unpack

from judge.options.option import with_options
from judge.options.running import PlanningOptions
from judge.readers.study.study_files import locate
from judge.readers.tables.text import AnyPath
from judge.results.plan import Plan
from judge.run.runner import prepare
from judge.study.spec import Study
from judge.workflows.planning.build import PlanOptions, build_plan


@with_options
def plan(study: AnyPath | Study, **options: Unpack[PlanningOptions]) -> Plan:
    """Work out a study's calls, cost and power, without making any model call.

    Args:
        study: A study file, or a `Study`.

    Returns:
        The plan. With an effect, a budget or a pilot, it recommends tasks and repeats.

    Raises:
        InputError: The study or pilot cannot be used, a number is out of range, or more than one
            goal or source of variance is given.
    """
    goal = PlanOptions(**options)
    return build_plan(prepare(*locate(study)), goal)

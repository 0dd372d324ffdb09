"""Decides what counts as one independent unit: a group of tasks, or else a task on its own.

Every n in a report is a number of units. Repeats and samples of a task never add to it.
"""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from judge.records.tasks import Task

if TYPE_CHECKING:
    import pandas as pd


class Unit(NamedTuple):
    """A group and a task are different units even where they have the same name."""

    kind: str
    """Either `group` or `task`."""
    name: str


def unit_of(task: str, group: str | None) -> Unit:
    """Return the unit of the task with this id and group."""
    return Unit("group", group) if group else Unit("task", task)


def in_units(tasks: Iterable[Task]) -> list[list[Task]]:
    """Return the tasks of each unit, in the order in which the units first appear."""
    units: dict[Unit, list[Task]] = {}
    for task in tasks:
        units.setdefault(unit_of(task.id, task.group), []).append(task)
    return list(units.values())


def numbered(units: Iterable[Unit]) -> list[int]:
    """Return a number for each of these units, counting from 0 as they first appear."""
    numbers: dict[Unit, int] = {}
    return [numbers.setdefault(unit, len(numbers)) for unit in units]


def unit_column(tasks: "pd.Series", groups: "pd.Series") -> "pd.Series":
    """Return the number of each row's unit, for a table too long to take row by row.

    `tasks` is categorical. A group that only some of a task's rows name is still that task's.
    The numbers follow the names, so they do not depend on the order of the rows.
    """
    group = groups.astype("category").cat.codes.astype("int64")
    group = group.groupby(tasks, observed=True).transform("max")
    return group.where(group >= 0, -1 - tasks.cat.codes.astype("int64"))

"""Decides what counts as one independent unit: a group of tasks, or else a task on its own.

Every n in a report is a number of units. Repeats, samples and copies of a task never add to it.
"""

import unicodedata
from collections.abc import Iterable, Mapping
from hashlib import blake2b
from typing import TYPE_CHECKING, NamedTuple

from judge.records.tasks import Task
from synthesis.core.hashing import digest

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


def seeded_place(name: str, seed: int) -> bytes:
    """Return a sort key that shuffles names by a seed, whatever order they come in."""
    return blake2b(f"{seed} {name}".encode(errors="surrogatepass"), digest_size=12).digest()


def question_key(text: str) -> str:
    """Return a text without its case and spacing, which is the same for all of its copies."""
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())


def groups_of_copies(
    keys: Mapping[str, str], groups: Mapping[str, str | None]
) -> tuple[dict[str, str], int]:
    """Return, by task, the groups that make copies one unit, and how many units that removes.

    Tasks with the same key are copies. `groups` holds each task's own group, and groups that share
    a copy are joined. A new group is named after the key, so the order of the rows plays no part.
    """
    if len(set(keys.values())) == len(keys):
        return {}, 0
    first_with: dict[str, Unit] = {}
    joined_to: dict[Unit, Unit] = {}

    def root(unit: Unit) -> Unit:
        passed = []
        while unit in joined_to:
            passed.append(unit)
            unit = joined_to[unit]
        joined_to.update(dict.fromkeys(passed, unit))  # so that no chain is walked twice
        return unit

    removed = 0
    for task, key in keys.items():
        own = root(unit_of(task, groups.get(task)))
        if (first := root(first_with.setdefault(key, own))) != own:
            removed += 1
            named = [unit for unit in (first, own) if unit.kind == "group"]
            kept = min(named, default=Unit("group", f"copies-{digest(key)[:12]}"))
            joined_to |= {unit: kept for unit in (first, own) if unit != kept}
    units = {task: unit_of(task, group) for task, group in groups.items()}
    return {task: root(unit).name for task, unit in units.items() if unit in joined_to}, removed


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

"""Splits tasks into a dev part to iterate on, and a sealed part to confirm on.

A task's part follows from its question, and not from its id or its row. So it stays the same when
tasks are added, removed, reordered or renumbered, and in every file that holds the task.
"""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Literal

from judge.records.tasks import Task
from judge.records.units import groups_of_copies, question_key

PartName = Literal["dev", "sealed"]


def task_keys(tasks: Sequence[Task], variables: Collection[str]) -> dict[str, str]:
    """Return, by id, a text for each task that its copies share.

    One question, such as "Summarise this", may be asked about many documents. Such tasks are told
    apart by their `context` and the columns in `variables`. The columns count nowhere else, so that
    a prompt which begins to use a column does not move the other tasks.
    """
    keys, alike = {}, defaultdict(list)
    for task in tasks:
        keys[task.id] = question_key(task.question_text())
        alike[keys[task.id]].append(task)
    names = sorted({*variables, "context"})
    for same in (same for same in alike.values() if len(same) > 1):
        cells = ["".join(str(task.columns.get(name, "")) for name in names) for task in same]
        if len(set(cells := [*map(question_key, cells)])) > 1:
            keys |= {task.id: keys[task.id] + cell for task, cell in zip(same, cells, strict=True)}
    return keys


def parts_of(tasks: Sequence[Task], variables: Collection[str] = ()) -> dict[str, PartName]:
    """Return each task's part, by its id. About a third of the tasks are in `dev`.

    Tasks that share a group, or are copies of each other, are in the same part. A group's part
    follows from its name, so that it stays where it is as it grows.
    """
    keys, given = task_keys(tasks, variables), {task.id: task.group for task in tasks}
    groups, named = given | groups_of_copies(keys, given)[0], set(given.values()) - {None}
    return {
        task: _part_of(f"group {groups[task]}" if groups[task] in named else f"task {key}")
        for task, key in keys.items()
    }


def _part_of(name: str) -> PartName:
    """This must never change: a task that moved to `sealed` would already have been seen."""
    return "sealed" if int.from_bytes(hashlib.sha256(name.encode()).digest()) % 3 else "dev"

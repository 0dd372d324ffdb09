"""Finds the tasks that are copies of one another, so that they count as one.

Fifty copies of a question are no more evidence than one. A copy may differ in case and spacing, in
its id and tags, and in columns that only keep the books. Any other difference makes another task.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from typing import Any

from judge.readers.tables import cells
from judge.readers.tables.columns import BOOKKEEPING
from judge.records.tasks import Task
from judge.records.units import groups_of_copies, question_key
from judge.study.spec import Study
from synthesis.core.prompts import column_name

# The last word of a column that says where a row came from, or how a system did on it.
_NO_INPUT = re.compile(
    r"(?:^|_)(?:id|uuid|index|row|line|at|timestamp|seed|repeat|sample|trial|epoch|run|source|split"
    r"|answer|output|response|completion|prediction|choices|messages|tool_calls|model|generator"
    r"|score|rating|notes?|reason|status|usage|tokens|cost|usd|latency|ms|s|cut_off)$|^retriev"
    r"|^answer_files$"
)
_RECORD_NUMBER = re.compile(r"_(?:id|uuid)$")


@cache
def may_be_an_input(column: str) -> bool:
    """Return whether a column that nothing here reads may have been given to the system."""
    return column not in BOOKKEEPING and not _NO_INPUT.search(column)


def copy_key(question: str, *others: Any) -> str:
    """Return what a task shares with its copies: its question, and these other cells."""
    return "\n".join(question_key(cells.text(each)) for each in (question, *others))


def inputs_in(row: Mapping[str, Any], names: Iterable[str]) -> list[str]:
    """Return the filled cells of these columns, each with its column's name."""
    return [f"{name}={text}" for name in sorted(names) if (text := cells.text(row.get(name)))]


def with_copies_grouped(tasks: Sequence[Task], study: Study) -> list[Task]:
    """Return the tasks, with the copies of each in one group."""
    asked = [question_key(task.question_text()) for task in tasks]
    times_asked = Counter(asked)
    alike = [task for task, key in zip(tasks, asked, strict=True) if times_asked[key] > 1]
    if not alike:
        return list(tasks)
    variables = _variables(study, {name for task in alike for name in task.columns})
    keys = {
        task.id: copy_key(
            task.question_text(),
            task.reference,
            [*task.key_facts, *task.relevant],
            list(task.later_turns if study.turns == "all" else ()),
            *inputs_in(task.columns, variables),
        )
        for task in alike
    }
    groups, _ = groups_of_copies(keys, {task.id: task.group for task in tasks})
    return [
        task.model_copy(update={"group": groups[task.id]}) if task.id in groups else task
        for task in tasks
    ]


def _variables(study: Study, columns: Collection[str]) -> set[str]:
    """Return the columns by which two tasks with one question are different tasks."""
    checks, arms = study.checks.values(), study.arms
    used = {*study.columns_used(), "context"}
    used |= {name for each in checks for name in (*each.columns_shown, each.column or "")}
    used = set(map(column_name, used))
    if all(arm.model for arm in arms.values()):  # a model sees only what its prompt names
        return used
    if any(arm.is_program for arm in arms.values()):  # it gets every column, and may look up an id
        used |= {name for name in columns if _RECORD_NUMBER.search(name)} - BOOKKEEPING
    answers = {column_name(path) for arm in arms for path in study.answer_columns(arm).values()}
    return used | set(filter(may_be_an_input, columns)) - answers


def note_on_copies(removed: int) -> list[str]:
    """Return the sentence that tells the user of the copies, if there were any."""
    note = (
        "Copies of a task count as one task, whatever their case or spacing, so n is lower by "
        f"{removed:,}. If they differ in what the system was given, put that in a column `context`."
    )
    return [note] * bool(removed)

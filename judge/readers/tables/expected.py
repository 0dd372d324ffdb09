"""Reads what a check expects of an answer from the task's columns."""

import math
from collections.abc import Collection
from typing import Any

from judge.readers.tables import cells
from judge.readers.tables.tasks import REFERENCE_COLUMNS
from judge.records.tasks import Task
from judge.study.code_checks.base import Cell, CodeCheck
from judge.study.code_checks.choices import multiple_choice
from judge.study.model_checks.base import ChecklistItem
from synthesis.core.prompts import column_name


def cell_of(task: Task, column: str) -> Any:
    """Return a task's cell by its normalized column name, or None if it is empty or absent."""
    if column in task.columns:
        return None if (cell := task.columns[column]) == "" else cell
    if column in REFERENCE_COLUMNS:
        return task.reference
    return list(task.key_facts) or None if column == "key_facts" else None


def adapted_to_tasks(check: CodeCheck, tasks: Collection[Task]) -> CodeCheck:
    """Return a check as it applies to these tasks. Raises ValueError if it does not fit them."""
    if check.column is None:
        return check
    names = {"question", "reference", "key_facts"}.union(*(task.columns for task in tasks))
    column = column_name(check.column)
    return check.adapted_to(names, filter(None, (read_cell(task, column) for task in tasks)))


def read_cell(task: Task, column: str) -> Cell | None:
    """Return a task's cell as a check by code reads it, or None if it is empty or absent."""
    if (given := cell_of(task, column)) is None:
        return None
    if isinstance(given, str) and given.isascii() and given.isalnum():
        return Cell(given, given, [given])  # the usual cell, of which a run may have millions
    text, value = cells.text(given), cells.structured(given)
    if isinstance(value, list):
        return Cell(text, value, [item for item in map(cells.text, value) if item])
    is_listed = "|" in text and not (text[0] == text[-1] == "|")  # |x| is an absolute value
    parts = [part.strip() for part in text.split("|") if part.strip()] if is_listed else [text]
    return Cell(text, value, parts, multiple_choice(task.question_text(), text))


def checklist_items(cell: Any) -> list[ChecklistItem]:
    """Read a list of texts or of `{text, weight}`, or a text with an item on each line.

    HealthBench's `{criterion, points}` is read too. Raises ValueError.
    """
    listed = cells.structured(cell)
    if isinstance(listed, str):
        listed = list(cells.items(listed, "|\n"))
    items = []
    for entry in listed if isinstance(listed, list) else [listed]:
        named = entry if isinstance(entry, dict) else {"text": entry}
        text = cells.text(cells.first_of(named, ("text", "criterion")))
        weight = cells.number(cells.first_of(named, ("weight", "points")), "a weight")
        if not text or weight == 0 or not math.isfinite(weight or 1):
            raise ValueError("a checklist's item needs a 'text', and a 'weight' other than 0")
        items.append(ChecklistItem(text, weight or 1.0))
    return items

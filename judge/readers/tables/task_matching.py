"""Matches a row of answers to its task, and tells which of its cells only repeat that task."""

import re
from collections import defaultdict, deque
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from judge.readers.tables import cells
from judge.readers.tables.cells import Cells
from judge.readers.tables.chat_cells import question_in
from judge.readers.tables.columns import (
    ANSWER_COLUMNS,
    ANSWER_FIELDS,
    AUTHOR_COLUMNS,
    BOOKKEEPING,
    ID_COLUMNS,
    QUESTION_COLUMNS,
    TAG_COLUMNS,
    two_readings,
)
from judge.readers.tables.tasks import (
    CONVERSATION_COLUMNS,
    REFERENCE_COLUMNS,
    alpaca_input,
    turns_in,
)
from judge.records.tasks import Task
from synthesis.core.content import Content

_TYPOGRAPHY = str.maketrans(
    "\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--", "\u00ad\u200b\ufeff"
)
_OF_AN_ANSWER = {*ANSWER_COLUMNS, *ANSWER_FIELDS, *AUTHOR_COLUMNS, *BOOKKEEPING} - {"context"}


class TaskMatcher:
    """Finds the task of each row in a table of answers, and refuses a row that fits it badly."""

    def __init__(self, tasks: Sequence[Task], tasks_are_apart: bool, id_is_chosen: bool) -> None:
        self._tasks = {task.id: task for task in tasks}
        self._tasks_are_apart, self._id_is_chosen = tasks_are_apart, id_is_chosen
        self._in_order = iter(tasks)
        self._matched: set[str] = set()
        self._interchangeable: dict[str, deque[Task]] = {}

    @cached_property
    def _by_question(self) -> dict[str, dict[str, Task]]:
        """By a question, or by its gist, the tasks that ask it."""
        exact: dict[str, dict[str, Task]] = defaultdict(dict)
        for task in self._tasks.values():
            exact[_wordings(task)[1]][task.id] = task
        return {cells.gist(question): tasks for question, tasks in exact.items()} | exact

    @cached_property
    def _by_instruction(self) -> dict[str, list[Task]]:
        found = defaultdict(list)
        for task in self._tasks.values():
            found[cells.gist(_wordings(task)[0])].append(task)
        return found

    def id_by_question(self, row: Cells, files: Sequence[Content] = ()) -> str:
        """Return the id of the task that the next row asks, or else the row's question.

        Raises ValueError if several tasks ask it, and the row could be the answer to any of them.
        """
        instruction = _normalized(cells.first_of(row, QUESTION_COLUMNS))
        given = _normalized(alpaca_input(row))
        whole, in_its_place = f"{instruction} {given}".strip(), next(self._in_order, None)
        if asking := self._by_question.get(whole) or self._by_question.get(cells.gist(whole)):
            if files:  # many tasks may ask one question, each about its own picture
                asking = {k: t for k, t in asking.items() if t.files == tuple(files)} or asking
            if key := self._one_of(asking, row, in_its_place):
                self._matched.add(key)
                return key
            raise ValueError(
                f"the question {whole[:80]!r} has more answers here than tasks that ask it. Give "
                "the tasks and the answers an 'id' column, or remove this row"
            )
        # The instruction alone is enough where one task has it, and only one side has an input.
        match self._by_instruction.get(cells.gist(instruction)):
            case [task] if not (given and "input" in task.columns):
                return task.id
        return whole

    def _one_of(self, asking: dict[str, Task], row: Cells, in_its_place: Task | None) -> str | None:
        """Return which of the tasks that ask its question a row answers. None if none is left."""
        first = next(iter(asking.values()))
        if len(asking) == 1:
            return None if first.id in self._matched else first.id
        if in_its_place and in_its_place.id in asking and in_its_place.id not in self._matched:
            given = row.keys() & {*REFERENCE_COLUMNS, *_inputs_of(in_its_place)}
            if all(repeats(in_its_place, name, row[name]) for name in given):
                return in_its_place.id
        if first.id not in self._interchangeable:
            if any(_apart_from_id(task) != _apart_from_id(first) for task in asking.values()):
                raise ValueError(
                    f"{len(asking):,} different tasks ask this row's question, and the rows are "
                    "not in the order of the tasks. Give the tasks and the answers an 'id' column"
                )
            self._interchangeable[first.id] = deque(asking.values())
        waiting = self._interchangeable[first.id]
        while waiting and waiting[0].id in self._matched:
            waiting.popleft()
        return waiting[0].id if waiting else None

    def task_of(self, key: str, row: Cells) -> Task | None:
        """Return the task with this id. Raises ValueError if the row may answer another."""
        if task := self._tasks.get(key):
            self._check_ids(task, row)
            self._check_question(task, row)
        return task

    def _check_ids(self, task: Task, row: Cells) -> None:
        """Refuse a row whose two id columns, such as `id` and `task_id`, name different tasks."""
        ids = [name for name in ID_COLUMNS if name in row]
        for name in ids[1:] if self._tasks_are_apart and not self._id_is_chosen else ():
            other = cells.identifier(row[name])
            is_explained = other in (task.id, task.group, cells.identifier(task.columns.get(name)))
            if other in self._tasks and not is_explained:
                raise ValueError(two_readings("id", ids[0], name))

    def _check_question(self, task: Task, row: Cells) -> None:
        column = next((name for name in QUESTION_COLUMNS if name in row), "")
        if not column or row[column] == task.question:
            return
        asked, question = _asked(row[column]), _asked(task.question)
        # Alpaca's `input` counts only where both sides have one.
        own_input, tasks_input = _asked(alpaca_input(row)), _asked(task.columns.get("input"))
        here = [asked + own_input, *[asked] * (not tasks_input)]
        there = [question, _asked(task.columns.get(column))]
        there += [question.removesuffix(tasks_input)] * (not own_input)
        if not asked or not set(map(_squeezed, here)).isdisjoint(map(_squeezed, there)):
            return
        if self._tasks_are_apart and column != "question" and _is_around(asked, task):
            return
        problem = another_question(task, row[column], f"its '{column}' here")
        if column != "question":
            problem += (
                f". If '{column}' is a prompt that was made from the question, give the questions "
                "with --tasks or --column question=COLUMN"
            )
        raise ValueError(problem)


def _inputs_of(task: Task) -> dict[str, Any]:
    """Return a task's other columns, without those that describe an answer in the same table."""
    return {name: cell for name, cell in task.columns.items() if name not in _OF_AN_ANSWER}


def _apart_from_id(task: Task) -> Task:
    return task.model_copy(update={"id": "", "columns": _inputs_of(task)})


def another_question(task: Task, question: Any, place: str) -> str:
    """Say that a file has another question for a task, and show where they first differ."""
    expected, found = _normalized(task.question), _normalized(question)
    differences = (at for at, (a, b) in enumerate(zip(expected, found, strict=False)) if a != b)
    start = max(0, next(differences, min(len(expected), len(found))) - 60)
    shown = [repr("..." * bool(start) + text[start : start + 160]) for text in (expected, found)]
    return (
        f"the task '{task.id}' has another question in the tasks: {shown[0]}, "
        f"but {place} is {shown[1]}"
    )


def _asked(question: Any) -> str:
    """Return a question without its system messages, which are an arm's, and its typography."""
    with suppress(ValueError):
        if isinstance(question := question_in(question), list):
            question = " ".join(turn["content"] for turn in question if turn["role"] != "system")
    return cells.gist(cells.text(question).translate(_TYPOGRAPHY)).casefold()


def _squeezed(question: str) -> str:
    return question.replace(" ", "")


def _is_around(prompt: str, task: Task) -> bool:
    """Tell whether a prompt holds the task's question, or each of the columns that make it up."""
    question = _asked(task.question)
    texts = {name: _asked(cell) for name, cell in task.columns.items()}
    parts = [text for name, text in texts.items() if text and f"{name}: {text}" in question]
    turns = [_asked(t["content"]) for t in task.for_arms().messages if t["role"] != "system"]
    # The text must not go on as a longer word or number. Scripts without spaces are exempt.
    patterns = (rf"(?<![a-z\d]){re.escape(part)}(?![a-z\d])" for part in parts or turns)
    return all(re.search(pattern, prompt) for pattern in patterns)


def ends_with_the_question(messages: list[dict[str, Any]], task: Task) -> bool:
    """Tell whether a transcript stops where the task's question does, before any answer to it."""
    turns = task.for_arms().messages
    said = [_asked(message["content"]) for message in messages if message["role"] == "user"]
    if messages[-1]["role"] != "user" or said[-1] != _asked(turns[-1]["content"]):
        return False
    return len(turns) > 1 or said[0] != said[-1]  # a user may repeat a question that was answered


def adds_nothing(messages: list[dict[str, Any]], task: Task, answer: str) -> bool:
    """Tell whether a transcript holds only the task's question and, at most, the answer."""
    said = " ".join(" ".join(message["content"] for message in messages).split())
    asked = _normalized(task.question)
    has_calls = any(message["tool_calls"] for message in messages)
    return not has_calls and said in (asked, " ".join(f"{asked} {answer}".split()))


def repeats_plainly(task: Task, name: str, cell: Any) -> bool:
    """Tell whether a cell is the task's own question or reference, letter for letter."""
    if name in task.columns:
        return False
    if name in REFERENCE_COLUMNS:
        return bool(cell == task.reference)
    return name in QUESTION_COLUMNS and cell == task.question


def repeats(task: Task | None, name: str, cell: Any) -> bool:
    """Tell whether a cell only repeats what the task says."""
    if task is None:
        return name in QUESTION_COLUMNS
    if name in task.columns:
        return _normalized(cell) == _normalized(task.columns[name])
    if name in QUESTION_COLUMNS + CONVERSATION_COLUMNS:
        given = (_normalized(each) for each in (cell, turns_in(cell)[0]))
        return not set(map(cells.gist, _wordings(task))).isdisjoint(map(cells.gist, given))
    if name in REFERENCE_COLUMNS:
        return task.reference in (cells.text(cell), cells.text(turns_in(cell)[0]))
    with suppress(ValueError):
        if name in TAG_COLUMNS or name == "relevant":
            return cells.tags(cell) == (task.relevant if name == "relevant" else task.tags)
        if name == "key_facts":
            return cells.items(cell, ";|\n") == task.key_facts
    return name == "group" and cells.identifier(cell) == task.group


def _wordings(task: Task) -> tuple[str, str]:
    """Return a task's question without Alpaca's `input`, and with it."""
    given = _normalized(task.columns.get("input"))
    instruction = _normalized(task.question).removesuffix(f" {given}")
    return instruction, f"{instruction} {given}".strip()


def _normalized(question: Any) -> str:
    """Return a question's text without the differences of spacing that copying brings."""
    if question is None:
        return ""
    with suppress(ValueError):
        question = question_in(question)
        if isinstance(question, list):
            question = " ".join(message["content"] for message in question)
    return " ".join(cells.text(question).split())

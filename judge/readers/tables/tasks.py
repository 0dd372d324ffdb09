"""Reads tables of tasks and of frozen evidence."""

import json
from collections.abc import Callable, Collection
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from judge.readers.tables import cells
from judge.readers.tables.cells import Cells
from judge.readers.tables.chat_cells import question_in
from judge.readers.tables.columns import (
    CONTEXT_COLUMNS,
    ID_COLUMNS,
    QUESTION_COLUMNS,
    TAG_COLUMNS,
    TASK_FIELDS,
    ColumnPaths,
    Columns,
    one_of_each,
    option,
)
from judge.readers.tables.file_cells import files_in_cell
from judge.readers.tables.in_memory import Table
from judge.readers.tables.reading import Reading
from judge.readers.tables.rows import read_rows
from judge.records.tasks import Task
from synthesis.context.evidence.record import Evidence
from synthesis.core.content import including_marked
from synthesis.core.prompts import column_name
from synthesis.core.quoting import storable

CONVERSATION_COLUMNS = ("messages", "turns")
_REFERENCE = ("reference", "reference_answer", "expected", "expected_output", "ground_truth")
# These are the reference unless the study uses them as variables, as in "Say it in {{ target }}".
_REFERENCE_OR_VARIABLE = (
    *("expected_answer", "expected_response", "reference_output", "references", "ground_truths"),
    *("correct_answer", "gold_answer", "golden_answer", "ideal_answer", "gold", "ideal", "target"),
)
REFERENCE_COLUMNS = _REFERENCE + _REFERENCE_OR_VARIABLE
# Beside a `reference`, these may well be what a check expects, such as a label or a tool call.
_NOT_ALWAYS_THE_ANSWER = ("expected", "expected_output", "target")
_LIST_COLUMNS = frozenset({"references", "ground_truths", *CONTEXT_COLUMNS})
_RIVALS = (
    ("question", ("prompt", "instruction", "query")),
    ("question", ("prompt", "input", "query")),  # an `input` completes an `instruction`
    ("reference", tuple(name for name in REFERENCE_COLUMNS if name != "reference")),
    ("reference", tuple(name for name in REFERENCE_COLUMNS if name not in _NOT_ALWAYS_THE_ANSWER)),
)

Item = TypeVar("Item")


def read_tasks(
    path: Table,
    variables: Collection[str] = (),
    paths: ColumnPaths | None = None,
    has_user: bool = False,
) -> list[Task]:
    """Read a table of tasks. One with no id column numbers its tasks from 1.

    `variables` names the columns that the study's templates or `judge.show` use. The study has
    given those a meaning, so such a `target` is no reference and such an `input` joins no question.
    In a table with no question, those columns together are what the judge sees as the question.
    With `has_user`, the tasks are for a simulated user, and a `goal` can do without a question.
    """
    used = frozenset(map(column_name, variables))
    parts = () if "question" in used else sorted(used - {"id", "messages"})
    others = f", or those that the prompts use ({', '.join(parts)})" * bool(parts)
    if has_user:
        parts, others = ["goal"], ", or a 'goal' for the simulated user"
    columns = Columns(
        one_of_each((*QUESTION_COLUMNS, *CONVERSATION_COLUMNS, *parts)),
        f"a 'question' column{others}",
        fields=TASK_FIELDS,
        needed=("question",),
        rivals=[(field, [name for name in names if name not in used]) for field, names in _RIVALS],
        kept=used,
        in_every_row=("reference", "key_facts"),
    ).at(paths)

    def task_in(key: str, row: Cells) -> Task:
        if "files" not in row or not (files := files_in_cell(row["files"], path)):
            return _task(key, row, used, has_user)
        others = {name: cell for name, cell in row.items() if name != "files"}
        task = _task(key, others, used, has_user)
        every = including_marked(files, task.question_text())
        return task.model_copy(update={"files": tuple(every)})

    tasks = list(by_id(path, columns, task_in).values())
    for task in tasks if any(task.files for task in tasks) else ():
        if not (task.files or task.columns.get("files")):
            task.columns["files"] = []  # so that a program or a service always gets a list
    return tasks


def read_gold(path: Path, paths: ColumnPaths | None = None) -> list[Task]:
    """Read tasks for scoring retrieval, which needs their relevant items and no questions."""
    columns = Columns(
        one_of_each(("relevant", "question")),
        "a 'relevant' column",
        fields=("id", "relevant", "tags", "group"),
        needed=("relevant",),
    ).at(paths)
    return list(by_id(path, columns, lambda key, row: _task(key, row | {"question": "?"})).values())


def read_evidence(path: Path) -> list[Evidence]:
    """Read a file of frozen evidence, which has one record in each row."""
    columns = Columns(one_of_each(["id"], ["text"]), "'id' and 'text' columns")
    return list(by_id(path, columns, _evidence).values())


def by_id(
    path: Table,
    columns: Columns,
    build: Callable[[str, Cells], Item],
    without_id: Callable[[Cells], str] | None = None,
) -> dict[str, Item]:
    """Build an item from each row, by id. A ValueError from `build` gets the file and line.

    In a table with no id column, `without_id` gives a row's id, or else rows are numbered from 1.
    """
    found: dict[str, Item] = {}
    has_ids = False
    with Reading(path) as reading:
        for row in reading.each(read_rows(path, columns)):
            if has_ids := has_ids or any(name in row for name in ID_COLUMNS):
                key = cells.identifier(cells.first_of(row, ID_COLUMNS))
            else:
                key = without_id(row) if without_id else str(len(found) + 1)
            if not key:
                raise ValueError("the id is empty")
            reading.claim_id(key)
            found[key] = build(key, row)
    return found


def _task(
    key: str, row: Cells, variables: frozenset[str] = frozenset(), has_user: bool = False
) -> Task:
    others = dict(row)

    def take(*names: str) -> Any:
        for name in names:
            if name in others:
                return others.pop(name)
        return None

    take(*ID_COLUMNS)
    question = take(*QUESTION_COLUMNS, "messages")
    reference = take(*_reference_columns(variables))
    # A reference and lists of passages stay text until they are used. They are parsed here only
    # to refuse a printout that was shortened.
    cells.structured(reference)
    for name in row.keys() & _LIST_COLUMNS:
        cells.listed(row[name])
    later = turns_in(cells.structured(take("later_turns"))) if "later_turns" in others else []
    kept = cells.structured(take("later_references"))
    later_references = turns_in(kept) if kept else []
    if question is None and "turns" in others:  # MT-Bench and Arena-Hard
        # Later turns follow each arm's own first answer, so only the first turn is the question.
        question, *later = turns_in(cells.structured(take("turns")))
        reference, *later_references = turns_in(cells.structured(reference) if later else reference)
    if row.keys().isdisjoint(QUESTION_COLUMNS + CONVERSATION_COLUMNS) and not has_user:
        parts = {name: cells.text(cell) for name, cell in others.items() if name in variables}
        question = "\n".join(f"{name}: {text}" for name, text in sorted(parts.items()) if text)
    if has_user and not (cells.text(question) or cells.text(row.get("goal"))):
        raise ValueError("it has neither a question nor a goal")
    question = "" if has_user and not cells.text(question) else question_in(question)
    # A prompt may name the question's column by its own name, as in {{ input }}.
    for name in variables.intersection(QUESTION_COLUMNS[1:], row):
        others[name] = row[name]
    if isinstance(question, str) and "input" not in variables and (given := alpaca_input(row)):
        question = f"{question}\n\n{given}"
    return Task(
        id=key,
        question=question,
        reference=cells.text(reference) or None,
        key_facts=cells.items(take("key_facts"), ";|\n"),
        relevant=cells.tags(take("relevant")),
        tags=cells.tags(take(*TAG_COLUMNS)),
        group=cells.identifier(take("group")) or None,
        columns={name: _variable(cell) for name, cell in sorted(others.items())},
        later_references=tuple(map(cells.text, later_references)),
        later_turns=tuple(filter(None, map(cells.text, later))),
        has_user=has_user,
    )


def reference_advice(task: Task) -> str:
    """Return a sentence, to follow another, on how to give a task's reference with --column."""
    example = option("reference", "answer" if "answer" in task.columns else "COLUMN")
    return f" If another column holds the right answers, add {example} or the like."


@lru_cache
def _reference_columns(variables: frozenset[str]) -> tuple[str, ...]:
    return *_REFERENCE, *(name for name in _REFERENCE_OR_VARIABLE if name not in variables)


def alpaca_input(row: Cells) -> str:
    """Return the `input` of a row whose question is an `instruction`, which it completes."""
    if "instruction" not in row:
        return ""
    asked_in = next((name for name in QUESTION_COLUMNS if name in row), None)
    return cells.text(row.get("input")) if asked_in == "instruction" else ""


def turns_in(cell: Any) -> list[Any]:
    """Return the content of each turn in a cell. A cell that is no list is one turn."""
    turns = cell if isinstance(cell, list) and cell else [cell]
    return [turn.get("content") if isinstance(turn, dict) else turn for turn in turns]


def _variable(cell: Any) -> Any:
    if isinstance(cell, str) or cell is None:
        return cells.text(cell)
    return json.loads(storable(json.dumps(cell, ensure_ascii=False)))


def _evidence(key: str, row: Cells) -> Evidence:
    return Evidence(
        id=key,
        kind=cells.text(row.get("kind")).casefold() or "document",
        title=cells.text(row.get("title")),
        text=cells.text(row.get("text")),
        paths=cells.tags(cells.first_of(row, ("paths", "path"))),
        author=cells.text(row.get("author")) or None,
        date=cells.text(row.get("date")) or None,
        renames=row["renames"] if isinstance(row.get("renames"), list) else (),
        imports=None if row.get("imports") in (None, "") else cells.tags(row["imports"]),
        defines=cells.tags(row.get("defines")),
    )

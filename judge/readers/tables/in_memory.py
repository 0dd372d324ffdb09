"""Turns lists, mappings and DataFrames into tables that are read by the same rules as files."""

import math
import sys
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field, fields, is_dataclass
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from os import PathLike
from pathlib import Path, PurePath
from typing import Any
from uuid import UUID

import numpy as np
from pydantic import BaseModel

from judge.readers.tables import cells
from judge.readers.tables.cells import Cells
from judge.readers.tables.chat_cells import reply_text
from judge.readers.tables.columns import (
    ANSWER_COLUMNS,
    ID_COLUMNS,
    QUESTION_COLUMNS,
    ColumnPaths,
    value_at,
)
from judge.readers.tables.reading import Reading, at_row
from judge.records.tasks import Task
from synthesis.core.errors import InputError
from synthesis.core.nesting import MAX_DEPTH, TOO_DEEP
from synthesis.core.prompts import column_name

_WRITTEN_AS_TEXT = (date, time, timedelta, Decimal, UUID, PurePath, np.datetime64, np.timedelta64)
_INDEX = "index"
"""The column that keeps a DataFrame's index, where that has no name."""


@dataclass(frozen=True)
class InMemory:
    """A table that was given as a Python object. Messages call it by its name."""

    name: str
    rows: list[Cells] = field(hash=False, repr=False)
    """Values that JSON could hold. Rows may differ in their keys, and an empty row is skipped."""

    def __str__(self) -> str:
        return self.name


Table = Path | InMemory
"""A file of rows, or rows in memory."""


def as_table(given: object, name: str, *, index_is_id: bool = True) -> Table:
    """Return a path, a DataFrame or an iterable of rows as a table. Raises InputError.

    A row is a mapping, a pydantic model, a dataclass or a named tuple. A DataFrame's index becomes
    a column, unless it only counts from 0. With `index_is_id`, it is the id where no column is.
    """
    if (table := _ready(given)) is not None:
        return table
    rows = _items(given, name, "a path, a DataFrame or a list of dicts")
    for number, row in enumerate(rows, start=1):
        if not isinstance(row, dict):
            raise at_row(name, number, f"expected a dict, but found {row!r:.40}")
    return InMemory(name, _with_index_as_id(given, rows) if index_is_id else rows)


def tasks_table(given: object) -> Table:
    """Return tasks as a table. Raises InputError.

    Besides what `as_table` takes, they may be a list or Series of questions, each of which is
    text or a list of chat messages.
    """
    if (table := _ready(given)) is not None:
        return table
    if isinstance(given, list | tuple):
        given = [_task_row(item) if isinstance(item, Task) else item for item in given]
    items = _items(given, "tasks", "a path, a DataFrame, or a list of questions or of dicts")
    rows = [item if isinstance(item, dict) else {"question": item} for item in items]
    return InMemory("tasks", _with_index_as_id(given, _with_series_index(given, rows, "tasks")))


def answers_table(
    given: object, name: str, tasks: Sequence[Task], paths: ColumnPaths | None = None
) -> Table:
    """Return one arm's answers as a table. Raises InputError.

    Besides what `as_table` takes, they may be a mapping from id to answer, a Series, or a list in
    the tasks' order. An answer is text, a Response, a dict or a list of chat messages. None and
    NaN are missing answers: their tasks get no row.
    """
    if (table := _ready(given)) is not None:
        return table
    if isinstance(given, Mapping):
        pairs = _items(list(given.items()), name, "")
        rows = [_answer_row(answer) | {"id": key} for key, answer in pairs]
        rows = _with_fields(rows, name, paths)
    else:
        wanted = "a path, a DataFrame, a list of answers or a mapping from id to answer"
        rows = [_answer_row(item) for item in _items(given, name, wanted)]
        rows = _with_fields(_with_series_index(given, rows, name), name, paths)
        rows = _with_task_ids(given, rows, name, tasks)
    if not _has_column(rows, ANSWER_COLUMNS):
        return InMemory(name, rows)  # the reader says which columns it needs
    filled = [{key: cell for key, cell in row.items() if cell is not None} for row in rows]
    answered = [row if _has_column([row], (*ANSWER_COLUMNS, "declined")) else {} for row in filled]
    for number, (row, kept) in enumerate(zip(rows, answered, strict=True), start=1):
        # Such a dict may be a structured answer, which must not pass for a missing one.
        if not kept and not _has_column([row], ANSWER_COLUMNS) and _has_other_columns(row):
            raise at_row(name, number, f"no 'answer' among: {', '.join(row):.200}")
    if not any(answered):
        raise InputError(f"{name}: every answer is missing.")
    return InMemory(name, answered)


def _with_fields(rows: list[Cells], name: str, paths: ColumnPaths | None) -> list[Cells]:
    """Add the ids, questions and answers that `paths` finds, to match rows to their tasks."""
    if not (paths and paths.given):
        return rows
    named = [{column_name(key): cell for key, cell in row.items()} for row in rows]
    found = paths.found_in(named, ("id", "question", "answer"), name)
    with Reading(name):
        return [{f: value_at(row, path) for f, path in found.items()} | row for row in named]


def _ready(given: object) -> Table | None:
    if isinstance(given, str | PathLike):
        return Path(given)
    return given if isinstance(given, InMemory) else None


def _items(given: Any, name: str, wanted: str) -> list[Any]:
    """Return the rows of a DataFrame, or the items of any other ordered collection, made plain."""
    if is_pandas(given, "DataFrame"):
        given = _frame_rows(given, name)
    elif not isinstance(given, Iterable) or isinstance(given, Mapping | Set | bytes):
        raise InputError(f"{name}: expected {wanted}, but got a {type(given).__name__}.")
    with Reading(name) as reading:
        return list(map(plain, reading.each(enumerate(given, start=1))))


def _frame_rows(frame: Any, name: str) -> list[dict[Any, Any]]:
    if frame.columns.has_duplicates:
        twice = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"{name}: two columns are named '{twice}'.")
    columns = {label: column.array for label, column in frame.items()}
    taken = {column_name(str(label)) for label in columns}
    for level, label in enumerate(_index_names(frame)):
        values = frame.index.get_level_values(level).array
        if column_name(label) not in taken:
            columns[label] = values
        elif label not in columns or list(map(str, columns[label])) != list(map(str, values)):
            columns[f"{label}_{_INDEX}"] = values
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _index_names(given: Any) -> list[str]:
    """Return a column name for each level of a pandas index, and none if it only counts from 0."""
    if not is_pandas(given, "DataFrame", "Series"):
        return []
    names = list(given.index.names)
    if names == [None]:
        counts = given.index.dtype.kind in "iu" and list(given.index) == list(range(len(given)))
        return [] if counts else [_INDEX]
    return [f"level_{level}" if name is None else str(name) for level, name in enumerate(names)]


def _with_series_index(given: Any, rows: list[Cells], name: str) -> list[Cells]:
    if not is_pandas(given, "Series") or not _index_names(given):
        return rows
    index = _items(given.to_frame().iloc[:, :0], name, "")
    return [labels | row for labels, row in zip(index, rows, strict=True)]


def _with_index_as_id(given: Any, rows: list[Cells]) -> list[Cells]:
    names = _index_names(given)
    if len(names) != 1 or column_name(names[0]) in QUESTION_COLUMNS:
        return rows
    if _has_column(rows, ID_COLUMNS):
        return rows
    labelled = [{"id": plain(label)} | row for label, row in zip(given.index, rows, strict=True)]
    if given.index.name is None and _INDEX not in getattr(given, "columns", ()):
        return [{key: cell for key, cell in row.items() if key != _INDEX} for row in labelled]
    return labelled


def _with_task_ids(given: Any, rows: list[Cells], name: str, tasks: Sequence[Task]) -> list[Cells]:
    """Give answers their tasks' ids, by index or position, unless the rows name their tasks."""
    if _has_column(rows, ID_COLUMNS) or _match_by_question(rows, tasks):
        return rows
    if _index_names(given) == [_INDEX] and given.index.dtype.kind in "iu":
        ids = _ids_of_row_numbers(given.index, name, tasks)
    elif _has_column(labelled := _with_index_as_id(given, rows), ID_COLUMNS):
        return labelled
    elif len(rows) == len(tasks):
        ids = [task.id for task in tasks]
    else:
        raise InputError(
            f"{name}: {len(rows):,} answers for {len(tasks):,} tasks. Give one for each task, in "
            "the tasks' order, with None where there is none, or a mapping from id to answer."
        )
    return [{"id": key} | row for key, row in zip(ids, rows, strict=True)]


def _ids_of_row_numbers(index: Any, name: str, tasks: Sequence[Task]) -> list[str]:
    """Return the task ids for an unnamed index of numbers, as filtering or sorting leaves.

    Such numbers may look like some of the ids by chance, which would pair the wrong rows.
    """
    labels = [str(label) for label in index]
    by_index = {cells.identifier(task.columns.get(_INDEX)): task.id for task in tasks}
    if len(by_index) == len(tasks) and by_index.keys() >= set(labels):
        return [by_index[label] for label in labels]
    if set(labels) == {task.id for task in tasks}:
        return labels
    raise InputError(
        f"{name}: the index holds numbers that are not the tasks' ids, one for one. If they are "
        "ids, use .rename_axis('id'). If the rows are in the tasks' order, use "
        ".reset_index(drop=True)."
    )


def _match_by_question(rows: list[Cells], tasks: Sequence[Task]) -> bool:
    """Tell whether the rows repeat the tasks' questions, but not all of them in the same order."""
    asked = [cells.text(task.question) for task in tasks]
    named = ({column_name(key): cell for key, cell in row.items()} for row in rows)
    repeated = [cells.text(cells.first_of(row, QUESTION_COLUMNS)) for row in named]
    if len(rows) == len(tasks) and all(r in ("", a) for r, a in zip(repeated, asked, strict=True)):
        return False
    return not set(asked).isdisjoint(repeated)


def _has_column(rows: Iterable[Cells], names: Sequence[str]) -> bool:
    return any(column_name(key) in names for key in {key for row in rows for key in row})


def _has_other_columns(row: Cells) -> bool:
    return any(column_name(key) not in (*ID_COLUMNS, *QUESTION_COLUMNS, _INDEX) for key in row)


def _task_row(task: Task) -> Cells:
    return {**task.columns, **task.model_dump(exclude={"columns"})}


def _answer_row(answer: Any) -> Cells:
    match answer:
        case [{"role": _}, *_]:
            return {"messages": answer}
        case dict() if reply_text(answer) is answer or _has_column([answer], ("answer",)):
            return answer
    return {"answer": answer}


def is_pandas(value: object, *classes: str) -> bool:
    """Tell whether a value is of one of these pandas classes, without importing pandas."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, tuple(getattr(pandas, c) for c in classes))


def plain(value: Any, depth: int = 0) -> Any:
    """Return a value as text, a number, a bool, None, or lists and dicts of those.

    Every kind of missing value becomes None. Raises ValueError for what has no such form.
    """
    if value is None or type(value) in (str, int, bool):
        return value
    if depth > MAX_DEPTH:
        raise ValueError(TOO_DEEP)
    if isinstance(value, Enum):
        return plain(value.value, depth)
    if isinstance(value, float | np.floating):
        # By way of text, or a 32-bit 0.1 would become 0.10000000149.
        return None if math.isnan(value) else float(str(value))
    if _is_missing(value):
        return None
    if isinstance(value, (str, *_WRITTEN_AS_TEXT)) or is_pandas(value, "Period", "Interval"):
        return str(value)
    if isinstance(value, np.bool_):
        return bool(value)
    if isinstance(value, int | np.integer):
        return int(value)
    if (given := _fields(value)) is not None:
        named = {str(plain(key, depth + 1)): plain(cell, depth + 1) for key, cell in given.items()}
        if len(named) < len(given):
            raise ValueError("two keys are written the same")
        return named
    if isinstance(value, np.ndarray) and value.ndim == 0:
        return plain(value[()], depth + 1)
    if isinstance(value, list | tuple | range | np.ndarray) or is_pandas(value, "Series"):
        return [plain(item, depth + 1) for item in value]
    if isinstance(value, Set):
        return sorted((plain(item, depth + 1) for item in value), key=str)
    raise ValueError(f"a value of type {type(value).__name__} cannot be read. Give it as text")


def _is_missing(value: object) -> bool:
    if isinstance(value, np.datetime64 | np.timedelta64):
        return bool(np.isnat(value))
    if isinstance(value, Decimal):
        return value.is_nan()
    pandas = sys.modules.get("pandas")
    return pandas is not None and (value is pandas.NA or value is pandas.NaT)


def _fields(value: Any) -> Mapping[Any, Any] | None:
    """Return the fields of a mapping, pydantic model, dataclass or named tuple, or else None."""
    if isinstance(value, Mapping):
        return value
    if isinstance(value, BaseModel):
        return value.model_dump()
    if is_dataclass(value) and not isinstance(value, type):
        return {each.name: getattr(value, each.name) for each in fields(value)}
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return dict(zip(value._fields, value, strict=True))
    return None

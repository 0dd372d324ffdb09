"""Reads a table of grades period by period, with a row or a column for each check."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, date, datetime
from typing import Any, NamedTuple

from judge.readers.grades import RecordedGrades, grades_in
from judge.readers.tables import cells
from judge.readers.tables.cells import Cells
from judge.readers.tables.columns import (
    ARM_COLUMNS,
    BOOKKEEPING,
    DATED_GRADE_FIELDS,
    TAG_COLUMNS,
    TASK_COLUMNS,
    ColumnPaths,
    Columns,
)
from judge.readers.tables.in_memory import Table
from judge.readers.tables.reading import Reading, at_row
from judge.readers.tables.rows import MissingColumnsError, Row, read_rows
from synthesis.core.errors import InputError
from synthesis.core.settings import one_date

_NAMES = {
    "date": ("date", "period", "day", "week", "timestamp", "created_at", "start_time"),
    "task": (*TASK_COLUMNS, "trace_id", "request_id"),
    "group": ("group", "session", "session_id", "conversation_id"),
    "tags": (*TAG_COLUMNS, "topic"),
    "check": ("check", "check_name", "metric", "criterion"),
    "arm": ARM_COLUMNS,
    "passed": ("passed",),
    "score": ("score",),
}
"""Each field with the columns that may hold it. The first that a table has is taken."""
_ALSO_READ = {*DATED_GRADE_FIELDS, "reason", "turn", "cut_off", "truncated", "finish_reason"}
_NO_CHECKS = BOOKKEEPING | {"error", "failed", "cached", "repeat"}
_NO_GRADE = ("error", "timeout")
_GRADES = Columns(
    lambda names: any(name in names for columns in _NAMES.values() for name in columns),
    "grades, in a column for each check or in the columns 'check' and 'passed'",
    fields=DATED_GRADE_FIELDS,
    rivals=[("task", TASK_COLUMNS[1:]), ("date", ("period", "day", "week"))],
)
_NUMBERED = re.compile(r"(?:day|week|period|[dwp])?[ _-]?\d{1,4}", re.IGNORECASE)
_UNIX_TIME = re.compile(r"(\d{10})(?:\d{3})*(?:\.\d+)?")
_YEAR_LAST = re.compile(r"(\d\d?)[./-](\d\d?)[./-](\d{4})\b")
_NUMBER = re.compile(r"[\d.,e+-]+")
_LONGEST_PERIOD = 2  # a day's file may reach over midnight

When = date | int


class TablePeriod(NamedTuple):
    """The grades of one period of a table."""

    name: str | None
    """Its date or number. None where it is the whole table."""
    span: tuple[When, When] | None
    """The first and the last date of its rows, if they have any."""
    grades: RecordedGrades


class TableOptions(NamedTuple):
    """How the user asked for tables to be read."""

    checks: Collection[str]
    """The normalized names of the checks to watch. With none, all are."""
    arm: str | None
    threshold: float | None
    paths: ColumnPaths


def read_periods(
    table: Table, options: TableOptions, known: Collection[str], is_alone: bool
) -> list[TablePeriod]:
    """Return a table's periods, oldest first. Raises InputError.

    A table with dates is split by them, unless it is one of several and spans two days at most.
    A column that is `known` as a check from earlier periods is one, even if it is empty here.
    """
    columns = _GRADES.at(options.paths)
    try:
        rows = list(read_rows(table, columns))
    except MissingColumnsError:  # every column may be a check
        rows = list(read_rows(table, replace(columns, fit=bool)))
    names = dict.fromkeys(name for _, row in rows for name in row)
    fields = {f: found for f, own in _NAMES.items() if (found := _first(own, names))}
    others = [name for name in names if name not in {*fields.values(), *_ALSO_READ} - {"passed"}]
    is_known = {name: _check_in(name) in {*known, "passed"} for name in others}
    graded = _graded_columns(table, rows, is_known, fields, options)
    unused = [name for name in others if name not in {*graded, *BOOKKEEPING, "passed"}]
    unused += ["score"] * bool(graded and "score" in fields and not {"score", "passed"} & {*graded})
    notes = [f"These columns are not watched: {', '.join(unused)[:300]}."] if unused else []
    dated = _by_time(table, rows, fields["date"]) if "date" in fields else {}

    def grades_of(own: list[Row], period: str) -> RecordedGrades:
        long = [*_a_row_for_each_check(own, fields, graded, period, options)]
        long = long if options.arm else _of_one_system(long)
        found = grades_in(table, long, "system", options.arm, options.threshold)
        return found._replace(notes=[*found.notes, *notes])

    if dated and (is_alone or len(dated) > _LONGEST_PERIOD):
        return [
            TablePeriod(n, (at, at), grades_of(own, n)) for at, (n, own) in sorted(dated.items())
        ]
    span = (min(dated), max(dated)) if dated else None
    return [TablePeriod(None, span, grades_of(rows, str(table)))]


def _first(wanted: Sequence[str], names: Collection[str]) -> str | None:
    return next((name for name in wanted if name in names), None)


def _graded_columns(
    table: Table,
    rows: list[Row],
    others: dict[str, bool],
    fields: dict[str, str],
    options: TableOptions,
) -> list[str]:
    """Return the columns that hold grades. Where a column names the check, there is one at most.

    `others` says of each column that has no other use whether it is known to be a check.
    """
    if "check" in fields and ("passed" in fields or "score" in fields):
        return []
    if options.checks and "check" not in fields:
        found = [name for name in others if _check_in(name) in options.checks]
    else:
        found = [n for n, is_known in others.items() if is_known or _holds_grades(table, rows, n)]
    if "check" in fields and len(found) > 1:
        problem = f"'{found[0]}' and '{found[1]}' could each hold the grades"
        raise at_row(table, "", f"{problem}. Add --column passed={found[0]} or the like to choose")
    if options.threshold is not None and "score" in fields and not options.checks:
        return ["score", *(name for name in found if name != "passed")]
    if not found and "score" not in fields and "passed" not in fields:
        problem = "no column holds pass or fail, true or false, or 1 or 0"
        advice = "Grade answers with `judge grade`, or name a column of scores with --check and "
        raise at_row(table, "", f"{problem}, for a check that is watched. {advice}--threshold")
    return found


def _check_in(column: str) -> str:
    return column.removeprefix("passed_")  # as a run's per_task.csv names them


def _grade_in(row: Cells, column: str) -> Any:
    """Return a cell, or None where it says that the grading failed."""
    cell = row.get(column)
    return None if isinstance(cell, str) and cell.strip().casefold() in _NO_GRADE else cell


def _holds_grades(table: Table, rows: list[Row], column: str) -> bool:
    """Tell whether a column is of grades. Raises InputError for a stray word among them."""
    grades, strays = 0, 0
    typo: InputError | None = None
    for line, row in () if column in _NO_CHECKS else rows:
        try:
            grades += cells.flag(_grade_in(row, column), column) is not None
        except ValueError as error:
            strays += 1
            if not _NUMBER.fullmatch(cells.text(row[column])):  # a score or a count is no typo
                advice = "Leave the cell empty for an answer with no grade"
                typo = typo or at_row(table, line, f"{error}. {advice}")
    if typo and grades > strays:
        raise typo
    return grades > 0 and not strays


def _by_time(table: Table, rows: list[Row], column: str) -> dict[When, tuple[str, list[Row]]]:
    """Return the name and the rows of each day or numbered period. Raises InputError."""
    written = {cells.identifier(row.get(column)) for _, row in rows}
    parts = [found for text in written if (found := _YEAR_LAST.match(text))]
    # One date such as 13/01/2026 shows the order of day and month for the whole column.
    day_places = [place for place in (1, 2) if any(int(each[place]) > 12 for each in parts)]
    is_numbered = all(map(_NUMBERED.fullmatch, written))
    periods: dict[When, tuple[str, list[Row]]] = {}
    known: dict[str, When] = {}
    with Reading(table) as reading:
        for row in reading.each(rows):
            if (text := cells.identifier(row.get(column))) not in known:
                known[text] = (
                    int(re.sub(r"\D", "", text)) if is_numbered else _day(text, day_places)
                )
            name = text if is_numbered else str(known[text])
            periods.setdefault(known[text], (name, []))[1].append((int(reading.place), row))
    return periods


def _day(text: str, day_places: list[int]) -> date:
    if unix := _UNIX_TIME.fullmatch(text):
        return datetime.fromtimestamp(int(unix[1]), UTC).date()
    if len(day_places) == 1 and (found := _YEAR_LAST.match(text)):
        return date(int(found[3]), int(found[3 - day_places[0]]), int(found[day_places[0]]))
    with suppress(ValueError):
        return datetime.fromisoformat(text).date()
    day: date = one_date(text)
    return day


def _a_row_for_each_check(
    rows: list[Row], fields: dict[str, str], graded: list[str], period: str, options: TableOptions
) -> Iterator[Row]:
    """Yield the rows as `grades_in` reads them."""
    counted = Counter[str]()
    for line, row in rows:
        kept: Cells = {name: cell for name, cell in row.items() if name in _ALSO_READ}
        kept |= {field: row.get(column) for field, column in fields.items()}
        kept.pop("date", None)
        kept |= {name: _grade_in(kept, name) for name in ("passed", "score") if name in kept}
        if "task" not in fields:  # its place tells nothing of which task it is in another period
            counted[check := cells.text(kept.get("check"))] += 1
            kept["task"] = f"{period}, answer {counted[check]}"
        if not graded:
            yield line, kept
        for column in graded:
            is_score = options.threshold is not None and (column == "score" or options.checks)
            own = {name: cell for name, cell in kept.items() if name not in ("passed", "score")}
            grade = {"score" if is_score else "passed": _grade_in(row, column)}
            yield line, {"check": _check_in(column)} | own | grade


def _of_one_system(rows: list[Row]) -> list[Row]:
    """Return the rows without their models' names, where each task went to just one model."""
    arms: dict[str, set[str]] = defaultdict(set)
    for _, row in rows:
        arms[cells.text(row["task"])].add(cells.text(row.get("arm")))
    if any(len(each) > 1 for each in arms.values()):
        return rows
    return [(line, row | {"arm": None}) for line, row in rows]

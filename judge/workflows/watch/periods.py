"""Turns graded runs and tables of grades into periods, and refuses those that are out of order."""

import re
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from judge.analysis.observations.grades import Grades, GradeTable, grades_of_file, grades_of_run
from judge.analysis.observations.table import Status
from judge.analysis.reports.grades import report_on_grades
from judge.analysis.wording import some_of
from judge.readers.grade_periods import TableOptions, TablePeriod, When, read_periods
from judge.readers.run_folder import RunFolder
from judge.readers.tables.columns import normalized_name
from judge.readers.tables.in_memory import Table
from judge.records.units import question_key
from judge.results.figures import Estimate
from judge.results.report import Report
from judge.run.reporting import report_on_run
from judge.study.checks import CheckSpec
from synthesis.core.errors import InputError
from synthesis.core.hashing import digest

EXCUSED = "excused"
_TWO_DAYS_S = 2 * 24 * 3600
_DATE_IN_A_NAME = re.compile(r"(?<!\d)(20\d\d)[-_/]?(0[1-9]|1[0-2])[-_/]?([0-3]\d)(?!\d)")


class Definition(NamedTuple):
    """What a check asks, and who grades it. A table of grades says little or nothing of that."""

    grader: str | None
    spec: CheckSpec | None = None
    code: str | None = None
    """For the user's own code, a hash that changes with it or with any other check."""


class Graded(NamedTuple):
    """One check in one period. Its series are indexed by the period's units."""

    passes: pd.Series
    worst_case: pd.Series
    """The same, if no answer passed that lacks a sure grade."""
    pass_rate: Estimate | None
    answers: int
    ungraded: Counter[str]
    """By cause, the answers that lack a sure grade."""
    definition: Definition


class UnitFacts(NamedTuple):
    """One unit of a period. For a group, the tags and the question are its first task's."""

    key: str
    """The same in every period that has this group or this task."""
    tags: Sequence[str]
    question: str


@dataclass
class Period:
    """All that is kept of a period, so that only one run's answers are in memory at a time."""

    name: str
    arm: str
    units: list[UnitFacts]
    checks: dict[str, Graded]
    notes: Sequence[str]
    report: Callable[[], Report]
    saved_at: float
    """When the run last started or the table was saved, in seconds since 1970."""
    span: tuple[When, When] | None = None
    graded_at: float | None = None
    """For a run, when it began."""
    is_cached: bool = False
    """Whether most of its answers are a model's earlier replies, from the cache."""

    @property
    def earliest(self) -> float | None:
        """The earliest time at which it can have been graded, if that is known."""
        day = self.span[0] if self.span else _date_in(self.name)
        if self.graded_at or not isinstance(day, date):
            return self.graded_at
        return datetime(day.year, day.month, day.day, tzinfo=UTC).timestamp()

    @property
    def latest(self) -> float:
        """A time by which it was graded. For rows with a date, it is the next day's end."""
        is_dated = self.earliest and not self.graded_at and self.span and len({*self.span}) == 1
        return min(self.saved_at, (self.earliest or 0) + _TWO_DAYS_S) if is_dated else self.saved_at


def periods_of(sources: Sequence[Table], options: TableOptions) -> list[Period]:
    """Return the periods of these sources, which are oldest first. Raises InputError."""
    paths = [source.resolve() for source in sources if isinstance(source, Path)]
    if twice := [path for path, times in Counter(paths).items() if times > 1]:
        raise InputError(f"{twice[0]} is given twice. Give each period once, oldest first.")
    has_own_names = len({path.name for path in paths}) == len(paths)
    periods, is_by_file = list[Period](), len(sources) > 1
    for source in sources:
        name = source.resolve().name if isinstance(source, Path) and has_own_names else str(source)
        if isinstance(source, Path) and source.is_dir():
            periods.append(_of_run(source, name, options))
        else:
            found = read_periods(source, options, _checks_in(periods), is_alone=len(sources) == 1)
            saved_at = source.stat().st_mtime if isinstance(source, Path) else time.time()
            periods += [_of_table(each, each.name or name, saved_at, options) for each in found]
            is_by_file &= found[0].name is None
    _refuse_disorder(periods, [*map(str, sources)] if is_by_file else [])
    _refuse_copies(periods)
    if lacking := sorted(set(options.checks) - _checks_in(periods)):
        raise InputError(f"No period has the check '{lacking[0]}'.")
    return periods


def _checks_in(periods: Sequence[Period]) -> set[str]:
    return {normalized_name(check) for period in periods for check in period.checks}


def _of_run(path: Path, name: str, options: TableOptions) -> Period:
    run = RunFolder(path)
    study, judge = run.study, run.study.grading_judge
    if not study.checks:
        raise InputError(f"{path}: this run has no checks. Grade its answers with `judge grade`.")
    if run.manifest.is_sequential:
        raise InputError(
            f"{path}: this run could stop early on its results, so its pass rate is no fair "
            "sample. Grade it without --stop-early."
        )
    definitions = {
        check: Definition(
            judge.name if judge and spec.needs_a_model else spec.callable,
            spec,
            spec.callable and run.manifest.hashes.get("checks"),
        )
        for check, spec in study.checks.items()
    }
    groups = {key: task.group for key, task in run.tasks.items()}
    arm, units, checks = _summary(name, grades_of_run(run), groups, definitions, options)

    def report() -> Report:
        return report_on_run(RunFolder(path), with_claim=False)

    calls = [answer.call for answer in run.answers.latest.values() if answer.arm == arm]
    is_cached = 2 * sum(bool(call and call.cached) for call in calls) > len(calls)
    period = Period(name, arm, units, checks, (), report, run.last_started)
    return replace(period, graded_at=run.first_started, is_cached=is_cached)


def _of_table(read: TablePeriod, name: str, saved_at: float, options: TableOptions) -> Period:
    found = grades_of_file(read.grades)
    definitions = {c: Definition(next(iter(g.graders), None)) for _, c, g in found.each()}
    arm, units, checks = _summary(name, found, read.grades.groups, definitions, options)
    report = partial(report_on_grades, name, found)
    return Period(name, arm, units, checks, found.notes, report, saved_at, read.span)


def _summary(
    name: str,
    found: GradeTable,
    groups: Mapping[str, str | None],
    definitions: Mapping[str, Definition],
    options: TableOptions,
) -> tuple[str, list[UnitFacts], dict[str, Graded]]:
    """Return the one system that is watched, its units, and its grades on the chosen checks."""
    arms = [arm for arm in found.grades if options.arm in (None, arm)]
    if len(arms) != 1:
        choices = some_of([*found.grades])
        raise InputError(f"{name}: one system is watched. Choose a --name from: {choices}.")
    by_check = found.grades[arms[0]]
    jobs = next(iter(by_check.values())).passes.jobs
    first_tasks = jobs["task"][np.unique(jobs["unit"], return_index=True)[1]].tolist()
    checks = {
        check: _graded(grades, definitions[check])
        for check, grades in by_check.items()
        if not options.checks or normalized_name(check) in options.checks
    }
    return arms[0], list(_units(found, first_tasks, groups)), checks


def _units(
    found: GradeTable, first_tasks: Sequence[int], groups: Mapping[str, str | None]
) -> Iterator[UnitFacts]:
    """Yield each unit. A task is known by its question, as its id may only count rows."""
    ids = [found.ids[number] for number in first_tasks]
    asked = [task.question_text() if (task := found.tasks.get(key)) else "" for key in ids]
    wordings = [*map(question_key, asked)]
    uses = Counter(wordings)
    for number, task_id, question, wording in zip(first_tasks, ids, asked, wordings, strict=True):
        group, is_told_apart = groups.get(task_id), wording and uses[wording] == 1
        key = f"group {group}" if group else digest(wording) if is_told_apart else f"task {task_id}"
        yield UnitFacts(key, found.tags[number], question)


def _graded(grades: Grades, definition: Definition) -> Graded:
    passes, ungraded = grades.passes, Counter(grades.ungraded())
    is_excused = passes.status == Status.EXCUSED
    ungraded.update(why for row, why in passes.doubts.items() if not is_excused[row])
    ungraded += Counter({EXCUSED: int(is_excused.sum())})
    worst = passes.with_values(np.where(is_excused, 0, passes.unsure_as(0).values))
    answers = int((~np.isnan(worst.values)).sum())
    return Graded(
        passes.by_unit(), worst.by_unit(), passes.estimate(), answers, ungraded, definition
    )


def _date_in(name: str) -> date | None:
    try:
        return date(*map(int, found.groups())) if (found := _DATE_IN_A_NAME.search(name)) else None
    except ValueError:
        return None


def _refuse_disorder(periods: Sequence[Period], paths: Sequence[str]) -> None:
    """Raise InputError where the best sign of the periods' order goes against the order given.

    That is their rows' dates, else the dates or the one number in their `paths`, else when the
    runs began. `paths` is empty unless each period has its own.
    """
    numbers = [[*map(int, re.findall(r"\d+", path))] for path in paths]
    is_one_pattern = len({re.sub(r"\d+", "0", path) for path in paths}) == 1
    varying = [n for n in zip(*numbers, strict=True) if len(set(n)) > 1] if is_one_pattern else []
    signs: dict[str, Sequence[Any]] = {
        "the dates of their rows": [period.span for period in periods],
        "the dates in their names": [(d := _date_in(path)) and (d, d) for path in paths],
        "the numbers in their names": [(n, n) for n in varying[0]] if len(varying) == 1 else [],
    }
    whole = [(sign, spans) for sign, spans in signs.items() if spans and all(spans)]
    signs["when they were graded"] = [(at := each.graded_at) and (at, at) for each in periods]
    for sign, spans in whole[:1] or signs.items():
        known = [(each.name, span) for each, span in zip(periods, spans, strict=False) if span]
        for (earlier, (_, end)), (later, (start, _)) in pairwise(known):
            if type(start) is type(end) and start < end:
                raise InputError(
                    f"{later} is given after {earlier}, but comes first or overlaps it by {sign}. "
                    "Give the sources oldest first. Names such as 2026-01-31 sort that way."
                )


def _refuse_copies(periods: Sequence[Period]) -> None:
    """Raise InputError for a period that is given again, or under another name."""
    tasks = [frozenset(unit.key for unit in period.units) for period in periods]
    periods_with = Counter(key for keys in tasks for key in keys)
    seen: dict[object, str] = {}
    for period, keys in zip(periods, tasks, strict=True):
        marks: list[object] = [period.name, period.graded_at]
        # Fixed tasks may get the same grades twice. Fresh traffic does not.
        if len(periods) > 2 and all(periods_with[key] == 2 for key in keys):
            marks.append((keys, *(each.worst_case.sum() for each in period.checks.values())))
        for mark in filter(None, marks):
            if mark in seen:
                raise InputError(f"{period.name} repeats {seen[mark]}. Give each period once.")
            seen[mark] = period.name

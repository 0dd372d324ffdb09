"""Reads grades that were recorded elsewhere."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from judge.readers.logs import tau_bench
from judge.readers.tables import cells
from judge.readers.tables.columns import GRADE_FIELDS, ID_COLUMNS, ColumnPaths
from judge.readers.tables.formats import check_spelling
from judge.readers.tables.in_memory import Table, at_row, position_in
from judge.readers.tables.rows import Cells, Columns, read_rows
from judge.readers.tables.tasks import TAG_COLUMNS
from judge.readers.verdicts.formats.common import judge_in, pair_texts, task_and_group
from judge.readers.verdicts.formats.quoted_prompts import quoted_answer
from judge.records.tasks import Task
from judge.stats.intervals import Bounds
from synthesis.core.errors import InputError
from synthesis.core.outputs import Answer

_TASK, _ARM = ("task", *ID_COLUMNS), ("arm", "model", "system")
_MT_BENCH = frozenset({"question_id", "model", "judgment", "score"})
_MT_BENCH_SCALE = (1.0, 10.0)
_MOST_SAMPLES, _MOST_CELLS = 1000, 50_000_000
_GRADES = Columns(
    lambda names: (
        (("passed" in names or "score" in names) and any(n in names for n in _TASK))
        or tau_bench.recognises(names)
    ),
    "recorded grades, with 'task' and 'passed' or 'score' (answers need --ask or --checks)",
    fields=GRADE_FIELDS,
    needed=("task", "passed"),
    rivals=[("task", _TASK[1:]), ("arm", _ARM[1:])],
)


class RecordedGrade(NamedTuple):
    """What a file says of one answer on one check."""

    task: str
    sample: int
    passed: bool | None
    """None where its row has no result."""
    score: float | None
    reason: str


class RecordedCheck(NamedTuple):
    """One arm's recorded grades on one check."""

    grades: list[RecordedGrade]
    scale: Bounds | None
    graders: list[str]


class RecordedGrades(NamedTuple):
    """All that a file of grades holds."""

    groups: dict[str, str | None]
    """Each task's group, by the task's id."""
    tags: list[tuple[str, ...]]
    """Each task's tags, in the same order."""
    columns: dict[tuple[str, str], RecordedCheck]
    """By arm and check."""
    tasks: dict[str, Task]
    """Like `answers`, empty where the file has no texts."""
    answers: list[Answer]


class _Row(NamedTuple):
    line: int
    task: str
    group: str | None
    arm: str
    check: str
    sample: int | None
    passed: bool | None
    score: float | None
    cells: Cells


def _rows(table: Table, columns: Columns) -> Iterator[_Row]:
    for line, given in read_rows(table, columns):
        try:
            row = tau_bench.as_grade(given) if tau_bench.recognises(given) else given
            if not (key := cells.identifier(cells.first_of(row, _TASK))):
                raise ValueError("the task is empty")
            sample = cells.count(row.get("sample"), "sample")
            if sample is not None and not 1 <= sample <= _MOST_SAMPLES:
                raise ValueError(f"sample must be from 1 to {_MOST_SAMPLES:,}")
            named = task_and_group(row, key)
            yield _Row(
                line,
                named["task"],
                cells.identifier(row.get("group")) or named.get("group"),
                cells.identifier(cells.first_of(row, _ARM)),
                cells.identifier(row.get("check")),
                sample,
                cells.flag(row.get("passed"), "passed"),
                cells.number(row.get("score"), "score"),
                row,
            )
        except ValueError as error:
            raise at_row(table, line, error) from None


def read_grades(
    table: Table,
    name: str,
    only: str | None,
    threshold: float | None,
    paths: ColumnPaths | None = None,
) -> RecordedGrades:
    """Read a table of grades, MT-Bench's single judgments or tau-bench's rewards.

    `name` is the arm of rows that name none, and `only` chooses one arm. A score passes from
    `threshold` on. Rows that repeat a task, and have no `sample`, are its samples. Raises
    InputError.
    """
    rows = list(_rows(table, _GRADES.at(paths)))
    _check_names(table, rows)
    if threshold is not None and not any("score" in row.cells for row in rows):
        raise InputError(f"{table}: it has no 'score' column for --threshold to apply to.")
    is_mt_bench = rows[0].cells.keys() >= _MT_BENCH
    has_several_judges = len({judge_in(row.cells) for row in rows}) > 1
    tasks = {row.task: row for row in rows}
    columns: dict[tuple[str, str], list[_Row]] = {}
    for row in rows:
        check = row.check or ("passed" if "passed" in row.cells else "score")
        check += f" ({judge_in(row.cells)})" * has_several_judges
        columns.setdefault((row.arm or name, check), []).append(row)
    arms, checks = (list(dict.fromkeys(names)) for names in zip(*columns, strict=True))
    if only is not None:
        if only not in arms:
            raise InputError(f"{table}: it has no arm '{only}'. Choose from: {', '.join(arms)}.")
        arms = [only]
    if len(arms) * len(checks) * len(tasks) > _MOST_CELLS:
        raise InputError(f"{table}: it has too many arms and checks for so many tasks.")
    found = {}
    for check in checks:
        scores = [r.score for a in arms for r in columns.get((a, check), ()) if r.score is not None]
        seen = (min(0, *scores), max(1, *scores)) if scores else None
        for arm in arms:
            own = columns.get((arm, check), [])
            found[arm, check] = RecordedCheck(
                grades=list(_grades(table, own, threshold, is_mt_bench)),
                scale=_MT_BENCH_SCALE if is_mt_bench else seen,
                graders=[name for row in own[:1] if (name := judge_in(row.cells)) != "judge"],
            )
    groups = {key: row.group for key, row in tasks.items()}
    tags = [cells.tags(cells.first_of(row.cells, TAG_COLUMNS)) for row in tasks.values()]
    return RecordedGrades(groups, tags, found, *_texts(columns))


def _texts(columns: Mapping[tuple[str, str], list[_Row]]) -> tuple[dict[str, Task], list[Answer]]:
    """Return the questions and answers that the rows of each arm and check hold, if any."""
    tasks, answers = {}, []
    for (arm, _), rows in columns.items():
        drawn = Counter[str]()
        for row in rows:
            drawn[row.task] += 1
            question, answer, reference = map(row.cells.get, ("question", "answer", "reference"))
            texts = pair_texts(question, answer, None, reference)
            texts = texts or quoted_answer(row.cells.get("user_prompt"))
            if texts.question:
                task = Task(id=row.task, question=texts.question, reference=texts.reference)
                tasks[row.task] = task
            if texts.first:
                sample = row.sample or drawn[row.task]
                answers.append(Answer(task=row.task, arm=arm, sample=sample, answer=texts.first))
    return tasks, answers


def _check_names(table: Table, rows: list[_Row]) -> None:
    """Raise InputError where a slip would make an arm or a check of its own."""
    arms, checks = dict[str, str](), dict[str, str]()
    for row in rows:
        if bool(row.arm) != bool(rows[0].arm):
            raise at_row(table, row.line, "some rows name an arm, and others do not")
        try:
            check_spelling(row.arm, arms)
            check_spelling(row.check, checks, "check")
        except ValueError as error:
            raise at_row(table, row.line, error) from None


def _grades(
    table: Table, rows: list[_Row], threshold: float | None, is_mt_bench: bool
) -> Iterator[RecordedGrade]:
    drawn, lines = Counter[str](), dict[tuple[str, int], int]()
    for row in rows:
        drawn[row.task] += 1
        sample, score, passed = row.sample or drawn[row.task], row.score, row.passed
        if (row.task, sample) in lines:
            where = position_in(table, lines[row.task, sample])
            raise at_row(table, row.line, f"this answer is already graded on {where}")
        if sample > _MOST_SAMPLES:
            raise at_row(table, row.line, f"a task may have {_MOST_SAMPLES:,} samples")
        lines[row.task, sample] = row.line
        if is_mt_bench and not _MT_BENCH_SCALE[0] <= (score or 0) <= _MT_BENCH_SCALE[1]:
            score = None  # FastChat writes -1 for a judgment that it could not read
        if score is not None:
            if threshold is None and "passed" not in row.cells:
                raise InputError(f"{table} has scores. Give the --threshold that passes.")
            passed = passed if threshold is None else score >= threshold
        reason = cells.first_of(row.cells, ("reasoning", "reason", "judgment"))
        yield RecordedGrade(row.task, sample, passed, score, cells.text(reason))

"""Reads grades that were recorded elsewhere."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from judge.readers.logs import tau_bench
from judge.readers.tables import cells
from judge.readers.tables.cells import Cells
from judge.readers.tables.columns import (
    ARM_COLUMNS,
    GRADE_FIELDS,
    TAG_COLUMNS,
    TASK_COLUMNS,
    ColumnPaths,
    Columns,
    one_of_each,
)
from judge.readers.tables.copies import copy_key, inputs_in, may_be_an_input, note_on_copies
from judge.readers.tables.in_memory import Table
from judge.readers.tables.reading import Reading, Spellings
from judge.readers.tables.rows import Row, read_rows
from judge.readers.verdicts.formats.common import judge_in, pair_texts, task_in
from judge.readers.verdicts.formats.quoted_prompts import quoted_answer
from judge.records.tasks import Task
from judge.records.units import groups_of_copies
from judge.records.verdicts import PairTexts
from judge.stats.intervals import Bounds
from synthesis.core.finish_reasons import says_cut_off
from synthesis.core.outputs import Answer
from synthesis.core.secrets import redacted_reply
from synthesis.core.system_errors import is_system_error
from synthesis.core.transcripts import lacks_content

_MT_BENCH = frozenset({"question_id", "model", "judgment", "score"})
_MT_BENCH_SCALE = (1.0, 10.0)
_MOST_SAMPLES, _MOST_CELLS = 1000, 50_000_000
_is_a_table_of_grades = one_of_each(TASK_COLUMNS, ("passed", "score"))
_GRADES = Columns(
    lambda names: _is_a_table_of_grades(names) or tau_bench.recognises(names),
    "recorded grades, with 'task' and 'passed' or 'score' (answers need --ask or --checks)",
    fields=GRADE_FIELDS,
    needed=("task", "passed"),
    rivals=[("task", TASK_COLUMNS[1:]), ("arm", ARM_COLUMNS[1:])],
)


class RecordedGrade(NamedTuple):
    """What a file says of one answer on one check."""

    task: str
    sample: int
    passed: bool | None
    """None where its row has no result."""
    score: float | None
    reason: str
    """Why it did not pass, or why it has no result."""
    doubt: str | None = None
    """Why the grade may not hold for the real answer: it was `cut off`, or `not shown` whole."""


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
    """The tasks whose questions the file holds. Like `answers`, it may be empty."""
    answers: list[Answer]
    notes: list[str]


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
    return grades_in(table, read_rows(table, _GRADES.at(paths)), name, only, threshold)


def grades_in(
    table: Table, rows: Iterable[Row], name: str, only: str | None, threshold: float | None
) -> RecordedGrades:
    """Do what `read_grades` does, for these rows of the table."""
    groups, tags, tasks, answers, keys = {}, {}, {}, [], {}
    graded: dict[tuple[str, str, str], list[RecordedGrade]] = defaultdict(list)
    arms, checks = Spellings("arm", exact=True), Spellings("check", exact=True)
    drawn, has_scores, is_mt_bench = Counter[tuple[str, ...]](), False, False
    with Reading(table) as reading:
        for given in reading.each(rows):
            row = tau_bench.as_grade(given) if tau_bench.recognises(given) else given
            is_mt_bench = is_mt_bench if graded else row.keys() >= _MT_BENCH
            has_scores = has_scores or "score" in row
            task, group = task_in(row)
            groups[task] = cells.identifier(row.get("group")) or group
            tags[task] = cells.tags(cells.first_of(row, TAG_COLUMNS))
            arm = arms[cells.identifier(cells.first_of(row, ARM_COLUMNS))] or name
            if "" in arms and len(arms) > 1:
                raise ValueError("some rows name an arm, and others do not")
            check = checks[cells.identifier(row.get("check"))]
            key = arm, check or ("passed" if "passed" in row else "score"), judge_in(row)
            drawn[task, *key] += 1
            sample = _sample(row, drawn[task, *key])
            reading.claim((task, sample, *key), "this answer is already graded")
            grade, texts = _grade(row, task, sample, threshold, is_mt_bench), _texts(row)
            if any(texts):  # the answer or the reason may repeat a secret, with no name
                reason, texts = redacted_reply((grade.reason, texts), texts)
                grade = grade._replace(reason=reason)
            if texts.first and is_system_error(texts.first, texts.question, texts.reference):
                grade = RecordedGrade(task, sample, None, None, "its answer is a system's error")
            elif grade.passed is None:
                grade = grade._replace(reason="its row has no result")
            elif says_cut_off(row) or any(map(lacks_content, texts)):
                grade = grade._replace(doubt="cut off" if says_cut_off(row) else "not shown")
            graded[key].append(grade)
            if texts.question:
                tasks[task] = Task(id=task, question=texts.question, reference=texts.reference)
                others = () if is_mt_bench else filter(may_be_an_input, row.keys() - GRADE_FIELDS)
                keys[task] = copy_key(texts.question, texts.reference, *inputs_in(row, others))
            if texts.first:
                answers.append(Answer(task=task, arm=arm, sample=sample, answer=texts.first))
        if threshold is not None and not has_scores:
            raise ValueError("it has no 'score' column for --threshold to apply to")
        columns = _by_arm_and_check(graded, only, len(groups), is_mt_bench)
    joined, removed = groups_of_copies(keys, groups)
    notes = note_on_copies(removed)
    return RecordedGrades(groups | joined, list(tags.values()), columns, tasks, answers, notes)


def _sample(row: Cells, occurrence: int) -> int:
    """Return the row's sample. A row that names none is its task's next one."""
    given = cells.count(row.get("sample"), "sample")
    if not 1 <= (sample := occurrence if given is None else given) <= _MOST_SAMPLES:
        raise ValueError(f"a task may have {_MOST_SAMPLES:,} samples, and they count from 1")
    return sample


def _grade(
    row: Cells, task: str, sample: int, threshold: float | None, is_mt_bench: bool
) -> RecordedGrade:
    passed, score = cells.flag(row.get("passed"), "passed"), cells.number(row.get("score"), "score")
    if is_mt_bench and not _MT_BENCH_SCALE[0] <= (score or 0) <= _MT_BENCH_SCALE[1]:
        score = None  # FastChat writes -1 for a judgment that it could not read
    if score is not None and threshold is not None:
        passed = score >= threshold
    elif score is not None and "passed" not in row:
        raise ValueError(
            "the file has scores, so add --threshold with the lowest score that passes"
        )
    reason = cells.first_of(row, ("reasoning", "reason", "judgment"))
    return RecordedGrade(task, sample, passed, score, cells.text(reason))


def _texts(row: Cells) -> PairTexts:
    """Return the row's question, its reference and, as `first`, its answer, where it has them."""
    texts = pair_texts(row.get("question"), row.get("answer"), None, row.get("reference"))
    return texts or quoted_answer(row.get("user_prompt"))


def _by_arm_and_check(
    graded: dict[tuple[str, str, str], list[RecordedGrade]],
    only: str | None,
    tasks: int,
    is_mt_bench: bool,
) -> dict[tuple[str, str], RecordedCheck]:
    """Return each chosen arm's grades on each check. Each of several judges has its own checks."""
    arms = list(dict.fromkeys(arm for arm, _, _ in graded))
    checks = dict.fromkeys((check, judge) for _, check, judge in graded)
    if only is not None:
        if only not in arms:
            raise ValueError(f"it has no arm '{only}'. Choose from: {', '.join(arms)}")
        arms = [only]
    if len(arms) * len(checks) * tasks > _MOST_CELLS:
        raise ValueError("it has too many arms and checks for so many tasks")
    found, has_several_judges = {}, len({judge for _, judge in checks}) > 1
    for check, judge in checks:
        by_arm = {arm: graded.get((arm, check, judge), []) for arm in arms}
        scores = [each.score for own in by_arm.values() for each in own if each.score is not None]
        seen = (min(0, *scores), max(1, *scores)) if scores else None
        for arm, own in by_arm.items():
            found[arm, f"{check} ({judge})" if has_several_judges else check] = RecordedCheck(
                grades=own,
                scale=_MT_BENCH_SCALE if is_mt_bench else seen,
                graders=[judge] if own and judge != "judge" else [],
            )
    return found

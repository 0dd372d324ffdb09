"""Turns the grades of a run or of a file into observations, with people's labels beside them."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from judge.analysis.observations.damage import DamageFinder
from judge.analysis.observations.table import Observations, Sampling, Status
from judge.readers.grades import RecordedGrades
from judge.readers.labels.files import LabelFiles
from judge.readers.labels.matching import Answers, LabelledItem, match_labels
from judge.readers.run_folder import RunFolder
from judge.records.grades import CodeGrades, GradeRecord
from judge.records.labels import Label
from judge.records.tasks import Task
from judge.records.units import numbered, unit_of
from judge.stats.decision import MAX_LOST_SHARE
from judge.stats.intervals import Bounds, Floats
from judge.stats.position import Codes
from judge.stats.stopping import Stop
from judge.study.lineage import other_models
from judge.study.rubric import Rubric
from synthesis.core.outputs import DECLINED, Answer

_NOT_ANSWERED = 'the grader said "does not apply", which needs `may_not_apply: true` on the check'


class Grades:
    """One arm's grades on one check, with a row for each answer, in the order of task and sample.

    Every row begins as lost, so an answer that was never graded cannot help a claim.
    """

    def __init__(self, jobs: Mapping[str, Codes], sampling: Sampling) -> None:
        size = len(jobs["task"])
        self.doubts: dict[int, str] = {}
        values, status = np.full(size, np.nan), np.full(size, Status.LOST, np.int8)
        self.passes = Observations(
            jobs, values, status, self.doubts, sampling=sampling, counts_passes=True
        )
        """1 for each answer that passed, and 0 for each that failed."""
        self.tasks, self.samples = jobs["task"], jobs["sample"]
        self.reasons: dict[int, str] = {}
        """By row, why an answer did not pass."""
        self.causes: dict[int, str] = {}
        """By row, the kind of failure that left an answer with no grade."""
        self.scores: dict[int, float] = {}
        self.scale: Bounds | None = None
        self.graders: list[str] = []
        """The names of the model that graded. Empty for code."""
        self.labels: dict[int, LabelledItem] = {}
        self.lacks_references = False
        """Whether the check reads the reference, and many tasks have none for no stated reason."""

    @cached_property
    def _starts(self) -> Codes:
        """The first row of each task, and then the number of rows."""
        return self.tasks.searchsorted(np.arange(self.tasks.max(initial=-1) + 2))

    def rows_of(self, task: int) -> range:
        """Return the rows of the answers to the task with this number."""
        return range(self._starts.item(task), self._starts.item(task + 1))

    def row(self, task: int, sample: int) -> int:
        """Return the row of one answer."""
        rows = self.rows_of(task)
        return bisect_left(self.samples, sample, rows.start, rows.stop)

    def record(self, rows: int | list[int], passed: bool | None, is_excused: bool = False) -> None:
        """Give these rows a grade. None means that the check does not apply.

        `is_excused` means that a grader said so, as opposed to the task lacking what is checked.
        """
        no_value = Status.EXCUSED if is_excused else Status.NOT_APPLICABLE
        self.passes.values[rows] = np.nan if passed is None else passed
        self.passes.status[rows] = no_value if passed is None else Status.OBSERVED

    def lose(self, row: int, cause: str, detail: str | None = None) -> None:
        """Record why an answer has no grade."""
        self.passes.values[row], self.passes.status[row] = np.nan, Status.LOST
        self.causes[row], self.reasons[row] = cause, f"{cause}: {detail}" if detail else cause

    def count(self, status: Status) -> int:
        """Return the number of answers with this status."""
        return int((self.passes.status == status).sum())

    def ungraded(self) -> dict[str, int]:
        """Return the number of answers with no grade, by cause."""
        causes = Counter(self.causes.values())
        causes["not graded"] += self.count(Status.LOST) - len(self.causes)
        return {cause: count for cause, count in sorted(causes.items()) if count}

    def observed(self, by_row: Mapping[int, float | None]) -> Observations:
        """Return another quantity that is known for some of the same answers."""
        values: Floats = np.full(len(self.tasks), np.nan)
        values[list(by_row)] = np.array(list(by_row.values()), float)
        return self.passes.with_values(values)

    @property
    def passes_by_labels(self) -> Observations:
        """1 where people passed an answer, 0 where they failed it, and 0.5 for a split."""
        return self.observed({row: each.label.share for row, each in self.labels.items()})


@dataclass(frozen=True)
class GradeTable:
    """All the grades of a run or of a file. A task's number is its place in `ids`."""

    ids: Sequence[str]
    tags: Sequence[tuple[str, ...]]
    grades: Mapping[str, Mapping[str, Grades]]
    """By arm, then by check."""
    authors: Mapping[str, Sequence[str]]
    tasks: Mapping[str, Task]
    """The tasks by id. Like `answers`, empty for a file of grades that has no texts."""
    answers: Mapping[tuple[object, ...], Answer]
    alpha: float = 0.05
    has_stopped: bool = False
    """Whether the study stopped early, so that these are not all of its tasks."""
    notes: list[str] = field(default_factory=list)

    @cached_property
    def numbers(self) -> dict[str, int]:
        """By id, each task's number."""
        return {key: number for number, key in enumerate(self.ids)}

    @cached_property
    def tagged(self) -> dict[str, list[int]]:
        """By tag, the numbers of its tasks."""
        found: dict[str, list[int]] = {}
        for number, tags in enumerate(self.tags):
            for tag in tags:
                found.setdefault(tag, []).append(number)
        return dict(sorted(found.items()))

    def each(self) -> Iterator[tuple[str, str, Grades]]:
        """Yield each arm and check, with its grades."""
        for arm, checks in self.grades.items():
            yield from ((arm, check, grades) for check, grades in checks.items())

    def add_labels(self, files: LabelFiles) -> None:
        """Put people's labels beside the grades of the same answers. Raises InputError."""

        def samples_of(label: Label) -> list[int]:
            grades, task = self.grades[label.arms[0]][label.check], self.numbers.get(label.task)
            return [] if task is None else grades.samples[grades.rows_of(task)].tolist()

        arms, answers = list(self.grades), Answers(self.tasks, self.answers)
        found, notes = match_labels(files, arms, list(self.grades[arms[0]]), samples_of, [answers])
        for labelled in found:
            label = labelled.label
            grades = self.grades[label.arms[0]][label.check]
            grades.labels[grades.row(self.numbers[label.task], label.sample or 1)] = labelled
        self.notes.extend(notes)


def _jobs(units: Codes, answers: ArrayLike) -> dict[str, Codes]:
    """Return the job columns for these answers, each given as a task's number and a sample."""
    tasks, samples = np.asarray(answers, np.int64).reshape(-1, 2).T.copy()
    return {"unit": units[tasks], "task": tasks, "sample": samples}


def grades_of_file(recorded: RecordedGrades) -> GradeTable:
    """Return the grades that another tool recorded."""
    numbers = {key: number for number, key in enumerate(recorded.groups)}
    units = np.array(numbered(unit_of(*each) for each in recorded.groups.items()))
    found: dict[str, dict[str, Grades]] = {}
    for (arm, check), column in recorded.columns.items():
        given = {(numbers[each.task], each.sample): each for each in column.grades}
        absent = set(numbers.values()) - {task for task, _ in given}
        answers = sorted([*given, *((task, 1) for task in absent)])
        grades = found.setdefault(arm, {})[check] = Grades(_jobs(units, answers), Sampling())
        grades.scale, grades.graders = column.scale, column.graders
        for row, grade in enumerate(map(given.get, answers)):
            if grade is None:
                grades.lose(row, "missing", "the file has no row for it")
            elif grade.passed is None:
                grades.lose(row, "no grade", grade.reason)
            else:
                grades.record(row, grade.passed)
                grades.reasons |= {row: grade.reason} if grade.reason and not grade.passed else {}
            if grade and grade.passed is not None and grade.doubt:
                grades.doubts[row] = grade.doubt
            if grade and grade.score is not None:
                grades.scores[row] = grade.score
    texts: dict[tuple[object, ...], Answer] = {each.key: each for each in recorded.answers}
    authors = {arm: [arm] for arm in found}
    table = GradeTable(list(numbers), recorded.tags, found, authors, recorded.tasks, texts)
    return replace(table, notes=list(recorded.notes))


def grades_of_run(run: RunFolder, tag: str | None = None, task: str | None = None) -> GradeTable:
    """Return the grades of every planned answer, or of those to one tag's tasks or to one task.

    A task that was left out for lack of an answer keeps a row, so that no claim can overlook it.
    """
    ids = [t.id for t in run.tasks.values() if tag in (None, *t.tags) and task in (None, t.id)]
    one_sided = () if tag or task else run.manifest.one_sided.values()
    return grades_on(run, [*ids, *dict.fromkeys(key for keys in one_sided for key in keys)])


def grades_on(
    run: RunFolder,
    ids: Sequence[str],
    stops: Mapping[str, Stop] | None = None,
    has_stopped: bool = False,
) -> GradeTable:
    """Return a run's grades on these tasks, some of which may have been left out.

    `stops` says, for each check on which the study could stop, how it ended. The tasks must then be
    in the order in which they were taken.
    """
    study, tasks = run.study, [run.tasks.get(key) for key in ids]
    groups = (task.group if task else None for task in tasks)
    units = np.array(numbered(map(unit_of, ids, groups)), np.int64)
    sampling = Sampling(
        study.decision.alpha,
        study.seed,
        next((stop.for_other_values for stop in (stops or {}).values()), None),
        has_narrow_corrections=run.manifest.has_narrow_corrections,
    )
    own = {check: replace(sampling, stop=stop) for check, stop in (stops or {}).items()}
    by_arm = {}
    for arm in study.arms:
        answers = np.mgrid[: len(ids), 1 : study.samples_of(arm) + 1].transpose(1, 2, 0)
        jobs = _jobs(units, answers)
        by_arm[arm] = {n: Grades(jobs, own.get(n, sampling)) for n in study.checks}
    found = GradeTable(
        ids=ids,
        tags=[task.tags if task else () for task in tasks],
        grades=by_arm,
        authors={arm: [*run.served_authors(arm), *run.served_users] for arm in study.arms},
        tasks=run.tasks,
        answers=run.answers.latest,
        alpha=sampling.alpha,
        has_stopped=has_stopped,
    )
    left_out = [number for number, task in enumerate(tasks) if task is None]
    for _, check, grades in found.each():
        if (spec := study.checks[check]).needs_a_model and study.grading_judge:
            grades.graders = [study.grading_judge.name]
            grades.scale = spec.rubric.bounds if isinstance(spec.rubric, Rubric) else (0, 1)
        grades.lacks_references = spec.column == "reference" and _lack_references(run)
        for row in (row for task in left_out for row in grades.rows_of(task)):
            grades.lose(row, "left out", "a file has no answer to it")
    for batch in run.code_grades:
        _add_code_grades(found, batch, study.samples_of(batch.arm))
    for record in run.grades.latest.values():
        if record.task in found.numbers:
            _add_record(found, record, study.checks[record.check].may_not_apply)
    _mark_other_graders(found, run)
    _add_answers_own_faults(found, run)
    return found


def _lack_references(run: RunFolder) -> bool:
    """Return whether many tasks have no reference. A tag of their own explains them."""
    lacking = [task for task in run.tasks.values() if not task.reference]
    if len(lacking) <= (most := MAX_LOST_SHARE * len(run.tasks)):
        return False
    usual = {tag for task in run.tasks.values() if task.reference for tag in task.tags}
    return sum(usual.issuperset(task.tags) for task in lacking) > most


def _add_code_grades(found: GradeTable, batch: CodeGrades, samples: int) -> None:
    grades, numbers = found.grades[batch.arm][batch.check], found.numbers

    def rows_of(ids: Sequence[str] | Mapping[str, object]) -> dict[str, int]:
        return {key: numbers[key] * samples + batch.sample - 1 for key in ids if key in numbers}

    failed = rows_of(batch.failed)
    grades.record(list(rows_of(batch.passed).values()), True)
    grades.record(list(failed.values()), False)
    grades.record(list(rows_of(batch.not_applicable).values()), None)
    grades.reasons |= {row: batch.failed[key] for key, row in failed.items()}
    for key, row in rows_of(batch.errors).items():
        failure, detail = batch.errors[key]
        grades.lose(row, f"check {failure}", detail)


def _add_record(found: GradeTable, record: GradeRecord, may_not_apply: bool) -> None:
    grades = found.grades[record.arm][record.check]
    row = grades.row(found.numbers[record.task], record.sample)
    if record.failure:
        grades.lose(row, f"check {record.failure}", record.detail)
        return
    if record.is_excused and not may_not_apply:
        grades.lose(row, "not answered", _NOT_ANSWERED)
        return
    grades.record(row, record.passed, record.is_excused)
    if record.reasoning and not record.passed:
        grades.reasons[row] = record.reasoning
    if record.score is not None:
        grades.scores[row] = record.score
    if record.damage:
        grades.doubts[row] = record.damage
    served = record.call and record.call.served
    if grades.graders and served and served not in grades.graders:
        grades.graders.append(served)


def _mark_other_graders(found: GradeTable, run: RunFolder) -> None:
    """Mark each grade that another model gave than the grader that was asked for."""
    checks, grader = run.study.checks, run.study.grading_judge
    served = [
        (each, each.call.served)
        for each in run.grades.latest.values()
        if each.call and each.call.served and checks[each.check].needs_a_model
    ]
    others = other_models(grader.name, {name for _, name in served}) if grader and served else ()
    for record, name in served:
        if name in others and record.task in found.numbers:
            grades = found.grades[record.arm][record.check]
            row = grades.row(found.numbers[record.task], record.sample)
            if row not in grades.causes:
                grades.doubts[row] = "another grader"


def _add_answers_own_faults(found: GradeTable, run: RunFolder) -> None:
    """Lose the rows of the answers that failed, and mark those of the answers that are in doubt."""
    damage, checks = DamageFinder(run), run.study.checks
    may_be_stale = {name for name, arm in run.study.arms.items() if arm.may_change}
    is_shown_to_a_model = any(spec.needs_a_model for spec in checks.values())

    def doubt_about(answer: Answer) -> str | None:
        if answer.arm in may_be_stale and damage.is_stale(answer):
            return "stale"
        if answer.key in damage.answers_by_other_models:
            return "another author"
        return "cut off" if answer.cut_off else "errored" if damage.is_an_error(answer) else None

    for answer in run.answers.latest.values():
        doubt = doubt_about(answer)
        is_partial = is_shown_to_a_model and damage.of_answer(answer) == "not_shown"
        if not (answer.failure or doubt or is_partial) or answer.task not in found.numbers:
            continue
        for check, grades in found.grades[answer.arm].items():
            row = grades.row(found.numbers[answer.task], answer.sample)
            if answer.failure == DECLINED:
                grades.lose(row, DECLINED)
            elif answer.failure:
                grades.lose(row, f"answer {answer.failure}", answer.detail)
            elif row not in grades.causes and (doubt or checks[check].needs_a_model):
                grades.doubts[row] = doubt or "not shown"

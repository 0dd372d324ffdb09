"""Watches the grader of one check: the answers that are frozen, their folder, and the test."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import BeforeValidator

from judge.analysis.observations.grades import grades_of_run
from judge.assessors.checks.asking import ModelGrader, build_grader
from judge.assessors.showing import CheckShowing
from judge.readers.labels.files import Labels, read_labels
from judge.readers.run_folder import RunFolder
from judge.readers.study.loading import load_code
from judge.records.jobs import AnswerKey, Job
from judge.records.manifest import ReasonField
from judge.records.migrate import check_of_today
from judge.records.tasks import Task
from judge.records.units import numbered
from judge.results.drift import Drift, Moved
from judge.run.assessments import ShownAnswer, grade_on, shown_answer
from judge.stats.intervals import Floats
from judge.study.checks import CheckSpec
from judge.study.judges import JudgeEntry
from judge.workflows.drift.conclusion import Findings, conclude_on
from judge.workflows.drift.measures import FAILED, Aligned
from judge.workflows.drift.store import (
    ANSWERS_FORMAT,
    DEFAULT_REPEATS,
    Anchor,
    DriftFolder,
    Entry,
    RepeatedGrade,
    Setup,
    Source,
)
from synthesis.core.errors import InputError
from synthesis.core.hashing import digest
from synthesis.core.response import Response
from synthesis.llm.client import Client

_OUTCOMES = {True: 1.0, False: -1.0, None: 0.0}
_WORDS = {1.0: "pass", -1.0: "fail", 0.0: "does not apply", FAILED: "no grade"}


class AnswerAnchor(Anchor):
    """One answer, exactly as the grader saw it."""

    arm: str
    given: Task
    response: Response

    @property
    def key(self) -> AnswerKey:
        return self.task, self.arm, self.sample

    @property
    def orders(self) -> list[tuple[str, str]]:
        return [(self.arm, "")]

    @property
    def content(self) -> str:
        """The hash of what was graded, whichever arm and sample it came from."""
        return digest([self.task, self.task_text, self.response])


class AnswerSetup(Setup):
    """The setup.json of a folder that watches a grader."""

    format: int = ANSWERS_FORMAT
    check: str
    spec: Annotated[CheckSpec, BeforeValidator(check_of_today)]
    alpha: float
    reason_field: ReasonField = "reasoning"
    """Every round asks for the field that the run asked for, as another could look like drift."""


def watched_check(run: RunFolder, name: str | None) -> str:
    """Return the named check, or the only one that can drift. Raises InputError."""
    names = run.study.paid_checks
    if not names:
        raise InputError(
            f"{run.path}: neither a model nor your own code grades a check of this run, so no "
            "grader can drift."
        )
    if name not in names and (name or len(names) > 1):
        raise InputError(f"{run.path}: choose a --check to watch from: {', '.join(names)}.")
    return name or names[0]


def grader_of(run: RunFolder, check: str) -> JudgeEntry:
    """Return who grades a check. What was fitted to a judge applies to pairs alone."""
    spec, judge = run.study.checks[check], run.study.grading_judge
    if spec.callable or judge is None:
        return JudgeEntry(name=spec.callable, callable=spec.callable)
    return judge.model_copy(update={"fitted": None})


def graded_answers(
    run: RunFolder, check: str, labels: Labels | None
) -> list[tuple[AnswerAnchor, RepeatedGrade]]:
    """Return each distinct answer that the grader was asked about, with its grade.

    Equal answers to a task share one grade through the cache, so they count once.
    """
    found = grades_of_run(run)
    if files := read_labels(labels):
        found.add_labels(files)
    spec, judge = run.study.checks[check], grader_of(run, check).name
    showing = CheckShowing(run, spec)
    distinct: dict[str, tuple[AnswerAnchor, RepeatedGrade]] = {}
    for _, answer in sorted(run.answers.latest.items()):
        record = run.grades.latest.get(Job.on_answer(answer.key, check))
        if record is None or not (record.call or record.failure):
            continue
        task, response, _ = shown_answer(spec, answer, run, showing)
        grades = found.grades[answer.arm][check]
        labelled = grades.labels.get(grades.row(found.numbers[task.id], answer.sample))
        label = labelled.label.share if labelled else None
        anchor = AnswerAnchor(
            task=task.id,
            arm=answer.arm,
            sample=answer.sample,
            group=task.group,
            task_text=showing.task_text(task),
            given=task,
            response=response,
            label=None if label == 0.5 else label,
        )
        grade = RepeatedGrade(**dict(record), judge=judge, repeat=1)
        first, _ = distinct.setdefault(anchor.content, (anchor, grade))
        first.label = anchor.label if first.label is None else first.label
    return list(distinct.values())


def answers_of(
    run: RunFolder, check: str | None, labels: Labels | None, repeats: int | None
) -> Source[RepeatedGrade]:
    """Return the answers that one check graded, with those grades as the first repeat."""
    check = watched_check(run, check)
    if not (graded := graded_answers(run, check, labels)):
        raise InputError(f"{run.path}: {check} graded no answer, so there is nothing to anchor.")
    setup = answer_setup(run, check, DEFAULT_REPEATS if repeats is None else repeats)
    grades = {grade.key: grade for _, grade in graded}
    return Source(setup, grader_of(run, check), [anchor for anchor, _ in graded], grades.get)


def answer_setup(run: RunFolder, check: str, repeats: int) -> AnswerSetup:
    """Return all that a later round needs of the run, apart from the anchors."""
    study = run.study
    return AnswerSetup(
        name=study.name,
        repeats=repeats,
        concurrency=study.limits.concurrency,
        timeout_s=study.limits.timeout_s,
        check=check,
        spec=study.checks[check],
        alpha=study.decision.alpha,
        reason_field=run.manifest.reason_field,
    )


class AnswerFolder(DriftFolder[RepeatedGrade]):
    """Has each anchor graded as the run that it comes from graded it."""

    record_kind = RepeatedGrade
    setup: AnswerSetup
    anchors: list[AnswerAnchor]

    def __init__(self, path: Path) -> None:
        super().__init__(path, AnswerSetup, AnswerAnchor)
        self.graded_check = self.setup.check
        self._texts = {digest(anchor.given): anchor.task_text for anchor in self.anchors}

    def _task_text(self, task: Task) -> str:
        return self._texts[digest(task)]

    def prompt_hash(self, model: JudgeEntry) -> str | None:
        if model.callable:
            return None
        grader = ModelGrader(self.setup.spec, model, self._task_text, self.setup.reason_field)
        request = grader.request(self.anchors[0].given, self.anchors[0].response)
        return digest([request.messages] if request else [])

    def assessor(
        self, model: JudgeEntry, client: Client
    ) -> Callable[[Job], Awaitable[RepeatedGrade]]:
        anchors: dict[Job, AnswerAnchor] = self.jobs(model.name)
        code = {model.callable: load_code(model.callable, Path())} if model.callable else {}
        spec, field = self.setup.spec, self.setup.reason_field
        grader = build_grader(spec, model, self._task_text, client, code, field)

        async def grade(job: Job) -> RepeatedGrade:
            anchor = anchors[job]
            found = await grade_on(job, grader, ShownAnswer(anchor.given, anchor.response), job)
            return RepeatedGrade(**dict(found), judge=model.name, repeat=job.repeat)

        return grade

    def drift(self, baseline: Entry, later: Entry, changes: list[str], number: int) -> Drift:
        if later.prompt != baseline.prompt:
            changes.append("This release of blind-judge words the grader's prompt differently.")
        before, after = self.records(baseline.round), self.records(later.round)
        return build_grade_drift(self.setup, self.anchors, before, after, changes, number)


def build_grade_drift(
    setup: AnswerSetup,
    anchors: Sequence[AnswerAnchor],
    old: Sequence[RepeatedGrade],
    new: Sequence[RepeatedGrade],
    setup_changes: Sequence[str] = (),
    number: int | None = None,
    notes: Sequence[str] = (),
) -> Drift:
    """Return whether a grader's `new` grades differ from its `old` ones by more than noise."""
    in_both = set.intersection(*({_answer(grade) for grade in side} for side in (old, new)))
    if not (shared := [anchor for anchor in anchors if anchor.key in in_both]):
        problem = "No answer was graded afresh at both times. Drift needs the same answers in both."
        raise InputError(" ".join([problem, *notes]))
    aligned = _lined_up(shared, old, new)
    scores = [grade.score for grade in (*old, *new) if grade.score is not None]
    spans = {"score_level": max([1, *scores]) - min([0, *scores])}
    found = Findings(
        name=setup.name,
        aligned=aligned,
        shifts=aligned.shifts(_measures(aligned, shared), spans, setup.alpha),
        moved=[
            Moved(task=shared[row].task, first=shared[row].arm, second=None, old=was, new=now)
            for row in aligned.changed_rows()
            for was, now in [aligned.in_words(row, _WORDS)]
        ],
        # The score of a yes-or-no question is a token's probability.
        from_logprobs=["score_level"] if setup.spec.ask else [],
        served=(_served(old), _served(new)),
        setup_changes=setup_changes,
        notes=notes,
        graded_check=setup.check,
    )
    return conclude_on(found, setup.alpha, number)


def _answer(grade: RepeatedGrade) -> AnswerKey:
    return grade.task, grade.arm, grade.sample


def _lined_up(
    anchors: Sequence[AnswerAnchor], old: Sequence[RepeatedGrade], new: Sequence[RepeatedGrade]
) -> Aligned:
    """Return a row for each answer, with its old grades and then its new ones."""
    rows = {anchor.key: row for row, anchor in enumerate(anchors)}
    calls = [
        (rows[key], is_new, FAILED if grade.failure else _OUTCOMES[grade.passed], grade.score)
        for is_new, grades in ((False, old), (True, new))
        for grade in sorted(grades, key=lambda each: each.repeat)
        if (key := _answer(grade)) in rows
    ]
    table = pd.DataFrame(calls, columns=["row", "is_new", "outcome", "level"])
    prompts = pd.DataFrame({"unit": numbered(anchor.unit for anchor in anchors)})
    return Aligned.of(prompts, table.astype({"level": float}), ["outcome", "level"])


def _measures(aligned: Aligned, anchors: Sequence[AnswerAnchor]) -> dict[str, Floats]:
    decided = aligned.decided
    passed = np.where(np.abs(decided) == 1, decided == 1, np.nan)
    labels = np.array([anchor.label for anchor in anchors], dtype=float)
    return {
        "pass_rate": passed,
        "score_level": aligned.columns["level"],
        "not_applicable": 1 - np.abs(decided),
        "failures": aligned.failures,
        "accuracy": 1 - np.abs(passed - labels[:, None]),
    }


def _served(grades: Iterable[RepeatedGrade]) -> list[str]:
    calls = ((grade.judge, grade.call) for grade in grades if not grade.failure)
    return sorted({(call and call.served) or judge for judge, call in calls})

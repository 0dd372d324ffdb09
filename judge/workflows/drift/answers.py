"""Watches the grader of one check: the answers that are frozen, their folder, and the test."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Sequence
from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd

from judge.analysis.observations.grades import grades_of_run
from judge.assessors.checks.kinds import RepeatableGrader, build_grader
from judge.assessors.showing import CheckShowing
from judge.readers.labels.files import Labels, read_labels
from judge.readers.run_folder import RunFolder
from judge.readers.study.inputs import load_code
from judge.records.jobs import Job
from judge.records.journal import read_document, read_lines
from judge.records.manifest import ReasonField
from judge.records.tasks import Task
from judge.records.units import numbered
from judge.results.drift import Baseline, Drift, Moved
from judge.run.assessments import ShownAnswer, grade_on, shown_answer
from judge.stats.intervals import Floats
from judge.study.checks import CheckSpec
from judge.study.judges import JudgeEntry
from judge.workflows.drift.conclusion import Findings, conclude_on, served_changes
from judge.workflows.drift.measures import FAILED, Aligned, changed_rows, shifts_in
from judge.workflows.drift.permutation import Layout, alpha_for_check
from judge.workflows.drift.store import (
    ANCHORS,
    ANSWERS_FORMAT,
    SETUP,
    Anchor,
    DriftFolder,
    Entry,
    RepeatedGrade,
    Setup,
)
from synthesis.core.errors import InputError
from synthesis.core.event_loop import wait_for
from synthesis.core.hashing import digest
from synthesis.core.models import Call, Reply, Request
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
    def key(self) -> tuple[str, str, int]:
        return self.task, self.arm, self.sample

    @property
    def content(self) -> str:
        """The hash of what was graded, whichever arm and sample it came from."""
        return digest([self.task, self.task_text, self.response])


class AnswerSetup(Setup):
    """The setup.json of a folder that watches a grader."""

    format: int = ANSWERS_FORMAT
    check: str
    spec: CheckSpec
    alpha: float
    reason_field: ReasonField = "reasoning"
    """Every round asks for the field that the run asked for. Another could look like drift."""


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

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.setup = read_document(path / SETUP, AnswerSetup, ANSWERS_FORMAT)
        self.anchors = read_lines(path / ANCHORS, AnswerAnchor)[0]

    def jobs(self, judge: str) -> list[Job]:
        check, repeats = self.setup.check, range(1, self.setup.repeats + 1)
        return [Job.on_answer(each.key, check, n) for each in self.anchors for n in repeats]

    def replaced(self, model: JudgeEntry, name: str | None, api_base: str | None) -> JudgeEntry:
        if model.callable and (name or api_base):
            raise InputError(f"Your own code grades {self.setup.check}. No model can replace it.")
        return model.replaced(name, api_base)

    def prompt_hash(self, model: JudgeEntry) -> str | None:
        if model.callable:
            return None
        listener, anchor = _Listener(), self.anchors[0]
        wait_for(self._grader(model, cast(Client, listener)).grade(anchor.given, anchor.response))
        return digest([request.messages for request in listener.requests])

    def _grader(self, model: JudgeEntry, client: Client) -> RepeatableGrader:
        texts = {digest(anchor.given): anchor.task_text for anchor in self.anchors}
        code = {model.callable: load_code(model.callable, Path())} if model.callable else {}
        spec, field = self.setup.spec, self.setup.reason_field
        return build_grader(spec, model, lambda task: texts[digest(task)], client, code, field)

    def assessor(
        self, model: JudgeEntry, client: Client
    ) -> Callable[[Job], Awaitable[RepeatedGrade]]:
        grader, anchors = self._grader(model, client), {each.key: each for each in self.anchors}

        async def grade(job: Job) -> RepeatedGrade:
            anchor = anchors[job.task, job.first, job.sample]
            found = await grade_on(job, grader, ShownAnswer(anchor.given, anchor.response), job)
            return RepeatedGrade(**dict(found), judge=model.name, repeat=job.repeat)

        return grade

    def drift(self, baseline: Entry, later: Entry, changes: list[str], check: int) -> Drift:
        if later.prompt != baseline.prompt:
            changes.append("This release of blind-judge words the grader's prompt differently.")
        before, after = self.records(baseline.round), self.records(later.round)
        return build_grade_drift(self.setup, self.anchors, before, after, changes, check)

    def describe_baseline(self) -> Baseline:
        return Baseline(
            judge=self.since_baseline()[0].judge.name,
            graded_check=self.setup.check,
            anchors=len(self.anchors),
            labelled=sum(anchor.label is not None for anchor in self.anchors),
            repeats=self.setup.repeats,
            calls_per_check=self.setup.repeats * len(self.anchors),
        )


class _Listener:
    """Stands in for a Client, and notes each request without sending it."""

    def __init__(self) -> None:
        self.requests: list[Request] = []

    async def structured(self, request: Request, shape: object = None) -> Reply[None]:
        self.requests.append(request)
        return Reply(None, Call(model=request.model.name), "not_sent")

    first_token = structured


def build_grade_drift(
    setup: AnswerSetup,
    anchors: Sequence[AnswerAnchor],
    old: Sequence[RepeatedGrade],
    new: Sequence[RepeatedGrade],
    setup_changes: Sequence[str] = (),
    check: int | None = None,
    notes: Sequence[str] = (),
) -> Drift:
    """Return whether a grader's `new` grades differ from its `old` ones by more than noise."""
    before, after = _by_answer(old), _by_answer(new)
    if not (shared := [each for each in anchors if before[each.key] and after[each.key]]):
        problem = "No answer was graded afresh at both times. Drift needs the same answers in both."
        raise InputError(" ".join([problem, *notes]))
    aligned = _lined_up(shared, [(before[each.key], after[each.key]) for each in shared])
    scores = [grade.score for grade in (*old, *new) if grade.score is not None]
    spans = {"score_level": max([1, *scores]) - min([0, *scores])}
    found = Findings(
        name=setup.name,
        aligned=aligned,
        shifts=shifts_in(aligned, _measures(aligned, shared), spans, setup.alpha),
        moved=[
            Moved(task=shared[row].task, first=shared[row].arm, second=None, old=was, new=now)
            for row in changed_rows(aligned)
            for was, now in [aligned.in_words(row, _WORDS)]
        ],
        # The score of a yes-or-no question is a token's probability.
        from_logprobs=["score_level"] if setup.spec.ask else [],
        setup_changes=[*served_changes(_served(old), _served(new)), *setup_changes],
        notes=list(notes),
        graded_check=setup.check,
    )
    return conclude_on(found, alpha_for_check(check, setup.alpha) if check else setup.alpha, check)


def _by_answer(grades: Iterable[RepeatedGrade]) -> dict[tuple[str, str, int], list[RepeatedGrade]]:
    found = defaultdict(list)
    for grade in sorted(grades, key=lambda each: each.repeat):
        found[grade.task, grade.arm, grade.sample].append(grade)
    return found


def _lined_up(
    anchors: Sequence[AnswerAnchor], rows: Sequence[tuple[list[RepeatedGrade], list[RepeatedGrade]]]
) -> Aligned:
    """Return a row for each answer, with its old grades and then its new ones."""
    units = np.array(numbered(anchor.unit for anchor in anchors))
    old, new = np.array([[len(side) for side in row] for row in rows]).T
    # Only repeats that an answer has can be dealt, so a unit is split where its counts differ.
    kinds, strata = np.unique([units, old, new], axis=1, return_inverse=True)
    outcomes, scores = np.full((2, len(rows), (old + new).max()), np.nan)
    for row, (before, after) in enumerate(rows):
        for column, grade in enumerate([*before, *after]):
            outcomes[row, column] = FAILED if grade.failure else _OUTCOMES[grade.passed]
            scores[row, column] = np.nan if grade.score is None else grade.score
    layout = Layout(strata.ravel(), kinds[1], kinds[2])
    return Aligned(pd.DataFrame({"unit": units}), layout, {"outcome": outcomes, "level": scores})


def _measures(aligned: Aligned, anchors: Sequence[AnswerAnchor]) -> dict[str, Floats]:
    outcomes = aligned.outcomes
    passed = np.where(np.abs(outcomes) == 1, outcomes == 1, np.nan)
    labels = np.array([anchor.label for anchor in anchors], dtype=float)
    return {
        "pass_rate": passed,
        "score_level": aligned.columns["level"],
        "not_applicable": np.where(np.abs(outcomes) <= 1, outcomes == 0, np.nan),
        "failures": np.where(np.isnan(outcomes), np.nan, outcomes == FAILED),
        "accuracy": 1 - np.abs(passed - labels[:, None]),
    }


def _served(grades: Iterable[RepeatedGrade]) -> list[str]:
    calls = ((grade.judge, grade.call) for grade in grades if not grade.failure)
    return sorted({(call and call.served) or judge for judge, call in calls})

"""The stage that grades each answer alone on the study's checks."""

from collections import Counter
from collections.abc import Collection, Sequence
from functools import partial

from judge.judges.checks.as_given import AsGiven
from judge.judges.checks.code import Case
from judge.judges.checks.kinds import build_code_grader, build_grader
from judge.judges.checks.showing import CheckShowing
from judge.judges.showing import Shown
from judge.readers.inputs import Inputs
from judge.readers.run_folder import RunFolder
from judge.records.grades import CodeGrades, GradeRecord
from judge.records.tasks import Task
from judge.run.work import Workers
from judge.study.checks import CheckSpec
from synthesis.errors import Halt
from synthesis.llm.client import Client
from synthesis.outputs import Answer
from synthesis.response import Response

_FAILURES_BEFORE_GIVING_UP = 50
_MOSTLY_ERASED = 1 / 4


class Grading:
    """Has a study's checks grade its answers. Only a model's view of an answer is blinded."""

    def __init__(self, inputs: Inputs, tasks: Sequence[Task], run: RunFolder) -> None:
        self._study, self._code, self._run = inputs.study, inputs.code, run
        self._ids = {task.id for task in tasks}
        self._has_answered = {each.check for each in run.grades.records if not each.failure}
        self._failures = Counter[str]()

    def focus(self, tasks: Collection[str]) -> None:
        """Limit the grading to the answers to these tasks."""
        self._ids = set(tasks)

    def pending(self) -> list[tuple[Answer, str]]:
        """Return each answer that the judge or the user's code has yet to grade, with the check."""
        run = self._run
        return [
            (answer, name)
            for name, spec in self._study.checks.items()
            if not spec.is_built_in_code
            for answer in run.answers.latest.values()
            if not answer.failure
            and answer.task in self._ids
            and not run.grades.is_done((*answer.key, name), run.began)
        ]

    async def grade(self, client: Client, workers: Workers) -> None:
        """Make the pending grades."""
        if not (jobs := self.pending()):
            return
        specs, judge = self._study.checks, self._study.grading_judge
        showings = {name: CheckShowing(self._run, spec) for name, spec in specs.items()}
        field = self._run.manifest.reason_field
        graders = {
            name: build_grader(spec, judge, showings[name].task_text, client, self._code, field)
            for name, spec in specs.items()
            if not spec.is_built_in_code
        }

        async def grade_one(job: tuple[Answer, str]) -> GradeRecord:
            answer, name = job
            task, response, damage = seen_by(specs[name], answer, self._run, showings[name])
            grade = await graders[name].grade(task, response, (task.id,))
            record = GradeRecord(
                **answer.model_dump(include={"task", "arm", "sample"}),
                **grade.model_dump(exclude={"claims"}),
                check=name,
                damage=damage,
            )
            self._record(record)
            return record

        # An answer that repeats another waits, and so gets that one's grade from the cache.
        # Otherwise the judge's noise could look like a regression.
        waves: dict[bool, list[tuple[Answer, str]]] = {False: [], True: []}
        seen = set()
        for answer, name in jobs:
            waves[(answer.task, answer.answer, name) in seen].append((answer, name))
            seen.add((answer.task, answer.answer, name))
        workers.at_most.setdefault("grading", len(jobs))
        for wave in filter(None, waves.values()):
            await workers.run("grading", wave, grade_one)

    def _record(self, record: GradeRecord) -> None:
        """Store a grade. A check that has never given a result is not paid for to the end."""
        self._run.grades.append(record)
        if not record.failure:
            self._has_answered.add(record.check)
        elif record.check not in self._has_answered:
            self._failures[record.check] += 1
            if (failures := self._failures[record.check]) >= _FAILURES_BEFORE_GIVING_UP:
                raise Halt(
                    f"The first {failures} calls of the check {record.check} all failed "
                    f"({record.failure}: {record.detail}).",
                    "Fix your function, then run the study again."
                    if self._study.checks[record.check].callable
                    else "Raise the judge's max_tokens if that ran out, or use a more capable one.",
                )

    def grade_by_code(self) -> None:
        """Run each built-in code check on all the answers, unless it has a result for them all."""
        run, specs = self._run, self._study.checks
        build = partial(build_code_grader, timeout_s=self._study.limits.timeout_s)
        graders = {
            name: AsGiven(spec, partial(build, spec), list(run.tasks.values()))
            for name, spec in specs.items()
            if spec.is_built_in_code
        }
        columns: dict[tuple[str, int], list[Answer]] = {}
        for answer in run.answers.latest.values() if graders else ():
            if not answer.failure:
                columns.setdefault((answer.arm, answer.sample), []).append(answer)
        known = {(each.arm, each.sample, each.check): each for each in run.code_grades}
        found = []
        for (arm, sample), answers in sorted(columns.items()):
            cases: list[Case] = []
            for name, grader in graders.items():
                if not (batch := known.get((arm, sample, name))) or batch.settled != len(answers):
                    cases = cases or [(run.tasks[each.task], _whole(each)) for each in answers]
                    batch = _filled(CodeGrades(arm=arm, sample=sample, check=name), grader, cases)
                found.append(batch)
        if found != run.code_grades:
            run.replace_code_grades(found)


def seen_by(
    check: CheckSpec, answer: Answer, run: RunFolder, showing: CheckShowing
) -> tuple[Task, Response, str | None]:
    """Return the task and answer as a check's grader gets them, and any damage done to that."""
    if not check.needs_a_model:
        return run.tasks[answer.task], _whole(answer), None
    shown = showing.answer(answer)
    return showing.task_of(answer), shown.response, _damage(shown)


def _filled(batch: CodeGrades, grader: AsGiven, cases: Sequence[Case]) -> CodeGrades:
    for (task, _), (passed, reason, failure) in zip(cases, grader.grade_all(cases), strict=True):
        if failure:
            batch.errors[task.id] = failure, reason
        elif passed is False:
            batch.failed[task.id] = reason
        else:
            (batch.passed if passed else batch.not_applicable).append(task.id)
    return batch


def _whole(answer: Answer) -> Response:
    """Return all that the arm gave. It was validated when it was stored."""
    return Response.model_construct(
        answer=answer.answer or "",
        context=answer.passages or ([answer.context] if answer.context else []),
        tool_calls=answer.tool_calls or [],
        messages=answer.messages or [],
        cost_usd=answer.cost_usd,
        latency_s=answer.latency_s,
        tokens=answer.tokens,
    )


def _damage(shown: Shown) -> str | None:
    if shown.cut:
        return "cut"
    return "scrubbed" if shown.erased > _MOSTLY_ERASED * len(shown.text) else None

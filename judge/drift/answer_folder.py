"""A drift folder that watches the grader of one check on single answers."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import cast

from judge.drift.answer_anchors import AnswerAnchor, AnswerSetup
from judge.drift.grade_detection import build_grade_drift
from judge.drift.store import ANCHORS, ANSWERS_FORMAT, SETUP, DriftFolder, Entry, RepeatedGrade
from judge.judges.checks.kinds import RepeatableGrader, build_grader
from judge.readers.inputs import load_code
from judge.records.jobs import Job
from judge.records.journal import read_document, read_lines
from judge.report.drift import Baseline, Drift
from judge.run.assessments import ShownAnswer, grade_on
from judge.run.event_loop import wait_for
from judge.study.judges import JudgeEntry
from synthesis.errors import InputError
from synthesis.hashing import digest
from synthesis.llm.client import Client
from synthesis.models import Call, Reply, Request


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

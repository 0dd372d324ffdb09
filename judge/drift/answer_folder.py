"""A drift folder that watches the grader of one check on single answers."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import cast

from judge.drift.answer_anchors import AnswerAnchor, AnswerSetup
from judge.drift.grade_detection import build_grade_drift
from judge.drift.store import ANCHORS, ANSWERS_FORMAT, SETUP, DriftFolder, Entry, RepeatedGrade
from judge.judges.checks.kinds import RepeatableGrader, build_grader
from judge.readers.inputs import load_code
from judge.records.journal import read_document, read_lines
from judge.report.drift import Baseline, Drift
from judge.run.event_loop import wait_for
from judge.run.work import Workers
from judge.study.judges import JudgeEntry
from synthesis.errors import InputError
from synthesis.hashing import digest
from synthesis.llm.client import Client
from synthesis.models import Call, Reply, Request

Key = tuple[str, str, int, int]
"""A task, an arm, a sample and a repeat."""


class AnswerFolder(DriftFolder[RepeatedGrade]):
    """Has each anchor graded as the run that it comes from graded it."""

    record_kind = RepeatedGrade
    setup: AnswerSetup

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.setup = read_document(path / SETUP, AnswerSetup, ANSWERS_FORMAT)
        self.anchors = read_lines(path / ANCHORS, AnswerAnchor)[0]

    def keys(self, judge: str) -> list[Key]:
        repeats = range(1, self.setup.repeats + 1)
        return [(*anchor.key, repeat) for anchor in self.anchors for repeat in repeats]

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

    async def ask(
        self,
        keys: Sequence[Key],
        model: JudgeEntry,
        client: Client,
        workers: Workers,
        keep: Callable[[RepeatedGrade], None],
    ) -> None:
        grader, anchors = self._grader(model, client), {each.key: each for each in self.anchors}

        async def grade_one(key: Key) -> RepeatedGrade:
            anchor = anchors[key[:3]]
            grade = await grader.grade(anchor.given, anchor.response, key)
            record = RepeatedGrade(
                **anchor.model_dump(include={"task", "arm", "sample"}),
                **grade.model_dump(exclude={"claims"}),
                check=self.setup.check,
                judge=model.name,
                repeat=key[3],
            )
            keep(record)
            return record

        await workers.run("anchors", keys, grade_one)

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

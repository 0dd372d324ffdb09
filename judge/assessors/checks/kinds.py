"""Builds the grader that a study's check describes."""

from collections.abc import Callable, Iterable, Mapping
from typing import Protocol

from judge.assessors.base import Draw, Grade, Grader
from judge.assessors.checks import asking
from judge.assessors.checks.code import CodeGrader
from judge.assessors.checks.user_grader import UserGrader
from judge.readers.tables.expected import adapted_to_tasks
from judge.records.manifest import ReasonField
from judge.records.tasks import Task
from judge.study.checks import CheckSpec
from judge.study.judges import JudgeEntry
from synthesis.arms.programs.user_object import UserObject
from synthesis.core.response import Response
from synthesis.llm.client import Client


class RepeatableGrader(Grader, Protocol):
    """A grader as a run uses it: it never raises, and it caches each draw apart from the others."""

    async def grade(self, task: Task, response: Response, draw: Draw = ()) -> Grade: ...


def build_code_grader(
    spec: CheckSpec, tasks: Iterable[Task], timeout_s: float | None = None
) -> CodeGrader:
    """Return the grader of a built-in code check on these tasks."""
    if (check := spec.code_check) is None:
        raise ValueError(f"a check with '{spec.kind}' is not graded by built-in code")
    return CodeGrader(adapted_to_tasks(check, list(tasks)), timeout_s)


def build_grader(
    spec: CheckSpec,
    judge: JudgeEntry | None,
    task_text: Callable[[Task], str],
    client: Client,
    code: Mapping[str, UserObject],
    reason_field: ReasonField,
) -> RepeatableGrader:
    """Return the grader of a check by the judge or by the user's `code`."""
    if spec.callable or judge is None:
        return UserGrader(client, code[spec.callable or ""], spec)
    arguments = client, judge.model, spec, task_text, reason_field
    if spec.checklist:
        return asking.Checklist(*arguments)
    if spec.rubric:
        return asking.RubricScore(*arguments)
    if judge.reads_probabilities:
        return asking.AskForProbability(*arguments)
    return asking.Ask(*arguments)

"""Builds the grader that a study's check describes. A new kind of check is added here."""

from collections.abc import Callable, Iterable, Mapping
from typing import Protocol

from judge.judges.base import Draw, Grade, Grader
from judge.judges.checks import asking, text
from judge.judges.checks.code import CodeGrader
from judge.judges.checks.matching import Matches
from judge.judges.checks.tool_calls import CallsTools
from judge.judges.checks.user_grader import UserGrader
from judge.readers.expected import cell_of
from judge.records.migrate import ReasonField
from judge.records.tasks import Task
from judge.study.checks import CheckSpec
from judge.study.judges import JudgeEntry
from synthesis.llm.client import Client
from synthesis.programs.user_object import UserObject
from synthesis.prompts import column_name
from synthesis.response import Response

_CODE_GRADERS: dict[str, type[CodeGrader]] = {
    "equals": text.Equals,
    "contains": text.ContainsCell,
    "number": text.Number,
    "length": text.WithinLength,
    "tool_calls": CallsTools,
}


class RepeatableGrader(Grader, Protocol):
    """A grader as a run uses it: it never raises, and it caches each draw apart from the others."""

    async def grade(self, task: Task, response: Response, draw: Draw = ()) -> Grade: ...


def build_code_grader(
    spec: CheckSpec, tasks: Iterable[Task], timeout_s: float | None = None
) -> CodeGrader:
    """Return the grader of a built-in code check on these tasks."""
    if spec.regex or spec.json_schema:
        return Matches(spec, timeout_s)
    if spec.contains:
        column = column_name(spec.contains)
        if not any(column in task.columns or cell_of(task, column) for task in tasks):
            return text.ContainsText(spec)
    return _CODE_GRADERS[spec.kind](spec)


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

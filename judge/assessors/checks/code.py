"""Runs a check by code on many answers in one call, on what each arm really said."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any

from judge.assessors.base import Grade
from judge.readers.tables.expected import read_cell
from judge.records.tasks import Task
from judge.study.checks import CheckSpec
from judge.study.code_checks.base import NOT_APPLICABLE, CodeCheck, CodeGrade
from synthesis.core.prompts import column_name
from synthesis.core.response import Response
from synthesis.core.secrets import has_marks, redacted, restored

TaskAndAnswer = tuple[Task, Response]

SECRET_IS_GONE = Grade(
    failure="redacted",
    detail="a secret was replaced when this was stored, so code cannot grade what was really "
    "said. Run it again with --fresh",
)
"""The grade where an earlier process saw a secret and this one has not."""


class CodeGrader:
    """A grader that needs no model, cache or job for each answer."""

    def __init__(self, check: CodeCheck, timeout_s: float | None) -> None:
        self._check, self._timeout_s = check, timeout_s

    def grade_all(self, cases: Sequence[TaskAndAnswer]) -> Iterator[CodeGrade]:
        """Yield a finding on each answer in order. A task whose cell is empty gets no grade."""
        check, column = self._check, column_name(self._check.column or "")
        asked: list[tuple[Response, Any]] = []
        skipped: dict[int, CodeGrade] = {}
        for place, (task, response) in enumerate(cases):
            try:
                if not column:
                    asked.append((response, None))
                elif cell := read_cell(task, column):
                    asked.append((response, check.expected(cell)))
                else:
                    skipped[place] = NOT_APPLICABLE
            except ValueError as error:
                skipped[place] = CodeGrade(None, str(error), "unreadable")
        findings = check.findings(asked, self._timeout_s)
        return (skipped.get(place) or next(findings) for place in range(len(cases)))


class AsGiven:
    """A built-in check that has the secrets put back before it reads an answer and its task."""

    def __init__(
        self, spec: CheckSpec, build: Callable[[list[Task]], CodeGrader], tasks: list[Task]
    ) -> None:
        self._reads_calls, self._grader = spec.kind == "tool_calls", build(tasks)
        self._grader_of_secrets = cache(lambda: build(restored(tasks)))
        self._quotes_a_secret = redacted(spec) is not spec

    def grade_all(self, cases: Sequence[TaskAndAnswer]) -> list[CodeGrade]:
        """Return a finding on each answer, in order."""
        findings = list(self._grader.grade_all(cases))
        marked = [n for n, case in enumerate(cases) if has_marks(self._read_of(case))]
        whole = [restored(cases[n]) for n in marked]
        again = self._grader_of_secrets().grade_all(whole) if whole else ()
        for n, case, found in zip(marked, whole, again, strict=True):
            if has_marks(self._read_of(case)):
                findings[n] = CodeGrade(None, SECRET_IS_GONE.detail or "", SECRET_IS_GONE.failure)
            elif (found.passed, found.failure) != (findings[n].passed, findings[n].failure):
                # Its own reason may quote a part of the secret, which nothing would recognise.
                reason = "" if found.passed else "it turns on a secret, which is shown as a mark"
                findings[n] = CodeGrade(found.passed, reason, found.failure)
        return redacted(findings) if self._quotes_a_secret else findings

    def _read_of(self, case: TaskAndAnswer) -> object:
        """Return the parts of a task and a response that the check may read."""
        task, response = case
        said = response.tool_calls if self._reads_calls else response.answer
        return said, task.reference, task.key_facts, task.columns

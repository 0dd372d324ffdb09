"""Runs a check by code on many answers in one call."""

from collections.abc import Iterator, Sequence
from typing import Any

from judge.readers.expected import read_cell
from judge.records.tasks import Task
from judge.study.code_checks.base import NOT_APPLICABLE, CodeCheck, Finding
from synthesis.prompts import column_name
from synthesis.response import Response

Case = tuple[Task, Response]


class CodeGrader:
    """A grader that needs no model, cache or job for each answer."""

    def __init__(self, check: CodeCheck, timeout_s: float | None) -> None:
        self._check, self._timeout_s = check, timeout_s

    def grade_all(self, cases: Sequence[Case]) -> Iterator[Finding]:
        """Yield a finding on each answer in order. A task whose cell is empty gets no grade."""
        check, column = self._check, column_name(self._check.column or "")
        asked: list[tuple[Response, Any]] = []
        skipped: dict[int, Finding] = {}
        for place, (task, response) in enumerate(cases):
            try:
                if not column:
                    asked.append((response, None))
                elif cell := read_cell(task, column):
                    asked.append((response, check.expected(cell)))
                else:
                    skipped[place] = NOT_APPLICABLE
            except ValueError as error:
                skipped[place] = Finding(None, str(error), "unreadable")
        findings = check.findings(asked, self._timeout_s)
        return (skipped.get(place) or next(findings) for place in range(len(cases)))

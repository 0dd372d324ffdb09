"""Runs a check by code on many answers in one call, on what each arm really said."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice, pairwise
from typing import Any

from judge.assessors.base import SECRET_IS_GONE
from judge.readers.tables.expected import adapted_to_tasks, read_cell
from judge.records.tasks import Task
from judge.study.checks import CheckSpec
from judge.study.code_checks.base import NOT_APPLICABLE, CodeCheck, CodeGrade
from synthesis.core.prompts import column_name
from synthesis.core.response import Response
from synthesis.core.secrets import has_marks, redacted, restored

TaskAndAnswer = tuple[Task, Response]


def places_with_marks(cases: Sequence[TaskAndAnswer]) -> list[int]:
    """Return the places of the cases in which a check may meet the mark of a secret."""
    return [
        place
        for place, (task, said) in enumerate(cases)
        if has_marks((said.answer, said.tool_calls, task.reference, task.key_facts, task.columns))
        or (said.messages and has_marks(said.messages))
    ]


class CodeGrader:
    """Grades with a check by code, which needs no model, cache or job for each answer."""

    def __init__(self, spec: CheckSpec, tasks: list[Task], timeout_s: float | None = None) -> None:
        check = spec.code_check
        assert check is not None
        self._check, self._timeout_s = adapted_to_tasks(check, tasks), timeout_s
        self._check_of_secrets = cache(lambda: adapted_to_tasks(check, restored(tasks)))
        self._reads_calls = spec.kind == "tool_calls"
        self._turn = spec.turn
        self._quotes_a_secret = redacted(spec) is not spec

    def grade_all(
        self, cases: Sequence[TaskAndAnswer], with_marks: Sequence[int] | None = None
    ) -> list[CodeGrade]:
        """Return a finding on each answer in order, with any secrets put back before it is read.

        `with_marks` is `places_with_marks(cases)`, which several checks can share.
        """
        with_marks = places_with_marks(cases) if with_marks is None else with_marks
        findings = list(self._findings(self._check, cases))
        marked = [n for n in with_marks if has_marks(self._read_of(cases[n]))]
        whole = [restored(cases[n]) for n in marked]
        again = self._findings(self._check_of_secrets(), whole) if whole else ()
        for n, case, found in zip(marked, whole, again, strict=True):
            if has_marks(self._read_of(case)):
                findings[n] = CodeGrade(None, SECRET_IS_GONE.detail or "", SECRET_IS_GONE.failure)
            elif (found.passed, found.failure) != (findings[n].passed, findings[n].failure):
                # Its own reason may quote a part of the secret, which nothing would recognise.
                reason = "" if found.passed else "it turns on a secret, which is shown as a mark"
                findings[n] = CodeGrade(found.passed, reason, found.failure)
        return redacted(findings) if self._quotes_a_secret else findings

    def _findings(self, check: CodeCheck, cases: Sequence[TaskAndAnswer]) -> Iterator[CodeGrade]:
        """Yield a finding on each answer in order. A task whose cell is empty gets no grade."""
        column = column_name(check.column or "")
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
        if self._turn == "last":
            findings = check.findings(asked, self._timeout_s)
        else:
            findings = self._on_each_reply(check, asked)
        return (skipped.get(place) or next(findings) for place in range(len(cases)))

    def _on_each_reply(
        self, check: CodeCheck, asked: Sequence[tuple[Response, Any]]
    ) -> Iterator[CodeGrade]:
        """Yield for each conversation the finding on the reply that settles `any` or `every`."""
        replies = [[(Response(answer=text), cell) for text in _replies(r)] for r, cell in asked]
        findings = check.findings([case for each in replies for case in each], self._timeout_s)
        # A reply with no grade settles it only if no other reply does.
        order = (True, None, False) if self._turn == "any" else (False, None, True)
        for each in replies:
            numbered = list(enumerate(islice(findings, len(each)), start=1))
            number, found = min(numbered, key=lambda pair: order.index(pair[1].passed))
            where = "In each reply" if order[0] and found.passed is False else f"Reply {number}"
            yield found._replace(reason=found.reason and f"{where}: {found.reason}")

    def _read_of(self, case: TaskAndAnswer) -> object:
        """Return the parts of a task and a response that the check may read."""
        task, response = case
        said = response.tool_calls if self._reads_calls else response.answer
        earlier = () if self._turn == "last" else _replies(response)
        return said, earlier, task.reference, task.key_facts, task.columns


def _replies(response: Response) -> list[str]:
    """Return each text that the arm sent to the user, the last of which is its answer."""
    earlier = (
        turn.content
        for turn, following in pairwise(response.messages)
        if (turn.role, following.role) == ("assistant", "user") and turn.content
    )
    return [*earlier, response.answer]

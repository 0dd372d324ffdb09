"""Has code grade what an arm really said, although the records hold marks for its secrets."""

from collections.abc import Callable, Sequence
from functools import cache

from judge.judges.base import Grade
from judge.judges.checks.code import Case, CodeGrader
from judge.records.tasks import Task
from judge.study.checks import CheckSpec
from judge.study.code_checks.base import Finding
from synthesis.secrets import has_marks, redacted, restored

SECRET_IS_GONE = Grade(
    failure="redacted",
    detail="a secret was replaced when this was stored, so code cannot grade what was really "
    "said. Run it again with --fresh",
)
"""The grade where an earlier process saw a secret and this one has not."""


class AsGiven:
    """A built-in check that has the secrets put back before it reads an answer and its task."""

    def __init__(
        self, spec: CheckSpec, build: Callable[[list[Task]], CodeGrader], tasks: list[Task]
    ) -> None:
        self._reads_calls, self._grader = spec.kind == "tool_calls", build(tasks)
        self._grader_of_secrets = cache(lambda: build(restored(tasks)))
        self._quotes_a_secret = redacted(spec) is not spec

    def grade_all(self, cases: Sequence[Case]) -> list[Finding]:
        """Return a finding on each answer, in order."""
        findings = list(self._grader.grade_all(cases))
        marked = [n for n, case in enumerate(cases) if has_marks(self._read_of(case))]
        whole = [restored(cases[n]) for n in marked]
        again = self._grader_of_secrets().grade_all(whole) if whole else ()
        for n, case, found in zip(marked, whole, again, strict=True):
            if has_marks(self._read_of(case)):
                findings[n] = Finding(None, SECRET_IS_GONE.detail or "", SECRET_IS_GONE.failure)
            elif (found.passed, found.failure) != (findings[n].passed, findings[n].failure):
                # Its own reason may quote a part of the secret, which nothing would recognise.
                reason = "" if found.passed else "it turns on a secret, which is shown as a mark"
                findings[n] = Finding(found.passed, reason, found.failure)
        return redacted(findings) if self._quotes_a_secret else findings

    def _read_of(self, case: Case) -> object:
        """Return the parts of a task and a response that the check may read."""
        task, response = case
        said = response.tool_calls if self._reads_calls else response.answer
        return said, task.reference, task.key_facts, task.columns

"""A check that the user wrote: a function, or an object with a `grade` method."""

from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from judge.assessors.base import Draw, Grade
from judge.assessors.checks.code import SECRET_IS_GONE
from judge.assessors.user_code import assess, bind
from judge.records.tasks import Task
from judge.study.checks import CheckSpec
from synthesis.arms.programs.user_object import UserObject
from synthesis.core.response import Response
from synthesis.core.secrets import has_marks, restored
from synthesis.llm.client import Client


class UserGrader:
    """Gives the user's grader a cache and a timeout, and turns what it raises into a failure."""

    def __init__(self, client: Client, code: UserObject, spec: CheckSpec) -> None:
        self._client, self._grader, self._threshold = client, code.value, spec.threshold
        self.fingerprint = f"{code.fingerprint} {spec.version} {spec.threshold}"

    async def grade(self, task: Task, response: Response, draw: Draw = ()) -> Grade:
        task, response = restored((task, response))
        if has_marks((task, response if hasattr(self._grader, "grade") else response.answer)):
            return SECRET_IS_GONE
        call = (
            partial(self._grader.grade, task, response)
            if hasattr(self._grader, "grade")
            else bind(self._grader, task, response.answer)
        )
        key = [self.fingerprint, task, response, draw]
        return await assess(self._client, Grade, key, call, self._read)

    def _read(self, result: Any) -> Grade:
        if isinstance(result, bool | np.bool_):
            return Grade(passed=bool(result))
        if isinstance(result, Real):
            result = Grade(score=float(result))
        if not isinstance(result, Grade):  # None is most often a forgotten `return`
            raise ValueError(f"the check returned {repr(result)[:80]}, not True, False or a Grade")
        if result.passed is not None or result.score is None:
            return result
        if self._threshold is None:
            raise ValueError("the check returned only a score, and has no 'threshold'")
        return result.model_copy(update={"passed": result.score >= self._threshold})

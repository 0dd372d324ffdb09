"""A judge that the user wrote: a function, or an object with a `compare` method."""

from functools import partial
from numbers import Real
from typing import Any

from judge.assessors.base import Draw, Preference
from judge.assessors.rendering import pair_texts
from judge.assessors.user_code import assess, bind
from judge.records.tasks import Task
from judge.study.rubric import Rubric
from synthesis.arms.programs.user_object import UserObject
from synthesis.core.response import Response
from synthesis.llm.client import Client

_WINNERS = {"a": "A", "b": "B", "tie": "tie"}


class UserJudge:
    """Gives the user's judge a cache and a timeout, and turns whatever it raises into a failure."""

    def __init__(
        self, client: Client, code: UserObject, version: str | None, rubric: Rubric
    ) -> None:
        self._client, self._judge, self._scale = client, code.value, rubric.bounds
        self.fingerprint = f"{code.fingerprint} {version}"

    async def compare(
        self, task: Task, first: Response, second: Response, draw: Draw = ()
    ) -> Preference:
        call = (
            partial(self._judge.compare, task, first, second)
            if hasattr(self._judge, "compare")
            else bind(self._judge, task, *pair_texts(first, second))
        )
        key = [self.fingerprint, self._scale, task, first, second, draw]
        return await assess(self._client, Preference, key, call, self._read)

    def _read(self, result: Any) -> Preference:
        if isinstance(result, Preference):
            low, high = self._scale
            if not all(s is None or low <= s <= high for s in (result.score_a, result.score_b)):
                raise ValueError(f"a score lies outside the rubric's scale of {low} to {high}")
            return result
        if isinstance(result, str) and (winner := _WINNERS.get(result.strip().casefold())):
            return Preference(winner=winner)
        # True could mean either that A is better or that the candidate is.
        if isinstance(result, Real) and not isinstance(result, bool) and 0 <= float(result) <= 1:
            return Preference(probability=float(result))
        raise ValueError(
            f"the judge returned {repr(result)[:80]}, and not 'A', 'B', 'tie', "
            "a probability or a Preference"
        )

"""Calls a user's own judge or grader, with the cache and the timeout that a model would get."""

import asyncio
import inspect
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from judge.assessors.base import SECRET_IS_GONE, Assessment, Draw, Grade, Preference
from judge.assessors.rendering import pair_texts
from judge.records.tasks import Task
from judge.stats.intervals import Bounds
from judge.study.checks import CheckSpec
from synthesis.arms.programs import ProgramError, call_user_code
from synthesis.arms.programs.user_object import UserObject
from synthesis.core.content import Content
from synthesis.core.errors import Halt
from synthesis.core.models import PROGRAM, Call
from synthesis.core.response import Response
from synthesis.core.secrets import has_marks, redacted, redacted_reply, restored
from synthesis.llm.client import Client

_WINNERS = {"a": "A", "b": "B", "tie": "tie"}


async def compare_by_user(
    client: Client,
    code: UserObject,
    version: str | None,
    scale: Bounds,
    task: Task,
    first: Response,
    second: Response,
    draw: Draw,
) -> Preference:
    """Ask the user's judge, which is a function or an object with a `compare` method."""
    call: Callable[[], Any]
    if hasattr(code.value, "compare"):
        call = partial(code.value.compare, task, first, second)
    else:
        if first.files or second.files:
            check_takes_files(code)
        files = {"files_a": first.files, "files_b": second.files}
        call = _bind(code.value, task, files, *pair_texts(first, second))
    key = [f"{code.fingerprint} {version}", scale, task, first, second, draw]
    return await _assess(client, Preference, key, call, partial(_as_preference, scale))


def check_takes_files(judge: UserObject) -> None:
    """Raise Halt if a judge's function would compare answers without the files that they hold."""
    if hasattr(judge.value, "compare"):
        return
    if not {"files_a", "files_b"} <= inspect.signature(judge.value).parameters.keys():
        raise Halt(
            "The answers have pictures or PDFs, which would not reach the judge's function.",
            "Give it the parameters `files_a` and `files_b`.",
        )


async def grade_by_user(
    client: Client, code: UserObject, spec: CheckSpec, task: Task, response: Response, draw: Draw
) -> Grade:
    """Ask the user's grader, which is a function or an object with a `grade` method."""
    task, response = restored((task, response))
    if has_marks((task, response if hasattr(code.value, "grade") else response.answer)):
        return SECRET_IS_GONE
    call = (
        partial(code.value.grade, task, response)
        if hasattr(code.value, "grade")
        else _bind(code.value, task, {"files": response.files}, response.answer)
    )
    key = [f"{code.fingerprint} {spec.version} {spec.threshold}", task, response, draw]
    return await _assess(client, Grade, key, call, partial(_as_grade, spec.threshold))


def _as_preference(scale: Bounds, result: Any) -> Preference:
    if isinstance(result, Preference):
        low, high = scale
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


def _as_grade(threshold: float | None, result: Any) -> Grade:
    if isinstance(result, bool | np.bool_):
        return Grade(passed=bool(result))
    if isinstance(result, Real):
        result = Grade(score=float(result))
    if not isinstance(result, Grade):  # None is most often a forgotten `return`
        raise ValueError(f"the check returned {repr(result)[:80]}, not True, False or a Grade")
    if result.passed is not None or result.score is None:
        return result
    if threshold is None:
        raise ValueError("the check returned only a score, and has no 'threshold'")
    return result.model_copy(update={"passed": result.score >= threshold})


async def _assess(
    client: Client,
    kind: type[Assessment],
    key_parts: list[object],
    call: Callable[[], Any],
    read: Callable[[Any], Assessment],
) -> Assessment:
    """Return what the user's code gives, or a failure if it raises, hangs or gives nonsense.

    `read` turns the code's result into an assessment, and raises ValueError where it cannot.
    """
    key = client.cache.key(kind.__name__, *key_parts)
    if hit := client.cache.get(key):
        with suppress(ValueError):  # a damaged row is a miss
            return kind.model_validate_json(hit[0]).model_copy(update={"call": hit[1]})
    client.meter.check()
    started = time.monotonic()
    try:
        async with asyncio.timeout(client.timeout_s):
            result = read(await call_user_code(call))
    except TimeoutError:
        result = kind(failure="timeout", detail=f"no result within {client.timeout_s:g} s")
    except ProgramError as error:
        result = kind(failure="crashed", detail=str(error))
    except ValueError as error:
        result = kind(failure="unreadable", detail=str(error))
    used = Call(model=PROGRAM, latency_s=round(time.monotonic() - started, 4))
    if result.reasoning or result.detail:
        result = redacted_reply(client.redactor.data(result), key_parts)
    detail = result.detail and client.redactor.error(result.detail)
    result = result.model_copy(update={"detail": detail, "call": None})
    if not result.failure:
        client.cache.put(key, redacted(result).model_dump_json(exclude_none=True), used)
    return result.model_copy(update={"call": used})


def _bind(
    function: Callable[..., Any], task: Task, files: Mapping[str, Sequence[Content]], *answers: str
) -> Callable[[], Any]:
    """Return a call of the function on the question and answers. A `task` parameter gets a dict.

    A parameter that `files` names gets the paths of those files.
    """
    parameters = list(inspect.signature(function).parameters)
    as_dict = {**task.columns, **task.model_dump(mode="json", exclude={"columns"})}
    as_dict |= {"files": [str(file.path) for file in task.files]} if task.files else {}
    later = parameters[1 + len(answers) :]
    named: dict[str, Any] = {n: [f.path for f in own] for n, own in files.items() if n in later}
    if parameters[:1] == ["task"]:
        return partial(function, as_dict, *answers, **named)
    named |= {"task": as_dict} if "task" in parameters else {}
    return partial(function, task.question_text(), *answers, **named)

"""Calls a user's own judge or grader, with the cache and the timeout that a model would get."""

import asyncio
import inspect
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from judge.assessors.base import Grade, Preference
from judge.records.tasks import Task
from synthesis.arms.programs import ProgramError, call_user_code
from synthesis.core.models import PROGRAM, Call
from synthesis.core.secrets import redacted, redacted_reply
from synthesis.llm.client import Client

Assessment = TypeVar("Assessment", Preference, Grade)


async def assess(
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


def bind(function: Callable[..., Any], task: Task, *answers: str) -> Callable[[], Any]:
    """Return a call of the function on the question and answers. A `task` parameter gets a dict."""
    parameters = list(inspect.signature(function).parameters)
    as_dict = {**task.columns, **task.model_dump(mode="json", exclude={"columns"})}
    if parameters[:1] == ["task"]:
        return partial(function, as_dict, *answers)
    named = {"task": as_dict} if "task" in parameters else {}
    return partial(function, task.question_text(), *answers, **named)

"""Calls users' Python functions, so that whatever they do costs one call and not the run."""

import asyncio
import contextvars
import inspect
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any

from pydantic import ValidationError

from synthesis.arms.programs.calls import WORKING_FOLDER, ProgramError, task_as_dict
from synthesis.arms.programs.loading import stop_sharing_imports
from synthesis.core.errors import Halt
from synthesis.core.prompts import Question
from synthesis.core.response import Response

MAX_ABANDONED_CALLS = 16
_abandoned: set[object] = set()
"""The calls that timed out and are still running. Python cannot end a thread."""


async def ask_function(function: Callable[..., Any], question: Question) -> Response:
    """Return the function's answer to a task, which it gives as text, a dict or a Response.

    The function gets the question, and a parameter named `task` gets the task as a dict. One
    named `files` gets the paths of the task's pictures and PDFs.
    Raises as `call_user_code` does, and ProgramError for a result of any other shape.
    """
    task = task_as_dict(question)
    parameters = list(inspect.signature(function).parameters)
    arguments = [] if parameters[:1] == ["task"] else [task["question"]]
    named: dict[str, Any] = {"task": task} if "task" in parameters else {}
    if "files" in parameters[1:]:
        named["files"] = [file.path for file in question.files]
    given = await call_user_code(partial(function, *arguments, **named))
    if not isinstance(given, str | dict | Response):
        kind = type(given).__name__
        raise ProgramError(f"the function returned {kind}, not text, a dict or a Response")
    try:
        return Response.model_validate({"answer": given} if isinstance(given, str) else given)
    except ValidationError as error:
        faults = (": ".join([*map(str, e["loc"]), e["msg"]]) for e in error.errors()[:3])
        raise ProgramError(f"the function's result is no Response: {'; '.join(faults)}") from None


async def call_user_code(call: Callable[[], Any]) -> Any:
    """Run a sync or async callable and return its result. Put a timeout around this call.

    Whatever the callable raises becomes a ProgramError, and the working folder is put back.
    Raises Halt once too many calls have gone on running after their timeout.
    """
    if (count := len(_abandoned)) >= MAX_ABANDONED_CALLS:
        _abandoned.clear()  # or a notebook could not try the corrected function
        raise Halt(
            f"{count} calls of your function have timed out and are still running.",
            "Python cannot stop them. Give the function a timeout of its own, raise "
            "limits.timeout_s, or run it as a `command`.",
        )
    stop_sharing_imports()
    with WORKING_FOLDER.restored():
        result = await _in_a_thread(call)
        return await _in_a_task(result) if inspect.isawaitable(result) else result


async def _in_a_thread(call: Callable[[], Any]) -> Any:
    outcome: Future[Any] = Future()
    outcome.set_running_or_notify_cancel()

    def work() -> None:
        try:
            outcome.set_result(call())
        except BaseException as error:
            outcome.set_exception(_as_program_error(error))

    # A daemon thread, unlike asyncio.to_thread: a call that hangs must not keep us alive.
    threading.Thread(target=contextvars.copy_context().run, args=[work], daemon=True).start()
    try:
        return await asyncio.wrap_future(outcome)
    except asyncio.CancelledError:
        _abandon(outcome)
        raise


async def _in_a_task(pending: Awaitable[Any]) -> Any:
    """Await it in a task of its own, so that its cancellation and ours cannot be confused."""

    async def work() -> Any:
        try:
            return await pending
        except (KeyboardInterrupt, GeneratorExit):
            raise
        except BaseException as error:
            raise _as_program_error(error) from None

    task = asyncio.create_task(work())
    try:
        await asyncio.wait([task])
    except asyncio.CancelledError:
        task.cancel()
        _abandon(task)
        await asyncio.wait([task], timeout=1)  # time for its own clean-up
        raise
    if task.cancelled():
        raise ProgramError("CancelledError: the function cancelled its own task")
    return task.result()


def _abandon(call: "Future[Any] | asyncio.Task[Any]") -> None:
    loop = asyncio.get_running_loop()

    def ended(_: object) -> None:
        _abandoned.discard(call)
        with suppress(asyncio.CancelledError):
            call.exception()  # or asyncio would log it as never retrieved
        if not loop.is_closed():
            WORKING_FOLDER.restore()

    _abandoned.add(call)
    call.add_done_callback(ended)


def _as_program_error(error: BaseException) -> ProgramError:
    if isinstance(error, ProgramError):
        return error
    with suppress(Exception):  # an exception's own __str__ can raise
        return ProgramError(f"{type(error).__name__}: {error}")
    return ProgramError(type(error).__name__)

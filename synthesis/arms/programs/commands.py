"""Runs a user's command on one task, with a limit on its output and no process left behind."""

import asyncio
import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import cast

from synthesis.arms.programs import watchdog
from synthesis.arms.programs.calls import WORKING_FOLDER, ProgramError, task_as_dict
from synthesis.core.prompts import Question

MAX_OUTPUT_BYTES = 10_000_000
_ERROR_BYTES_KEPT = 10_000
_CLEAN_UP_S = 1.0
_STDIN, _STDOUT, _STDERR = range(3)
_WATCHDOG = None if sys.platform == "win32" else watchdog.Watchdog()


async def run_command(
    command: Sequence[str], folder: Path, question: Question, as_json: bool
) -> str:
    """Return what the command prints for a task, or raise ProgramError.

    The task goes to standard input, never through a shell or into an argument. As in a shell, the
    output is complete once the command has exited and its children have closed standard output.
    Cancelling the call, as a timeout does, kills them all at once.
    """
    task = task_as_dict(question)
    given = task if as_json else task["question"]
    stdin = (given if isinstance(given, str) else json.dumps(given)).encode()
    try:
        if _WATCHDOG:
            _WATCHDOG.start()
        process, result = await asyncio.get_running_loop().subprocess_exec(
            _Result, *command, cwd=WORKING_FOLDER.absolute(folder), start_new_session=True
        )
    except OSError as error:
        raise ProgramError(f"{command[0]} cannot be started: {error.strerror}") from None
    try:
        with _killed_afterwards(process.get_pid()):
            pipe = cast(asyncio.WriteTransport, process.get_pipe_transport(_STDIN))
            pipe.write(stdin)
            pipe.close()
            return await _output_of(process, result)
    finally:
        await _close(process, result)


class _Result(asyncio.SubprocessProtocol):
    """Collects a command's output. Unlike asyncio's Process, it reports the exit at once."""

    def __init__(self) -> None:
        self.output, self.errors = bytearray(), b""
        self.exited = asyncio.Event()
        self.errors_closed = asyncio.Event()
        self.output_closed = False
        self.changed = asyncio.Event()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == _STDERR:
            self.errors = (self.errors + data)[-_ERROR_BYTES_KEPT:]
        elif len(self.output) <= MAX_OUTPUT_BYTES:
            self.output += data
            self.changed.set()

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd == _STDERR:
            self.errors_closed.set()
        self.output_closed |= fd == _STDOUT
        self.changed.set()

    def process_exited(self) -> None:
        self.exited.set()
        self.changed.set()


async def _output_of(process: asyncio.SubprocessTransport, result: _Result) -> str:
    while True:
        if len(result.output) > MAX_OUTPUT_BYTES:
            raise ProgramError(f"it printed more than the limit of {MAX_OUTPUT_BYTES // 10**6} MB")
        if code := process.get_returncode():
            await _wait_briefly(result.errors_closed)
            last_line = result.errors.decode(errors="replace").strip().rpartition("\n")[2]
            raise ProgramError(f"exit code {code}: {last_line}")
        if code == 0 and result.output_closed:
            return result.output.decode(errors="replace")
        await result.changed.wait()
        result.changed.clear()


@contextmanager
def _killed_afterwards(leader: int) -> Iterator[None]:
    if _WATCHDOG is None:  # Windows has no process groups; closing the transport kills the command
        yield
        return
    _WATCHDOG.watch(leader)
    kill = watchdog.kill_tree
    try:
        yield
        kill = watchdog.kill_group  # reading every process's entry is too slow for each answer
    finally:
        kill(leader)
        _WATCHDOG.forget(leader)


async def _close(process: asyncio.SubprocessTransport, result: _Result) -> None:
    """Close our ends of the pipes, which a process that got away may hold open for ever."""
    try:
        if _WATCHDOG:
            await _wait_briefly(result.exited)
    finally:
        stdin = cast(asyncio.WriteTransport, process.get_pipe_transport(_STDIN))
        if stdin.get_write_buffer_size():
            stdin.abort()
        process.close()


async def _wait_briefly(event: asyncio.Event) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(_CLEAN_UP_S):
            await event.wait()

"""Ends a command's processes, even when this process is killed before it can do so itself.

A signal handler would not do: only the main thread may set one, and it belongs to the application.
So this file also runs as a small process of its own. It is told which commands are running, and
ends them when its input closes. It imports only the standard library.
"""

import atexit
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path


def kill_group(leader: int) -> None:
    """Kill a command, and the processes that have stayed in its process group."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)


def kill_tree(leader: int) -> None:
    """Kill a command's group and, on Linux, its descendants that have left the group."""
    children: dict[int, list[int]] = {}
    found = []
    for file in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, ValueError):
            _, parent, _, session = (file / "stat").read_bytes().rpartition(b")")[2].split()[:4]
            children.setdefault(int(parent), []).append(int(file.name))
            if int(session) == leader:
                found.append(int(file.name))
    kill_group(leader)
    while found:
        found += children.pop(process := found.pop(), [])
        with suppress(ProcessLookupError, PermissionError):
            os.kill(process, signal.SIGKILL)


class Watchdog:
    """The handle on the watching process, which starts when it is first needed."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        atexit.register(self._stop)
        os.register_at_fork(after_in_child=self._disown)

    def start(self) -> None:
        with self._lock:
            if self._process is None or self._process.poll() is not None:
                self._stop()
                self._process = subprocess.Popen(
                    [sys.executable, "-I", "-S", __file__],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    bufsize=0,
                    start_new_session=True,  # out of reach of the signals that end us
                )

    def watch(self, leader: int) -> None:
        self._send(leader)

    def forget(self, leader: int) -> None:
        self._send(-leader)

    def _send(self, number: int) -> None:
        if self._process and self._process.stdin:
            with suppress(BrokenPipeError):
                self._process.stdin.write(b"%d\n" % number)

    def _stop(self) -> None:
        if process := self._process:
            self._disown()
            process.wait()

    def _disown(self) -> None:
        """Close our end of the pipe. A forked copy that kept it would hide that we had gone."""
        process, self._process = self._process, None
        if process and process.stdin:
            process.stdin.close()


def _watch_until_input_closes() -> None:
    running = set()
    for number in map(int, sys.stdin):
        if number > 0:
            running.add(number)
        else:
            running.discard(-number)
    for leader in running:
        kill_tree(leader)


if __name__ == "__main__":
    _watch_until_input_closes()

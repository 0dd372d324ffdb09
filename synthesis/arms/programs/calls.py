"""What commands and functions share: their task, their error and the working folder."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from synthesis.core.prompts import Question


class ProgramError(Exception):
    """The user's system failed on one task."""


def task_as_dict(question: Question) -> dict[str, Any]:
    """Return the task's columns, id and question. A conversation is a list of messages.

    Its `files`, if it has any, are the paths of copies.
    """
    asked = question.text if len(question.messages) == 1 else question.messages
    files = {"files": [str(file.path) for file in question.files]} if question.files else {}
    session = {"session": question.session.id} if question.session else {}
    return {**question.columns, "id": question.id, "question": asked, **files, **session}


class WorkingFolder:
    """Remembers the working folder for as long as any of the user's code is running.

    All threads share one working folder. It goes back only when the last call ends, since doing
    so earlier would take it from under a call that has just changed it.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._calls = 0
        self._original = Path()

    @contextmanager
    def restored(self) -> Iterator[None]:
        with self._lock:
            if not self._calls:
                self._original = Path.cwd()
            self._calls += 1
        try:
            yield
        finally:
            with self._lock:
                self._calls -= 1
            self.restore()

    def restore(self) -> None:
        """Go back to the remembered folder, unless a call is still running."""
        with self._lock, suppress(OSError):
            if not self._calls:
                os.chdir(self._original)

    def absolute(self, path: Path) -> Path:
        """Return the path as it was meant before any running call changed the working folder."""
        with self._lock:
            return self._original / path if self._calls else path.absolute()


WORKING_FOLDER = WorkingFolder()

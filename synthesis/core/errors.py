"""The two ways in which work stops on purpose."""

from pathlib import Path


class InputError(Exception):
    """Something that the user wrote is wrong. The message says where, and what to change."""


class Halt(Exception):
    """The run must stop, since going on would waste money or mislead. Finished work is kept."""

    def __init__(self, cause: str, fix: str) -> None:
        super().__init__(f"{cause} {fix}")
        self.cause = cause
        self.fix = fix


def at_line(path: Path, line: int, problem: object) -> InputError:
    """Return an error that names the file and the line of a problem."""
    return InputError(f"{path}, line {line}: {str(problem).rstrip('.')}.")

"""The error for a run that was halted before it finished."""

from pathlib import Path

from judge.results.report import Report
from synthesis.core.errors import Halt
from synthesis.llm.batches.queue import Waiting


class RunAborted(Exception):
    """The run was stopped, by one of its limits or by a provider's failure. It can be resumed."""

    def __init__(self, halt: Halt, folder: Path, report: Report | None) -> None:
        super().__init__(str(halt))
        self.cause = halt.cause
        self.fix = halt.fix
        self.folder = folder
        self.waiting = isinstance(halt, Waiting)
        """Whether nothing is wrong, and batches are only waiting at the provider."""
        self.report = report
        """The report so far, whose verdicts are `invalid`. None for an audit or a drift check."""

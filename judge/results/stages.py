"""The results of doing one part of a study alone: a stage, a task, or a labelling page."""

from pathlib import Path
from typing import ClassVar

from pydantic import Field

from judge.records.tasks import Task
from judge.records.verdicts import Verdict
from judge.results.figures import FORMAT, Result
from judge.results.grades import CheckResult
from synthesis.context.evidence.record import Provenance
from synthesis.core.outputs import DECLINED, Answer, Note


class Collected(Provenance, Result):
    """The evidence that was collected for a study, and where it came from."""

    format: int = FORMAT
    file: Path
    """Frozen evidence, which a study's `evidence` can name."""


class Synthesized(Result):
    """The notes that synthesis wrote, and the folder that holds them."""

    _ROWS: ClassVar = "notes"

    format: int = FORMAT
    folder: Path
    notes: list[Note]


class LabelPage(Result):
    """A page on which people can label pairs of answers, or single answers."""

    format: int = FORMAT
    file: Path
    pairs: int
    """The number of pairs, or of single answers, on the page."""


class TaskDetail(Result):
    """One task with all its answers and verdicts."""

    _ROWS: ClassVar = "answers"

    format: int = FORMAT
    task: Task
    answers: list[Answer]
    verdicts: list[Verdict]
    grades: dict[str, dict[str, CheckResult]] = Field(default={}, exclude_if=lambda g: not g)
    """By arm and then by check, the results on this task. Absent where there are no checks."""

    @property
    def is_valid(self) -> bool:
        """Whether the task was judged, or an arm chose not to answer it."""
        declined = any(answer.failure == DECLINED for answer in self.answers)
        graded = any(r.pass_rate for checks in self.grades.values() for r in checks.values())
        return declined or graded or any(verdict.winner for verdict in self.verdicts)

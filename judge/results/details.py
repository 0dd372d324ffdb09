"""The task-by-task data behind a report, which is too large to be a part of its JSON."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol

from judge.records.tasks import Task
from synthesis.core.outputs import Answer

if TYPE_CHECKING:
    import pandas as pd

Mark = Literal[
    "left_out",
    "not_needed",
    "regression",
    "flips",
    "judges_disagree",
    "lost",
    "failing",
    "pass_to_fail",
    "ungraded",
    "label_differs",
    "label_agrees",
    "label_note",
    "cut",
    "scrubbed",
    "doubtful",
]
"""The things about a task that a reader may want to find it by."""


@dataclass
class TaskRow:
    """How one task came out, for one arm or for a baseline and a candidate."""

    task: str
    tags: Sequence[str] = ()
    delta: float | None = None
    win_rate: float | None = None
    passes: dict[str, list[float | None]] = field(default_factory=dict)
    """By check, the share of each arm's graded answers that passed."""
    marks: dict[Mark, str] = field(default_factory=dict)
    """Each mark that applies, with the sentences that say why."""
    doubts: list[str] = field(default_factory=list)
    """The codes of the doubts that mark this task. Its marks say why."""

    def mark(self, kind: Mark, why: str, doubt: str | None = None) -> None:
        """Give the task a mark, or add a sentence to one that it has."""
        self.marks[kind] = f"{self.marks[kind]} {why}" if kind in self.marks else why
        if doubt and doubt not in self.doubts:
            self.doubts.append(doubt)


class Listing(NamedTuple):
    """The tasks of a report, with those that went worst first."""

    rows: list[TaskRow]
    unlisted: int
    """The number of tasks for which there was no room."""


class Piece(NamedTuple):
    """A stretch of what an arm wrote, and what became of it before the judge saw it."""

    text: str
    fate: Literal["seen", "scrubbed", "cut"] = "seen"


class AnswerGrade(NamedTuple):
    """What one check said about one answer."""

    check: str
    outcome: Literal["passed", "failed", "does not apply", "no grade"]
    reason: str | None
    score: float | None
    label: float | None
    """1 where the labels pass the answer, 0 where they fail it, and 0.5 for a split."""


@dataclass
class AnswerInFull:
    """An answer with what the judge saw of it, and its grades."""

    given: Answer
    """The answer as the arm gave it. It has no text where a file of grades has none."""
    pieces: Sequence[Piece] = ()
    """The answer's text in pieces. Empty unless the judge saw something else."""
    passages: Sequence[Sequence[Piece]] = ()
    """The context, passage by passage."""
    context_was_hidden: bool = False
    """Whether a judge saw the answer, and not its context."""
    steps: Sequence[tuple[str, str]] = ()
    """The transcript and tool calls, each as a title and a text."""
    steps_as_seen: Sequence[tuple[str, str]] = ()
    """The same as the judge saw them. Empty unless they were scrubbed or cut."""
    grades: Sequence[AnswerGrade] = ()
    note: str = ""


class Details(Protocol):
    """The tasks, answers and judge calls that a report was computed from."""

    @property
    def tasks(self) -> Mapping[str, Task]:
        """The tasks by id. A verdict file gives only those whose question it holds."""

    @property
    def answers(self) -> Mapping[tuple[str, str, int], Answer]:
        """The answers by task, arm and sample. A verdict file gives only those that it holds."""

    @property
    def tables(self) -> "Sequence[pd.DataFrame]":
        """For each comparison, a table with a row for each task."""

    @property
    def calls(self) -> "Sequence[pd.DataFrame]":
        """For each comparison, a table with a row for each judge call."""

    def listing(self, arms: Sequence[str], most: int) -> Listing:
        """Return up to `most` tasks, for one arm or for a comparison's baseline and candidate."""

    def answers_to(self, task: str) -> list[AnswerInFull]:
        """Return every arm's answers to a task."""

"""A person's label of a pair or of one answer, and the hash by which it names an answer."""

from datetime import datetime
from typing import NamedTuple

from judge.records.tasks import Task
from synthesis.core.hashing import digest
from synthesis.core.outputs import Answer
from synthesis.core.response import ToolCall


class Label(NamedTuple):
    """One row of a file of labels."""

    task: str
    arms: tuple[str, ...]
    """The two arms of a pair in the order shown, or the one arm of a single answer."""
    share: float | None
    """The share won by the first arm, or 1 for a pass and 0 for a fail. None is no vote."""
    check: str = ""
    sample: int | None = None
    hashes: tuple[str, ...] = ()
    """The `answer_hash` of each arm's answer. An empty one is not known."""
    labeller: str = ""
    earlier_names: tuple[str, ...] = ()
    """The names under which the same person downloaded labels before."""
    is_final: bool = False
    """Whether it replaces its labeller's earlier rows, even those of the same file."""
    at: datetime | None = None
    note: str = ""
    repeat: int | None = None
    """Tells apart the votes of people who have no name."""
    weight: float = 1.0
    order_known: bool = True
    texts: tuple[str, ...] = ()
    """The text of each arm's answer, where the row has it."""
    is_tied: bool = False
    """Whether it is shown to be about the very answers that were assessed."""
    file: int = 0
    """The number of the label's file among those that were given, from 0."""
    line: int = 0

    @property
    def subject(self) -> tuple[object, ...]:
        """What is labelled, whichever answer was shown first."""
        return self.task, *sorted(self.arms), self.check, self.sample

    @property
    def outcome(self) -> float | None:
        """The share of the arm that is first in the alphabet, whichever was shown first."""
        is_turned = self.arms[0] > self.arms[-1]
        return 1 - self.share if is_turned and self.share is not None else self.share

    @property
    def is_skip(self) -> bool:
        """Whether someone saw it on the page and gave no vote. A blank row has no time."""
        return self.share is None and self.at is not None

    @property
    def voter(self) -> str | None:
        """What tells this person from others who labelled the same subject, or None."""
        if self.labeller:
            return f"name {self.labeller}"
        return None if self.repeat is None else f"vote {self.repeat} with {self.arms[0]} first"


def answer_hash(task: Task, answer: Answer) -> str:
    """Return the name by which a label refers to an answer. Stored labels depend on its form.

    It covers the question and all that the arm gave, before any blinding, and not the arm's name.
    It starts with a letter, so that no spreadsheet takes it for a number.
    """

    def plain(calls: list[ToolCall] | None) -> list[object]:
        return [[call.name, call.arguments, call.result] for call in calls or ()]

    context = answer.passages or ([answer.context] if answer.context else [])
    steps = [[turn.role, turn.content, plain(turn.tool_calls)] for turn in answer.steps]
    parts = [task.question_text(), answer.answer, context, plain(answer.tool_calls), steps]
    parts += [file.sha256 for file in answer.files or ()]
    return "h" + digest(parts)[:15]


def arm_code(task: str, arm: str) -> str:
    """Return what stands for an arm in the labels of a page that holds no arm's name.

    It differs from task to task, so that it links no answer to another.
    """
    return "arm-" + digest([task, arm])[:12]

"""What every check by a model must provide. Its grader adds the task and the answer, and asks."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from pydantic import BaseModel

from judge.records.manifest import ReasonField
from judge.study.code_checks.base import CheckKind


class ChecklistItem(NamedTuple):
    """One thing that an answer should do, or with a negative weight should not."""

    text: str
    weight: float


Items = Sequence[ChecklistItem]
"""What a task lists in the column that a check reads. It is empty if the check reads none."""


class ModelGrade(NamedTuple):
    """What a model's reply means for an answer. `passed` is None where the check does not apply."""

    passed: bool | None
    score: float | None
    reasoning: str | None


class ModelCheck(CheckKind):
    """A kind of check that a model grades, with one JSON reply for each answer."""

    def instructions(self, items: Items, field: ReasonField) -> str:
        """Return what the model is to decide. It is to say why in the reply's `field`."""
        raise NotImplementedError

    def reply_shape(self, item_count: int, field: ReasonField) -> type[BaseModel]:
        """Return the form of the reply."""
        raise NotImplementedError

    def grade(self, reply: Any, items: Items) -> ModelGrade:
        """Return the grade that a reply of that form gives."""
        raise NotImplementedError

"""`Job`: one thing for a run to assess, whether that is a pair of answers or a single one."""

from typing import NamedTuple

AnswerKey = tuple[str, str, int]
"""The task, arm and sample that name one answer."""

# No check can have one of these names, as a check's name begins with a letter or a digit.
BY_CODE = "(code)"
"""Stands for all the built-in code checks of a study, which grade many answers at once."""
VERIFIER = "(verifier)"


class Job(NamedTuple):
    """One thing to assess: two arms' answers to a task in the order shown, or one arm's alone."""

    task: str
    first: str
    second: str
    """Empty where the answer of `first` is graded alone."""
    judge: str
    """Who assesses it: the label of a judge, or the name of a check."""
    repeat: int
    sample: int

    @classmethod
    def on_answer(cls, answer: AnswerKey, check: str, repeat: int = 1) -> "Job":
        """Return the job of grading one answer."""
        task, arm, sample = answer
        return cls(task, arm, "", check, repeat, sample)

    @property
    def arms(self) -> tuple[str, ...]:
        """The one or two arms whose answers are shown, in that order."""
        return (self.first, self.second) if self.second else (self.first,)


Slot = Job
"""A second public name for `Job`. Everywhere else, a slot is a position in the judge's prompt."""

"""What `judge align` fitted to a user's labels, as a judge's entry in a study stores it."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Annotated, Literal

from pydantic import Field

from synthesis.core.hashing import digest
from synthesis.core.settings import Settings

Weight = Annotated[float, Field(ge=0)]


class Weights(Settings):
    """How much each part of one judge's reply counts. Each part runs from -1 for B to 1 for A."""

    verdict: Weight = 0.0
    """For the winner that it names, or the probability that it gives."""
    score: Weight = 0.0
    """For the gap between its overall scores, as a share of the scale."""
    criteria: dict[str, Weight] = {}
    """For the gap on each criterion, as a share of the scale."""


class Calibration(Settings):
    """A weighted sum that turns replies into a verdict. A wins above 0, and B below."""

    weights: tuple[Weights, ...] = Field(min_length=1)
    """One for the judge, or one for each member of its panel."""
    slot: float = 0.0
    """Added in favour of the answer shown first."""
    length: float = 0.0
    """The most that is added in favour of the longer answer."""
    tie_within: Weight = 0.0
    """A sum that is no further from 0 than this is a tie."""


class Example(Settings):
    """A labelled pair that the judge is shown before each call."""

    task: str
    """The task, as the judge's prompt shows it."""
    answer_a: str
    """The answer that is shown first."""
    answer_b: str
    """The answer that is shown second."""
    winner: Literal["A", "B", "tie"]


class Fitted(Settings):
    """The changes that fit a judge to human labels. `judge align` writes them."""

    calibration: Calibration | None = None
    """How its replies become verdicts. With this, a study decides by win rate."""
    examples: tuple[Example, ...] = ()
    """Labelled pairs that are added to its prompt."""
    guidance: str | None = None
    """Advice that is added to its prompt."""
    rubric: str | None = None
    """The name of the rubric that it was fitted under."""
    tasks: str = ""
    """The hashes of the tasks whose labels fitted it, with spaces between them."""


def task_hashes(tasks: Iterable[str], questions: Mapping[str, str]) -> str:
    """Return the hashes by which a fitted judge remembers these tasks.

    A task is known by its question, since another set of tasks may have the same ids. Its id counts
    only where the question is not known, or is shared with other tasks.
    """
    uses = Counter(questions.values())
    keys = ((task, questions.get(task, "")) for task in tasks)
    hashes = {_hash(None if uses[question] == 1 else task, question) for task, question in keys}
    return " ".join(sorted(hashes))


def remembered(hashes: str, questions: Mapping[str, str]) -> list[str]:
    """Return those of these tasks, given as questions by id, that are among the hashes."""
    known = set(hashes.split())
    return [
        task
        for task, question in (questions.items() if known else ())
        if known & {_hash(None, question), _hash(task, question), _hash(task, "")}
    ]


def _hash(task: str | None, question: str) -> str:
    return digest([task, question.split()])[:12]

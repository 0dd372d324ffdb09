"""Defines a rubric, which says what the judge scores and on what scale."""

from collections.abc import Mapping
from typing import Any

from pydantic import Field

from synthesis.arms.specs import Texts
from synthesis.core.settings import Settings


class Criterion(Settings):
    """One quality that the judge scores. A bare string is read as its description."""

    description: str
    """What the judge is to look for."""
    weight: float = Field(default=1.0, gt=0)
    """How much it counts in an answer's score, which is a weighted mean."""

    @classmethod
    def expand_shorthand(cls, text: str) -> Any:
        """Return the settings that a bare string stands for."""
        return {"description": text}


class Rubric(Settings):
    """The criteria on which the judge scores each answer, and the scale that it uses."""

    name: str
    """What reports call the rubric."""
    scale: dict[int, str] = Field(min_length=2)
    """What scores mean. Every whole number from the lowest to the highest may be given."""
    criteria: dict[str, Criterion] = Field(min_length=1)
    needs_reference: bool = False
    """Whether every task must have a reference or key facts."""
    shows_context: bool = False
    """Each answer is shown with the passages that its own system retrieved."""
    show: Texts = ()
    """Task columns that the judge sees wherever the tasks have them."""

    @property
    def bounds(self) -> tuple[int, int]:
        """The lowest and the highest score."""
        return min(self.scale), max(self.scale)

    @property
    def scale_lines(self) -> list[str]:
        """What each score means, as prompts and the labelling page show it."""
        return [f"{score}: {meaning}" for score, meaning in sorted(self.scale.items())]

    def overall(self, scores: Mapping[str, float]) -> float:
        """Return the weighted mean of an answer's scores, which are given by criterion."""
        weighted = sum(scores[name] * part.weight for name, part in self.criteria.items())
        # Rounded, so that equal scores stay equal and inside the scale under any weights.
        return round(weighted / sum(part.weight for part in self.criteria.values()), 12)

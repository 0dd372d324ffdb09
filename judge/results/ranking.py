"""Arms in order, and which neighbours cannot be told apart."""

from typing import ClassVar

from pydantic import Field

from judge.results.doubts import Doubt, ResultWithDoubts
from judge.results.figures import FORMAT, Estimate, Part, Result


class RankedArm(Result):
    """One arm's standing in a ranking."""

    win_rate: Estimate | None = None
    """The arm's win rate against the opponents that it met."""
    rating: Estimate | None = None
    """The arm's Bradley-Terry rating, on the Elo scale."""


class Neighbours(Result):
    """Two arms next to each other in a ranking, and the gap between their ratings."""

    higher: str
    lower: str
    lead: Estimate
    distinguishable: bool


class Ranking(ResultWithDoubts):
    """Arms in order, with whether each can be told apart from the next."""

    _ROWS: ClassVar = "arms"

    format: int = FORMAT
    name: str
    judges: list[str]
    valid: bool
    """False where too many pairs were lost."""
    arms: dict[str, RankedArm]
    """Best first."""
    neighbours: list[Neighbours] = []
    doubts: list[Doubt] = []
    """Cautions, and the reason for each figure that is null."""
    part: Part | None = Field(default=None, exclude_if=lambda part: part is None)
    """The tag whose tasks alone were used. Absent where all were."""

    @property
    def title(self) -> str:
        """The name, with the tag and its number of tasks where it covers only those."""
        return self.part.title(self.name) if self.part else self.name

"""What a run keeps about its place among the tries at beating one baseline on the same tasks."""

from pydantic import BaseModel

TRIES_FORMAT = 1


class Tried(BaseModel):
    """What is needed to know an arm again in another run, under any name."""

    source: str | None = None
    """A hash of where its answers come from: a model and prompt, a program or an address."""
    recipe: str | None = None
    """A hash of all that shapes its answers. None where that is not known, as for a service."""
    answers: list[int | None] = []
    """A checksum of its answer to each of the run's tasks, where it gave one."""


class Tries(BaseModel):
    """The content of tries.json. It is counted once, so later runs do not change a report."""

    format: int = TRIES_FORMAT
    count: int = 1
    """How many different candidates have met this baseline on these tasks, with this run's."""
    turn: int = 1
    """The number of this try, by which the error rate is shared out. Candidates that are new in
    the same run share a turn, since their p-values already allow for each other."""
    tasks: list[int] = []
    """A checksum of each task."""
    arms: list[Tried] = []
    """The baseline, and then the candidates."""
    all_meet: bool = False
    """Whether every arm is compared with every other, so that each is a baseline."""

    def level(self, alpha: float) -> float:
        """Return the two-sided p-value below which this try shows its candidate to be better.

        A two-sided test at alpha calls an equal candidate better alpha/2 of the time. So the first
        try is tested as ever, and all later ones share the other half: over turns 1, 2, 3 and so
        on, half of these levels add up to alpha.
        """
        return 2 * alpha / (self.turn * (self.turn + 1))

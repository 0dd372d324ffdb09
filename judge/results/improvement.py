"""The result of a search for a better prompt."""

from pathlib import Path
from typing import ClassVar, Literal

from pydantic import Field

from judge.results.comparison import Comparison
from judge.results.doubts import Doubt, ResultWithDoubts
from judge.results.figures import Number, Result


class Proposal(Result):
    """A prompt that the proposer wrote. It has no score, since a selected score flatters."""

    prompt: str | None
    """Null where the proposer gave no text."""
    rejected: str | None
    """Why it was not tried. Null where it was."""


class Improvement(ResultWithDoubts):
    """Whether a search found a prompt that beats the starting one on tasks that it never saw."""

    _ROWS: ClassVar = "proposals"

    name: str
    verdict: Literal["improved", "not_shown"]
    """`improved` only where the sealed comparison's decision is to adopt the candidate."""
    why: str
    prompt: str
    """The prompt to use: the candidate if the verdict is `improved`, else the starting prompt."""
    candidate: str | None
    """The search's winner. Null where no proposal beat the starting prompt on the dev part."""
    diff: str | None
    """The change from the starting prompt to the candidate, as a unified diff."""
    tried: int
    """How many different proposals were tried on the dev part."""
    sealed: Comparison | None
    """The candidate against the starting prompt on the sealed part: the only measure of the gain.
    Null where there is no candidate, and the sealed part is then still unseen."""
    dev_tasks: int
    """How many tasks of the dev part the search used."""
    proposals: list[Proposal]
    calls: int
    """The requests that the search and the proof sent, over all the times that they resumed."""
    cost_usd: Number | None
    """Null where a model's price is not known."""
    doubts: list[Doubt] = []
    """The sealed comparison's warnings, and notes on the search."""
    folder: Path | None = Field(default=None, exclude=True)
    """Where the prompt, the diff and the pages are. It is not stored."""

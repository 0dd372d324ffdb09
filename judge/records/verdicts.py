"""One judge call: as it is stored, and as a row of the table that statistics are computed from."""

import math
from collections.abc import Mapping
from operator import attrgetter
from typing import Literal, NamedTuple

from judge.records.jobs import Job
from synthesis.core.outputs import Outcome

Winner = Literal["first", "second", "tie"]
DamageKind = Literal[
    "cut",
    "cut_off",
    "scrubbed",
    "unseen",
    "stale",
    "served_model",
    "thinking",
    "dropped",
    "not_shown",
    "errored",
]
SHARE_OF_FIRST: dict[Winner, float] = {"first": 1.0, "second": 0.0, "tie": 0.5}
SMALLEST_SHARE = 1e-9
"""Shares from token probabilities stay this far from 0 and 1, so that log-odds are finite."""


class PairTexts(NamedTuple):
    """The texts that a verdict file says the judge saw. They are shown, and are in no figure."""

    question: str | None = None
    first: str | None = None
    second: str | None = None
    reference: str | None = None


class VerdictRow(NamedTuple):
    """One judge call in the verdict table. It is lighter than a Verdict, so a million fit."""

    task: str
    first: str
    second: str
    share: float = math.nan
    """The share won by the first arm; NaN where there is no verdict."""
    judge: str = "judge"
    repeat: int = 1
    sample: int = 1
    score_first: float | None = None
    score_second: float | None = None
    chars_first: int | None = None
    chars_second: int | None = None
    group: str | None = None
    tags: tuple[str, ...] = ()
    weight: float = 1.0
    order_known: bool = True
    called: bool = True
    """False for a call that was planned and never made."""
    served: str | None = None
    criteria_gaps: Mapping[str, float] | None = None
    """First minus second, by criterion."""
    reasoning: str | None = None
    failure: str | None = None
    damage: DamageKind | None = None
    """Why the verdict may not cover what the arms really gave."""
    from_logprobs: bool = False
    """Whether the share comes from token probabilities, and so is averaged as log-odds."""
    texts: PairTexts | None = None
    """None where the file has none, and in a run, which stores its tasks and answers apart."""
    same_text: bool = False
    """Whether a judge that gives token probabilities saw one text in both slots."""


class Verdict(Outcome):
    """One judge call as a run stores it. Tokens, cost and latency are under `call`."""

    task: str
    first: str
    second: str
    winner: Winner | None = None
    """None where the call failed."""
    score_first: float | None = None
    score_second: float | None = None
    judge: str
    """The judge that was asked for. The one that was served is `call.served`."""
    repeat: int = 1
    sample: int = 1
    group: str | None = None
    tags: tuple[str, ...] = ()
    chars_first: int | None = None
    """The length that the judge saw."""
    chars_second: int | None = None
    criteria_first: dict[str, float] | None = None
    criteria_second: dict[str, float] | None = None
    share_first: float | None = None
    """The share of the win that goes to the first answer, where the judge gives a probability."""
    from_logprobs: bool | None = None
    """True where `share_first` comes from token probabilities."""
    same_text: bool | None = None
    """True where a judge that gives token probabilities saw the same text in both slots. Such a
    judge has no token for a tie."""
    weight: float = 1.0
    order_known: bool = True
    reasoning: str | None = None
    scrubs_first: int = 0
    scrubs_second: int = 0
    flags: tuple[str, ...] = ()
    """`contradiction` (the winner goes against the scores), `cut_first`, `cut_second`."""

    @property
    def key(self) -> Job:
        return Job(self.task, self.first, self.second, self.judge, self.repeat, self.sample)

    def as_row(self, damage: DamageKind | None = None) -> VerdictRow:
        share = SHARE_OF_FIRST[self.winner] if self.winner else math.nan
        first, second = self.criteria_first, self.criteria_second
        return VerdictRow(
            **dict(zip(_SHARED_FIELDS, _shared_values(self), strict=True)),
            share=share if self.share_first is None else self.share_first,
            damage=damage,
            from_logprobs=bool(self.from_logprobs),
            same_text=bool(self.same_text),
            served=self.call.served if self.call else None,
            criteria_gaps={k: first[k] - second[k] for k in first} if first and second else None,
        )


_SHARED_FIELDS = sorted(
    {*VerdictRow._fields} & Verdict.model_fields.keys() - {"from_logprobs", "same_text"}
)
_shared_values = attrgetter(*_SHARED_FIELDS)


def contradicts(share_first: float, score_first: float, score_second: float) -> bool:
    """Say whether the winner has the lower score. A tie on either side is no conflict."""
    return (share_first - 0.5) * (score_first - score_second) < 0

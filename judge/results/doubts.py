"""`Doubt`: the one kind of warning or note on a result, and the kinds of doubt that are shared."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import computed_field, model_validator

from judge.records.migrate import result_with_doubts
from judge.results.figures import Result

Effect = Literal["marks_rows", "blocks", "informs"]
DoubtStatus = Literal["warning", "unknown", "note", "ok"]


class Gravity(IntEnum):
    """How grave a doubt is. A short summary gives the doubts with the lowest number first."""

    DECISIVE = 0
    GRAVE = 1
    USUAL = 2
    MILD = 3
    DETAIL = 4
    """The doubt is shown in the full report only."""


class Doubt(Result):
    """A reason not to trust some of a result's rows, or all of them."""

    code: str
    """The kind of doubt, such as `slot_bias`."""
    effect: Effect = "informs"
    """How the decision treats what was found. With `marks_rows`, a good result must hold with the
    affected answers counted against the candidate. With `blocks`, the candidate is not adopted."""
    status: DoubtStatus
    """`ok` where it was looked for and not found, and `unknown` where that could not be told."""
    gravity: Gravity = Gravity.USUAL
    """Its place among a result's doubts, from 0 for the gravest."""
    finding: str
    advice: str | None = None
    """What to do about it, where anything is needed."""

    @property
    def name(self) -> str:
        """The code, under the name that it has in a comparison's `checks`."""
        return self.code

    @property
    def in_words(self) -> str:
        """The finding, followed by any advice."""
        return " ".join(filter(None, [self.finding, self.advice]))


@dataclass(frozen=True)
class DoubtKind:
    """Makes the doubts that share a code, an effect and a gravity.

    The effect only tells a reader what `decide` does about such a finding. It does not cause that.
    """

    code: str
    effect: Effect
    gravity: Gravity = Gravity.USUAL
    is_told_if_ok: bool = False
    """Whether even a short summary gives its finding where nothing is wrong."""

    def warning(self, finding: str, advice: str | None = None) -> Doubt:
        return self._made("warning", finding, advice)

    def ok(self, finding: str) -> Doubt:
        return self._made("ok", finding)

    def unknown(self, finding: str, advice: str) -> Doubt:
        return self._made("unknown", finding, advice)

    def warning_if(self, warns: bool, finding: str, advice: str) -> Doubt:
        return self.warning(finding, advice) if warns else self.ok(finding)

    def note(self, finding: str, advice: str | None = None) -> Doubt:
        return self._made("note", finding, advice)

    def notes(self, findings: Iterable[str]) -> list[Doubt]:
        return [self.note(finding) for finding in findings]

    def _made(self, status: DoubtStatus, finding: str, advice: str | None = None) -> Doubt:
        is_told = status in ("warning", "note") or self.is_told_if_ok
        return Doubt(
            code=self.code,
            effect=self.effect,
            status=status,
            gravity=self.gravity if is_told else Gravity.DETAIL,
            finding=finding,
            advice=advice,
        )


# These kinds are raised about more than one sort of result. Each other kind stands with its finder.
INPUT = DoubtKind("input", "informs")
"""Some of what the user gave was left out, or something had to be assumed about it."""
METHOD = DoubtKind("method", "informs")
"""How a figure was arrived at, or what it cannot show."""
FAILURES = DoubtKind("failures", "marks_rows", Gravity.GRAVE)
"""Some calls or answers gave no result."""
SLOT_BIAS = DoubtKind("slot_bias", "informs", Gravity.MILD)
"""The judge leans to the answer in one position, or such a lean has not been cancelled."""
SELF_JUDGING = DoubtKind("self_judging", "informs")
"""A judge or grader is of the family that wrote an arm."""
LABELS = DoubtKind("labels", "informs", Gravity.GRAVE, is_told_if_ok=True)
"""People's labels give another result than the judge, or cannot correct it."""
LABELLERS = DoubtKind("labellers", "informs", Gravity.GRAVE, is_told_if_ok=True)
"""How far several labellers agree with each other."""


class ResultWithDoubts(Result):
    """A result that has a field `doubts`."""

    if TYPE_CHECKING:  # each result declares the field, so that its JSON begins with its figures
        doubts: list[Doubt] = []

    @computed_field  # type: ignore[prop-decorator]
    @property
    def notes(self) -> list[str]:
        """The sentences of `doubts`."""
        return [doubt.in_words for doubt in self.doubts]

    def with_doubts(self, *doubts: Doubt) -> Self:
        """Return a copy of the result with these doubts after its own."""
        return self.model_copy(update={"doubts": [*self.doubts, *doubts]})

    @model_validator(mode="before")
    @classmethod
    def _from_json(cls, stored: Any) -> Any:
        return result_with_doubts(stored) if isinstance(stored, dict) else stored

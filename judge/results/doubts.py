"""`Doubt`: the one kind of warning or note on a result, and the kinds of doubt that are shared."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import Field, computed_field, model_validator

from judge.records.migrate import result_with_doubts
from judge.results.figures import Result

Effect = Literal["marks_rows", "blocks", "informs"]
Scope = Literal["everything", "a_gain", "the_judge"]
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
    """How the decision treats it. With `marks_rows`, a good result must hold with the affected
    answers counted against the candidate. With `blocks`, nothing is adopted, passed or picked."""
    scope: Scope = Field(default="everything", exclude_if=lambda scope: scope == "everything")
    """What it blocks, if not every claim. With `a_gain`, it is a claim that the candidate is
    better. With `the_judge`, it is a claim that the judge's verdicts could make wrong."""
    status: DoubtStatus
    """`ok` where it was looked for and not found, and `unknown` where that could not be told."""
    gravity: Gravity = Gravity.USUAL
    """Its place among a result's doubts, from 0 for the gravest."""
    finding: str
    advice: str | None = None
    """What to do about it, where anything is needed."""
    arm: str | None = Field(default=None, exclude_if=lambda arm: arm is None)
    """The arm that it counts against. Absent where it counts against any winner."""
    tag: str | None = Field(default=None, exclude_if=lambda tag: tag is None)
    """The tag that it is about, if it is about one."""
    check: str | None = Field(default=None, exclude_if=lambda check: check is None)
    """The check on which that tag shows a loss. Absent where the judge's verdicts show it."""

    @property
    def name(self) -> str:
        """The code, under the name that it has in a comparison's `checks`."""
        return self.code

    @property
    def is_blocking(self) -> bool:
        """Whether it is of a kind that blocks, and was found or could not be ruled out."""
        return self.effect == "blocks" and self.status in ("warning", "unknown")

    def against(self, arm: str, tag: str | None = None, check: str | None = None) -> Self:
        """Return the doubt as one that stands in the way of this arm alone."""
        return self.model_copy(update={"arm": arm, "tag": tag, "check": check})

    @property
    def in_words(self) -> str:
        """The finding, followed by any advice."""
        return " ".join(filter(None, [self.finding, self.advice]))


@dataclass(frozen=True)
class DoubtKind:
    """Makes the doubts that share a code, an effect and a gravity.

    The gate reads the effect. A `warning` that blocks stops every gate. An `unknown` that blocks
    stops all that need evidence, which is all but keeping the baseline and `fail_on`. A kind that
    marks rows only explains them: the rows themselves are marked where they are observed.
    """

    code: str
    effect: Effect
    meaning: str
    """What it is, for the table in the docs. A kind that only informs also says here why it cannot
    make a decision wrong."""
    gravity: Gravity = Gravity.USUAL
    is_told_if_ok: bool = False
    """Whether even a short summary gives its finding where nothing is wrong."""
    scope: Scope = "everything"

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
        is_told |= status == "unknown" and self.effect == "blocks"
        return Doubt(
            code=self.code,
            effect=self.effect,
            scope=self.scope,
            status=status,
            gravity=self.gravity if is_told else Gravity.DETAIL,
            finding=finding,
            advice=advice,
        )


# These kinds are raised about more than one sort of result. Each other kind stands with its finder.
INPUT = DoubtKind(
    "input",
    "informs",
    "This says how a file was read, or names rows that belong to no task. It cannot change the "
    "result unnoticed: a task that is left out has its own doubt, and a file that could be read "
    "in two ways is refused.",
)
METHOD = DoubtKind(
    "method",
    "informs",
    "This explains how a figure was computed. The interval that decides the result already allows "
    "for it.",
)
FAILURES = DoubtKind(
    "failures",
    "marks_rows",
    "An answer or a call failed, and may have failed just where the candidate would have lost.",
    Gravity.GRAVE,
)
LEFT_OUT = DoubtKind(
    "left_out",
    "marks_rows",
    "An arm's file has no answer to some tasks.",
    Gravity.GRAVE,
)
SLOT_BIAS = DoubtKind(
    "slot_bias",
    "informs",
    "The judge leans to the answer in one position. Judging both orders cancels that, and a pair "
    "with one order is marked by `one_order`.",
    Gravity.MILD,
)
SELF_JUDGING = DoubtKind(
    "self_judging",
    "informs",
    "This says how a judge or grader is related to the models that wrote the answers. If a judge "
    "is more closely related to the winning arm, `own_writing` blocks. A pass rate is reported as "
    "the opinion of its grader.",
)
LABELS = DoubtKind(
    "labels",
    "informs",
    "This gives the result according to people's labels. If they go against the judge, "
    "`overruled` blocks, and a claim must hold by the labels too.",
    Gravity.GRAVE,
    is_told_if_ok=True,
)
LABELLERS = DoubtKind(
    "labellers",
    "informs",
    "This says how far several labellers agree. Their disagreement already widens the interval of "
    "the labels.",
    Gravity.GRAVE,
    is_told_if_ok=True,
)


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

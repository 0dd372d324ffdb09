"""Defines a study's `claim` block, which says what a run must show in order to pass."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from synthesis.arms.specs import Texts
from synthesis.core.settings import Settings

MEASURES = {
    "answered": "Tasks not declined",
    "key_fact_coverage": "Key facts stated",
    "claims_accepted": "Claims accepted by the verifier",
    "claims_rejected": "Claims rejected",
    "claims_uncertain": "Claims uncertain",
    "ledger_correct": "Ledger: correct",
    "ledger_facts_found": "Ledger: facts found",
    "ledger_tokens": "Ledger: tokens",
    "ledger_cost_usd": "Ledger: dollars",
    "top1": "Context: relevant item first",
    "top3": "Context: in the first 3",
    "top5": "Context: in the first 5",
    "mrr": "Context: MRR",
    "recall": "Context: recall",
    "precision": "Context: precision",
    "tokens": "Context: tokens (estimated)",
    "truncation_rate": "Context: truncated",
    "latency_s": "Context: seconds to assemble",
    "system_cost_usd": "System: dollars an answer",
    "system_latency_s": "System: seconds an answer",
    "system_tokens": "System: tokens an answer",
}
"""The measures that a run can take without the judge, each with its name in the report."""


SYSTEM_MEASURES = {
    "cost_usd": "system_cost_usd",
    "latency_s": "system_latency_s",
    "tokens": "system_tokens",
}
"""By a Response's field, its measure. A claim on a user's system may use either name."""

_Share = Annotated[float, Field(gt=0, lt=1)]
_ABOUT_TWO_ARMS = {"max_check_regression", "no_regression", "fail_on"}
_NEEDS_NO_VERDICTS = {
    *_ABOUT_TWO_ARMS,
    *("candidate", "min_pass_rate", "all_pass", "min_tasks"),
    *("no_unmeasured_self_judging", "frozen"),
}


class ClaimSpec(Settings):
    """What a run must show in order to pass.

    Effects are distances from no effect in the metric's units, and apply to the whole interval.
    """

    candidate: str | None = None
    """The arm that the claim is about. Unset: the candidate of every comparison."""
    verdict: Literal["better", "not_worse", "equivalent", "worse"] | None = None
    """The verdict to be shown. `not_worse` allows a loss of up to `decision.margin`."""
    fail_on: Literal["worse"] | None = None
    """With `worse`, the claim fails if a loss is shown, overall, on a tag or on a check. It asks
    for no proof that there is no loss, so a small study passes it easily."""
    min_effect: float | None = None
    """The lead that the whole interval must reach."""
    min_effect_by_tag: dict[str, float] = {}
    """By tag, the lead that its interval must reach. A negative one allows a loss."""
    max_regression: float | None = Field(default=None, ge=0)
    """A larger loss must be ruled out overall, and not be shown on any tag."""
    min_measures: dict[str, float] = {}
    """Lower limits for the candidate's measures, such as recall or key_fact_coverage."""
    max_measures: dict[str, float] = {}
    """Upper limits for its measures, such as truncation_rate or claims_rejected."""
    min_pass_rate: dict[str, _Share] = {}
    """By check, the pass rate that the whole interval must reach, for the candidate or only arm."""
    all_pass: Texts = ()
    """The checks that every answer must pass. This says nothing about tasks that were not run."""
    max_check_regression: dict[str, _Share] = {}
    """By check, the fall in its pass rate that must be ruled out."""
    no_regression: Texts = ()
    """The checks on which not one task may go from pass to fail."""
    min_tasks: int | None = Field(default=None, ge=1)
    """The fewest tasks that must be scored, counting a group once."""
    min_repeats: int | None = Field(default=None, ge=1)
    """The fewest times that each pair must be judged."""
    max_failure_rate: float | None = Field(default=None, ge=0, le=1)
    """The share of pairs that may be lost."""
    no_unmeasured_self_judging: bool = False
    """No judge may be of the family that wrote an arm, unless its self-preference was measured and
    none was found."""
    independent_runs: int | None = Field(default=None, ge=2)
    """This many runs must exist beside each other, made with --fresh, and all must agree."""
    frozen: bool = False
    """The study must have been pre-registered with `judge freeze`."""

    @property
    def allows_a_loss(self) -> bool:
        """Whether the claim accepts a candidate that is worse by no more than some margin."""
        has_floor = self.max_regression is not None or self.min_effect is not None
        return self.verdict == "not_worse" or (self.verdict is None and has_floor)

    @property
    def checks(self) -> set[str]:
        """The names of the checks that it is about."""
        of_one_arm = {*self.min_pass_rate, *self.all_pass}
        return of_one_arm | {*self.max_check_regression, *self.no_regression}

    @property
    def needs_answers(self) -> set[str]:
        """Its keys that are about the candidate's own answers, and not about a difference."""
        keys = {"min_measures", "max_measures", "min_pass_rate", "all_pass"}
        return {key for key in keys if getattr(self, key)}

    @property
    def rests_on_the_judge(self) -> bool:
        """Whether it asks the judge's verdicts to prove something."""
        return bool(self.verdict or self.min_effect_by_tag or self.floors(0))

    def floors(self, margin: float) -> list[float]:
        """Return each lead that the whole interval must reach. A loss is negative.

        `margin` is the loss that still counts as not worse.
        """
        floors = [
            {"better": 0.0, "not_worse": -margin}.get(self.verdict or ""),
            self.min_effect,
            None if self.max_regression is None else -self.max_regression,
        ]
        return [floor for floor in floors if floor is not None]

    def floor_on(self, tag: str) -> float | None:
        """Return the lead that it asks for on a tag, or None if it asks for none."""
        loss = None if self.max_regression is None else -self.max_regression
        floors = (loss, self.min_effect_by_tag.get(tag))
        return max((floor for floor in floors if floor is not None), default=None)

    def cannot_be_tested(self, is_pairwise: bool, arms: Sequence[str]) -> str | None:
        """Return why these arms, with or without a judge's verdicts, cannot test the claim."""
        given = self.model_dump(exclude_defaults=True).keys()
        if not is_pairwise and (keys := given - _NEEDS_NO_VERDICTS):
            return (
                f"claim.{min(keys)} needs a judge that compares two arms. For checks, "
                "use min_pass_rate, max_check_regression or no_regression"
            )
        if len(arms) == 1 and (keys := given & _ABOUT_TWO_ARMS):
            return f"claim.{min(keys)} needs a baseline, as a first arm"
        if len(arms) == 1 and self.candidate not in (None, *arms):
            return f"claim.candidate must be {arms[0]}"
        return None

    @model_validator(mode="before")
    @classmethod
    def _with_all_as_a_rate(cls, given: Any) -> Any:
        """Move each check whose pass rate is given as `all` to `all_pass`."""
        rates = given.get("min_pass_rate") if isinstance(given, dict) else None
        if not isinstance(rates, dict) or "all" not in rates.values():
            return given
        listed = given.get("all_pass", ())
        named = [listed] if isinstance(listed, str) else list(listed)
        return given | {
            "min_pass_rate": {check: rate for check, rate in rates.items() if rate != "all"},
            "all_pass": [*named, *(check for check, rate in rates.items() if rate == "all")],
        }

    @model_validator(mode="after")
    def _claims_something(self) -> Self:
        if not self.model_dump(exclude_defaults=True, exclude={"candidate"}):
            raise ValueError("it declares nothing. Add, for example, 'verdict: better'")
        if unknown := {*self.min_measures, *self.max_measures} - {*MEASURES, *SYSTEM_MEASURES}:
            raise ValueError(
                f"there is no measure '{min(unknown)}'. Choose from: {', '.join(MEASURES)}"
            )
        return self

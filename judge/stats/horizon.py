"""A rule for stopping a study early, which knows how many units the study has at most.

A study gives one bounded value for each independent unit, in a seeded random order, and NaN for a
unit that was lost. Each question is a one-sided betting test at alpha / 2. The levels on one side
are tested in a fixed sequence, from the easiest to show, so they need no further correction.
Giving up and delaying a stop cannot add errors. The rule must be fixed before the first value.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from judge.stats.betting import BettingTest, Flags, betting_tests, lower_bound, running_total
from judge.stats.decision import Thresholds
from judge.stats.intervals import RATE, Bounds, Floats, Interval

Settled = Literal["better", "worse", "equivalent", "claim_met", "claim_failed"]
_Side = dict[float, BettingTest]
"""The tests in one direction, by their rising distance from no effect in that direction."""


@dataclass(frozen=True)
class StoppingRule:
    """What a study is to show, and in how many units at most. Sizes are in the metric's units."""

    horizon: int
    bounds: Bounds
    alpha: float
    no_effect: float
    min_effect: float = 0.0
    margin: float = 0.0
    """A margin of 0 means that equivalence is not looked for."""
    is_claim: bool = False
    """Whether the one question is if the mean is above `no_effect - margin`."""
    fewest: int = 1
    """No stop comes before this many units have a value."""
    least_chance: float = 0.04
    """The study gives up when its estimated chance of any verdict falls below this."""

    def __post_init__(self) -> None:
        if self.horizon < 1 or not 0 < self.alpha < 1 or min(self.min_effect, self.margin) < 0:
            raise ValueError(
                "A stopping rule needs at least one unit, an alpha between 0 and 1, "
                "and a min_effect and a margin that are not negative."
            )

    @classmethod
    def for_comparison(
        cls, limits: Thresholds, horizon: int, *, not_worse: bool = False, fewest: int = 1
    ) -> "StoppingRule":
        """Return the rule that seeks a verdict or, with `not_worse`, only that claim."""
        sizes = limits.no_effect, limits.min_effect, limits.margin
        return cls(horizon, limits.bounds, limits.alpha, *sizes, not_worse, fewest)

    @classmethod
    def for_pass_rate(
        cls, floor: float, horizon: int, alpha: float, *, fewest: int = 1
    ) -> "StoppingRule":
        """Return the rule that seeks to show that a rate is above `floor`."""
        return cls(horizon, RATE, alpha, floor, is_claim=True, fewest=fewest)


class Outlook(NamedTuple):
    """What the tests show after each of 0, 1, ..., n units, and how near they are to showing more.

    Each array has a row for each study.
    """

    shown: dict[Settled, Flags]
    chance: dict[Settled, Floats]
    """By outcome, the estimated chance that it is shown by the last unit."""
    units_to_show: dict[Settled, Floats]
    """About how many more units that would take with good luck."""
    scored: Floats
    """The number of units that have a value."""

    def in_every_row(self) -> "Outlook":
        """Return the outlook of one study, whose answer must hold on each of these rows.

        The first row is what was seen, and the others are what the lost units could have been.
        """
        return Outlook(
            {name: np.atleast_2d(rows.all(axis=0)) for name, rows in self.shown.items()},
            {name: rows.min(axis=0)[None] for name, rows in self.chance.items()},
            {name: rows.max(axis=0)[None] for name, rows in self.units_to_show.items()},
            self.scored[:1],
        )


def outlook_of(studies: Floats, rule: StoppingRule) -> Outlook:
    """Return the outlook of each row of values."""
    (above, below), least, margin = _tests(studies, rule), rule.min_effect, rule.margin
    sought: dict[Settled, tuple[_Side, float]]
    if rule.is_claim:
        sought = {"claim_met": (above, -margin), "claim_failed": (below, margin)}
    else:
        sought = {"better": (above, least), "worse": (below, least)}
    shown = {name: _is_shown(side, step) for name, (side, step) in sought.items()}
    chance = {name: side[step].chance_to_pass() for name, (side, step) in sought.items()}
    units = {name: side[step].units_to_pass() for name, (side, step) in sought.items()}
    if margin and not rule.is_claim:
        first, second = above[-margin], below[-margin]
        shown["equivalent"] = first.shown & second.shown
        # One needs a high mean and the other a low one, so they seldom both fail.
        chance["equivalent"] = np.maximum(first.chance_to_pass() + second.chance_to_pass() - 1, 0)
        units["equivalent"] = np.maximum(first.units_to_pass(), second.units_to_pass())
    return Outlook(shown, chance, units, running_total(~np.isnan(studies)))


def all_claims(parts: Sequence[Outlook]) -> Outlook:
    """Return the outlook of a claim that is met when all its parts are, and fails when one does.

    A false claim passes only if its false part does, so each part may be tested at the whole alpha.
    """

    def joined(field: str, met: np.ufunc, failed: np.ufunc) -> dict[Settled, Any]:
        ways: dict[Settled, np.ufunc] = {"claim_met": met, "claim_failed": failed}
        each = [getattr(part, field) for part in parts]
        return {name: way.reduce([own[name] for own in each]) for name, way in ways.items()}

    return Outlook(
        joined("shown", np.logical_and, np.logical_or),
        joined("chance", np.minimum, np.maximum),
        joined("units_to_show", np.maximum, np.minimum),
        np.minimum.reduce([part.scored for part in parts]),
    )


def is_settled(values: Floats, rule: StoppingRule) -> bool:
    """Return whether these values answer the rule's question."""
    return any(when[0, -1] for when in outlook_of(values[None], rule).shown.values())


def effect_at_stop(values: Floats, rule: StoppingRule) -> tuple[Interval, float] | None:
    """Return the mean with its interval, and the two-sided p against no effect.

    Both are valid at any stop, also one that this rule did not choose. The interval clears no
    effect, `min_effect` or the margin exactly when the outlook takes that as shown, and p is below
    alpha exactly when it excludes no effect. After giving up, its ends are the effects that are
    still possible. The mean is the raw one, which runs high when a study stops on a win.
    The result is None if no unit has a value.
    """
    above, below = _tests(values, rule)
    scored = values[~np.isnan(values)]
    if not len(scored):
        return None
    bottom, top = rule.bounds
    mean = float(np.clip(scored.mean(), bottom, top))
    low = bottom + (top - bottom) * max(0.0, lower_bound(list(above.values())))
    high = top - (top - bottom) * max(0.0, lower_bound(list(below.values())))
    p = min(1.0, 2 * _one_sided_p(above), 2 * _one_sided_p(below))
    return Interval(mean, min(low, mean), max(high, mean), len(scored)), p


def _tests(values: Floats, rule: StoppingRule) -> tuple[_Side, _Side]:
    """Return the tests that the mean is above each level that matters, and that it is below."""
    bottom, top = rule.bounds
    if values.shape[-1] > rule.horizon:
        raise ValueError(f"There are {values.shape[-1]} values for a horizon of {rule.horizon}.")
    shares = (values - bottom) / (top - bottom)
    if (np.abs(shares - 0.5) > 0.5 + 1e-6).any():
        raise ValueError(f"Every value must lie between {bottom:g} and {top:g}.")
    shares, centre = shares.clip(0, 1), (rule.no_effect - bottom) / (top - bottom)
    distances = {0.0, -rule.margin, rule.min_effect}
    ups, downs = sorted(distances), sorted(distances | ({rule.margin} if rule.is_claim else set()))
    cases = [(shares, centre + step / (top - bottom)) for step in ups]
    cases += [(1 - shares, 1 - centre + step / (top - bottom)) for step in downs]
    tests = iter(betting_tests(cases, rule.horizon, rule.alpha / 2))
    return {step: next(tests) for step in ups}, {step: next(tests) for step in downs}


def _up_to(side: _Side, distance: float) -> list[BettingTest]:
    return [test for step, test in side.items() if step <= distance]


def _is_shown(side: _Side, distance: float) -> Flags:
    return np.asarray(np.logical_and.reduce([test.shown for test in _up_to(side, distance)]))


def _one_sided_p(side: _Side) -> float:
    """Return the p of the fixed sequence of tests up to no effect, which is the largest of them."""
    tests = [test for test in _up_to(side, 0.0) if test.level >= 0]
    if not tests or any(test.passed[-1] and not test.shown[-1] for test in tests):
        return 1.0
    return math.exp(-min(test.peak[-1] for test in tests))

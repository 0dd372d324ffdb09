"""The group-sequential rule by which a study stops early.

A study takes its units in a seeded random order, and looks at them a few times. The looks and
their limits are fixed before the first value. Each look is a z test with a limit that is stricter
than a fixed study's, such that all the looks together have the study's alpha. The last limit is
only a little stricter, so a study that needs every unit loses little power.

A look's interval holds the means that its test does not rule out. These are repeated confidence
intervals: they all hold at once, so the one at the stop is valid however the stop was chosen.
Giving up, or putting a stop off, therefore adds no errors.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Literal, NamedTuple, Protocol, Self, cast

import numpy as np
from numpy.typing import NDArray
from scipy.special import binom, ndtr, ndtri

from judge.stats.decision import Thresholds
from judge.stats.intervals import RATE, Bounds, Floats, Interval
from judge.stats.pass_rates import pass_rate

Outcome = Literal[
    "better", "worse", "equivalent", "claim_met", "claim_failed", "gave_up", "inconclusive"
]

_FIRST_LOOK, _GROWTH = 10, 1.15
_UNSEEN_UNITS = 0.5
# Wins and losses make z only nearly normal, so the limits spend a little less than all of alpha.
_SHARE_SPENT = 0.98
# From a quarter of its units on, a study gives up if it has less than these chances of showing a
# difference, and of showing equivalence.
_SHARE_TO_GIVE_UP, _LEAST_CHANCE, _LEAST_CHANCE_OF_EQUIVALENCE = 0.25, 0.03, 0.25
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(48)
_HIGHEST_INTEGRATED, _MOST_FLIPS = 5.0, 500
_ROUNDING = 1e-9


class Stop(Protocol):
    """How a study came to end where it did, which decides what interval is valid there."""

    @property
    def alpha(self) -> float:
        """The share of the study's alpha that one comparison has."""

    @property
    def for_other_values(self) -> "Stop":
        """The same stop, for values that it did not watch, such as those of one tag."""

    def effect(self, values: Floats, bounds: Bounds, counts_passes: bool) -> tuple[Interval, float]:
        """Return the mean with its interval, and the p-value against the middle of the bounds.

        `values` has each unit's value in the order of taking, with NaN where a unit has none.
        """


class Sample:
    """The mean of bounded values, with a score test of it. The last axis holds the units.

    The variance is the one that the values would have if the tested level were their mean. That is
    the larger of their mean square around the level, as in a sign-flip test, and what their skew
    implies, as in Wilson's interval. The skew is taken with half a unit added at the bound that
    would undo the result, since a short run of small gains says little about rare outright losses.
    """

    def __init__(self, values: Floats, bounds: Bounds) -> None:
        self._units, self.mean = values.shape[-1], values.mean(axis=-1)
        gaps = values - self.mean[..., None]
        squares = gaps * gaps
        self._sums, self._bounds = (squares.sum(axis=-1), (squares * gaps).sum(axis=-1)), bounds

    def z(self, level: float) -> Floats:
        """Return how many standard errors the mean lies above a level."""
        lead = self.mean - level
        variance, slope = self._toward(np.where(lead > 0, *self._bounds))
        variance = variance + np.maximum(lead**2, -slope * lead - lead**2)
        return np.asarray(lead * np.sqrt(self._units / variance))

    def end(self, bound: float, limit: float) -> float:
        """Return the level toward a bound at which the size of `z` reaches the limit."""
        (variance, slope), units, square = self._toward(np.array(bound)), self._units, limit**2
        if units <= square:
            return bound
        room, side = abs(bound - self.mean), np.sign(bound - self.mean)
        half = side * slope * square / (units + square) / 2
        skewed = half + np.sqrt(half**2 + variance * square / (units + square))
        plain = np.sqrt(variance * square / (units - square))
        return float(self.mean + side * min(room, max(plain, skewed)))

    def _toward(self, bound: Floats) -> tuple[Floats, Floats]:
        """Return the variance, and how fast it would grow with the mean, beside an unseen unit."""
        gap = bound - self.mean
        squares = self._sums[0] + _UNSEEN_UNITS * gap**2 + 1e-18
        return squares / self._units, (self._sums[1] + _UNSEEN_UNITS * gap**3) / squares


@dataclass(frozen=True)
class Look:
    """One look of a study, after `units` of its `horizon` units. Lost units count as taken."""

    units: int
    horizon: int
    alpha: float

    @property
    def is_last(self) -> bool:
        return self.units == self.horizon

    @property
    def limit(self) -> float:
        """The size of z that shows something at this look."""
        return _last_limit(self.horizon, self.alpha) + _caution(self.units / self.horizon)

    @property
    def nominal_alpha(self) -> float:
        """The alpha at which a fixed study's test has this look's limit."""
        return float(2 * ndtr(-self.limit))

    @property
    def for_other_values(self) -> Self:
        return self

    def effect(self, values: Floats, bounds: Bounds, counts_passes: bool) -> tuple[Interval, float]:
        """Return the mean with its interval, and the least alpha that would show a difference."""
        values = values[~np.isnan(values)]
        sample = Sample(values, bounds)
        last_limit = float(abs(sample.z(sum(bounds) / 2))) - _caution(self.units / self.horizon)
        p = min(1.0, _chance_of_crossing(self.horizon, last_limit) / _SHARE_SPENT)
        p = max(p, _chance_for_a_coin(self.horizon, last_limit))
        if counts_passes:
            return pass_rate(values, self.nominal_alpha), p
        low, high = (sample.end(bound, self.limit) for bound in bounds)
        return Interval(float(np.clip(sample.mean, *bounds)), low, high, len(values)), p

    def chance_to_end_above(self, z: Floats, limit: float | None = None) -> Floats:
        """Return the chance that z is above a limit, by default its own, at the last look.

        This is the predictive power. It allows for the units to come and for the error of z so far.
        """
        share = self.units / self.horizon
        limit = _last_limit(self.horizon, self.alpha) if limit is None else limit
        return np.asarray(ndtr((z - limit * math.sqrt(share)) / math.sqrt(1 - share + 1e-18)))


def looks_of(horizon: int, alpha: float) -> list[Look]:
    """Return the looks of a study of at most `horizon` units, each 15% beyond the one before."""
    return [Look(units, horizon, alpha) for units in _ends(horizon)]


def _caution(share: float) -> float:
    """Return how far a limit lies above the last one, after this share of the units.

    Any shape is valid. This one was tuned on real verdicts: a lower one would stop sooner, and lose
    more of the close calls. The logarithm keeps a long study's many early looks cheap in alpha.
    """
    return float(1.4 * (1 - share) ** 0.8 - 0.1 * math.log(share))


@cache
def _ends(horizon: int) -> tuple[int, ...]:
    earlier = round(horizon / _GROWTH)
    return (*_ends(earlier), horizon) if earlier >= _FIRST_LOOK else (horizon,)


@cache
def _last_limit(horizon: int, alpha: float) -> float:
    """Return the limit of the last look, with which all the looks together have this alpha."""
    limit = goal = -ndtri(_SHARE_SPENT * alpha / 2)
    # On the scale of z the error of a limit is nearly the error of its alpha, so this converges.
    for _ in range(30):
        limit += (error := goal + ndtri(_chance_of_crossing(horizon, limit) / 2))
        if abs(error) < 1e-10:
            break
    steps = np.unique(np.concatenate([[limit], *(z for _, z in _coin_flips(horizon))]))
    higher = (float(step) + 2 * _ROUNDING for step in steps[steps >= limit])
    return next(each for each in higher if _chance_for_a_coin(horizon, each) <= alpha)


def _chance_for_a_coin(horizon: int, last_limit: float) -> float:
    """Return the exact chance that z passes its limit at some look, if each unit is a coin flip.

    That is the coarsest case, in which the normal chance can be too low by a seventh. In a long
    study the two agree, and this returns 0.
    """
    mass, crossed = np.ones(1), 0.0
    for new_heads, z in _coin_flips(horizon):
        mass, passes = np.convolve(mass, new_heads), z >= last_limit - _ROUNDING
        crossed, mass[passes] = crossed + mass[passes].sum(), 0
    return min(1.0, float(crossed))


@cache
def _coin_flips(horizon: int) -> list[tuple[Floats, Floats]]:
    """Return, by look, the chance of each number of new heads, and each total's z less caution."""
    return [
        (
            binom(end - start, np.arange(end - start + 1)) / 2.0 ** (end - start),
            abs(Sample(np.tri(end + 1, end, -1), RATE).z(0.5)) - _caution(end / horizon),
        )
        for start, end in pairwise((0, *_ends(horizon)) if horizon <= _MOST_FLIPS else ())
    ]


def _chance_of_crossing(horizon: int, last_limit: float) -> float:
    """Return the chance that z passes its limit at some look, if there is no effect.

    The density of the z values that have passed no limit is carried from each look to the next, by
    Gauss-Legendre quadrature.
    """
    if last_limit <= 0:
        return 1.0
    ends = np.array(_ends(horizon))
    limits = last_limit + np.array([_caution(end / horizon) for end in ends])
    if last_limit > _HIGHEST_INTEGRATED:  # the nodes lie too far apart, and a sum is an upper bound
        return float(2 * ndtr(-limits).sum())
    z, mass, crossed = np.zeros(1), np.ones(1), 0.0
    for limit, share_known in zip(limits, np.append(0, ends[:-1]) / ends, strict=True):
        centres, spread = z * math.sqrt(share_known), math.sqrt(1 - share_known)
        crossed += 2 * mass @ ndtr((centres - limit) / spread)
        z = limit * _NODES
        density = np.exp(-(((z[:, None] - centres) / spread) ** 2) / 2) @ mass
        mass = limit * _WEIGHTS * density / (spread * math.sqrt(2 * math.pi))
    return float(crossed)


@dataclass(frozen=True)
class Goal:
    """What a comparison is to settle. Sizes are distances from no effect in the metric's units."""

    limits: Thresholds
    floor: float | None = None
    """The size that a claim needs the whole interval to reach. A negative one allows a loss."""
    needs_verdict: bool = True
    """Whether the direction must be settled too, as opposed to the floor alone."""
    may_give_up: bool = True


def outcomes_at(look: Look, goal: Goal, wins: Floats, sizes: Floats) -> NDArray[np.str_]:
    """Return what each row of units settles at a look, or an empty text where it goes on.

    `wins` holds the share of each unit's pairs that the candidate won, and `sizes` its metric.
    """
    limits, limit, size = goal.limits, look.limit, Sample(sizes, goal.limits.bounds)
    over_floor = math.inf if goal.floor is None else size.z(limits.no_effect + goal.floor)
    found = {"claim_met": np.asarray(over_floor > limit)}
    if goal.needs_verdict:
        found = _verdicts_at(look, goal, Sample(wins, RATE).z(0.5), size)
        found["better"] &= over_floor > limit
        found["equivalent"] &= over_floor > limit
    found["claim_failed"] = np.asarray(over_floor < -limit)
    return np.select(list(map(np.asarray, found.values())), list(found), "")


def _verdicts_at(
    look: Look, goal: Goal, lead: Floats, size: Sample
) -> dict[str, NDArray[np.bool_]]:
    limits, limit, found, chance = goal.limits, look.limit, {}, np.zeros(lead.shape)
    for side, verdict in ((1, "better"), (-1, "worse")):
        found[verdict], own = side * lead > limit, look.chance_to_end_above(side * lead)
        if limits.min_effect:
            # The estimate has to reach it. One that stops a study early runs high, so there the
            # whole interval must.
            large = side * size.z(limits.no_effect + side * limits.min_effect)
            found[verdict] &= large >= (0 if look.is_last else limit)
            own = np.minimum(own, look.chance_to_end_above(large, 0))
        chance += own
    inside = [side * size.z(limits.no_effect - side * limits.margin) for side in (1, -1)]
    # A steady small gain is inside the margin, and may yet be shown to be a gain.
    is_hopeless = chance < _LEAST_CHANCE
    found["equivalent"] = is_hopeless & (np.minimum(*inside) > limit)
    if goal.may_give_up and _SHARE_TO_GIVE_UP <= look.units / look.horizon < 1:
        of_equivalence = np.add(*map(look.chance_to_end_above, inside)) - 1
        found["gave_up"] = is_hopeless & (of_equivalence < _LEAST_CHANCE_OF_EQUIVALENCE)
    return found


class Standing(NamedTuple):
    """Where a study stands: at the look where it ended, or waiting for the units of its next."""

    units: int
    outcome: Outcome | None


def follow(looks: list[Look], finished: int, outcome_at: Callable[[Look], str | None]) -> Standing:
    """Return where a study stands whose first `finished` units are done.

    The looks are replayed from the first, so units past the stop change nothing.
    """
    for look in looks:
        if look.units > finished:
            return Standing(look.units, None)
        if outcome := outcome_at(look):
            return Standing(look.units, cast(Outcome, outcome))
    return Standing(looks[-1].units, "inconclusive")


def follow_each(
    looks: list[Look], outcomes_of: Callable[[Look, NDArray[np.intp]], NDArray[np.str_]], count: int
) -> list[Standing]:
    """Return where each of many whole studies ends. `outcomes_of` is given those still going."""
    ends, going = [Standing(looks[-1].units, "inconclusive")] * count, np.arange(count)
    for look in looks:
        outcomes = outcomes_of(look, going)
        for study, outcome in zip(going[outcomes != ""], outcomes[outcomes != ""], strict=True):
            ends[study] = Standing(look.units, outcome.item())
        going = going[outcomes == ""]
    return ends

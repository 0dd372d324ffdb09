"""The intervals of stored runs that stopped early under a retired rule. No new run uses them.

Both rules bet against a mean. If that mean is true the wealth is a martingale, which reaches
1 / alpha with a chance of at most alpha (Ville's inequality). So the intervals hold at any stop.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from judge.stats.decision import Conclusion, Thresholds
from judge.stats.intervals import Bounds, Floats, Interval

_TOLERANCE = 1e-9
_STEADY_BETS = np.array([0.1, 0.2, 0.4, 0.8, 1.2])


def conclude_by_bounds(effect: Interval, limits: Thresholds, beats_chance: bool) -> Conclusion:
    """Draw the conclusion of such a run, in which the whole interval must pass `min_effect`."""
    if effect.low - limits.no_effect > limits.min_effect:
        return "better"
    if limits.no_effect - effect.high > limits.min_effect:
        return "worse"
    return "equivalent" if limits.within_margin(effect) and beats_chance else "inconclusive"


@dataclass(frozen=True)
class ConfidenceSequence:
    """A stop under the confidence sequence of Waudby-Smith and Ramdas (2024)."""

    alpha: float

    @property
    def for_other_values(self) -> Self:
        return self

    def effect(self, values: Floats, bounds: Bounds, counts_passes: bool) -> tuple[Interval, float]:
        values, span = values[~np.isnan(values)], bounds[1] - bounds[0]
        sides = (values - bounds[0]) / span, (bounds[1] - values) / span
        rise, fall = (span * self._highest_ruled_out(side) for side in sides)
        p = 2 * math.exp(-max(self._log_wealth(side, 0.5) for side in sides))
        return _around_the_mean(values, bounds, bounds[0] + rise, bounds[1] - fall), min(1.0, p)

    def _highest_ruled_out(self, shares: Floats) -> float:
        low = 0.0
        for step in 0.5 ** np.arange(1, 25):
            low += step * (self._log_wealth(shares, low + step) >= math.log(2 / self.alpha))
        return low

    @staticmethod
    def _log_wealth(shares: Floats, mean: float) -> float:
        bets = np.minimum(_STEADY_BETS, 0.9 / mean)
        logs = np.cumsum(np.log1p(np.outer(shares - mean, bets)), axis=0)
        return float(np.logaddexp.reduce(logs, axis=1).max() - math.log(len(bets)))


@dataclass(frozen=True)
class HorizonBets:
    """A stop under bets that aimed at the last of `horizon` units (Voráček and Orabona, 2025).

    Each side tested a few levels in turn, which are given as rising distances from `centre`.
    """

    alpha: float
    alpha_of_others: float
    """The alpha of the values that the bets did not watch."""
    horizon: int
    centre: float
    steps_up: tuple[float, ...]
    steps_down: tuple[float, ...]
    is_claim: bool = False

    @property
    def for_other_values(self) -> ConfidenceSequence:
        return ConfidenceSequence(self.alpha_of_others)

    def effect(self, values: Floats, bounds: Bounds, counts_passes: bool) -> tuple[Interval, float]:
        above, below = self._tests(values, bounds)
        rise, fall = ((bounds[1] - bounds[0]) * _lower_bound(side) for side in (above, below))
        p = min(1.0, 2 * _one_sided_p(above), 2 * _one_sided_p(below))
        scored = values[~np.isnan(values)]
        return _around_the_mean(scored, bounds, bounds[0] + rise, bounds[1] - fall), p

    def settled(self, values: Floats, bounds: Bounds) -> tuple[int, int] | None:
        """Return after how many values the question was settled, with 1, -1 or 0 for the side."""
        above, below = ([test.shown for test in s.values()] for s in self._tests(values, bounds))
        higher, lower = above[0] if self.is_claim else np.all(above, 0), np.all(below, 0)
        places = np.flatnonzero(higher | lower | (above[0] & below[0]))
        if not len(places):
            return None
        return int(places[0]), int(higher[places[0]]) - int(lower[places[0]])

    def _tests(self, values: Floats, bounds: Bounds) -> list[dict[float, "_Test"]]:
        span, goal = bounds[1] - bounds[0], math.log(2 / self.alpha)
        shares, centre = ((values - bounds[0]) / span).clip(0, 1), (self.centre - bounds[0]) / span
        sides = (shares, centre, self.steps_up), (1 - shares, 1 - centre, self.steps_down)
        return [
            {step: _Test(own, middle + step / span, self.horizon, goal) for step in steps}
            for own, middle, steps in sides
        ]


class _Test:
    """The test that the mean of shares is above a level, after each of 0, 1, ..., n units."""

    def __init__(self, values: Floats, level: float, horizon: int, goal: float) -> None:
        self.values, self.level, self.goal = values, level, goal
        self.aim = aim = min(max(level, 0.0) + _TOLERANCE, 1 - _TOLERANCE)
        self._stakes = 0.8 / 2.0 ** np.arange(max(2, math.ceil(math.log2(horizon) / 2)))[:, None]
        gains, prior_units = np.nan_to_num(values - aim), 0.5 / min(aim, 1 - aim)
        rises, falls, prior = gains.clip(0), (-gains).clip(0), prior_units * aim * (1 - aim)
        risen, fallen = _totals(rises) + prior, _totals(falls) + prior
        rise = (_totals(rises**2) + prior * (1 - aim)) / risen
        fall = (_totals(falls**2) + prior * aim) / fallen
        weight = _totals(1.0 * ~np.isnan(values)) + prior_units
        variance = (risen * fall + fallen * rise) / weight
        for_growth = (risen - fallen) / (weight + max(0.0, 3 - prior_units)) / variance
        self.bets, shortfall, start = np.empty(len(values)), goal, 0
        while start < len(values):
            end = start + max(1, min(start, horizon - start) // 32)
            in_time = math.sqrt(2 * max(shortfall, 0) / max(horizon - start, 1) / variance[start])
            in_time /= 1 + in_time * max(fall[start] - rise[start], 0) / 3
            self.bets[start:end] = bet = min(max(for_growth[start], in_time), 0.95 / aim)
            shortfall, start = shortfall - np.log1p(bet * gains[start:end]).sum(), end
        self.log_wealth = _totals(np.log1p(self.bets * gains))
        self.passed = (np.maximum.accumulate(self.log_wealth) > goal) | (level < 0)
        self.shown = self.passed & ((risen > fallen) | (level < 0))

    def surplus_below(self, mean: float) -> float:
        """Return the log wealth over the goal against a lower mean, with a reserve bet on it."""
        paying = (self.bets > 0) & ~np.isnan(self.values)
        staked = self.log_wealth[:-1][paying] + np.log(self.bets[paying] / len(self._stakes))
        grown = _log_growth(self.values, mean, self._stakes).cumsum(axis=-1)
        payments = staked + (grown[:, -1:] - grown)[:, paying]
        log_gap = math.log(self.aim - mean) if mean < self.aim else -math.inf
        reserve = log_gap + np.logaddexp.reduce(payments.ravel())
        return float(np.logaddexp(self.log_wealth[-1], reserve) - self.goal)

    def surplus_above(self, mean: float) -> float:
        """Return the log wealth over the goal against a higher mean, once this test has passed."""
        switch = int(self.passed.argmax())
        before = _log_growth(self.values[:switch], mean, self.bets[:switch] * self.aim).sum()
        after = np.logaddexp.reduce(_log_growth(self.values[switch:], mean, self._stakes).sum(-1))
        return float(before + max(0.0, after - math.log(len(self._stakes))) - self.goal)


def _lower_bound(side: dict[float, _Test]) -> float:
    """Return the lowest mean that these tests, at rising levels, have not ruled out."""
    bound, tests = 0.0, list(side.values())
    for test in (test for test in tests if test.level >= 0):
        if not test.passed[-1]:
            bound = _lowest_left(test.surplus_below, bound, test.aim)
            break
        bound = test.aim
    else:
        bound = _lowest_left(tests[-1].surplus_above, bound, 1.0)
    return max(0.0, min([bound, *(t.level - _TOLERANCE for t in tests if not t.shown[-1])]))


def _lowest_left(surplus: Callable[[float], float], low: float, high: float) -> float:
    from scipy.optimize import brentq  # slow to import

    start = max(low, _TOLERANCE)
    if start >= high or surplus(start) <= 0:
        return low
    return high if surplus(high) > 0 else float(brentq(surplus, start, high, xtol=_TOLERANCE))


def _one_sided_p(side: dict[float, _Test]) -> float:
    tests = [test for step, test in side.items() if step <= 0 <= test.level]
    if not tests or any(test.passed[-1] and not test.shown[-1] for test in tests):
        return 1.0
    return math.exp(-min(test.log_wealth.max() for test in tests))


def _log_growth(values: Floats, mean: float, stakes: Floats) -> Floats:
    return np.log1p(stakes * np.nan_to_num(values / mean - 1))


def _totals(values: Floats) -> Floats:
    return np.append(0.0, np.cumsum(values))


def _around_the_mean(values: Floats, bounds: Bounds, low: float, high: float) -> Interval:
    mean = float(np.clip(values.mean(), *bounds))
    return Interval(mean, min(low, mean), max(high, mean), len(values))

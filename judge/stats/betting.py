"""One-sided tests of a mean by betting, for a number of units that is fixed in advance.

The values lie between 0 and 1. To test that their mean is above `level`, a wealth of 1 is
multiplied by 1 + bet * (value - level) at each unit, with a bet chosen before the value is seen.
If the mean is at most `level`, the wealth is a nonnegative supermartingale, so by Ville's
inequality it ever passes 1 / alpha with a chance of at most alpha. The size of the bets decides
only the power. Aiming them at the goal by the last unit follows Voráček and Orabona (2025),
"STaR-Bets: Sequential Target-Recalculating Bets for Tighter Confidence Intervals".
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from judge.stats.intervals import Floats

Flags = NDArray[np.bool_]

TOLERANCE = 1e-9
"""Tests aim this far above their level, so that rounding cannot put a bound on the wrong side."""
_MOST_AT_STAKE = 0.95
_PRIOR_RARE_UNITS = 0.5
# The first bets are made as if at least this many units had shown no gain.
_DOUBTING_UNITS = 3
# One bet is kept for 1/32 of the units seen or left, so that long studies compute quickly.
_UNITS_PER_BET = 32
# `units_to_pass` assumes values that are this many standard deviations better than expected.
_LUCK = 1.5


def running_total(values: Floats | Flags) -> Floats:
    """Return the sums of the first 0, 1, ..., n values along the last axis."""
    totals = np.zeros((*values.shape[:-1], values.shape[-1] + 1))
    np.cumsum(values, axis=-1, out=totals[..., 1:])
    return totals


class _History:
    """What the values say about one level after each of 0, 1, ..., n units, whatever was bet."""

    def __init__(self, values: Floats, level: float, horizon: int) -> None:
        """Summarize the gains so far as one typical rise and one typical fall.

        Then drift / variance is the growth-optimal bet, exactly so for passes and failures. The
        plain variance would stake too much on a high pass rate, where a fall is rare and large.
        """
        self.values, self.level, self.horizon = values, level, horizon
        self.aim = aim = min(max(level, 0.0) + TOLERANCE, 1 - TOLERANCE)
        self.left = horizon - np.arange(values.shape[-1] + 1.0)
        self.largest_bet = _MOST_AT_STAKE / aim
        is_known = ~np.isnan(values)
        self.gains = np.where(is_known, values - aim, 0.0)
        rises, falls = np.maximum(self.gains, 0), np.maximum(-self.gains, 0)
        # The prior holds half a unit of the rarer outcome: a few passes say little about 99%.
        prior_units = _PRIOR_RARE_UNITS / min(aim, 1 - aim)
        prior = prior_units * aim * (1 - aim)
        risen, fallen = running_total(rises) + prior, running_total(falls) + prior
        rise = (running_total(rises**2) + prior * (1 - aim)) / risen
        fall = (running_total(falls**2) + prior * aim) / fallen
        self.weight = running_total(is_known) + prior_units
        self.drift = (risen - fallen) / self.weight
        self.variance = (risen * fall + fallen * rise) / self.weight
        doubting = max(0.0, _DOUBTING_UNITS - prior_units)
        self.terms = (
            (risen - fallen) / (self.weight + doubting) / self.variance,
            2 / (np.maximum(self.left, 1) * self.variance),
            np.maximum(fall - rise, 0) / 3,
        )
        """The arguments of `_bet` that do not depend on the wealth."""


def _bet(shortfall: Floats, growth: Floats, haste: Floats, skew: Floats) -> Floats:
    """Return the growth-optimal bet or, if larger, the one that aims at the goal in time."""
    in_time = np.sqrt(np.maximum(shortfall, 0) * haste)
    return np.maximum(growth, in_time / (1 + in_time * skew))  # the next term of the series


class BettingTest:
    """The test that the mean is above `level`, after each of 0, 1, ..., n units.

    Make one with `betting_tests`, which chooses the bets.
    """

    def __init__(self, history: _History, bets: Floats, goal: float) -> None:
        self._history, self.bets, self.goal = history, bets, goal
        self.values, self.level = history.values, history.level
        self.aim, self.horizon = history.aim, history.horizon
        self.log_wealth = running_total(np.log1p(bets * history.gains))
        self.peak: Floats = np.maximum.accumulate(self.log_wealth, axis=-1)
        self.passed: Flags = (self.peak > goal) | (self.level < 0)
        self.shown: Flags = self.passed & ((history.drift > 0) | (self.level < 0))
        """The wealth has passed the goal, and the mean so far is above the level too."""
        self._shortfall = np.where(self.passed, 0.0, goal - self.log_wealth)
        next_bet = _bet(goal - self.log_wealth, *history.terms)
        self._next_bet = np.maximum(np.minimum(next_bet, history.largest_bet), TOLERANCE)

    def chance_to_pass(self) -> Floats:
        """Return a normal approximation to the chance of passing the goal by the horizon.

        It allows for the noise of the units to come, and for the error of the mean so far. It is 0
        where the goal would be missed even if every unit left had the highest value.
        """
        past, bet = self._history, self._next_bet
        left = np.maximum(past.left, 1)
        growth = left * bet * (past.drift - bet * past.variance / 2)
        spread = bet * np.sqrt(left * past.variance * (1 + left / past.weight))
        can_pass = self._shortfall <= past.left * math.log1p(past.largest_bet * (1 - self.aim))
        return np.where(self.passed, 1.0, can_pass * ndtr((growth - self._shortfall) / spread))

    def units_to_pass(self) -> Floats:
        """Return about how many more units it would take to pass the goal with good luck."""
        distance, luck = self._shortfall / self._next_bet, _LUCK * np.sqrt(self._history.variance)
        root = np.sqrt(luck**2 + 4 * np.maximum(self._history.drift, 0) * distance)
        return np.asarray((2 * distance / (luck + root)) ** 2)


def betting_tests(
    cases: Sequence[tuple[Floats, float]], horizon: int, alpha: float
) -> list[BettingTest]:
    """Return a test for each array of values and its level. The arrays have one shape.

    The last axis holds the units, and any axes before it hold separate studies. A NaN is a lost
    unit: it uses up the horizon and leaves the wealth as it was. Each bet needs the wealth before
    it, so all the tests go through that one loop together.
    """
    histories, goal = [_History(*case, horizon) for case in cases], -math.log(alpha)

    def by_unit(arrays: Iterable[Floats]) -> Floats:
        return np.ascontiguousarray(np.stack(list(arrays)).T)

    gains, largest = by_unit(h.gains for h in histories), [h.largest_bet for h in histories]
    growth, haste, skew = map(by_unit, zip(*(h.terms for h in histories), strict=True))
    bets, shortfall, most = np.empty(gains.shape), np.full(gains.shape[1:], goal), np.array(largest)
    for start, end in _spans(len(gains), horizon):
        bet = np.minimum(_bet(shortfall, growth[start], haste[start], skew[start]), most)
        bets[start:end] = bet
        shortfall -= np.log1p(bet * gains[start:end]).sum(axis=0)
    return [BettingTest(h, own, goal) for h, own in zip(histories, bets.T, strict=True)]


def lower_bound(tests: Sequence[BettingTest]) -> float:
    """Return a lower confidence bound that agrees with what these tests have shown.

    `tests` are of one study's values, at rising levels. Bets that aim at a horizon differ for each
    mean, so testing each mean with its own bets could contradict these tests. Instead each mean m
    has a martingale that is built on one of them, and is ruled out when that passes the goal:

    - If a level lies at or above m, the nearest one is used. Were m the true mean, that test would
      lose wealth * bet * (level - m) at each unit on average. That amount is paid into a reserve,
      which is bet against m. The test's wealth plus the reserve is a martingale under m, and is
      never less than the test's wealth, so m is ruled out whenever the level is.
    - Above the highest level, m gets that test's stakes until the test passes, and then the
      stakes of the reserve.

    Ville's inequality holds for the true mean's martingale, whenever and however the study stops.
    Between two levels the wealth falls as m rises, so the lowest mean left is found as a root.
    """
    bound = 0.0
    for test in (test for test in tests if test.level >= 0):
        if not test.passed[-1]:
            bound = _lowest_left(_with_reserve(test), bound, test.aim)
            break
        bound = test.aim
    else:
        bound = _lowest_left(_beyond(tests[-1]), bound, 1.0)
    return min([bound, *(test.level - TOLERANCE for test in tests if not test.shown[-1])])


def _spans(units: int, horizon: int) -> Iterator[tuple[int, int]]:
    """Yield the stretches of units that share one bet. They depend on the horizon alone."""
    start = 0
    while start < units:
        end = min(units, start + max(1, min(start, horizon - start) // _UNITS_PER_BET))
        yield start, end
        start = end


def _log_growth(values: Floats, mean: float, stakes: Floats) -> Floats:
    """Return each unit's log return when these shares of the wealth are staked against `mean`."""
    return np.log1p(stakes * np.nan_to_num(values / mean - 1))


def _steady_stakes(horizon: int) -> Floats:
    """Return a column of stakes to average over, which suit a stop at any unit to the horizon."""
    halvings = np.arange(max(2, math.ceil(math.log2(horizon) / 2)))
    return np.asarray(0.8 / 2.0 ** halvings[:, None])


def _with_reserve(test: BettingTest) -> Callable[[float], float]:
    """Return the log wealth over the goal, as a function of a mean below the test's level."""
    stakes = _steady_stakes(test.horizon)
    paying = (test.bets > 0) & ~np.isnan(test.values)
    log_staked = test.log_wealth[:-1][paying] + np.log(test.bets[paying] / len(stakes))

    def surplus(mean: float) -> float:
        grown = _log_growth(test.values, mean, stakes).cumsum(axis=-1)
        payments = log_staked + (grown[:, -1:] - grown)[:, paying]
        log_gap = math.log(test.aim - mean) if mean < test.aim else -math.inf
        reserve = log_gap + np.logaddexp.reduce(payments.ravel())
        return float(np.logaddexp(test.log_wealth[-1], reserve) - test.goal)

    return surplus


def _beyond(test: BettingTest) -> Callable[[float], float]:
    """Return the log wealth over the goal, as a function of a mean above a level that passed."""
    stakes, switch = _steady_stakes(test.horizon), int(test.passed.argmax())

    def surplus(mean: float) -> float:
        before = _log_growth(test.values[:switch], mean, test.bets[:switch] * test.aim).sum()
        after = np.logaddexp.reduce(_log_growth(test.values[switch:], mean, stakes).sum(axis=-1))
        return float(before + max(0.0, after - math.log(len(stakes))) - test.goal)

    return surplus


def _lowest_left(surplus: Callable[[float], float], low: float, high: float) -> float:
    """Return the lowest mean from `low` to `high` that is not ruled out."""
    from scipy.optimize import brentq  # slow to import, and a fixed study never needs it

    start = max(low, TOLERANCE)
    if start >= high or surplus(start) <= 0:
        return low
    return high if surplus(high) > 0 else float(brentq(surplus, start, high, xtol=TOLERANCE))

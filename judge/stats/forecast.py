"""The power and the length of a study that stops early, from seeded simulated studies."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr, bdtrc

from judge.stats.decision import Thresholds
from judge.stats.intervals import Floats
from judge.stats.stopping import Goal, Look, Standing, follow_each, outcomes_at

_DECIDED_SHARE = 0.64
"""In real studies of close arms, about this share of the pairs has a winner in both orders."""
_FEWEST_STUDIES, _MOST_STUDIES, _UNITS_IN_ALL = 200, 2000, 1_000_000


class Forecast(NamedTuple):
    """What simulated studies came to."""

    power: float
    """The share that showed what was sought: the candidate better, or the claim met."""
    mean_units: float


def replay(looks: list[Look], goal: Goal, wins: Floats, sizes: Floats) -> list[Standing]:
    """Return where the rule ends each of many comparisons, given as rows with no lost unit."""

    def outcomes_of(look: Look, rows: NDArray[np.intp]) -> NDArray[np.str_]:
        return outcomes_at(look, goal, wins[rows, : look.units], sizes[rows, : look.units])

    return follow_each(looks, outcomes_of, len(wins))


def size_of_a_win(limits: Thresholds, effect: float, variance: float) -> float:
    """Return how far from no effect a unit that is won lies, if all others are ties or losses.

    That is the whole scale for a win rate. For scores it is what leaves the usual share of ties.
    """
    reach, square = limits.bounds[1] - limits.no_effect, variance + effect**2
    if limits.no_effect or not square:
        return reach
    return min(reach, math.sqrt(square / max(_DECIDED_SHARE, effect**2 / square)))


def forecast(looks: list[Look], goal: Goal, effect: float, variance: float) -> Forecast:
    """Return the forecast for a comparison whose metric has this true lead and variance."""
    limits, square = goal.limits, variance + effect**2
    size = size_of_a_win(limits, effect, variance)
    decided = min(1.0, max(square / size**2, abs(effect) / size))
    draws, won = _draws(looks), (decided + effect / size) / 2
    signs = np.where(draws < won, 1.0, np.where(draws < decided, -1.0, 0.0))
    return _summed_up(replay(looks, goal, (1 + signs) / 2, limits.no_effect + size * signs))


def forecast_pass_rate(looks: list[Look], floor: float, rate: float) -> Forecast:
    """Return the forecast for the claim that a pass rate is above `floor`, if it is `rate`."""
    passes = np.cumsum(_draws(looks) < rate, axis=1)

    def outcomes_of(look: Look, rows: NDArray[np.intp]) -> NDArray[np.str_]:
        passed = passes[rows, look.units - 1]
        tails = bdtrc(passed - 1, look.units, floor), bdtr(passed, look.units, floor)
        shown = [tail < look.nominal_alpha / 2 for tail in tails]
        return np.select(shown, ["claim_met", "claim_failed"], "")

    return _summed_up(follow_each(looks, outcomes_of, len(passes)))


def _draws(looks: list[Look]) -> Floats:
    horizon = looks[-1].units
    studies = min(max(_UNITS_IN_ALL // horizon, _FEWEST_STUDIES), _MOST_STUDIES)
    return np.random.default_rng(0).random((studies, horizon))


def _summed_up(ends: list[Standing]) -> Forecast:
    power = np.mean([end.outcome in ("better", "claim_met") for end in ends])
    return Forecast(float(power), float(np.mean([end.units for end in ends])))

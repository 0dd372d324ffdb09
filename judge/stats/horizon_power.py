"""The power and the expected length of a study that stops early, by seeded simulation."""

from dataclasses import dataclass

import numpy as np

from judge.stats.horizon import Settled, StoppingRule, outlook_of
from judge.stats.horizon_progress import Standing, progress_of_each
from judge.stats.intervals import Floats

_FEWEST_RUNS, _MOST_RUNS = 100, 1000
_UNITS_IN_ALL = 200_000
_FIRST_LOOK = 64


@dataclass(frozen=True)
class Forecast:
    """What simulated studies came to under a stopping rule."""

    power: float
    """The share that met the claim, or else that found the effect in its true direction."""
    mean_units: float
    """The mean number of units asked for, those that overran the stop included."""
    runs: int
    """The number of simulated studies. The power's standard error is at most 0.5 / sqrt(runs)."""


def forecast(rule: StoppingRule, effect: float, variance: float, seed: int = 0) -> Forecast:
    """Return the power and the mean units if the true mean is `rule.no_effect + effect`.

    Values are drawn from the beta distribution with that mean and variance. A variance that the
    bounds do not allow is taken as the largest that they do, which gives passes and failures.
    """
    bottom, top = rule.bounds
    mean = (rule.no_effect + effect - bottom) / (top - bottom)
    if not (0 <= mean <= 1 and variance >= 0):
        raise ValueError(f"No values from {bottom:g} to {top:g} have this effect and variance.")
    random = np.random.default_rng(seed)
    runs = int(np.clip(_UNITS_IN_ALL // rule.horizon, _FEWEST_RUNS, _MOST_RUNS))
    ended: list[Standing] = []
    going = np.empty((runs, 0))
    # Most studies stop early, so only those still going are given more units.
    while len(going):
        units = min(rule.horizon, max(_FIRST_LOOK, 4 * going.shape[1]))
        shape = len(going), units - going.shape[1]
        shares = _draw(random, mean, variance / (top - bottom) ** 2, shape)
        going = np.hstack([going, bottom + (top - bottom) * shares])
        parts = np.array_split(going, 1 + going.size // _UNITS_IN_ALL)  # to bound the memory
        found = [each for part in parts for each in progress_of_each(outlook_of(part, rule), rule)]
        ended += [each for each in found if each.reason]
        going = going[[each.reason is None for each in found]]
    wanted: Settled = "claim_met" if rule.is_claim else "better" if effect >= 0 else "worse"
    power = sum(each.shown == wanted for each in ended) / runs
    return Forecast(power, sum(each.asked for each in ended) / runs, runs)


def _draw(
    random: np.random.Generator, mean: float, variance: float, shape: tuple[int, int]
) -> Floats:
    """Return values from 0 to 1 with this mean and, as far as is possible, this variance."""
    if variance >= mean * (1 - mean):
        return np.asarray(random.random(shape) < mean, float)
    if variance == 0:
        return np.full(shape, mean)
    size = mean * (1 - mean) / variance - 1
    return random.beta(mean * size, (1 - mean) * size, shape)

"""Measures how much better one set of verdicts agrees with labels than another.

Verdicts and labels are 1 where the first-shown answer wins, -1 where the second does, and 0 for a
tie. A verdict is NaN where its call failed.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from judge.stats.intervals import Floats, Interval, mean_interval
from judge.stats.position import Codes

_BOUNDS = (-1.0, 1.0)
_POWER = 0.8
_SMALL_GAIN = 0.05
_USUAL_VARIANCE = 0.2
"""The variance of a task's gain where a change turns one verdict in five."""


@dataclass(frozen=True)
class Gain:
    """A paired comparison of two sets of verdicts, on the calls that succeeded in both."""

    before: float
    after: float
    changed: float
    plain: Interval
    beyond_chance: Interval
    """The gain less the part that chance explains: a judge that flipped a coin in place of each tie
    would agree more often too. Only its lower end is tested, so that end takes all of alpha."""

    @property
    def is_shown(self) -> bool:
        """Whether both intervals lie above 0. Asking for both needs no correction of alpha."""
        return min(self.plain.low, self.beyond_chance.low) > 0

    @property
    def least(self) -> float:
        """The smaller of the two estimates."""
        return min(self.plain.estimate, self.beyond_chance.estimate)

    @property
    def is_promising(self) -> bool:
        """Whether both estimates exceed their standard errors, which is enough to be chosen."""
        return all(g.estimate > (g.se or 0) + 1e-9 for g in (self.plain, self.beyond_chance))


def gain_of(before: Floats, after: Floats, labels: Floats, units: Codes, alpha: float) -> Gain:
    """Compare two sets of verdicts. Each unit, which is a task or a group of tasks, counts once."""
    known = ~np.isnan(before + after)
    before, after, labels = before[known], after[known], labels[known]
    _, unit, sizes = np.unique(units[known], return_inverse=True, return_counts=True)
    weight = 1 / (sizes[unit] * len(sizes))

    def interval(values: Floats, both_tails: float) -> Interval:
        return mean_interval(np.bincount(unit, values) / sizes, _BOUNDS, both_tails)

    gained = (after == labels).astype(float) - (before == labels)
    by_chance = _chance(after, labels, weight) - _chance(before, labels, weight)
    return Gain(
        before=float(weight @ (before == labels)),
        after=float(weight @ (after == labels)),
        changed=float(weight @ (before != after)),
        plain=interval(gained, alpha),
        beyond_chance=interval(gained - by_chance, min(2 * alpha, 1)),
    )


def _chance(verdicts: Floats, labels: Floats, weight: Floats) -> Floats:
    """Return each call's part in the agreement that Cohen's (1960) kappa expects by chance.

    The parts average to that agreement, and their spread is its variance by the delta method.
    """
    said, labelled = (verdicts + 1).astype(int), (labels + 1).astype(int)
    said_rates, label_rates = np.bincount(said, weight, 3), np.bincount(labelled, weight, 3)
    return np.asarray(label_rates[said] + said_rates[labelled] - said_rates @ label_rates)


def units_needed(gain: Gain, alpha: float) -> tuple[int, float]:
    """Return how many held-out units would probably show a gain, and the size of that gain.

    The size is the gain that was seen, or 5 points if that is more. Where the present units were
    already enough for it, the answer is twice as many, with the smaller gain that those can show.
    """
    units = gain.plain.n
    # From the interval's width, which stays open where a few units happen to agree.
    seen = units * ((gain.plain.high - gain.plain.low) / (2 * ndtri(1 - alpha / 2))) ** 2
    spread = math.sqrt(seen if gain.changed else _USUAL_VARIANCE)
    reach = float(ndtri(1 - alpha / 2) + ndtri(_POWER)) * spread
    size = max(gain.least, _SMALL_GAIN)
    needed = math.ceil((reach / size) ** 2)
    return (needed, size) if needed > units else (2 * units, reach / math.sqrt(2 * units))

"""Estimates a judge's bias toward its own answers, apart from the effect of its noise."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

from judge.stats.intervals import Floats, Interval, t_interval
from judge.stats.position import Codes

_MOST_BLOCKS = 400
_FEWEST_UNITS = 10
# The usual bar for a weak instrument: below it, the fitted shrinkage is mostly noise.
_SIGNAL_TO_NOISE = 10


@dataclass(frozen=True)
class PreferenceFit:
    """The excess win rate that a judge gives its own arm, under two models of its noise."""

    linear: Interval
    probit: Interval

    @property
    def bias(self) -> Interval:
        """The linear fit's estimate, with an interval that covers the intervals of both fits."""
        low, high = min(self.linear.low, self.probit.low), max(self.linear.high, self.probit.high)
        return Interval(self.linear.estimate, low, high, self.linear.n)


def self_preference(
    judged: Floats,
    reference: Floats,
    units: Codes,
    pairs: Codes,
    is_own: NDArray[np.bool_],
    alpha: float = 0.05,
) -> PreferenceFit | None:
    """Return the judge's win rate for its own arm, less what its treatment of others predicts.

    Each row is one unit and pair of arms; rows with `is_own` give the own arm's wins. Shrinkage
    through 0.5 is fitted on the mean win rates of the other pairs, on a linear and on a probit
    scale, and jackknifed over units. None where the reference cannot separate the other arms.
    """
    unit_ids, unit = np.unique(units, return_inverse=True)
    pair = np.unique(pairs, return_inverse=True)[1]
    own = np.bincount(pair, is_own) > 0
    if len(unit_ids) < _FEWEST_UNITS or own.all() or not own.any():
        return None
    sizes = np.bincount(pair)
    centre = np.bincount(pair, reference) / sizes
    noise = (np.bincount(pair, (reference - centre[pair]) ** 2) + 0.5) / sizes**2
    if np.sum((sizes * (centre - 0.5) ** 2)[~own]) < _SIGNAL_TO_NOISE * np.sum(
        (sizes * noise)[~own]
    ):
        return None

    blocks = min(len(unit_ids), _MOST_BLOCKS)

    def sums(values: Floats) -> Floats:
        """Return sums by pair: a row for all units, then a row without each block of units."""
        cell = unit % blocks * len(own) + pair
        by_block = np.bincount(cell, values, blocks * len(own)).reshape(blocks, -1)
        return np.asarray(by_block.sum(axis=0) - np.vstack([np.zeros(len(own)), by_block]))

    counts = sums(np.ones(len(pair)))
    by_judge, by_reference = (sums(v - 0.5) / np.maximum(counts, 1) for v in (judged, reference))

    def shrunk(x: Floats, y: Floats) -> Floats:
        weight = counts * ~own
        slope = (weight * x * y).sum(axis=1) / np.maximum((weight * x * x).sum(axis=1), 1e-12)
        return np.asarray(slope[:, None] * x)

    def probit(lead: Floats) -> Floats:
        return np.asarray(ndtri(0.5 + lead * counts / (counts + 1)))  # finite at 0 and 1

    def excess(expected: Floats) -> Interval:
        weight = counts * own
        values = (weight * (by_judge - expected)).sum(axis=1) / np.maximum(weight.sum(axis=1), 1)
        # The second term is a pseudo-unit's worth, so that the interval cannot collapse.
        se = float(np.sqrt((blocks - 1) * values[1:].var() + 0.5 / len(unit_ids) ** 2))
        estimate = float(np.clip(values[0], -1, 1))
        bounds = t_interval(estimate, se, blocks - 1, (-1, 1), alpha)
        return Interval(estimate, *bounds, len(unit_ids))

    return PreferenceFit(
        linear=excess(np.clip(shrunk(by_reference, by_judge), -0.5, 0.5)),
        probit=excess(ndtr(shrunk(probit(by_reference), probit(by_judge))) - 0.5),
    )

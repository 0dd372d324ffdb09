"""Finds the period in which a rate fell, and the one in which it came back.

What is found in a period depends on no later one. So running it again each day repeats no test.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from judge.stats.intervals import RATE, Floats, Interval, mean_interval
from judge.stats.pass_rates import pass_rate
from judge.stats.position import Codes
from judge.workflows.drift.permutation import alpha_for_check, permutation_p, unpaired_tables

ALPHA = 0.05
"""The chance of any false alarm, over all checks and all periods."""
_HALF_SPENT_AFTER = 30
_WIDTHS = 2 ** np.arange(9)
"""The numbers of latest periods that are pooled, and tested against earlier ones."""
_LOOKS_PER_WIDTH = 4
_ASSUMED_STEPS, _LARGEST_STEP = 6, 10
_ASSUMED_CORRELATION = 0.005
"""Between two new units of one period. It makes a rate of 90% vary by two points."""
_NEVER_ORDINARY = 0.2
"""A fall of this size is never put down to how the rate moves between periods."""
_CLEARLY = 2  # standard errors


@dataclass(frozen=True)
class Series:
    """One quantity by period. A unit that is in several periods has one number in all of them."""

    units: Sequence[Codes]
    values: Sequence[Floats]

    @cached_property
    def sums(self) -> Floats:
        """By period, the number of values, their sum and the sum of their squares."""
        return np.array([(len(each), each.sum(), each @ each) for each in self.values], float)

    @cached_property
    def _size(self) -> int:
        return 1 + max(int(each.max(initial=0)) for each in self.units)

    def times(self, periods: Codes) -> Codes:
        """Return, by unit, in how many of these periods it has a value."""
        return np.bincount(np.concatenate([self.units[p] for p in periods]), minlength=self._size)

    def means(self, periods: Codes, most: Codes) -> Floats:
        """Return, by unit, the mean of its first `most` values in these periods."""
        total, taken = np.zeros((2, self._size))
        for period in periods:
            is_taken = taken[units := self.units[period]] < most[units]
            total[units] += self.values[period] * is_taken
            taken[units] += is_taken
        return np.asarray(total / np.maximum(taken, 1))

    def rate(self, periods: Codes) -> Interval:
        """Return the mean over these periods. A unit's return in another period adds no n."""
        times = self.times(periods)
        means, weights = self.means(periods, times)[times > 0], times[times > 0].astype(float)
        return mean_interval(means, RATE, weights=weights) if np.ptp(weights) else pass_rate(means)


class Fall(NamedTuple):
    """The periods before a fall, and those from its beginning to the one that showed it."""

    before: Codes
    after: Codes
    p: float
    level: float
    """The significance level that `p` is under."""
    dispersion: float


def levels_of(rates_watched: Sequence[int]) -> Floats:
    """Return the significance level of one rate in each period, given how many rates share it."""
    spent = [alpha_for_check(k, ALPHA, _HALF_SPENT_AFTER) for k in range(1, len(rates_watched))]
    return np.asarray(np.array([0, *spent]) / np.maximum(rates_watched, 1))


def first_fall(series: Series, periods: Codes, start: int, levels: Floats) -> Fall | None:
    """Return the first fall among these periods that shows in the period `start` or later.

    A fall must stand out from how the rate moves between periods, and must pass the exact test.
    The second condition alone bounds the false alarms.
    """
    periods = periods[series.sums[periods, 0] > 0]
    if len(periods) < 2:
        return None
    totals = np.vstack([np.zeros(3), series.sums[periods].cumsum(axis=0)])
    origin, split, end = _comparisons(len(periods))
    level = levels[periods[end - 1]] / np.bincount(end)[end]
    assumed = _assumed_dispersion(series, periods)
    steps = _steps(totals, assumed)
    # The step at the split is the fall itself.
    others, weight = steps.cumsum()[end - 1] - steps[split], _ASSUMED_STEPS + end - 2
    seen, dispersion = ((_ASSUMED_STEPS * each + others) / weight for each in (1, assumed))
    earlier, later = totals[split] - totals[origin], totals[end] - totals[split]
    # Few steps may understate the variation, so more is allowed for where they show some.
    allowed = dispersion * np.clip(seen, 1, 1 + _CLEARLY / np.sqrt(end + 2))
    is_large = earlier[:, 1] / earlier[:, 0] - later[:, 1] / later[:, 0] >= _NEVER_ORDINARY
    z = _z(earlier, later) / np.sqrt(np.where(is_large, np.minimum(allowed, 1), allowed))
    suspects = np.flatnonzero((z > -ndtri(level)) & (periods[end - 1] >= start))
    for last in np.unique(end[suspects]):
        due = sorted(suspects[end[suspects] == last], key=lambda one: -z[one])
        # The exact test is slow, so it is given the clearest comparison, and the clearest with
        # sides of equal length. Only that one has units to compare if all tasks were replaced.
        equal = [one for one in due if split[one] - origin[one] == last - split[one]]
        for one in dict.fromkeys([due[0], *equal[:1]]):
            first, middle = origin[one], split[one]
            if (p := fall_p(series, periods[first:middle], periods[middle:last])) < level[one]:
                splits = totals[first + 1 : last]
                since = first + 1 + np.argmax(_z(splits - totals[first], totals[last] - splits))
                before, after = periods[first:since], periods[since:last]
                return Fall(before, after, p, level[one], dispersion[one])
    return None


def _comparisons(count: int) -> tuple[Codes, Codes, Codes]:
    """Return where each comparison's earlier periods begin, where its later ones do, and its end.

    The later ones are set against as many earlier ones, four times as many, and all of them. So a
    rate that fell back after a rise is found, and so is one that sinks slowly.
    """
    end, width = (grid.ravel() for grid in np.meshgrid(np.arange(2, count + 1), _WIDTHS))
    is_due = (end > width) & (end % np.maximum(1, width // _LOOKS_PER_WIDTH) == 0)
    end, width = end[is_due], width[is_due]
    split = end - width
    reaches = [np.zeros_like(split), split - 4 * width, split - width]
    is_new = np.concatenate([split > 0, reaches[1] > 0, reaches[2] > 0])
    return np.concatenate(reaches)[is_new], np.tile(split, 3)[is_new], np.tile(end, 3)[is_new]


def _z(before: Floats, after: Floats) -> Floats:
    """Return by how many standard errors each mean fell, from rows of `Series.sums`."""
    n, total, squares = (before + after).T
    variance = np.maximum(squares / n - (total / n) ** 2, 1e-12)
    fall = before[:, 1] / before[:, 0] - after[:, 1] / after[:, 0]
    return np.asarray(fall / np.sqrt(variance * (1 / before[:, 0] + 1 / after[:, 0])))


def _assumed_dispersion(series: Series, periods: Codes) -> float:
    """Return how many times chance's variance is allowed for, until some steps have been seen.

    Each period's traffic differs from the last one's in more than chance. Fixed tasks do not.
    """
    first, second = (series.units[period] for period in periods[:2])
    new = min(len(first), len(second)) - len(np.intersect1d(first, second))
    return 1 + _ASSUMED_CORRELATION * new


def _steps(totals: Floats, assumed: float) -> Floats:
    """Return each period's squared step from the one before, which chance alone makes 1 on average.

    A step counts for only so many times the mean of those before it. One change of level thus
    cannot pass for ordinary variation, and hide the next.
    """
    sums = np.diff(totals, axis=0)
    steps, total = [0.0], _ASSUMED_STEPS * assumed
    for count, step in enumerate((_z(sums[:-1], sums[1:]) ** 2).tolist(), _ASSUMED_STEPS):
        steps.append(min(step, _LARGEST_STEP * max(1, total / count)))
        total += steps[-1]
    return np.array(steps)


def fall_p(series: Series, before: Codes, after: Codes) -> float:
    """Return the exact one-sided p-value of a fall, in which each unit counts once.

    A unit that is on both sides is compared with itself, over as many periods on each. The others
    are compared with the units of the other side that came up as often.
    """
    old_times, new_times = series.times(before), series.times(after)
    shared = np.minimum(old_times, new_times)
    is_shared = shared > 0
    old = 1 - series.means(before, np.where(is_shared, shared, old_times))
    new = 1 - series.means(after[::-1], np.where(is_shared, shared, new_times))
    tables = [np.column_stack([new, old])[is_shared]] if is_shared.any() else []
    for times in np.unique(new_times[(new_times > 0) & ~is_shared]):
        was, now = ((each == times) & ~is_shared for each in (old_times, new_times))
        tables += unpaired_tables(old[was], new[now])
    return permutation_p(tables, two_sided=False)


def recovery(series: Series, fall: Fall, later: Codes) -> int | None:
    """Return the first of the later periods by which the rate is back, if there is one.

    It must be shown to be over halfway back, as surely as it was shown to fall. And it must not be
    clearly below where it was.
    """
    later = later[series.sums[later, 0] > 0]
    (n, was, _), (fallen, low, _) = (series.sums[each].sum(axis=0) for each in fall[:2])
    halfway = (was / n + low / fallen) / 2
    totals = np.vstack([np.zeros(3), series.sums[later].cumsum(axis=0)])
    end, width = (grid.ravel() for grid in np.meshgrid(np.arange(1, len(later) + 1), _WIDTHS))
    end, width = end[end >= width], width[end >= width]
    latest = totals[end] - totals[end - width]
    se = np.sqrt(fall.dispersion * halfway * (1 - halfway) / latest[:, 0])
    is_up = latest[:, 1] / latest[:, 0] - halfway > -ndtri(fall.level) * se
    short = _z(series.sums[fall.before].sum(axis=0, keepdims=True), latest)
    ends = end[is_up & (short < _CLEARLY * np.sqrt(max(1, fall.dispersion)))]
    return int(later[ends.min() - 1]) if len(ends) else None

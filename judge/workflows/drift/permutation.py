"""Exact permutation tests of whether verdicts or grades differ between two times."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np

from judge.stats.intervals import Floats
from judge.stats.position import Codes

MOST_REPEATS = 6
"""The most repeats at each time. Every split of them between the two times is listed: 924."""
_GRID = 60
_SMALLEST_P = 1e-12  # the rounding error of the transforms is far below this
_POWER = 0.8
_POWER_DRAWS = 50

Tables = list[Floats]
"""A row for each unit, and a column for each permutation of its repeats; the real one first."""


@dataclass(frozen=True)
class Layout:
    """How to read an array with a row for each prompt: its old repeats, then its new ones."""

    units: Codes
    """By row, numbered from 0."""
    old: Codes
    """By unit, the number of old repeats."""
    new: Codes

    def blocks(self) -> Iterator[tuple[int, int, Codes]]:
        """Yield each pair of repeat counts, and the units that have it."""
        for old, new in np.unique([self.old, self.new], axis=1).T:
            yield int(old), int(new), np.flatnonzero((self.old == old) & (self.new == new))

    def by_unit(self, values: Floats) -> Floats:
        sums = np.zeros((len(self.old), *values.shape[1:]))
        np.add.at(sums, self.units, values)
        return sums

    def is_new(self, width: int) -> Floats:
        return np.asarray(np.arange(width) >= self.old[self.units, None], dtype=float)


def alpha_for_check(number: int, alpha: float, half_after: int = 1) -> float:
    """Return the significance level of the check with this number, counting from 1.

    The levels sum to under alpha however many checks are made, and need no independence. The first
    `half_after` checks use up half of it.
    """
    return alpha * half_after / ((number + half_after - 1) * (number + half_after))


def shift_tables(values: Floats, layout: Layout) -> Tables:
    """Return the new mean minus the old under each permutation. A NaN repeat is ignored."""
    centres = np.nansum(values, axis=1) / np.maximum((~np.isnan(values)).sum(axis=1), 1)
    sums = layout.by_unit(np.nan_to_num(values - centres[:, None]))
    return [
        sums[units, : old + new]
        @ (_permutations(old, new) / new - (1 - _permutations(old, new)) / old).T
        for old, new, units in layout.blocks()
    ]


def unpaired_tables(old: Floats, new: Floats) -> Tables:
    """Return tables for values of different units, whose sum is large where the new ones are.

    Each value of the smaller side is dealt its share of the other side's. If nothing has changed,
    any of the values in such a block could have been that one. The deal ignores their given order.
    """
    if not (len(old) and len(new)):
        return []
    few, many = (new, old) if len(new) <= len(old) else (-old, -new)
    few, many = np.sort(few), np.random.default_rng(0).permutation(np.sort(many))
    each, larger = divmod(len(many), len(few))
    cut = larger * (each + 1)
    return [
        np.column_stack([own, dealt.reshape(len(own), -1)])
        for own, dealt in ((few[:larger], many[:cut]), (few[larger:], many[cut:]))
        if len(own)
    ]


def mismatches(outcomes: Floats) -> Floats:
    """Return, by row and two repeats, 1 if they differ, 0 if they agree, NaN if one is absent."""
    return np.asarray(np.abs(np.sign(outcomes[:, :, None] - outcomes[:, None, :])))


def disagreement_tables(outcomes: Floats, layout: Layout) -> Tables:
    """Return, by permutation, how much more often verdicts differ across the times than within."""
    differing, tables = layout.by_unit(np.nan_to_num(mismatches(outcomes))), []
    for old, new, units in layout.blocks():
        splits, size = _permutations(old, new), old + new
        if size > 2:
            across = splits[:, :, None] != splits[:, None, :]
            weights = np.where(
                across, 1 / (2 * old * new), -1 / (size * (size - 1) - 2 * old * new)
            )
            flat = differing[units, :size, :size].reshape(len(units), -1)
            tables.append(flat @ weights.reshape(len(splits), -1).T)
    return tables


def permutation_p(tables: Tables, two_sided: bool) -> float:
    """Return the chance of so large a sum, if each unit's repeats were given a time at random.

    Sampling cannot resolve the tiny thresholds of a long history, so the units' distributions
    are convolved. They are first rounded to a grid; the test is exact for the rounded statistic.
    """
    largest = max((float(np.abs(table).max()) for table in tables), default=0.0)
    if largest < 1e-9:
        return 1.0
    rounded = [np.rint(np.round(table / largest * _GRID, 6)).astype(np.int64) for table in tables]
    steps = [table - table.min(axis=1, keepdims=True) for table in rounded]
    common = max(1, int(np.gcd.reduce([np.gcd.reduce(table, axis=None) for table in steps])))
    steps = [table[table.any(axis=1)] // common for table in steps]
    width = 1 + max(int(table.max(initial=0)) for table in steps)
    if width == 1:
        return 1.0
    chances = _convolve(np.vstack([_histograms(table, width) for table in steps]))
    observed = sum(int(table[:, 0].sum()) for table in steps)
    upper, lower = float(chances[observed:].sum()), float(chances[: observed + 1].sum())
    return float(np.clip(2 * min(upper, lower) if two_sided else upper, _SMALLEST_P, 1))


def smallest_p(layout: Layout, units: int) -> float:
    """Return about the least p that so many units could give, if every verdict had changed."""
    sizes = [(old, new) for old, new, _ in layout.blocks()]
    # With as many old repeats as new, disagreement cannot tell a split from its mirror image.
    chance = min((2 if old == new > 1 else 1) / len(_permutations(old, new)) for old, new in sizes)
    return chance**units


def detectable_reversal(as_seen: Tables, reversed_: Tables, alpha: float) -> float | None:
    """Return the share of units that would have to be reversed to be caught four times in five.

    It uses Chernoff's bound on p, so it errs on the large side. None if even all would not be.
    """
    largest = max((float(np.abs(table).max()) for table in reversed_), default=0.0)
    if largest < 1e-9:
        return None
    tilts = np.geomspace(0.02, 20, 24) / largest

    def log_bounds(tables: Sequence[Floats]) -> Floats:
        def at(tilt: float) -> Floats:
            means = [np.exp(tilt * (t - t[:, :1])).mean(axis=1) for t in tables]
            return np.asarray(np.log(np.concatenate(means)))

        return np.column_stack([at(tilt) for tilt in tilts])

    before, random = log_bounds(as_seen), np.random.default_rng(0)
    gains, caught = log_bounds(reversed_) - before, np.zeros(len(before))
    for _ in range(_POWER_DRAWS):
        bounds = before.sum(axis=0) + np.cumsum(random.permutation(gains), axis=0)
        caught += bounds.min(axis=1) < np.log(alpha)
    enough = np.flatnonzero(caught >= _POWER * _POWER_DRAWS)
    return float(enough[0] + 1) / len(before) if len(enough) else None


@cache
def _permutations(old: int, new: int) -> Floats:
    """Return a row for each way of choosing the old repeats; 1 marks the new ones."""
    chosen = np.array(list(combinations(range(old + new), old)))
    splits = np.ones((len(chosen), old + new))
    np.put_along_axis(splits, chosen, 0, axis=1)
    return splits


def _histograms(table: Codes, width: int) -> Floats:
    cells = (table + width * np.arange(len(table))[:, None]).ravel()
    counts = np.bincount(cells, minlength=len(table) * width)
    return np.asarray(counts.reshape(-1, width) / table.shape[1])


def _convolve(rows: Floats) -> Floats:
    """Return the distribution of the sum of independent variables, taken two at a time."""
    from scipy.fft import irfft, next_fast_len, rfft  # every command's views load this module

    while len(rows) > 1:
        if len(rows) % 2:
            rows = np.vstack([rows, np.eye(1, rows.shape[1])])
        width = 2 * rows.shape[1] - 1
        size = next_fast_len(width, real=True)
        spectra = rfft(rows, size)
        rows = irfft(spectra[::2] * spectra[1::2], size)[:, :width]
    return np.asarray(rows[0])

"""A significance test that assumes no shape of the data, and a correction for many tests."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import comb, ndtr

from judge.stats.intervals import Floats

_MAX_EXACT_SUMS = 2**20
_MAX_EXACT_UNITS = 1000
_NORMAL_FROM_UNITS = 300
_RESAMPLES = 20_000
_SIGNS_OF_A_BYTE = 2.0 * np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1) - 1


def sign_flip_p(differences: Floats, seed: int = 0) -> float:
    """Return the two-sided p of Fisher's randomization test on paired differences.

    Exact for 20 non-zero differences, and for many more where sizes recur. Otherwise sampled,
    counting the observed signs as one draw so that p is never 0 (Phipson and Smyth, 2010). Where
    300 or more differences share the variance, their sum is taken as normal.
    """
    differences = np.round(differences, 10)
    every_size = np.sort(np.abs(differences[differences != 0]))
    observed = abs(float(differences.sum())) - 1e-9 * max(1, len(every_size))
    if observed <= 0:
        return 1.0
    sizes, counts = np.unique(every_size, return_counts=True)
    if np.log2(counts + 1).sum() <= np.log2(_MAX_EXACT_SUMS) and counts.sum() <= _MAX_EXACT_UNITS:
        # Two halves that meet in the middle cost the square root of listing every sum.
        left, left_chances = _all_sums(sizes[::2], counts[::2])
        right, right_chances = _all_sums(sizes[1::2], counts[1::2])
        upper_tail = np.append(np.cumsum(right_chances[::-1])[::-1], 0)
        one_sided = left_chances @ upper_tail[np.searchsorted(right, observed - left)]
        return min(1.0, 2 * float(one_sided))
    variance = np.sum(every_size**2)
    if variance**2 >= _NORMAL_FROM_UNITS * np.sum(every_size**4):
        z = (observed - sizes[0]) / np.sqrt(variance)  # with a continuity correction
        return float(np.clip(2 * ndtr(-z), 1 / (_RESAMPLES + 1), 1))
    random, sums = np.random.default_rng(seed), np.zeros(_RESAMPLES)
    for eight in np.pad(every_size, (0, -len(every_size) % 8)).reshape(-1, 8):
        sums += (_SIGNS_OF_A_BYTE @ eight).take(np.frombuffer(random.bytes(_RESAMPLES), np.uint8))
    return (int((np.abs(sums) >= observed).sum()) + 1) / (_RESAMPLES + 1)


def _all_sums(sizes: Floats, counts: NDArray[np.intp]) -> tuple[Floats, Floats]:
    """Return every sum that random signs can give, in rising order, and its chance."""
    sums, chances = np.zeros(1), np.ones(1)
    for size, count in zip(sizes, counts, strict=True):
        positive = np.arange(count + 1)
        sums = np.add.outer(sums, size * (2 * positive - count)).ravel()
        chances = np.outer(chances, comb(count, positive) * 0.5**count).ravel()
    order = np.argsort(sums)
    return sums[order], chances[order]


def holm(p_values: Sequence[float]) -> list[float]:
    """Return p-values adjusted for multiple comparisons by Holm's (1979) method.

    statsmodels' multipletests is not used, because it runs the garbage collector on each call. That
    takes 0.3 s once litellm is loaded, and a report makes dozens of calls.
    """
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return [min(1.0, float(p)) for p in adjusted]

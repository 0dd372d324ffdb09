"""Estimates how often a system passes a check."""

from bisect import bisect_left
from dataclasses import replace

import numpy as np
from scipy.special import betaincinv, comb, ndtr

from judge.stats.intervals import RATE, Bounds, Floats, Interval
from judge.stats.labels import Corrected

_MOST_TASKS = 10_000_000


def pass_rate(shares: Floats, alpha: float = 0.05) -> Interval:
    """Return the mean of independent tasks' shares of passing answers, with its interval.

    With one answer a task, this is Clopper and Pearson's (1934) exact interval. With several, it
    is that interval at an effective sample size (Korn and Graubard, 1998). The size is estimated
    with a pseudo-task at each bound, so that a few tasks which happen to agree do not inflate it.
    """
    n, rate, padded = len(shares), float(shares.mean()), np.append(shares, [*RATE, *RATE])
    size = n * max(1.0, float(padded.mean() * (1 - padded.mean()) / padded.var()))
    se = float(shares.std(ddof=1) / np.sqrt(n)) if n > 1 else None
    return Interval(rate, *_clopper_pearson(rate, size, alpha), n, se)


def _clopper_pearson(rate: float, size: float, alpha: float) -> Bounds:
    passed, failed = rate * size, (1 - rate) * size
    low = float(betaincinv(passed, failed + 1, alpha / 2)) if passed > 0 else 0.0
    high = float(betaincinv(passed + 1, failed, 1 - alpha / 2)) if failed > 0 else 1.0
    return low, high


def pass_at_k(passed: Floats, drawn: Floats, k: int) -> Floats:
    """Return each task's chance that at least one of k answers passes (Chen et al., 2021).

    `passed` of a task's `drawn` answers passed, and `drawn` is at least k.
    """
    return np.asarray(1 - comb(drawn - passed, k) / comb(drawn, k))


def pass_all_k(passed: Floats, drawn: Floats, k: int) -> Floats:
    """Return each task's chance that all of k answers pass, which tau-bench calls pass^k.

    `passed` of a task's `drawn` answers passed, and `drawn` is at least k.
    """
    return np.asarray(comb(passed, k) / comb(drawn, k))


def tasks_to_settle(rate: float, bound: float, alpha: float = 0.05) -> int | None:
    """Return how many tasks would put the whole interval on this rate's side of a bound.

    It assumes one answer a task, and that the rate holds. None means that no number would do.
    """

    def settles(size: int) -> bool:
        low, high = _clopper_pearson(rate, size, alpha)
        return low >= bound or high < bound

    needed = bisect_left(range(1, _MOST_TASKS), True, key=settles) + 1
    return needed if needed < _MOST_TASKS else None


def p_of_a_random_sample(chosen: Floats, others: Floats) -> float:
    """Return the two-sided p-value that `chosen` were drawn at random, by the two means."""
    if not len(others) or (variance := float(np.append(chosen, others).var(ddof=1))) < 1e-12:
        return 1.0
    se = np.sqrt(variance * (1 / len(chosen) + 1 / len(others)))
    return float(2 * ndtr(-abs(chosen.mean() - others.mean()) / se))


def corrected_pass_rate(labels: Floats, corrected: Corrected, alpha: float = 0.05) -> Interval:
    """Return the pass rate that people would give, from what `corrected_win_rate` made of `labels`.

    Where the grades could not help, it is the exact interval of the labels alone.
    """
    if corrected.win_rate is corrected.labels_alone:
        return replace(pass_rate(labels, alpha), se=None)
    return corrected.win_rate

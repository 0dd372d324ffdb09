"""How many tasks a study needs if it judges them all, and what so many tasks can show."""

import math
from bisect import bisect_left

from scipy.special import betaincinv, ndtr, ndtri, stdtrit

from judge.stats.decision import Thresholds


def typical_variance(limits: Thresholds) -> float:
    """Return the variance of one task's metric that real studies of close arms come near.

    That is a standard deviation of 0.4 of win rate, or of 1.5 points on a 0-3 scale.
    """
    return (0.4 if limits.no_effect else limits.bounds[1] / 2) ** 2


def tasks_needed(variance: float, effect: float, alpha: float, power: float) -> int:
    """Return the textbook number of tasks for a two-sided test of a mean."""
    return max(2, math.ceil((ndtri(1 - alpha / 2) + ndtri(power)) ** 2 * variance / effect**2))


def detectable_effect(
    variance: float, tasks: int, reach: float, alpha: float, power: float
) -> float | None:
    """Return the smallest effect that the report's interval finds with this power.

    `reach` is the distance from no effect to either end of the scale, where the interval adds one
    pseudo-task each. None means that no effect would be found.
    """
    least = least_significant_lead(variance, tasks, reach, alpha)
    effect = least + ndtri(power) * math.sqrt(variance / tasks)
    return float(effect) if effect <= reach else None


def least_significant_lead(variance: float, tasks: int, reach: float, alpha: float) -> float:
    """Return the smallest observed lead whose interval excludes no effect."""
    padded = tasks + 2.0  # SciPy takes no integer beyond 64 bits
    spread = ((tasks - 1) * variance + 2 * reach**2) / (padded - 1)
    half_width = stdtrit(padded - 1, 1 - alpha / 2) * math.sqrt(spread / padded)
    return float(half_width * padded / tasks)


def tasks_to_detect(
    variance: float, effect: float, reach: float, alpha: float, power: float
) -> int:
    """Return the tasks with which the report's interval finds the effect, to within 2%."""
    tasks = tasks_needed(variance, effect, alpha, power)
    while (detectable_effect(variance, tasks, reach, alpha, power) or math.inf) > 1.02 * effect:
        tasks += 1 + tasks // 200
    return tasks


def power_to_clear(variance: float, gap: float, tasks: int, limits: Thresholds) -> float:
    """Return the chance that the whole interval clears a level that is `gap` below the truth."""
    least = least_significant_lead(
        variance, tasks, limits.bounds[1] - limits.no_effect, limits.alpha
    )
    return float(ndtr((gap - least) / math.sqrt(variance / tasks)) if variance else gap > least)


def tasks_to_clear(variance: float, gap: float, limits: Thresholds, power: float = 0.8) -> int:
    """Return the tasks with which the whole interval clears a level that is `gap` below the truth.

    To show that an equal candidate is not worse, the gap is the margin.
    """
    sizes = range(2, 10**15)
    return 2 + bisect_left(sizes, power, key=lambda n: power_to_clear(variance, gap, n, limits))


def rate_to_show(floor: float, tasks: int, alpha: float, power: float) -> float | None:
    """Return the true pass rate at which the exact interval clears `floor` with this power.

    None means that it would not even if every task passed.
    """

    def rate_at(passes: int, chance: float) -> float:
        """Return the rate at which this is the chance of at least so many passes."""
        return float(betaincinv(passes, tasks - passes + 1, chance))

    fewest = 1 + bisect_left(range(1, tasks + 1), floor, key=lambda n: rate_at(n, alpha / 2))
    return rate_at(fewest, power) if fewest <= tasks else None

"""Turns an effect's interval and p-value into a conclusion."""

from dataclasses import dataclass
from typing import Literal

from judge.stats.intervals import RATE, Bounds, Interval

Conclusion = Literal["better", "worse", "equivalent", "inconclusive", "invalid"]

MAX_LOST_SHARE = 0.2
DEFAULT_MARGIN_SHARE = 0.05


@dataclass(frozen=True)
class Thresholds:
    """The limits that a conclusion is drawn against.

    `bounds` is the metric's range, whose middle means no effect. `min_effect` and `margin` are
    distances from that middle, in the metric's units.
    """

    bounds: Bounds
    alpha: float
    min_effect: float
    margin: float

    @property
    def no_effect(self) -> float:
        """The metric's value when the arms are equally good."""
        return sum(self.bounds) / 2

    def within_margin(self, effect: Interval) -> bool:
        """Tell whether the whole interval lies closer to no effect than the margin."""
        return max(self.no_effect - effect.low, effect.high - self.no_effect) < self.margin


def thresholds_for(
    scale: Bounds | None, alpha: float, min_effect: float, margin: float | None
) -> Thresholds:
    """Return thresholds for the difference of scores on `scale`, or with None for the win rate."""
    low, high = (scale[0] - scale[1], scale[1] - scale[0]) if scale else RATE
    return Thresholds((low, high), alpha, min_effect, margin or DEFAULT_MARGIN_SHARE * (high - low))


def conclude(
    effect: Interval, p: float, limits: Thresholds, judge_beats_chance: bool
) -> Conclusion:
    """Say whether the candidate is better, worse, equivalent or none of these, in a valid run."""
    size = effect.estimate - limits.no_effect
    is_real = effect.excludes(limits.no_effect) and p < limits.alpha
    if is_real and abs(size) >= limits.min_effect - 1e-12:
        return "better" if size > 0 else "worse"
    # A judge that only guesses also finds no difference, so it must first beat chance.
    if limits.within_margin(effect) and judge_beats_chance:
        return "equivalent"
    return "inconclusive"

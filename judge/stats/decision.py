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
    effect: Interval,
    p: float,
    limits: Thresholds,
    judge_beats_chance: bool,
    pairs_won: Interval | None = None,
) -> Conclusion:
    """Say whether the candidate is better, worse, equivalent or none of these, in a valid run.

    With `pairs_won`, that rate gives the direction and `p` is its test. `effect` then only gives
    the size, which must reach any `min_effect`.
    """
    lead, even = (pairs_won, 0.5) if pairs_won else (effect, limits.no_effect)
    side = 1 if lead.estimate > even else -1
    size = side * (effect.estimate - limits.no_effect)
    is_large = not limits.min_effect or size >= limits.min_effect - 1e-12
    if lead.excludes(even) and p < limits.alpha and is_large:
        return "better" if side > 0 else "worse"
    # A judge that only guesses also finds no difference, so it must first beat chance.
    if limits.within_margin(effect) and judge_beats_chance:
        return "equivalent"
    return "inconclusive"

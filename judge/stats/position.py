"""Measures a judge's position bias, and its consistency when the answers are swapped."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from judge.stats.intervals import RATE, Floats, Interval, mean_interval

Codes = NDArray[np.int64]

# A judge's skill is the share of the gap between guessing and full agreement that it closes. With
# many tasks, one that is barely above chance would pass a test, and its slight tastes would decide.
_LEAST_SKILL = 0.15
_FAIR_SKILL = 0.5
_CLEAR_LEAD = 0.11


def per_call_mean(values: Floats, units: Codes, alpha: float = 0.05) -> Interval | None:
    """Return a rate over calls with an interval clustered by unit, or None if there is no call."""
    if not len(values):
        return None
    _, index, calls = np.unique(units, return_inverse=True, return_counts=True)
    return mean_interval(np.bincount(index, values) / calls, RATE, alpha, calls.astype(float))


def first_slot_rate(share_first: Floats, units: Codes, alpha: float = 0.05) -> Interval | None:
    """Return how often the answer shown first wins, leaving ties out."""
    decided = share_first != 0.5
    return per_call_mean((share_first[decided] > 0.5).astype(float), units[decided], alpha)


@dataclass(frozen=True)
class Consistency:
    """How often a judge's verdict stays the same when the answers are swapped."""

    rate: Interval
    """The share of swapped pairs with the same outcome in both orders."""
    chance: float
    """The rate for a judge that guesses, with as many ties and the same position bias."""
    beats_chance: bool
    """Whether the pairs with no tie agree significantly more often than guessing would, or else
    show a clear lead."""
    guesses: bool
    """Whether most pairs have no tie, and the judge is shown to have little skill on those."""
    shows_a_clear_lead: bool = False
    """Whether one arm wins more of those pairs' calls than a slight taste could give it. Where an
    arm is better on most tasks, this shows a noisy judge's skill long before its agreement does."""


def order_consistency(
    win_as_first: Floats, win_as_second: Floats, units: Codes, judges: Codes, alpha: float = 0.05
) -> Consistency | None:
    """Measure how often both orders of a pair agree, or return None if there is no pair.

    The first two arrays hold the share that one arm won when shown first, and when shown second.
    """
    as_first, as_second = np.sign(win_as_first - 0.5), np.sign(win_as_second - 0.5)
    agrees = (as_first == as_second).astype(float)
    rate = per_call_mean(agrees, units, alpha)
    if rate is None:
        return None
    # A tie in both orders shows no skill: any judge gives one where the answers are the same.
    is_decided = as_first * as_second != 0
    guessed = np.asarray((as_first == 0) & (as_second == 0), float)
    for judge in np.unique(judges[is_decided]):  # each has a lean of its own
        own = is_decided & (judges == judge)
        first = np.mean([as_first[own] > 0, as_second[own] < 0])
        guessed[own] = 2 * first * (1 - first)
    decided = per_call_mean(agrees[is_decided], units[is_decided], alpha)
    if decided is None:
        return Consistency(rate, float(guessed.mean()), False, False)
    chance = float(guessed[is_decided].mean())
    skill, at_most = ((end - chance) / (1 - chance) for end in (decided.estimate, decided.high))
    wins = (as_first + as_second)[is_decided] / 4 + 0.5
    lead = per_call_mean(wins, units[is_decided], alpha)
    is_clear = lead is not None and max(lead.low - 0.5, 0.5 - lead.high) >= _CLEAR_LEAD
    beats_chance = is_clear or (decided.low > chance and skill >= _LEAST_SKILL)
    guesses = not beats_chance and at_most < _FAIR_SKILL and bool(is_decided.mean() > 0.5)
    return Consistency(rate, float(guessed.mean()), beats_chance, guesses, is_clear)

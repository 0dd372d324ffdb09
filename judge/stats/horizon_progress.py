"""Where a study stops under its rule, and how many units it asks for on the way."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from judge.stats.betting import Flags
from judge.stats.horizon import Outlook, Settled, StoppingRule, outlook_of
from judge.stats.intervals import Floats

Reason = Literal["settled", "gave_up", "ran_out"]
IsTooSoon = Callable[[int, Settled | None], bool]
"""Says whether to put off a stop, given its number of units and what they show."""

_FEWEST_TO_GIVE_UP = 20
_SMALLEST_WAVE = 4
_WAVE_SHARES = (1 / 32, 1 / 6)  # of the units so far, when a stop is near and when it is far
_LOOKS_TO_DOUBLE = 8  # a stop that is put off is looked at again an eighth further on


@dataclass(frozen=True)
class Standing:
    """Where a study stands after the values so far."""

    units: int
    """The units that count, lost ones included: those up to the stop, or else all so far."""
    reason: Reason | None
    """Why the study stopped, or None while it goes on."""
    shown: Settled | None
    """What those units show, or None if they settle nothing."""
    wave_ends: tuple[int, ...]
    """The number of units asked for by the end of each wave, up to the current wave."""

    @property
    def asked(self) -> int:
        """The units to have asked for by now. After a stop, those past `units` overran it."""
        return self.wave_ends[-1]


def progress(values: Floats, rule: StoppingRule, may_stop: Flags | None = None) -> Standing:
    """Return where one study stands. It has a value for each finished unit, or NaN if lost."""
    return progress_of_each(outlook_of(values[None], rule), rule, may_stop)[0]


def progress_of_each(
    outlook: Outlook,
    rule: StoppingRule,
    may_stop: Flags | None = None,
    is_too_soon: IsTooSoon | None = None,
) -> list[Standing]:
    """Return whether each study has stopped, where and why, and how many units to ask for.

    The stop and the waves are replayed from the first unit, so neither depends on when this is
    called, and values past the stop change nothing.

    Args:
        outlook: What the finished start of each study's order shows.
        rule: The rule that was fixed before the first value.
        may_stop: For each unit, whether a study may stop there, short of the horizon.
        is_too_soon: A slower test of the same, which is asked only where a study would stop.
    """
    scored, seen = outlook.scored, outlook.scored.shape[1] - 1
    settled = np.logical_or.reduce(list(outlook.shown.values()))
    is_hopeless = np.add.reduce(list(outlook.chance.values())) < rule.least_chance
    if rule.is_claim:
        is_hopeless |= outlook.chance["claim_met"] == 0
    stops = settled | (is_hopeless & (scored >= _FEWEST_TO_GIVE_UP))
    stops &= scored >= max(1, rule.fewest)
    if may_stop is not None:
        if len(may_stop) != seen:
            raise ValueError(f"A mask has {len(may_stop)} entries for {seen} values.")
        stops[:, 1:] &= may_stop

    done = np.arange(seen + 1)
    near, far = (np.maximum(_SMALLEST_WAVE, done * share) for share in _WAVE_SHARES)
    soonest = np.minimum.reduce(list(outlook.units_to_show.values()))
    # Where the study is settled and yet goes on, nothing says how near its stop is.
    sizes = np.maximum(np.where(settled, far, np.clip(soonest, near, far)), rule.fewest - scored)
    next_end = np.minimum(done + sizes.astype(np.int64), rule.horizon)

    def of_one(row: int) -> Standing:
        def shown_after(units: int) -> Settled | None:
            return next((name for name, when in outlook.shown.items() if when[row, units]), None)

        earliest = 0
        for units in map(int, np.flatnonzero(stops[row, : rule.horizon])):
            if units < earliest:
                continue
            shown = shown_after(units)
            if not (is_too_soon and is_too_soon(units, shown)):
                reason: Reason = "settled" if shown else "gave_up"
                return Standing(units, reason, shown, _wave_ends(next_end[row], units))
            earliest = units + 1 + units // _LOOKS_TO_DOUBLE
        shown = shown_after(seen)
        if seen < rule.horizon:
            return Standing(seen, None, shown, _wave_ends(next_end[row], seen + 1))
        # At the last unit, a doubt that would have put off a stop can never be removed. `better`
        # and `worse` are then reported with it, but equivalence or a claim is not settled.
        if shown not in (None, "better", "worse") and is_too_soon and is_too_soon(seen, shown):
            shown = None
        reason = "settled" if shown else "ran_out"
        return Standing(seen, reason, shown, _wave_ends(next_end[row], seen))

    return list(map(of_one, range(len(scored))))


def _wave_ends(next_end: NDArray[np.int64], units: int) -> tuple[int, ...]:
    """Return where each wave ends, up to the first that holds `units` units."""
    ends = [int(next_end[0])]
    while ends[-1] < units:
        ends.append(int(next_end[ends[-1]]))
    return tuple(ends)

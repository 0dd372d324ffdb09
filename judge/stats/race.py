"""A race for the best of several arms: the leader meets the others, and a beaten arm is dropped.

The best arm is one that no other arm beats on average. Of k arms, it is dropped with a chance of
at most alpha, although the leader is chosen from the data:

1. Each pair goes through the units in the seeded order from the first, and its bets depend on its
   own values alone. So whether a rival would ever be shown to beat the best arm is decided by that
   pair's full sequence of values, judged or not. By Ville's inequality the chance is at most
   alpha / (k - 1).
2. The choice of a leader decides only how much of each sequence is seen. That can hide such an
   error but cannot make one, however the pairs depend on each other through their shared tasks.
3. The best arm has k - 1 rivals, and the union bound gives alpha.

By the first two steps, `effect_at_stop` with `pair_rule` gives each judged pair a valid interval.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from judge.stats.decision import Thresholds
from judge.stats.horizon import StoppingRule
from judge.stats.horizon_progress import Standing, progress
from judge.stats.intervals import Floats

Pair = tuple[str, str]
"""Two arms in the order in which they were listed. A high value favours the second."""

_LEAST_CHANCE = 0.1  # a pair gives up sooner than a lone comparison, since other pairs remain


@dataclass(frozen=True)
class Race:
    """Where a race stands after the values so far."""

    asked: dict[Pair, int]
    """For each pair that has met, the units to have asked for by now."""
    counted: dict[Pair, int]
    """For each pair, the units that count: those of finished waves, up to the pair's stop."""
    next_pairs: tuple[Pair, ...]
    """The pairs of the current wave. There are none once the race is over."""
    beaten_by: dict[str, str]
    """Each dropped arm, in the order of dropping, and the arm that was first shown to beat it."""
    contenders: tuple[str, ...]
    """The arms not dropped, the leader first. If all were dropped, the arms of the cycle."""

    @property
    def is_cycle(self) -> bool:
        """Whether every arm was beaten, which takes arms that beat each other in a circle."""
        return self.contenders[0] in self.beaten_by

    @property
    def best(self) -> str | None:
        """The one arm left at the end, or None."""
        return self.contenders[0] if len(self.contenders) == 1 and not self.next_pairs else None


def pair_rule(arms: int, limits: Thresholds, horizon: int) -> StoppingRule:
    """Return the stopping rule of each pair, whose one-sided error is alpha / (arms - 1).

    Two arms get alpha / 2, as in a plain comparison, so no interval covers less than 1 - alpha.
    """
    alpha = 2 * limits.alpha / max(2, arms - 1)
    rule = StoppingRule.for_comparison(limits, horizon)
    return replace(rule, alpha=alpha, least_chance=_LEAST_CHANCE)


def race(
    arms: Sequence[str],
    values: Mapping[Pair, Floats],
    limits: Thresholds,
    horizon: int,
    known: Mapping[Pair, Standing] | None = None,
) -> Race:
    """Return which pairs to judge next, which arms are dropped, and in the end which are left.

    The waves are replayed from the first, and a wave counts only once it is whole. So values that
    were not asked for change nothing, and a resumed race ends as an undisturbed one does.

    Args:
        arms: Two or more names. The first leads until there are values.
        values: For each pair, the metric on the finished start of the order of units, with NaN
            where a unit was lost. A pair that has not met may be left out.
        limits: The metric's bounds and the alpha of the whole race. A drop needs a lead of
            `min_effect`, and a pair that is shown to lie within the margin is judged no further.
        horizon: The number of units.
        known: Where each pair stands under `pair_rule`. Unset: its values alone decide that.
    """
    if len(arms) < 2 or len(set(arms)) < len(arms):
        raise ValueError("A race needs at least two arms, each with a name of its own.")
    if unknown := set(values) - set(combinations(arms, 2)):
        raise ValueError(f"{min(unknown)} is not a pair of the arms in their listed order.")
    replay = _Replay(arms, values, pair_rule(len(arms), limits, horizon), known or {})
    while wave := replay.next_wave():
        if any(len(values.get(pair, ())) < end for pair, end in wave.items()):
            break
        replay.finish(wave)
    contenders = tuple(replay.standing() or replay.cycle())
    return Race(replay.asked | wave, replay.counted, tuple(wave), replay.beaten_by, contenders)


class _Replay:
    """The state of a race between two waves."""

    def __init__(
        self,
        arms: Sequence[str],
        values: Mapping[Pair, Floats],
        rule: StoppingRule,
        known: Mapping[Pair, Standing],
    ) -> None:
        self._arms, self._values, self._rule = list(arms), values, rule
        self._progress = dict(known)
        self._open = list(combinations(arms, 2))
        self._wins = np.zeros((len(arms), len(arms)), bool)
        self._leads, self._units = np.zeros((2, len(arms), len(arms)))
        self.asked: dict[Pair, int] = {}
        self.counted: dict[Pair, int] = {}
        self.beaten_by: dict[str, str] = {}

    def standing(self) -> list[str]:
        """Return the arms not dropped, by their least-squares rating from the leads so far."""
        # One tied unit against an average arm keeps the rating of an unseen arm defined.
        weights = np.diag(self._units.sum(axis=1) + 1) - self._units
        ratings = np.linalg.solve(weights, self._leads.sum(axis=1)).round(9)
        ranked = (self._arms[place] for place in np.argsort(-ratings, kind="stable"))
        return [arm for arm in ranked if arm not in self.beaten_by]

    def cycle(self) -> list[str]:
        """Return the arms that beat each other in a circle and that no arm outside it beats."""
        from scipy.sparse.csgraph import connected_components  # slow to import, and only for a race

        _, groups = connected_components(self._wins, connection="strong")
        winners, losers = np.nonzero(self._wins)
        beaten = groups[losers[groups[winners] != groups[losers]]]
        return [arm for arm, group in zip(self._arms, groups, strict=True) if group not in beaten]

    def next_wave(self) -> dict[Pair, int]:
        """Return the open pairs of the highest arm that has any, and the units that each needs."""
        standing = self.standing()
        # A last arm also meets the arms that others dropped, or a cycle would go unseen.
        rivals = set(standing if len(standing) > 1 else self._arms)
        for leader in standing:
            if pairs := [pair for pair in self._open if leader in pair and rivals >= set(pair)]:
                return {pair: self._next_end(pair) for pair in pairs}
        return {}

    def finish(self, wave: dict[Pair, int]) -> None:
        """Take in the values of a whole wave, and drop the arms that they show to be beaten."""
        for pair, end in wave.items():
            found, (first, second) = self._progress[pair], map(self._arms.index, pair)
            self.asked[pair], self.counted[pair] = end, min(end, found.units)
            leads = self._values[pair][: self.counted[pair]] - self._rule.no_effect
            self._leads[second, first] = total = np.nansum(leads)
            self._leads[first, second] = -total
            self._units[first, second] = self._units[second, first] = np.isfinite(leads).sum()
            if found.reason and end >= found.units:
                self._open.remove(pair)
                if found.shown in ("better", "worse"):
                    winner, loser = (second, first) if found.shown == "better" else (first, second)
                    self._wins[winner, loser] = True
                    self.beaten_by.setdefault(self._arms[loser], self._arms[winner])

    def _next_end(self, pair: Pair) -> int:
        if pair not in self._progress:
            values = self._values.get(pair, np.empty(0))
            self._progress[pair] = progress(values, self._rule)
        return next(end for end in self._progress[pair].wave_ends if end > self.asked.get(pair, 0))

"""A race for the best of several arms: the leader meets the others, and a beaten arm is dropped.

The best arm is one that no other arm beats on average. Of k arms, it is dropped with a chance of
at most alpha, although the leader is chosen from the data:

1. Each pair goes through the same looks, from the first unit, and is tested on its own values.
   So whether a rival would ever be shown to beat the best arm is decided by that pair's full
   sequence of values, judged or not. The chance of that is at most alpha / (k - 1).
2. The choice of a leader decides only how much of each sequence is seen. That can hide such an
   error but cannot make one, however the pairs depend on each other through their shared tasks.
3. The best arm has k - 1 rivals, and the union bound gives alpha.

By the first two steps, the interval of each judged pair is valid at its last look.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise

import numpy as np

from judge.stats.intervals import Floats
from judge.stats.stopping import Look, Standing

Pair = tuple[str, str]
"""Two arms in the order in which they were listed. A high value favours the second."""


@dataclass(frozen=True)
class Race:
    """Where a race stands after the values so far."""

    asked: dict[Pair, int]
    """For each pair that has met, the units to have asked for by now."""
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


def alpha_of_a_pair(arms: int, alpha: float) -> float:
    """Return the two-sided alpha of each pair, whose one-sided error is alpha / (arms - 1).

    Two arms get the alpha of a plain comparison, so no interval covers less than 1 - alpha.
    """
    return 2 * alpha / max(2, arms - 1)


def race(
    arms: Sequence[str],
    looks: Sequence[Look],
    standings: Mapping[Pair, Standing],
    wins: Mapping[Pair, Floats],
) -> Race:
    """Return which pairs to judge next, which arms are dropped, and in the end which are left.

    A wave takes some pairs to their next looks. The waves are replayed from the first, and each
    counts only once it is whole. So values that were not asked for change nothing, and a resumed
    race ends as an undisturbed one does.

    Args:
        arms: Two or more names. The first leads until there are values.
        looks: The looks that every pair takes.
        standings: Where each pair stands, as a comparison of its own.
        wins: For each pair, the second arm's share of each finished unit, or NaN where it was lost.
    """
    replay = _Replay(arms, [look.units for look in looks])
    while (wave := replay.next_wave()) and all(len(wins[p]) >= end for p, end in wave.items()):
        for pair, end in wave.items():
            replay.take_in(pair, wins[pair][:end], standings[pair])
    contenders = tuple(replay.standing() or replay.cycle())
    return Race(replay.asked | wave, tuple(wave), replay.beaten_by, contenders)


class _Replay:
    """The state of a race between two waves."""

    def __init__(self, arms: Sequence[str], ends: Sequence[int]) -> None:
        self._arms, self._next_end = list(arms), dict(pairwise([0, *ends]))
        self._open = list(combinations(arms, 2))
        self._wins = np.zeros((len(arms), len(arms)), bool)
        self._leads, self._units = np.zeros((2, len(arms), len(arms)))
        self.asked: dict[Pair, int] = {}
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
                return {pair: self._next_end[self.asked.get(pair, 0)] for pair in pairs}
        return {}

    def take_in(self, pair: Pair, wins: Floats, standing: Standing) -> None:
        """Take in a pair's values up to a look, and drop the arm that they show to be beaten."""
        first, second = map(self._arms.index, pair)
        self.asked[pair] = len(wins)
        self._leads[second, first] = total = np.nansum(wins - 0.5)
        self._leads[first, second] = -total
        self._units[first, second] = self._units[second, first] = np.isfinite(wins).sum()
        if standing.outcome and standing.units == len(wins):
            self._open.remove(pair)
            if standing.outcome in ("better", "worse"):
                winner, loser = (second, first) if standing.outcome == "better" else (first, second)
                self._wins[winner, loser] = True
                self.beaten_by.setdefault(self._arms[loser], self._arms[winner])

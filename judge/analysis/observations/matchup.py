"""`Matchup`: the judge calls between two arms, and the estimates and verdict that they give."""

from collections.abc import Collection, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from judge.analysis.observations.damage import with_other_judges_marked
from judge.analysis.observations.pairs import between, consistency_of, facing, pair_up
from judge.analysis.observations.table import Observations, Sampling
from judge.analysis.observations.verdicts import SequentialVerdicts
from judge.readers.verdicts.table import VerdictTable
from judge.results.figures import Estimate, as_estimate
from judge.results.judging import PartResult
from judge.stats.decision import (
    MAX_LOST_SHARE,
    Conclusion,
    Thresholds,
    conclude,
    thresholds_for,
)
from judge.stats.intervals import RATE, Bounds, mean_interval
from judge.stats.retired_stops import ConfidenceSequence, conclude_by_bounds
from judge.stats.significance import holm
from judge.study.lineage import is_human
from judge.study.spec import Metric

_FEW_UNSCORED = 0.05
"""Up to this share of the calls may lack scores, and those count as lost. If more do, the win rate
decides in place of the delta."""


class Matchup:
    """The judge calls between two arms, from which their estimates and verdict are computed.

    `rival_p` holds the p-values of the report's other comparisons, for Holm's correction.
    """

    def __init__(
        self, verdicts: VerdictTable, baseline: str, candidate: str, rival_p: Sequence[float] = ()
    ) -> None:
        self.verdicts = verdicts
        self.baseline = baseline
        self.candidate = candidate
        self.alpha = verdicts.decision.alpha
        self.calls = with_other_judges_marked(between(verdicts.calls, baseline, candidate))
        faced = facing(self.calls, candidate)
        gaps = self.calls["criteria_gaps"].dropna()
        by_criterion = pd.DataFrame(gaps.tolist(), index=gaps.index)
        self.criteria = {name: f"criterion {name}" for name in by_criterion.columns}
        for name, column in self.criteria.items():
            faced[column] = by_criterion[name] * faced["is_first"].map({True: 1, False: -1})
        is_unscored = faced["win"].notna() & faced["delta"].isna()
        wants_scores = verdicts.scale is not None and verdicts.decision.metric == "delta"
        self.unscored_calls = int(is_unscored.sum()) if wants_scores else 0
        # A study that stops early must keep the metric that it began with, however many lack
        # scores.
        if wants_scores and (verdicts.sequences or is_unscored.mean() <= _FEW_UNSCORED):
            faced.loc[is_unscored, "win"] = np.nan
        self.pairs, self.counted_calls = pair_up(faced)
        sequential = verdicts if isinstance(verdicts, SequentialVerdicts) else None
        self._is_race = sequential is not None and sequential.is_race
        # A race counts whole wins, since probabilities that stay near 50% would never drop an arm.
        if self._is_race:
            self.pairs["win"] = self.pairs["won"]
        arms = frozenset((baseline, candidate))
        self.has_whole_tags = sequential is not None and arms in sequential.with_whole_tags
        self.scored = self.pairs[~self.pairs["lost"]]
        self._rival_p = tuple(rival_p)
        stop = sequential.stops.get((baseline, candidate)) if sequential else None
        stop = stop.for_other_values if stop and verdicts.tag is not None else stop
        self.stop = stop if verdicts.sequences else None
        """How the comparison ended, if it could stop early. That gives the intervals."""

    def with_rivals(self, rival_p: Sequence[float]) -> Self:
        """Return the same matchup with other `rival_p`, without pairing its calls again."""
        matchup = copy(self)
        matchup._rival_p = tuple(rival_p)
        return matchup

    def with_calls_won_by(self, winner: str, chosen: pd.Series) -> "Matchup":
        """Return the matchup as it would be if one arm had won each chosen call outright.

        Where the win rate decides, a call that has no scores gets none.
        """
        calls, wins_first = self.calls.copy(), self.calls["first"] == winner
        calls.loc[chosen, "share"] = wins_first[chosen].astype(float)
        if scale := self.verdicts.scale:
            for column, wins in (("score_first", wins_first), ("score_second", ~wins_first)):
                scored = chosen & (calls[column].notna() | (self.metric == "delta"))
                calls.loc[scored, column] = np.where(wins[scored], scale[1], scale[0])
        verdicts = replace(self.verdicts, calls=calls)
        return Matchup(verdicts, self.baseline, self.candidate, self._rival_p)

    def with_damaged_calls_won_by(self, winner: str) -> "Matchup":
        """Return the matchup as it would be if one arm had won every damaged call outright."""
        has_scores = self.calls["score_first"].notna() | (self.metric != "delta")
        return self.with_calls_won_by(winner, self.calls["damage"].notna() & has_scores)

    def with_unsure_calls_won_by(self, winner: str, spared: Collection[str] = ()) -> "Matchup":
        """Return the matchup as it would be if one arm had won every call that is not sure.

        Those are the calls that are damaged, that gave no verdict, or whose pair a model judged in
        one order only. Calls on the `spared` tasks stay as they are.
        """
        chosen = self.unsure_calls & ~self.calls["task"].isin(spared)
        return self.with_calls_won_by(winner, chosen) if chosen.any() else self

    @cached_property
    def unsure_calls(self) -> pd.Series:
        """For each call, whether a good result must hold without relying on it."""
        return self.calls["damage"].notna() | self._lost_calls | self.unswapped_calls

    @property
    def unswapped_calls(self) -> pd.Series:
        """For each call, whether a model judged its pair in that order only."""
        calls, counted = self.calls, self.counted_calls
        by_people = calls["judge"].isin([*filter(is_human, calls["judge"].cat.categories)])
        return ~by_people & calls.index.isin(counted.index[~counted["swapped"]])

    @property
    def _lost_calls(self) -> pd.Series:
        needed = ["share", *["score_first", "score_second"] * (self.metric == "delta")]
        return self.calls[needed].isna().any(axis=1)

    @cached_property
    def metric(self) -> Metric:
        """What measures the size: the study's metric, or the win rate where scores are missing."""
        fully_scored = self.verdicts.scale is not None and self.scored["delta"].notna().all()
        return self.verdicts.decision.metric if fully_scored else "win_rate"

    @property
    def column(self) -> str:
        """The name of the metric's column in `pairs`."""
        return "delta" if self.metric == "delta" else "win"

    @cached_property
    def lead_column(self) -> str:
        """The column that gives the verdict's direction, which is the share of the pairs won."""
        if self.verdicts.decided_by_size:
            return self.column
        return "won" if self.pairs["from_logprobs"].any() else "win"

    def bounds(self, column: str) -> Bounds:
        if column in ("win", "won", "label") or self.verdicts.scale is None:
            return RATE
        low, high = self.verdicts.scale
        return low - high, high - low

    @cached_property
    def thresholds(self) -> Thresholds:
        decision = self.verdicts.decision
        scale = self.verdicts.scale if self.metric == "delta" else None
        return thresholds_for(scale, decision.alpha, decision.min_effect, decision.margin)

    def observed(self, column: str, pairs: pd.DataFrame | None = None) -> Observations:
        """Return the values in a column, on all the pairs or on those given."""
        stop = self.stop.for_other_values if self.stop and column != self.column else self.stop
        is_narrow = self.verdicts.has_narrow_corrections
        sampling = Sampling(self.alpha, self.verdicts.seed, stop, is_narrow)
        pairs = self.pairs if pairs is None else pairs
        return Observations.of_pairs(pairs, column, self.bounds(column), sampling)

    def estimate(self, column: str, pairs: pd.DataFrame | None = None) -> Estimate | None:
        """Return a column's mean, interval and p-value, on all the pairs or on those given."""
        return self.observed(column, pairs).estimate(tested=True)

    def relative(self, delta: float, baseline_score: float) -> float | None:
        """Return a delta as a share of the baseline's score above the scale's floor."""
        above_floor = baseline_score - (self.verdicts.scale or (0, 0))[0]
        return delta / above_floor if above_floor > 1e-9 else None

    def leads(self) -> dict[str, float]:
        """Return, by task, the metric's distance from no effect."""
        means = self.observed(self.column).by_task() - self.thresholds.no_effect
        return dict(zip(self.calls["task"].cat.categories[means.index], means, strict=True))

    def corrected_p(self, p: float) -> float:
        """Return a p-value that allows for the report's other comparisons."""
        if self.stop and not isinstance(self.stop, ConfidenceSequence):
            # The comparisons were given their shares of alpha in advance.
            return min(1.0, p * (self.alpha / self.stop.alpha))
        return holm([p, *self._rival_p])[0]

    def decide(self, pairs: pd.DataFrame) -> tuple[Conclusion, Estimate | None]:
        """Return the verdict that these pairs give, and the estimate of the metric."""
        effect = self.estimate(self.column, pairs)
        if effect is None or effect.p is None or pairs["lost"].mean() > MAX_LOST_SHARE:
            return "invalid", effect
        consistency = consistency_of(pairs, self.alpha)
        may_be_equivalent = consistency is not None and consistency.beats_chance
        # Probabilities that stay near 50% can hide a real gap, so whole wins must be close too.
        if won := self.pairs_won(pairs):
            may_be_equivalent = may_be_equivalent and self.thresholds.within_margin(won.interval)
        if self.stop and self.verdicts.decided_by_size:
            return conclude_by_bounds(effect.interval, self.thresholds, may_be_equivalent), effect
        rate = None if self.lead_column == self.column else won or self.estimate("win", pairs)
        p, lead = self.corrected_p((rate or effect).p or effect.p), rate.interval if rate else None
        return conclude(effect.interval, p, self.thresholds, may_be_equivalent, lead), effect

    def pairs_won(self, pairs: pd.DataFrame) -> Estimate | None:
        """Return the win rate over whole wins, or None unless a judge gives token probabilities."""
        column = "win" if self._is_race else "won"
        return self.estimate(column, pairs) if pairs["from_logprobs"].any() else None

    def finding(self, pairs: pd.DataFrame) -> PartResult:
        verdict, effect = self.decide(pairs)
        if self.metric == "delta":
            return PartResult(verdict=verdict, delta=effect, win_rate=self.estimate("win", pairs))
        delta = self.estimate("delta", pairs) if self.verdicts.scale else None
        return PartResult(
            verdict=verdict, delta=delta, win_rate=effect, pairs_won=self.pairs_won(pairs)
        )

    def pooled_win_rate(self) -> Estimate | None:
        calls = self.counted_calls
        if calls.empty:
            return None
        sums = (
            calls.assign(won=calls["win"] * calls["weight"])
            .groupby("unit")[["won", "weight"]]
            .sum()
        )
        won, weight = sums.to_numpy().T
        return as_estimate(mean_interval(won / weight, RATE, self.alpha, weight))

    def survives_missing(self, verdict: Conclusion) -> bool | None:
        """Return whether the verdict stands if every lost pair goes to one arm, or to the other."""
        if verdict == "invalid":
            return None
        if not self.pairs["lost"].any():
            return True
        if isinstance(self.stop, ConfidenceSequence):
            return None
        stands = all(self.decide(pairs)[0] == verdict for pairs in self.with_lost_pairs_filled())
        # A retired rule would have gone on had the lost pairs been against it, so whether the
        # verdict would then have changed is not known.
        return None if self.stop and self.verdicts.decided_by_size and not stands else stands

    def with_lost_pairs_filled(self) -> list[pd.DataFrame]:
        """Return the pairs with every lost one going to the baseline, and then to the candidate.

        Where one order of a lost pair has a verdict, that verdict stands.
        """
        arms = (self.baseline, self.candidate) if self.pairs["lost"].any() else ()
        return [self.with_calls_won_by(arm, self._lost_calls).pairs for arm in arms]

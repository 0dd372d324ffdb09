"""Whether a judge is scoring its own writing, and how much it favours it."""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from judge.analysis.comparison.agreement import ARMS_ON_A_TASK, LABELLED_PAIR
from judge.analysis.observations.pairs import facing, pair_up
from judge.readers.verdicts.table import VerdictTable
from judge.results.figures import as_estimate
from judge.results.judging import SelfJudging, SelfPreference
from judge.stats.intervals import mean_interval
from judge.stats.self_preference import self_preference
from judge.study.lineage import Risk, self_judging_risk, worst

# A judge is cleared of self-preference only if a bias this large, in win rate, is ruled out.
LARGE_BIAS = 0.15
_RELATED = ("same_model", "same_family")
_CANCELS_OUT = "Its family wrote both arms, so a preference for its own writing cancels out."
_ONLY_RAW = (
    "This is the raw difference, which cannot be told from a noisy judge's pull "
    "toward 50%. That takes two more arms that the reference clearly separates."
)


def served_models(calls: pd.DataFrame) -> dict[str, list[str]]:
    """Return the models that answered for each judge, or its own name if none is recorded."""
    seen = calls.groupby("judge", observed=True)["served"].unique()
    return {
        judge: sorted(name for name in names if isinstance(name, str)) or [judge]
        for judge, names in seen.items()
    }


class SelfPreferenceFinder:
    """Measures how much judges favour arms that their own model or family wrote.

    It holds the calls on all arms by all judges. The other arms show how noisy a judge is, and the
    other judges are the reference where there are no labels.
    """

    def __init__(self, verdicts: VerdictTable) -> None:
        self._verdicts = verdicts
        self._calls = pd.concat([verdicts.calls, verdicts.other_judges])
        self._served = served_models(self._calls)
        self._arm_codes = {arm: n for n, arm in enumerate(self._calls["first"].cat.categories)}
        self._measured: dict[tuple[str, ...], SelfPreference] = {}

    def assess(
        self, judges: Collection[str], arms: Collection[str], users: Collection[str] = ()
    ) -> SelfJudging:
        """Return the risk for these judges and arms, with the largest bias that was measured.

        `users` names the model of a simulated user. It wrote on both sides, but is no arm's author:
        taking it for one would hide that the judge is closer to one arm than to the other.
        """
        risks = [self._risk(judge, arm) for judge in judges for arm in arms]
        of_users = [self_judging_risk(self._served[judge], users) for judge in judges if users]
        risk, user_risk = worst([*risks, *of_users]), worst(of_users) if users else None
        found = [each for judge in judges if (each := self._measure(judge, arms))]
        biases = [each.bias for each in found if each.bias]
        bias = max(biases, key=lambda each: each.estimate, default=None)
        return SelfJudging(risk=risk, user_risk=user_risk, bias=bias, judges=found)

    def _risk(self, judge: str, arm: str) -> Risk:
        return self_judging_risk(self._served[judge], self._verdicts.authors[arm])

    def _related_arms(self, judge: str) -> list[int]:
        return [code for arm, code in self._arm_codes.items() if self._risk(judge, arm) in _RELATED]

    def _measure(self, judge: str, arms: Collection[str]) -> SelfPreference | None:
        risk = worst(self._risk(judge, arm) for arm in arms)
        if risk not in _RELATED:
            return None
        own = [arm for arm in arms if self._risk(judge, arm) == risk]
        if len(own) == len(arms):
            return SelfPreference(judge=judge, arms=own, risk=risk, note=_CANCELS_OUT)
        if (judge, *own) not in self._measured:
            self._measured[judge, *own] = self._best_measured(judge, own, risk)
        return self._measured[judge, *own]

    def _best_measured(self, judge: str, own: list[str], risk: Risk) -> SelfPreference:
        """Return the bias against the labels, or against other judges where there are none.

        If the labels are too few to show or rule out a bias, one that other judges show is
        returned.
        """
        found = self._bias_toward(judge, own, risk)
        is_cleared = found.bias is not None and found.bias.high <= LARGE_BIAS
        if self._verdicts.labels is None or found.accused or is_cleared:
            return found
        by_judges = self._without_labels._bias_toward(judge, own, risk)
        return by_judges if by_judges.accused else found

    @cached_property
    def _without_labels(self) -> "SelfPreferenceFinder":
        return SelfPreferenceFinder(replace(self._verdicts, labels=None))

    def _bias_toward(self, judge: str, own: list[str], risk: Risk) -> SelfPreference:
        rows, reference = self._against_reference(judge)
        own_codes = [self._arm_codes[arm] for arm in own]
        # The bias is measured against every opponent. On a single pair of arms, judges
        # often differ from the reference for reasons that have nothing to do with authorship.
        closer = _RELATED[: _RELATED.index(risk) + 1]
        others = [
            code for arm, code in self._arm_codes.items() if self._risk(judge, arm) not in closer
        ]
        as_arm, as_opponent = rows["arm"].isin(own_codes), rows["opponent"].isin(own_codes)
        is_own = as_arm & rows["opponent"].isin(others) | as_opponent & rows["arm"].isin(others)
        if not is_own.any():
            note = "Measuring it needs human labels, or a judge of another family."
            return SelfPreference(judge=judge, arms=own, risk=risk, note=note)
        wins = rows[["win", "reference"]].where(
            ~as_opponent, 1 - rows[["win", "reference"]], axis=0
        )
        gaps = (wins["win"] - wins["reference"])[is_own].groupby(rows["unit"]).mean()
        alpha, related = self._verdicts.decision.alpha, self._related_arms(judge)
        raw = as_estimate(mean_interval(gaps.to_numpy(), (-1, 1), alpha))
        used = is_own | ~(rows["arm"].isin(related) | rows["opponent"].isin(related))
        pair = rows["arm"] * len(self._arm_codes) + rows["opponent"]
        columns = (wins["win"], wins["reference"], rows["unit"], pair, is_own)
        judged, expected, units, pairs, flags = (column[used].to_numpy() for column in columns)
        fit = self_preference(judged, expected, units, pairs, flags, alpha)
        return SelfPreference(
            judge=judge,
            arms=own,
            risk=risk,
            reference=reference,
            raw_difference=raw,
            bias=as_estimate(fit.bias) if fit else raw,
            accused=fit.bias.low > 0 if fit else None,
            note=None if fit else _ONLY_RAW,
        )

    @property
    def _shared(self) -> list[str]:
        """The columns in which a judge's wins and the reference's must agree."""
        return ARMS_ON_A_TASK if self._verdicts.labels is None else LABELLED_PAIR

    @cached_property
    def _wins(self) -> pd.DataFrame:
        pairs = pair_up(facing(self._calls))[0]
        return pairs.groupby(["unit", *self._shared, "judge"])["win"].mean().dropna().reset_index()

    def _against_reference(self, judge: str) -> tuple[pd.DataFrame, str]:
        """Return the judge's and the reference's wins by unit and pair, and who the latter is."""
        names, wins = self._calls["judge"].cat.categories, self._wins
        if self._verdicts.labels is None:
            reference, name = self._outside_judges(judge)
        else:
            reference, name = facing(self._verdicts.labels), "human labels"
        expected = reference.groupby(self._shared)["win"].mean().rename("reference")
        own = wins[wins["judge"] == names.get_loc(judge)]
        both = own.merge(expected.reset_index(), on=self._shared)
        rows = both.groupby(["unit", "arm", "opponent"])[["win", "reference"]].mean()
        return rows.reset_index(), name

    def _outside_judges(self, judge: str) -> tuple[pd.DataFrame, str]:
        """Return the wins and names of other families' judges, to serve as the reference.

        Judges that wrote no arm are preferred. If there are none, each judge is used only on the
        pairs that have no arm of its own.
        """
        names, wins = self._calls["judge"].cat.categories, self._wins
        outside = {
            other: self._related_arms(other)
            for other, served in self._served.items()
            if other != judge and self_judging_risk(self._served[judge], served) not in _RELATED
        }
        outside = {other: related for other, related in outside.items() if not related} or outside
        usable = np.zeros(len(wins), dtype=bool)
        for other, related in outside.items():
            is_theirs = wins["arm"].isin(related) | wins["opponent"].isin(related)
            usable |= ((wins["judge"] == names.get_loc(other)) & ~is_theirs).to_numpy()
        return wins[usable], ", ".join(outside)

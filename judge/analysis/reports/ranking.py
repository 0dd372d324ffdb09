"""Ranks the arms, and says which neighbours in the ranking cannot be told apart."""

from collections.abc import Iterator
from itertools import chain, combinations, pairwise

import numpy as np
import pandas as pd

from judge.analysis.comparison.self_judging import served_models
from judge.analysis.observations.pairs import facing, pair_up
from judge.analysis.observations.selection import part_of
from judge.analysis.observations.table import Observations, correct_together
from judge.analysis.wording import counted, percent
from judge.readers.verdicts.table import VerdictTable
from judge.results.doubts import FAILURES, INPUT, METHOD, SELF_JUDGING, SLOT_BIAS, Doubt
from judge.results.figures import as_estimate
from judge.results.ranking import Neighbours, RankedArm, Ranking
from judge.stats.decision import MAX_LOST_SHARE
from judge.stats.intervals import RATE, mean_interval
from judge.stats.ratings import Ratings, bradley_terry
from judge.study.lineage import self_judging_risk
from synthesis.core.errors import InputError

_MOST_ARMS = 500


def build_ranking(verdicts: VerdictTable) -> Ranking:
    """Return the arms in order of their Bradley-Terry ratings."""
    names, alpha = verdicts.calls["first"].cat.categories, verdicts.decision.alpha
    if len(names) > _MOST_ARMS:
        raise InputError(f"There are {len(names):,} arms; at most {_MOST_ARMS} can be ranked.")
    pairs = pair_up(facing(verdicts.calls))[0]
    is_valid = bool(pairs["lost"].mean() <= MAX_LOST_SHARE)
    left_out = _too_often_lost(pairs) if is_valid else {}
    kept = pairs[~pairs[["arm", "opponent"]].isin(list(left_out)).any(axis=1)]
    games = Observations.of_pairs(kept, "win").by_unit("arm", "opponent").reset_index(name="win")
    turned = games.assign(arm=games["opponent"], win=1 - games["win"])
    by_arm = pd.concat([games, turned]).groupby(["arm", "unit"])["win"].mean().groupby(level="arm")
    ratings, notes = _rate(games), []
    arms = {
        names[code]: RankedArm(
            win_rate=as_estimate(mean_interval(wins.to_numpy(), RATE, alpha)),
            rating=as_estimate(ratings.of(number, alpha)) if ratings else None,
        )
        for number, (code, wins) in enumerate(by_arm)
    }
    if not ratings:
        notes.append("No ratings: no chain of comparisons links all the arms.")
    elif len(games[["arm", "opponent"]].drop_duplicates()) < len(arms) * (len(arms) - 1) / 2:
        notes.append("Not every arm met every other, so compare the ratings and not the win rates.")
    unranked = [code for code in np.unique(pairs[["arm", "opponent"]]) if names[code] not in arms]
    notes += [
        f"{names[code]} is not ranked: {percent(left_out[code])} of its pairs were lost."
        if code in left_out
        else f"No pair of {names[code]} with a ranked arm was scored."
        for code in unranked
    ]
    order = {name: e.estimate for name, arm in arms.items() if (e := arm.rating or arm.win_rate)}
    best_first = {name: arms[name] for name in sorted(arms, key=lambda name: -order[name])}
    return Ranking(
        name=verdicts.name,
        part=part_of(verdicts),
        judges=sorted(verdicts.calls["judge"].unique()),
        valid=is_valid,
        arms=best_first | {names[code]: RankedArm() for code in unranked},
        neighbours=_neighbours(ratings, list(arms), alpha) if ratings else [],
        doubts=[*INPUT.notes(verdicts.notes), *_doubts(verdicts, pairs), *METHOD.notes(notes)],
    )


def _too_often_lost(pairs: pd.DataFrame) -> dict[int, float]:
    """Return the arms with too many unscored pairs to be ranked, each with its share of them.

    The worst is removed first, because its unscored pairs count against its opponents too.
    """
    found: dict[int, float] = {}
    while pairs["lost"].any():
        sides = pairs.melt("lost", ["arm", "opponent"], value_name="side")
        shares = sides.groupby("side")["lost"].mean()
        if shares[worst := shares.idxmax()] <= MAX_LOST_SHARE:
            break
        found[worst] = shares[worst]
        pairs = pairs[(pairs["arm"] != worst) & (pairs["opponent"] != worst)]
    return found


def _rate(games: pd.DataFrame) -> Ratings | None:
    if games.empty:
        return None
    sides = games[["arm", "opponent"]].to_numpy()
    arms, opponents = np.searchsorted(np.unique(sides), sides).T
    return bradley_terry(arms, opponents, games["win"].to_numpy(), games["unit"].to_numpy())


def _neighbours(ratings: Ratings, names: list[str], alpha: float) -> list[Neighbours]:
    order = np.argsort(-ratings.values.round(9), kind="stable")
    # The data chose who are neighbours, so the correction is over every two arms.
    leads = correct_together(
        {pair: as_estimate(*ratings.lead(*pair, alpha)) for pair in combinations(order, 2)}
    )
    return [
        Neighbours(
            higher=names[higher],
            lower=names[lower],
            lead=lead,
            distinguishable=lead.p_holm is not None and lead.p_holm < alpha,
        )
        for higher, lower in pairwise(order)
        if (lead := leads[higher, lower])
    ]


def _doubts(verdicts: VerdictTable, pairs: pd.DataFrame) -> Iterator[Doubt]:
    if lost := int(pairs["lost"].sum()):
        yield FAILURES.note(
            f"{lost:,} of {counted(len(pairs), 'pair')} were lost, and are left out."
        )
    if single := int((~pairs["swapped"] & ~pairs["lost"]).sum()):
        yield SLOT_BIAS.note(
            f"{single:,} of {counted(len(pairs), 'pair')} have one order only: slot bias remains."
        )
    related = [
        judge
        for judge, served in served_models(verdicts.calls).items()
        if self_judging_risk(served, chain(*verdicts.authors.values())).startswith("same")
    ]
    if related:
        yield SELF_JUDGING.note(
            f"Self-judging: an arm comes from the model or family of {', '.join(related)}.",
            "`judge audit` measures the bias.",
        )

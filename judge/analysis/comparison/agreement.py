"""How often judges and people agree, and how far a verdict depends on one judge of several."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from judge.analysis.observations.grades import (
    Grades,
)
from judge.analysis.observations.matchup import Matchup
from judge.analysis.observations.pairs import facing, pair_up, settled
from judge.analysis.wording import decimal, rate_range
from judge.results.figures import Estimate, as_estimate
from judge.results.judging import JudgeAgreement, LabellerAgreement, Panel
from judge.stats.labels import cohens_kappa, krippendorffs_alpha
from judge.stats.position import per_call_mean

ARMS_ON_A_TASK = ["task", "arm", "opponent"]
LABELLED_PAIR = [*ARMS_ON_A_TASK, "sample"]
"""The columns that name two answers. A label says nothing of the task's other samples."""


@dataclass(frozen=True)
class Accuracy:
    """How often two sets of outcomes agree, as a rate and as Cohen's kappa."""

    rate: Estimate | None
    kappa: float | None


def accuracy_of(calls: pd.DataFrame, labels: pd.DataFrame, alpha: float) -> Accuracy:
    """Return how often successful calls agree with the labels on first, second or tie."""
    both = _with_labels(settled(facing(calls)), labels)
    return _compare(_slot(both, "win"), _slot(both, "label"), both["unit"], alpha)


def pair_accuracy_of(calls: pd.DataFrame, labels: pd.DataFrame, alpha: float) -> Estimate | None:
    """Return how often a pair's two orders, taken together, agree with its label."""
    pairs = pair_up(facing(calls))[0]
    both = _with_labels(pairs[pairs["swapped"]], labels)
    judged, labelled = (np.sign(both[name].round(9) - 0.5) for name in ("win", "label"))
    return _compare(judged, labelled, both["unit"], alpha).rate


def _with_labels(faced: pd.DataFrame, labels: pd.DataFrame) -> pd.DataFrame:
    label = facing(labels)[[*LABELLED_PAIR, "win"]].rename(columns={"win": "label"})
    return faced.dropna(subset="win").merge(label, on=LABELLED_PAIR)


def agreement_between_judges(calls: pd.DataFrame, alpha: float) -> list[JudgeAgreement]:
    """Return how often each two judges agree, on the prompts that both answered."""
    faced = settled(facing(calls)).dropna(subset="win")
    prompt = ["unit", *LABELLED_PAIR, "repeat", "is_first"]
    slots = faced.assign(slot=_slot(faced, "win")).groupby([*prompt, "judge"])["slot"].first()
    by_judge, names = slots.unstack("judge"), calls["judge"].cat.categories
    found = []
    for one, other in combinations(by_judge.columns, 2):
        shared = by_judge[[one, other]].dropna()
        both = _compare(shared[one], shared[other], shared.index.get_level_values("unit"), alpha)
        if both.rate:
            judges = (names[one], names[other])
            found.append(JudgeAgreement(judges=judges, agreement=both.rate, kappa=both.kappa))
    return found


def _slot(faced: pd.DataFrame, column: str) -> pd.Series:
    """Return 1 for a win of the first slot, -1 for a win of the second, and 0 for a tie."""
    return np.sign(faced[column] - 0.5) * np.where(faced["is_first"], 1, -1)


def _compare(one: pd.Series, other: pd.Series, units: pd.Series, alpha: float) -> Accuracy:
    if one.empty:
        return Accuracy(None, None)
    rate = per_call_mean((one == other).to_numpy(float), units.to_numpy(), alpha)
    return Accuracy(as_estimate(rate), cohens_kappa(one.to_numpy(), other.to_numpy()))


def agreement_on_pairs(
    calls: pd.DataFrame, votes: pd.DataFrame | None, alpha: float
) -> LabellerAgreement | None:
    """Return the labellers' agreement on the pairs of these calls, if any has two labellers."""
    if votes is None:
        return None
    faced = settled(facing(calls))
    pairs = faced[["unit", *LABELLED_PAIR]].drop_duplicates()
    pairs = pairs.assign(item=np.arange(len(pairs)))
    cast = facing(votes)[[*LABELLED_PAIR, "win"]].join(votes[["voter", "labeller"]])
    shared = _shared(cast.merge(pairs, on=LABELLED_PAIR))
    if shared.empty:
        return None
    judged = faced.merge(pairs[[*LABELLED_PAIR, "item"]], on=LABELLED_PAIR)
    judged = judged.assign(judge=calls["judge"].cat.categories[judged["judge"]])
    # Each pair is counted in both orders, as it is in a judge's kappa. The agreement expected by
    # chance then does not depend on which arm's name comes first.
    turned = shared.assign(item=-1 - shared["item"], outcome=-shared["outcome"])
    return _agreement(shared, pd.concat([shared, turned], ignore_index=True), judged, alpha)


def agreement_on_answers(grades: Grades) -> LabellerAgreement | None:
    """Return the labellers' agreement on one arm's answers, if any has two labellers."""
    passes = grades.passes
    rows = [
        (row, passes.jobs["unit"][row], vote.voter, vote.labeller, vote.share)
        for row, labelled in grades.labels.items()
        for vote in labelled.votes
    ]
    shared = _shared(pd.DataFrame(rows, columns=["item", "unit", "voter", "labeller", "win"]))
    if shared.empty:
        return None
    grader, items = grades.graders[0] if grades.graders else "the check", list(grades.labels)
    judged = pd.DataFrame({"item": items, "win": passes.values[items], "judge": grader})
    return _agreement(shared, shared, judged, passes.sampling.alpha)


def _shared(votes: pd.DataFrame) -> pd.DataFrame:
    """Return one `outcome` for each voter and item, on the items that have several voters."""
    votes = votes.dropna(subset=["win", "voter"]).astype({"win": float})
    own = votes.groupby(["unit", "item", "voter", "labeller"])["win"].mean().reset_index()
    own["outcome"] = np.sign(own["win"].round(9) - 0.5)
    return own[own.duplicated("item", keep=False)].drop(columns="win")


def _agreement(
    shared: pd.DataFrame, counted: pd.DataFrame, judged: pd.DataFrame, alpha: float
) -> LabellerAgreement:
    """Return the labellers' agreement with each other, and each judge's with them.

    Krippendorff's alpha is computed from the votes in `counted`. `judged` has each judge's `win`.
    """
    counts = counted.groupby(["unit", "item", "outcome"]).size().unstack(fill_value=0)
    units = counts.index.get_level_values("unit").to_numpy()
    found = krippendorffs_alpha(counts.to_numpy(), units, alpha)
    both = judged[["item", "judge", "win"]].dropna().merge(shared, on="item")
    with_judge: dict[str, Estimate] = {}
    for name, own in both.groupby("judge"):
        agrees = (np.sign(own["win"] - 0.5) == own["outcome"]).to_numpy(float)
        if rate := per_call_mean(agrees, own["unit"].to_numpy(), alpha):
            with_judge[str(name)] = as_estimate(rate)
    return LabellerAgreement(
        names=sorted(set(shared["labeller"]) - {""}),
        items=shared["item"].nunique(),
        agreement=as_estimate(found.rate),
        alpha=as_estimate(found.alpha),
        with_judge=with_judge,
    )


def agreement_in_words(people: LabellerAgreement) -> str:
    """Return the labellers' agreement with each other, and then each judge's with them."""
    beyond = "all their votes are alike, so Krippendorff's alpha is unknown"
    if alpha := people.alpha:
        ends = f"[{decimal(alpha.low)}, {decimal(alpha.high)}]"
        beyond = f"Krippendorff's alpha {decimal(alpha.estimate)} {ends}"
    sentence = (
        f"Two labellers agree on {rate_range(people.agreement)} of {people.items:,} shared items "
        f"({beyond}, n={people.agreement.n:,})."
    )
    judges = ", ".join(f"{name} {rate_range(rate)}" for name, rate in people.with_judge.items())
    return sentence + f" Agreement with one labeller on those: {judges}." * bool(judges)


def panel_of(matchup: Matchup, verdict: str) -> Panel | None:
    pairs, names = matchup.pairs, matchup.calls["judge"].cat.categories
    judges = {names[code]: pairs["judge"] == code for code in sorted(pairs["judge"].unique())}
    if len(judges) < 2:
        return None
    without = {name: matchup.finding(pairs[~is_own]) for name, is_own in judges.items()}
    return Panel(
        alone={name: matchup.finding(pairs[is_own]) for name, is_own in judges.items()},
        without=without,
        survives_dropping_any=all(each.verdict == verdict for each in without.values()),
        agreement=agreement_between_judges(matchup.calls, matchup.alpha),
    )

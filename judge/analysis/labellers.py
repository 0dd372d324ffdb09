"""How often labellers agree with each other, beside how often the judge agrees with them."""

import numpy as np
import pandas as pd

from judge.analysis.agreement import LABELLED_PAIR
from judge.analysis.observations.grades import (
    Grades,
)
from judge.analysis.pairs import facing, settled
from judge.analysis.wording import decimal, rate_range
from judge.report.figures import Estimate, as_estimate
from judge.report.labels import LabellerAgreement
from judge.stats.labels import krippendorffs_alpha
from judge.stats.position import per_call_mean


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
    # A judge's kappa counts each pair both ways round. So does this, and no arm's name matters.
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
    """`counted` has the votes that alpha is computed from, and `judged` each judge's `win`."""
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

"""Estimates how well judges and people agree, and a win rate corrected by people's labels."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from judge.stats.intervals import RATE, Floats, Interval, mean_interval, t_interval
from judge.stats.position import Codes, per_call_mean


def cohens_kappa(one: Floats, other: Floats) -> float | None:
    """Return the agreement of two raters beyond chance (Cohen, 1960).

    It is None where both always give the same single answer.
    """
    chance = sum(np.mean(one == kind) * np.mean(other == kind) for kind in np.unique(one))
    return None if chance == 1 else float((np.mean(one == other) - chance) / (1 - chance))


@dataclass(frozen=True)
class Reliability:
    """How often raters of the same item agree, as a rate and beyond chance."""

    rate: Interval
    alpha: Interval | None
    """None where every vote is of one kind."""


def krippendorffs_alpha(votes: Codes, units: Codes, alpha: float = 0.05) -> Reliability:
    """Measure the agreement of any number of raters (Krippendorff's alpha, for nominal data).

    `votes` has a row for each item with two votes or more, and counts each kind of vote in a
    column. Alpha is 1 less the observed disagreement over that expected by chance. Its interval
    is that of the observed disagreement, clustered by unit, with the expected one held fixed.
    Unlike a bootstrap's, it stays open when a few items all agree.
    """

    def alike(counts: Codes) -> Floats:
        total = counts.sum(axis=-1)
        return np.asarray((counts * (counts - 1)).sum(axis=-1) / (total * (total - 1)))

    raters = votes.sum(axis=1)
    rate = per_call_mean(np.repeat(alike(votes), raters), np.repeat(units, raters), alpha)
    assert rate is not None
    if (chance := float(alike(votes.sum(axis=0)))) == 1:
        return Reliability(rate, None)
    estimate, low, high = (
        max(-1.0, (value - chance) / (1 - chance)) for value in (rate.estimate, rate.low, rate.high)
    )
    return Reliability(rate, Interval(estimate, low, high, rate.n))


@dataclass(frozen=True)
class Corrected:
    """A win rate from labels and the judge together, beside the one from the labels alone."""

    win_rate: Interval
    labels_alone: Interval
    labels_saved: float
    """How many more labelled units the labels alone would need for as narrow an interval."""


def corrected_win_rate(
    labels: Floats,
    judged: Floats,
    judged_unlabelled: Floats,
    alpha: float = 0.05,
    *,
    allows_for_rare_errors: bool = True,
) -> Corrected:
    """Estimate the win rate from a few labels and many verdicts, however biased the judge is.

    This is PPI++ (Angelopoulos, Duchi and Zrnic, 2023), and `tuning` is its lambda.

    `labels` and `judged` are for the same units, a random sample of all. The judge's mean on the
    others is added in proportion to how well it tracks the labels. The textbook normal interval is
    too narrow for few labels, which may show none of a judge's rare errors. So this one has a t
    quantile, a pseudo-unit for the judge's worst error in each direction, and a centre that leans
    to the side of the errors that were seen. `allows_for_rare_errors` is false only to give the
    figures of a stored run again.
    """
    alone = mean_interval(labels, RATE, alpha)
    n, unlabelled = len(labels), len(judged_unlabelled)
    spread = float(np.var(np.append(judged, judged_unlabelled), ddof=1)) if unlabelled else 0.0
    if n < 3 or spread < 1e-12:
        return Corrected(alone, alone, 0.0)
    tuning = np.cov(labels, judged)[0, 1] / ((1 + n / unlabelled) * spread)
    tuning = float(np.clip(tuning, 0, 1))
    shift = tuning * float(judged_unlabelled.mean())
    rectified = labels - tuning * judged + shift
    worst_errors = (shift - tuning, shift + 1)
    padded = np.append(rectified, worst_errors if allows_for_rare_errors else RATE)
    # `ddof` is 2 and not 1, because `tuning` was fitted to the same labels.
    variance = padded.var(ddof=2) / len(padded) + tuning**2 * spread / unlabelled
    centre = float(padded.mean())
    if allows_for_rare_errors:
        # Wilson's interval moves the centre by t² / 2 times the third moment over the second. The
        # pseudo-units have made about half of that move, and this is the other half.
        third_moment = float(np.mean((padded - centre) ** 3)) / len(padded) ** 2
        centre += float(stdtrit(n, 1 - alpha / 2)) ** 2 / 4 * third_moment / variance
    low, high = t_interval(centre, float(np.sqrt(variance)), n, RATE, alpha)
    estimate = float(np.clip(rectified.mean(), *RATE))
    both = Interval(estimate, min(low, estimate), max(high, estimate), n + unlabelled)
    gain = np.var(np.append(labels, RATE), ddof=1) / len(padded) / variance
    return Corrected(both, alone, float(np.clip(n * (gain - 1), 0, unlabelled)))

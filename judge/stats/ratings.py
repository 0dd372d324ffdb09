"""Bradley-Terry ratings with intervals that are clustered by task."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, stdtr

from judge.stats.intervals import Floats, Interval, t_interval
from judge.stats.position import Codes

ELO_CENTRE = 1000
ELO_PER_LOGIT = 400 / np.log(10)


@dataclass(frozen=True)
class Ratings:
    """Ratings on the Elo scale: their mean is 1000, and a lead of 400 is odds of 10 to 1."""

    values: Floats
    covariance: Floats
    units: Codes
    """By arm, the number of units that it was judged on."""

    def of(self, arm: int, alpha: float) -> Interval:
        """Return one arm's rating with its interval."""
        return self._interval(self.values[arm], self.covariance[arm, arm], self.units[arm], alpha)

    def lead(self, arm: int, other: int, alpha: float) -> tuple[Interval, float]:
        """Return how far one arm's rating exceeds another's, and the two-sided p-value."""
        gap, n = self.values[arm] - self.values[other], min(self.units[[arm, other]])
        spread = self.covariance
        variance = spread[arm, arm] + spread[other, other] - 2 * spread[arm, other]
        p = 2 * float(stdtr(n + 1, -abs(gap) / np.sqrt(variance)))
        return self._interval(gap, variance, n, alpha), p

    @staticmethod
    def _interval(value: float, variance: float, n: int, alpha: float) -> Interval:
        bounds = t_interval(float(value), float(np.sqrt(variance)), n + 1, (-np.inf, np.inf), alpha)
        return Interval(float(value), *bounds, int(n))


def bradley_terry(arms: Codes, opponents: Codes, wins: Floats, units: Codes) -> Ratings | None:
    """Fit ratings by maximum likelihood (Bradley and Terry, 1952), with a sandwich covariance.

    Each row is one unit and pair of arms, numbered from 0. Each arm also gets about one pseudo-win
    and one pseudo-loss, so that an unbeaten arm has a finite rating. None if some arms are not
    linked to the others by any chain of comparisons.
    """
    # Imported here, as they take 10 MB and most commands rank nothing.
    from scipy import sparse
    from scipy.sparse.csgraph import connected_components

    size = int(max(arms.max(), opponents.max())) + 1
    played, won = np.zeros((2, size, size))
    np.add.at(played, (arms, opponents), 1)
    np.add.at(won, (arms, opponents), wins)
    won, played = won + (played - won).T, played + played.T
    if connected_components(played)[0] > 1:
        return None
    degree = (played > 0).sum(axis=1)
    pseudo = (played > 0) / np.minimum.outer(degree, degree)
    won, played = won + pseudo, played + 2 * pseudo

    def laplacian(weights: Floats) -> Floats:
        return np.asarray(np.diag(weights.sum(axis=1)) - weights)

    logits = np.zeros(size)
    for _ in range(200):  # Newton's method
        chance = expit(np.subtract.outer(logits, logits))
        # Ratings are fixed only up to a constant; this inverse keeps their mean at 0.
        inverse_hessian = np.linalg.inv(laplacian(played * chance * chance.T) + 1 / size) - 1 / size
        step = inverse_hessian @ (won - played * chance).sum(axis=1)
        logits += step / max(1.0, np.abs(step).max())
        if np.abs(step).max() < 1e-12:
            break

    unit = np.unique(units, return_inverse=True)[1]
    places = np.tile(unit, 2), np.append(arms, opponents)
    residual = wins - chance[arms, opponents]
    scores = sparse.csr_array((np.append(residual, -residual), places))
    score_covariance = (scores.T @ scores).toarray() + laplacian(pseudo * (chance**2 + chance.T**2))
    correction = (unit.max() + 3) / (unit.max() + 2)
    return Ratings(
        values=ELO_CENTRE + ELO_PER_LOGIT * logits,
        covariance=ELO_PER_LOGIT**2
        * correction
        * inverse_hessian
        @ score_covariance
        @ inverse_hessian,
        units=(sparse.csr_array((np.ones(2 * len(unit)), places)) > 0).sum(axis=0),
    )

"""Estimates the win rate that would be expected if both answers were equally long."""

import numpy as np
from scipy.special import expit

from judge.stats.intervals import RATE, Floats, Interval, mean_interval, t_interval
from judge.stats.position import Codes

_SIMILAR_LOG_RATIO = np.log(1.1)
_NEARLY_EQUAL_LOG_RATIOS = (_SIMILAR_LOG_RATIO, np.log(1.2))
_CONTRADICTION_ALPHA = 0.05
_FEWEST_OVERLAPPING = 5
_SMALLEST_OVERLAP_SHARE = 0.02
_FARTHEST_DEVIATIONS = 3
_UNEQUAL_LOG_RATIO, _LOPSIDED_LOG_RATIO = np.log(2), np.log(5)
_LARGEST_LOPSIDED_SHARE = 0.1
_MOST_STEPS, _SMALLEST_STEP = 100, 1e-12


def log_ratio(chars: Floats, opponent_chars: Floats) -> Floats:
    """Return the log of the ratio of two answers' lengths, kept finite for empty answers."""
    return np.asarray(np.log((chars + 1) / (opponent_chars + 1)))


def lengths_overlap(ratios: Floats, units: Codes) -> bool:
    """Say whether each arm is often enough at least as long as the other."""
    needed = max(_FEWEST_OVERLAPPING, _SMALLEST_OVERLAP_SHARE * len(np.unique(units)))
    sides = (np.unique(units[side * ratios >= 0]) for side in (1, -1))
    return all(len(side) >= needed for side in sides)


def extrapolates(ratios: Floats) -> bool:
    """Say whether a fit read at equal length would rest on lengths that were hardly seen.

    That is so where equal length lies far outside most pairs, and where many pairs are lopsided
    one way with few between them and the rest, as when an arm cuts its worst answers short.
    Outcomes play no part in the test, so it cannot select for a result.
    """
    gap = _gap(ratios)
    if abs(gap.mean()) > _FARTHEST_DEVIATIONS * gap.std():
        return True
    lopsided = np.abs(ratios) > _LOPSIDED_LOG_RATIO
    excess = np.sign(ratios[lopsided]).sum()  # those of opposite sides offset each other
    between = np.sum(~lopsided & (np.sign(excess) * ratios > _UNEQUAL_LOG_RATIO))
    return bool(abs(excess) > max(between, _LARGEST_LOPSIDED_SHARE * len(ratios)))


def _gap(ratios: Floats) -> Floats:
    # tanh, so that a few extreme lengths cannot set the slope.
    return np.tanh(ratios / max(float(np.sqrt(np.mean(ratios**2))), _SIMILAR_LOG_RATIO))


def length_controlled_win_rate(
    wins: Floats, ratios: Floats, units: Codes, alpha: float = 0.05
) -> Interval:
    """Return the win rate at equal length.

    It is read from a fit to all the pairs, whose curve may have the wrong shape: a judge can ignore
    small differences in length, or punish only short answers. So where the pairs nearest to equal
    length contradict the fit, they give the estimate, and the interval spans theirs and the fit's.
    """
    fit = fitted_win_rate(wins, ratios, units, alpha)
    if (near := _contradiction(fit, wins, ratios, units, alpha)) is None:
        return fit
    return Interval(near.estimate, min(fit.low, near.low), max(fit.high, near.high), fit.n)


def _contradiction(
    fit: Interval, wins: Floats, ratios: Floats, units: Codes, alpha: float
) -> Interval | None:
    """Return what the pairs nearest to equal length say, if it disagrees with the fit."""
    distance = np.abs(ratios)
    for limit in _NEARLY_EQUAL_LOG_RATIOS:
        is_near = distance <= limit
        _, index, sizes = np.unique(units[is_near], return_inverse=True, return_counts=True)
        if len(sizes) >= _FEWEST_OVERLAPPING:
            by_unit = np.bincount(index, wins[is_near]) / sizes
            if mean_interval(by_unit, RATE, _CONTRADICTION_ALPHA).excludes(fit.estimate):
                return mean_interval(by_unit, RATE, alpha)
    # A noisy judge's few pairs of nearly equal length can contradict nothing, so look wider too.
    is_near = distance <= np.median(distance)
    nearer_half = fitted_win_rate(wins[is_near], ratios[is_near], units[is_near], alpha)
    return nearer_half if fit.excludes(nearer_half.estimate) else None


def fitted_win_rate(wins: Floats, ratios: Floats, units: Codes, alpha: float = 0.05) -> Interval:
    """Return a logistic fit of wins on the length ratio, read at equal length.

    The method follows Dubois et al. (2024).

    The covariance is clustered by unit, so the slope's uncertainty is in the interval.
    """
    _, index, sizes = np.unique(units, return_inverse=True, return_counts=True)
    # Two pseudo-units: a win and a loss, each on both sides. They keep the fit finite.
    gap, wins = np.append(_gap(ratios), [-1, 1, -1, 1]), np.append(wins, [0, 0, 1, 1])
    weights = np.append(1 / sizes[index], [0.5] * 4)
    clusters = np.append(index, len(sizes) + np.array([0, 0, 1, 1]))
    design = np.column_stack([np.ones(len(gap)), gap])
    coefficients = _logistic_fit(design, wins, weights)
    fitted = expit(design @ coefficients)
    information = weights * fitted * (1 - fitted)
    pull = design @ np.linalg.inv(design.T * information @ design)
    influence = pull[:, 0] * weights * (wins - fitted)
    leverage = np.bincount(clusters, (pull * design).sum(axis=1) * information)
    se = float(np.linalg.norm(np.bincount(clusters, influence) / np.maximum(1 - leverage, 0.1)))
    logit = float(coefficients[0])
    low, high = t_interval(logit, se, len(sizes), (-np.inf, np.inf), alpha)
    return Interval(float(expit(logit)), float(expit(low)), float(expit(high)), len(sizes))


def _logistic_fit(design: Floats, wins: Floats, weights: Floats) -> Floats:
    """Return the coefficients of a weighted logistic regression, by Newton's method.

    The tests hold it to statsmodels, which would add a second to every report just to load.
    """
    coefficients = np.zeros(design.shape[1])
    for _ in range(_MOST_STEPS):
        fitted = expit(design @ coefficients)
        curvature = design.T * (weights * fitted * (1 - fitted)) @ design
        step = np.linalg.solve(curvature, design.T @ (weights * (wins - fitted)))
        coefficients += step
        if np.abs(step).max() < _SMALLEST_STEP:
            break
    return coefficients

"""Coverage and error rates of the estimators beside the verdict, with simulated judges.

Run: python benchmarks/estimator_errors.py
"""

from collections.abc import Callable
from itertools import combinations, product

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, ndtr

from judge.stats.labels import corrected_win_rate, krippendorffs_alpha
from judge.stats.length import (
    extrapolates,
    fitted_win_rate,
    length_controlled_win_rate,
    lengths_overlap,
)
from judge.stats.ratings import ELO_CENTRE, ELO_PER_LOGIT, bradley_terry
from judge.stats.self_preference import self_preference

Floats = NDArray[np.float64]
PAIRS = np.array(list(combinations(range(5), 2)))
STRENGTHS = np.array([1.0, 0.5, 0.0, -0.4, -0.8])


def has_length_control(ratios: Floats) -> bool:
    return lengths_overlap(ratios, np.arange(len(ratios))) and not extrapolates(ratios)


def withheld(tasks: int, mean: float, spread: float, truncated: float, studies: int) -> float:
    """The share of studies with overlapping lengths whose figure is null as an extrapolation.

    The log ratio of lengths is normal, but a share `truncated` of answers is cut to a twentieth.
    """
    random, refused = np.random.default_rng(tasks), []
    while len(refused) < studies:
        ratios = random.normal(mean, spread, tasks)
        ratios[: round(truncated * tasks)] -= np.log(20)
        if lengths_overlap(ratios, np.arange(tasks)):
            refused.append(extrapolates(ratios))
    return float(np.mean(refused))


def length_control(tasks: int, lead: float, studies: int) -> tuple[float, float]:
    """Coverage and mean error, where the candidate is mostly longer and the judge likes that."""
    random, units, truth = np.random.default_rng(tasks), np.arange(tasks), expit(lead)
    fits = []
    while len(fits) < studies:
        ratios = random.normal(0.3, 0.5, tasks)
        wins = (random.random(tasks) < expit(lead + 1.5 * ratios)).astype(float)
        if has_length_control(ratios):
            fits.append(length_controlled_win_rate(wins, ratios, units))
    covered = np.mean([not fit.excludes(truth) for fit in fits])
    return float(covered), float(np.mean([fit.estimate for fit in fits]) - truth)


def spread_out(random: np.random.Generator, tasks: int) -> Floats:
    return random.normal(0.1, 0.4, tasks)


def a_few_short(random: np.random.Generator, tasks: int) -> Floats:
    return random.normal(np.where(random.random(tasks) < 0.1, -0.7, 0.08), 0.03)


def mostly_long(random: np.random.Generator, tasks: int) -> Floats:
    return random.normal(np.where(random.random(tasks) < 0.7, 0.7, -0.08), 0.08)


def ties_unless_unequal(random: np.random.Generator, ratios: Floats) -> Floats:
    return np.where(np.abs(ratios) < 0.2, 0.5, ratios > 0)


def ties_unless_short(random: np.random.Generator, ratios: Floats) -> Floats:
    return np.where(ratios < -0.4, 0.0, 0.5)


def guesses_unless_short(random: np.random.Generator, ratios: Floats) -> Floats:
    return ((ratios >= -0.4) & (random.random(len(ratios)) < 0.5)).astype(float)


def sees_a_lead(random: np.random.Generator, ratios: Floats) -> Floats:
    """The only one of these judges for which the win rate at equal length is not 50%, but 62%."""
    return (random.random(len(ratios)) < expit(0.5 + 1.5 * ratios)).astype(float)


Lengths = Callable[[np.random.Generator, int], Floats]
Taste = Callable[[np.random.Generator, Floats], Floats]
LENGTHS: list[Lengths] = [spread_out, a_few_short, mostly_long]
TASTES: list[Taste] = [ties_unless_unequal, ties_unless_short, guesses_unless_short, sees_a_lead]


def differences_called(lengths: Lengths, taste: Taste, tasks: int, studies: int) -> Floats:
    """How often the interval at equal length excludes 50%, and its mean width.

    The first row is for the reported figure, and the second for the fit to all the pairs alone.
    """
    random, units, found = np.random.default_rng(tasks), np.arange(tasks), []
    while len(found) < studies:
        if has_length_control(ratios := lengths(random, tasks)):
            wins = taste(random, ratios)
            both = (f(wins, ratios, units) for f in (length_controlled_win_rate, fitted_win_rate))
            found.append([(each.excludes(0.5), each.high - each.low) for each in both])
    return np.asarray(np.mean(found, axis=0))


def labels_with_a_judge(accuracy: float, favour: float, studies: int) -> tuple[float, float]:
    """Coverage, and width against the labels alone, with 100 of 1,000 tasks labelled.

    On a share `favour` of tasks the judge picks the candidate whatever the truth.
    """
    random, covered, widths = np.random.default_rng(0), 0, []
    for _ in range(studies):
        truth = random.random(1000) < 0.6
        judged = np.where(random.random(1000) < accuracy, truth, ~truth)
        judged = (judged | (random.random(1000) < favour)).astype(float)
        result = corrected_win_rate(truth[:100].astype(float), judged[:100], judged[100:])
        both, alone = result.win_rate, result.labels_alone
        covered += not both.excludes(0.6)
        widths.append((both.high - both.low) / (alone.high - alone.low))
    return covered / studies, float(np.mean(widths))


def labellers_coverage(items: int, passing: float, care: float, studies: int) -> float:
    """How often the interval of two labellers' Krippendorff's alpha holds the true one.

    Each gives the true label with the probability `care`, and else draws one, so alpha is care².
    """
    random, covered = np.random.default_rng(items), []
    for _ in range(studies):
        truth, guesses = random.random((items, 1)) < passing, random.random((items, 2)) < passing
        passes = np.where(random.random((items, 2)) < care, truth, guesses).sum(axis=1)
        found = krippendorffs_alpha(np.column_stack([passes, 2 - passes]), np.arange(items)).alpha
        covered += [not found.excludes(care**2)] if found else []
    return float(np.mean(covered))


def hidden_labels(labels: Floats, judged: Floats, draws: int) -> float:
    """How often a random quarter of real labels gives an interval that holds the mean of all."""
    random, shown, covered = np.random.default_rng(0), len(labels) // 4, 0
    for _ in range(draws):
        seen, hidden = np.split(random.permutation(len(labels)), [shown])
        result = corrected_win_rate(labels[seen], judged[seen], judged[hidden])
        covered += not result.win_rate.excludes(labels.mean())
    return covered / draws


def misreads(gaps: Floats) -> Floats:
    return ndtr(gaps / 1.5)


def guesses(gaps: Floats) -> Floats:
    return 0.25 + 0.5 * (gaps > 0)


Noise = Callable[[Floats], Floats]
NOISES: dict[str, Noise] = {"misreads the gap": misreads, "guesses half the time": guesses}


def five_arms(
    noise: Noise, own: int, bias: float, tasks: int, random: np.random.Generator
) -> tuple[Floats, Floats]:
    """By task and pair, the first arm's wins before the judge (two calls) and before people."""
    quality = random.normal(STRENGTHS, 1, (tasks, 5))
    gaps = quality[:, PAIRS[:, 0]] - quality[:, PAIRS[:, 1]]
    chance = noise(gaps)
    for side, target in ((0, 1.0), (1, 0.0)):
        is_own = PAIRS[:, side] == own
        if is_own.any():
            room = target - chance[:, is_own]
            chance[:, is_own] += room * bias / np.abs(room).mean()
    return random.binomial(2, chance) / 2, (gaps > 0).astype(float)


def accusations(noise: Noise, own: int, bias: float, studies: int) -> tuple[float, float]:
    """The share of 400-task studies that accuse the judge, and the mean estimate."""
    random, fits = np.random.default_rng(own), []
    units, pairs = np.indices((400, len(PAIRS))).reshape(2, -1)
    is_own, turned = (own == PAIRS).any(axis=1)[pairs], (PAIRS[:, 1] == own)[pairs]
    for _ in range(studies):
        wins = (np.abs(turned - each.ravel()) for each in five_arms(noise, own, bias, 400, random))
        fits.append(self_preference(*wins, units, pairs, is_own).bias)
    return float(np.mean([f.low > 0 for f in fits])), float(np.mean([f.estimate for f in fits]))


def rating_coverage(tasks: int, studies: int) -> float:
    """An arm's luck on a task is shared by all its pairs, so rows are not independent."""
    random, covered = np.random.default_rng(tasks), []
    truth = ELO_CENTRE + ELO_PER_LOGIT * (STRENGTHS - STRENGTHS.mean())
    units, pairs = np.indices((tasks, len(PAIRS))).reshape(2, -1)
    arms, opponents = PAIRS[pairs].T
    for _ in range(studies):
        quality = random.gumbel(STRENGTHS, 1, (tasks, 5))  # this makes Bradley-Terry exact
        wins = (quality[units, arms] > quality[units, opponents]).astype(float)
        ratings = bradley_terry(arms, opponents, wins, units)
        covered += [not ratings.of(arm, 0.05).excludes(truth[arm]) for arm in range(5)]
    return float(np.mean(covered))


if __name__ == "__main__":
    for tasks in (30, 200, 1000):
        for lead in (0.0, 0.8):
            covered, error = length_control(tasks, lead, 1000)
            print(f"length, {tasks} tasks, lead {lead}: covers {covered:.1%}, error {error:+.3f}")
        for shape in ((0.3, 0.5, 0), (0.5, 1, 0), (0, 0.5, 0.2), (0, 0.5, 0.5)):
            print(f"length, {tasks} tasks, {shape}: withheld {withheld(tasks, *shape, 1000):.1%}")
    for lengths, taste, tasks in product(LENGTHS, TASTES, (60, 200, 1000)):
        (called, width), (by_fit, fit_width) = differences_called(lengths, taste, tasks, 500)
        print(
            f"length, {lengths.__name__}, {taste.__name__}, {tasks} tasks: calls {called:.1%}, "
            f"{width=:.3f}; the fit alone calls {by_fit:.1%}, {fit_width=:.3f}"
        )
    for accuracy, favour in ((0.95, 0.0), (0.9, 0.3), (0.5, 0.0)):
        covered, width = labels_with_a_judge(accuracy, favour, 2000)
        print(f"labels, accuracy {accuracy}, favour {favour}: covers {covered:.1%}, {width=:.2f}")
    for case in product((10, 50, 200), (0.5, 0.9), (0.0, 0.7, 0.95)):
        print(f"labellers, items, passing, care {case}: {labellers_coverage(*case, 1000):.1%}")
    for name, noise in NOISES.items():
        for own, bias in product((0, 2, 4), (0.0, 0.1)):
            accused, mean = accusations(noise, own, bias, 1000)
            print(f"self-preference {bias}, {name}, arm {own}: accused {accused:.1%}, {mean:+.3f}")
    for tasks in (7, 30, 200):
        print(f"ratings, {tasks} tasks: covers {rating_coverage(tasks, 2000):.1%}")

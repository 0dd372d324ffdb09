"""The error rates of aligning, and its estimators against independent ones."""

import numpy as np
import pytest
from align_errors import CASES, outcomes, simulate
from scipy.optimize import lsq_linear
from statsmodels.stats.inter_rater import cohens_kappa

from judge.workflows.align.calibrating import CRITERIA, LENGTH, fit
from judge.workflows.align.gain import gain_of, units_needed


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("case", [name for name, case in CASES.items() if "label_rates" in case])
def test_labels_that_nothing_predicts_are_rarely_called_a_gain(case):
    assert outcomes(60, **CASES[case])[0] <= 0.05


@pytest.mark.slow
def test_an_overrated_criterion_is_found_with_200_labels():
    assert outcomes(40, **CASES["style gets 70% of the weight"])[0] >= 0.8


def test_dropping_ties_is_no_gain_against_coin_flips():
    random = np.random.default_rng(0)
    labels, after = random.choice([-1.0, 1.0], (2, 400))
    gain = gain_of(after * (random.random(400) < 0.5), after, labels, np.arange(400), 0.05)
    assert gain.plain.low > 0.1
    assert not gain.is_shown


def test_the_gain_beyond_chance_is_kappas_numerator_with_a_bootstraps_error():
    random = np.random.default_rng(1)
    labels, noise, before = random.choice([-1.0, 0.0, 1.0], (3, 500), p=[0.5, 0.2, 0.3])
    after = np.where(random.random(500) < 0.5, labels, np.abs(noise))

    def numerator(verdicts, rows):
        table = np.histogram2d(verdicts[rows], labels[rows], 3, [[-1, 1], [-1, 1]])[0] / len(rows)
        return cohens_kappa(table, return_results=False) * (1 - table.sum(0) @ table.sum(1))

    draws = [np.arange(500), *random.integers(0, 500, (400, 500))]
    exact, *resampled = (numerator(after, rows) - numerator(before, rows) for rows in draws)
    found = gain_of(before, after, labels, np.arange(500), 0.05).beyond_chance
    assert found.estimate == pytest.approx(exact)
    assert found.se == pytest.approx(np.std(resampled), rel=0.1)


def test_repeats_do_not_narrow_the_interval():
    columns = (*np.random.default_rng(2).choice([-1.0, 1.0], (3, 30)), np.arange(30))
    once, often = (gain_of(*(np.repeat(c, n) for c in columns), 0.05).plain for n in (1, 6))
    assert (often.n, often.low, often.high) == pytest.approx((30, once.low, once.high))


def test_the_fit_is_a_ridge_regression_with_no_negative_weight():
    calls = simulate(np.random.default_rng(3), judge_weights=(0.2, 0.1, 0.7))
    design = np.column_stack([calls.replies[:, 0, [0, 2, 3, 4]], calls.length])
    expected = lsq_linear(
        np.vstack([design, np.eye(5)]),  # both orders weigh a half, as does the penalty
        np.append(calls.labels, np.zeros(5)),
        ([0, 0, 0, 0, -np.inf], np.inf),
    ).x
    found = fit(calls, frozenset({CRITERIA, LENGTH}))
    weights = [found.weights[0].verdict, *found.weights[0].criteria.values(), found.length]
    assert weights == pytest.approx(expected / expected[:4].sum(), abs=1e-3)


@pytest.mark.slow
def test_the_labels_that_are_asked_for_would_show_the_gain():
    random = np.random.default_rng(4)

    def measured(kinds):
        labels = np.resize([1.0, -1.0], len(kinds))
        before, after = (np.where(kinds == wrong, -labels, labels) for wrong in (0, 1))
        return gain_of(before, after, labels, np.arange(len(kinds)), 0.05)

    needed, size = units_needed(measured(np.repeat([0, 1, 2], [8, 4, 38])), 0.05)
    assert size == pytest.approx(0.08, abs=0.005)
    shown = [measured(random.choice(3, needed, p=[0.16, 0.08, 0.76])).is_shown for _ in range(200)]
    assert 0.75 <= np.mean(shown) <= 0.95


@pytest.mark.slow
def test_the_gain_beyond_chance_alone_holds_false_gains_to_alpha():
    """At its worst, a useless change is always chosen, and its plain gain is real."""
    random, shown = np.random.default_rng(5), []
    for _ in range(2000):
        labels, after = random.choice([-1.0, 1.0], (2, 100))
        before = after * (random.random(100) < 0.3)
        shown.append(gain_of(before, after, labels, np.arange(100), 0.05).is_shown)
    assert 0.02 < np.mean(shown) <= 0.05

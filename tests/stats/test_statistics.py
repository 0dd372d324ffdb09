"""Each estimator against a second implementation, or a seeded simulation."""

from itertools import product

import numpy as np
import pytest
import statsmodels.regression.linear_model as regression
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.multitest import multipletests
from verdict_errors import BOUNDS, WORLDS, error_rates, per_task, scores

from judge.analysis.reports.verdicts import build_report
from judge.readers.verdicts.table import VerdictTable, as_frame
from judge.records.verdicts import VerdictRow
from judge.stats.decision import Thresholds, conclude
from judge.stats.intervals import RATE, Interval, mean_interval
from judge.stats.position import order_consistency, per_call_mean
from judge.stats.significance import holm, sign_flip_p

deltas = st.lists(st.integers(-18, 18).map(lambda n: n / 6), min_size=1, max_size=12).map(np.array)


@given(deltas)
def test_the_interval_is_scipys_on_the_padded_values(values):
    interval = mean_interval(values, (-3, 3))
    low, high = np.clip(stats.ttest_1samp([*values, -3, 3], 0).confidence_interval(), -3, 3)
    assert interval.estimate == pytest.approx(values.mean())
    assert (interval.low, interval.high) == pytest.approx((low, high))
    assert -3 <= interval.low <= interval.estimate <= interval.high <= 3
    assert interval.high - interval.low > 0.5


def test_the_per_call_interval_is_a_cluster_robust_one():
    random = np.random.default_rng(0)
    units = random.integers(0, 2000, 12_000)
    values = (random.random(2000)[units] > random.random(12_000)).astype(float)
    fit = regression.OLS(values, np.ones(12_000)).fit(
        cov_type="cluster", cov_kwds={"groups": units}
    )
    interval = per_call_mean(values, units)
    assert interval.estimate == pytest.approx(values.mean())
    assert [interval.low, interval.high] == pytest.approx(fit.conf_int()[0], abs=1e-4)


@given(deltas.filter(lambda values: len(values) > 1))
def test_the_exact_p_is_scipys(values):
    sixths = np.round(values * 6)
    exact = stats.permutation_test((sixths,), np.sum, permutation_type="samples")
    assert sign_flip_p(values) == pytest.approx(exact.pvalue)


@pytest.mark.parametrize("tasks", [40, pytest.param(900, marks=pytest.mark.slow)])
def test_sampled_and_normal_p_agree_with_scipy(tasks):
    values = np.random.default_rng(1).uniform(-1, 1.05, tasks)
    sampled = stats.permutation_test(
        (values,), np.sum, permutation_type="samples", n_resamples=20_000, rng=0
    )
    assert sign_flip_p(values) == pytest.approx(sampled.pvalue, abs=0.015)


@pytest.mark.slow
def test_holm_is_statsmodels():
    p = [0.04, 0.001, 0.6, 0.04, 0.02, 0.9]
    assert holm(p) == pytest.approx(multipletests(p, method="holm")[1])


@pytest.mark.parametrize(
    ("interval", "p", "skilled", "verdict"),
    [
        ((0.5, 0.1, 0.9), 0.01, False, "better"),
        ((-0.5, -0.9, -0.1), 0.01, True, "worse"),
        ((0.5, 0.1, 0.9), 0.06, True, "inconclusive"),
        ((0.5, -0.1, 1.1), 0.01, True, "inconclusive"),
        ((0.19, 0.01, 0.37), 0.01, True, "inconclusive"),
        ((0.1, 0.05, 0.15), 0.01, True, "equivalent"),
        ((0.0, -0.2, 0.2), 0.9, True, "equivalent"),
        ((0.0, -0.2, 0.2), 0.9, False, "inconclusive"),
    ],
)
def test_the_verdict_rules(interval, p, skilled, verdict):
    limits = Thresholds((-3, 3), alpha=0.05, min_effect=0.2, margin=0.3)
    assert conclude(Interval(*interval, n=50), p, limits, skilled) == verdict


@pytest.mark.slow
@pytest.mark.parametrize("slots", [(0.5, 0, 0.5), (0.1, 0.1, 0.8), (0.1, 0.8, 0.1)])
def test_a_judge_that_never_reads_seldom_beats_chance(slots):
    random, units = np.random.default_rng(0), np.arange(100)
    passes = 0
    for _ in range(400):
        one, other = random.choice([0, 0.5, 1], (2, 100), p=slots)
        passes += order_consistency(one, 1 - other, units, units * 0).beats_chance
    assert passes / 400 <= 0.05


def test_a_panel_of_two_blind_judges_does_not_beat_chance():
    coin = np.random.default_rng(0).choice([0.0, 1.0], (2, 200))
    one, other = np.hstack([coin, np.full((2, 200), 0.5)])
    units, judges = np.tile(np.arange(200), 2), np.repeat([0, 1], 200)
    assert not order_consistency(one, other, units, judges).beats_chance


@pytest.mark.slow
@pytest.mark.parametrize("metric", BOUNDS)
@pytest.mark.parametrize("tasks", [7, 30, 200])
@pytest.mark.parametrize("name", WORLDS)
def test_false_verdicts_and_coverage(name, tasks, metric):
    studies = 600 if WORLDS[name].effect == 0 else 200
    called, covered = error_rates(WORLDS[name], tasks, metric, studies)
    simulation_error = 2 * np.sqrt(0.05 * 0.95 / studies)
    assert covered >= 0.93 - simulation_error
    if WORLDS[name].effect == 0:
        assert called <= 0.05 + simulation_error
    elif tasks == 200:
        assert called > 0.95


@pytest.mark.slow
def test_the_report_computes_what_the_simulation_checks():
    drawn = scores(WORLDS["a moderate lead"], 30, np.random.default_rng(0))
    rows = []
    for task, order, repeat in np.ndindex(drawn.shape[:3]):
        step = 1 if order else -1
        arms, (one, other) = ("old", "new")[::step], drawn[task, order, repeat][::step]
        share = (np.sign(one - other) + 1) / 2
        rows.append(VerdictRow(str(task), *arms, share, "j", repeat, 1, one, other))
    verdicts = VerdictTable("x", as_frame(rows), ["old", "new"], {"old": [], "new": []}, (0, 3))
    result = build_report(verdicts, [("old", "new")]).comparisons[0]
    for estimate, metric, bounds in (
        (result.delta, "delta", (-3, 3)),
        (result.win_rate, "w", RATE),
    ):
        expected = mean_interval(per_task(drawn, metric), bounds)
        assert (estimate.estimate, estimate.low, estimate.high) == pytest.approx(
            (expected.estimate, expected.low, expected.high)
        )
    gaps = drawn[..., 1] - drawn[..., 0]
    assert result.noise.repeat_spread == pytest.approx(np.ptp(gaps.mean(axis=1), axis=1).mean())
    assert result.noise.flip_rate == pytest.approx((np.ptp(np.sign(gaps), axis=2) > 0).mean())
    assert result.position.consistency == pytest.approx(
        (np.sign(gaps[:, 0]) == np.sign(gaps[:, 1])).mean()
    )


@pytest.mark.slow
@given(st.integers(0, 999), st.integers(2, 9))
@settings(max_examples=10)
def test_what_must_not_change_a_result_does_not(seed, tasks):
    random = np.random.default_rng(seed)
    rows = []
    for task, arms, repeat in product(range(tasks), ("ab", "ba"), (1, 2)):
        one, other = random.integers(4, size=2).tolist()
        share = (np.sign(one - other) + 1) / 2
        rows.append(VerdictRow(str(task), *arms, share, "j", repeat, 1, one, other))

    def delta(rows, pair=("a", "b")):
        verdicts = VerdictTable("s", as_frame(rows), ["a", "b"], {"a": [], "b": []}, (0, 3))
        found = build_report(verdicts, [pair]).comparisons[0].delta
        return [found.low, found.estimate, found.high, found.p, found.n]

    low, estimate, high, p, n = expected = delta(rows)
    assert delta([rows[i] for i in random.permutation(len(rows))]) == expected
    assert delta(rows + [r._replace(repeat=r.repeat + 2) for r in rows]) == pytest.approx(expected)
    assert delta(rows, ("b", "a")) == pytest.approx([-high, -estimate, -low, p, n])
    assert delta([*rows, VerdictRow("0", "a", "b", judge="j", repeat=9)]) == expected

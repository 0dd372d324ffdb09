"""Pass-rate estimators, against independent implementations and seeded simulations."""

from itertools import combinations

import numpy as np
import pytest
from pass_rates import (
    SYSTEMS,
    clustered_coverage,
    corrected_coverage,
    corrected_on_nq301,
    exact_coverage,
)
from statsmodels.stats.proportion import proportion_confint

from judge.stats.labels import corrected_win_rate
from judge.stats.pass_rates import corrected_pass_rate, pass_at_k, pass_rate, tasks_to_settle


@pytest.mark.parametrize(("passed", "tasks"), [(0, 10), (7, 10), (10, 10), (1, 1), (950, 1000)])
def test_one_answer_a_task_gives_the_exact_interval(passed, tasks):
    found = pass_rate((np.arange(tasks) < passed).astype(float))
    assert (found.low, found.high) == pytest.approx(
        proportion_confint(passed, tasks, method="beta")
    )
    assert found.low < found.high


@pytest.mark.parametrize("tasks", [10, 37, 100, 1000])
def test_the_interval_covers(tasks):
    assert exact_coverage(tasks, np.linspace(0.5, 0.99, 50)).min() >= 0.95


@pytest.mark.parametrize(("tasks", "rate"), [(10, 0.9), (30, 0.5), (50, 0.99)])
def test_the_interval_covers_with_correlated_samples(tasks, rate):
    assert clustered_coverage(tasks, rate, 0.6, draws=800) >= 0.94


def test_pass_at_k_is_the_share_of_subsets_with_a_pass():
    subsets = [any(each) for each in combinations([1, 1, 0, 0, 0, 0], 3)]
    assert pass_at_k(np.array([2, 0]), np.array([6, 6]), 3) == pytest.approx([np.mean(subsets), 0])


def test_the_tasks_that_settle_a_near_miss():
    assert (tasks_to_settle(1, 0.9), tasks_to_settle(1, 0.99)) == (36, 368)
    needed = tasks_to_settle(0.95, 0.9)
    lows = [proportion_confint(0.95 * n, n, method="beta")[0] for n in (needed - 1, needed)]
    assert lows[0] < 0.9 <= lows[1]
    assert tasks_to_settle(0.9, 0.9) is None


@pytest.mark.slow_after(1)
@pytest.mark.parametrize(("rate", "labelled"), [(0.6, 30), (0.9, 50), (0.97, 100)])
def test_the_corrected_rate_covers_under_a_lenient_grader(rate, labelled):
    random, held = np.random.default_rng(0), []
    for _ in range(600):
        truth = (random.random(400) < rate).astype(float)
        graded = (random.random(400) < np.where(truth, 0.98, 0.4)).astype(float)
        both = corrected_win_rate(truth[:labelled], graded[:labelled], graded[labelled:])
        held.append(not corrected_pass_rate(truth[:labelled], both).excludes(rate))
    assert np.mean(held) >= 0.93


@pytest.mark.slow
@pytest.mark.parametrize(
    ("labelled", "passes_bad", "fails_good"), [(50, 0.04, 0), (50, 0, 0.04), (20, 0, 0.08)]
)
def test_the_corrected_rate_covers_when_the_labels_may_show_no_error(
    labelled, passes_bad, fails_good
):
    covered, too_high, _ = corrected_coverage(labelled, 2000, 0.7, passes_bad, fails_good, 500)
    assert covered >= 0.95
    assert too_high <= 0.025


def test_labels_that_all_agree_with_the_grader_leave_room_for_its_errors():
    graded = (np.arange(20_000) % 2).astype(float)
    found = corrected_win_rate(graded[:50], graded[:50], graded[50:]).win_rate
    # A grader that errs on 5% of the answers gets 50 right in a row once in 13 times.
    assert (found.low, found.high) == pytest.approx((0.44, 0.56), abs=0.005)


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("system", SYSTEMS)
def test_a_third_of_the_labels_corrects_exact_match(public_data, system):
    exact, people, coverage = corrected_on_nq301(public_data / "nq301", system)
    assert people - exact > 0.15
    assert coverage >= 0.93

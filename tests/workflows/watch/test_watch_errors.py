"""The error rates of a daily watch, on simulated grades."""

import numpy as np
import pytest
import watch_errors as simulated
from scipy.stats import binom, fisher_exact

from judge.workflows.drift.permutation import alpha_for_check
from judge.workflows.watch.falls import Series, fall_p, first_fall, levels_of

FIRST, SECOND = np.array([0]), np.array([1])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("traffic", "checks", "years"),
    [
        (simulated.requests, 1, 100),
        (simulated.requests, 5, 40),
        (simulated.sessions, 1, 100),
        (simulated.fixed_tasks, 1, 100),
        (simulated.regulars, 1, 60),
    ],
)
def test_under_one_steady_year_in_twenty_has_an_alarm(traffic, checks, years):
    assert simulated.false_alarms(traffic, years, checks) < 0.05


@pytest.mark.slow
def test_a_cache_does_not_make_one_day_count_as_thirty():
    assert np.isinf(simulated.days_of_alarms(simulated.cached_tasks, np.full(90, 0.9), 20)).all()


@pytest.mark.slow
def test_a_rate_that_varies_by_two_points_a_day_seldom_raises_an_alarm():
    assert simulated.false_alarms(simulated.requests, 100, daily_sd=0.02) < 0.05


def test_heavy_traffic_does_not_make_an_ordinary_second_day_an_alarm_but_fixed_tasks_may():
    def falls(units):
        values = [(np.arange(5000) < passed).astype(float) for passed in (4550, 4400)]
        return first_fall(Series(units, values), np.arange(2), 0, levels_of([2, 2]))

    assert not falls([np.arange(5000), np.arange(5000, 10_000)])
    assert falls([np.arange(5000)] * 2)


@pytest.mark.slow
@pytest.mark.parametrize("day", [2, 365])
@pytest.mark.parametrize("traffic", [simulated.requests, simulated.fixed_tasks, simulated.sessions])
def test_a_fall_from_90_to_65_is_found_on_its_first_day(traffic, day):
    least = 0.9 if traffic is simulated.sessions else 1  # 60 sessions are fewer than 300 units
    assert (simulated.delays(traffic, [0.65], day, 30) == 1).mean() >= least


@pytest.mark.slow
def test_a_fall_of_five_points_is_found_within_days_and_its_alarm_stays_open():
    assert np.median(simulated.delays(simulated.requests, [0.85] * 30, 31, 30)) <= 4
    assert simulated.ended_wrongly(0.85, 30) == 0


@pytest.mark.parametrize(
    "rates",
    [[0.6] * 60 + [0.9] * 3 + [0.65], [0.6, 0.9, 0.65], list(np.linspace(0.9, 0.8, 200))],
    ids=["back after a rise", "after a short rise", "a slow slide"],
)
def test_a_fall_cannot_hide_in_its_history(rates):
    series = simulated.requests(np.array(rates), np.random.default_rng(0))
    fall = first_fall(series, np.arange(len(rates)), 0, levels_of([2] * len(rates)))
    assert series.rate(fall.before).estimate > series.rate(fall.after).estimate


def test_a_fall_is_found_when_the_fixed_tasks_are_replaced_on_the_same_day():
    grades = simulated.fixed_tasks(np.array([0.9] * 30 + [0.65]), np.random.default_rng(0))
    series = Series([*grades.units[:30], grades.units[30] + 300], grades.values)
    assert first_fall(series, np.arange(31), 0, levels_of([2] * 31)).after.tolist() == [30]


def test_what_a_day_finds_depends_on_no_later_day():
    series = simulated.requests(np.repeat([0.9, 0.86], 40), np.random.default_rng(1))
    levels = levels_of([2] * 80)
    found = [first_fall(series, np.arange(days), 0, levels) for days in range(1, 81)]
    at = found[-1].after[-1]
    assert found[:at] == [None] * at
    assert {(*fall.after, fall.p) for fall in found[at:]} == {(*found[-1].after, found[-1].p)}


def test_the_levels_of_all_days_and_rates_add_up_to_under_alpha():
    assert 0.049 < 6 * levels_of([6] * 5000).sum() < 0.05
    assert alpha_for_check(3, 0.05) == 0.05 / 12


def test_the_same_tasks_get_the_sign_test_and_new_ones_about_fishers():
    was = np.repeat([1.0, 0, 1, 0], [30, 10, 240, 20])
    now = np.repeat([0.0, 1, 1, 0], [30, 10, 240, 20])
    paired = fall_p(Series([np.arange(300)] * 2, [was, now]), FIRST, SECOND)
    assert paired == pytest.approx(binom.sf(29, 40, 0.5))
    units = [np.arange(300), np.arange(300, 600)]
    apart = fall_p(Series(units, [was, now]), FIRST, SECOND)
    assert apart == pytest.approx(fisher_exact([[270, 30], [250, 50]], "greater")[1], rel=0.5)
    assert apart == fall_p(Series(units, [np.sort(was), np.sort(now)]), FIRST, SECOND)

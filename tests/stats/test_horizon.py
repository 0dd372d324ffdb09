"""The stopping rule that knows its horizon, against seeded simulations and exact figures."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binom

from judge.stats import horizon_progress
from judge.stats.betting import _beyond, _with_reserve, betting_tests
from judge.stats.decision import thresholds_for
from judge.stats.horizon import StoppingRule, effect_at_stop, outlook_of
from judge.stats.horizon_power import forecast
from judge.stats.horizon_progress import progress
from judge.stats.sequential import conclude_sequence

WIN_RATE = thresholds_for(None, 0.05, 0.0, None)


def rule_for(horizon, limits=WIN_RATE, **options):
    return StoppingRule.for_comparison(limits, horizon, **options)


def wins(rate, shape, seed=0):
    """Each task's win rate over its two orders."""
    return np.random.default_rng(seed).binomial(2, rate, shape) / 2


def progress_of_each(studies, rule):
    return horizon_progress.progress_of_each(outlook_of(studies, rule), rule)


def share_showing(studies, rule, *names):
    return np.mean([each.shown in names for each in progress_of_each(studies, rule)])


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("rare", [0.5, 0.2, 0.03])
def test_false_calls_stay_under_alpha_also_when_the_null_is_skewed(rare):
    leads = np.where(np.random.default_rng(1).random((2000, 50)) < rare, -1, rare / (1 - rare))
    assert share_showing(0.5 + leads / 2, rule_for(50), "better", "worse") <= 0.05


@pytest.mark.parametrize("mean", [0.2, 0.45, 0.6])
def test_the_wealth_behind_the_interval_is_fair_under_the_true_mean(mean):
    """Over every sequence of passes and failures, its exact expectation is 1."""
    expected = 0.0
    for number in range(2**6):
        values = np.array([number >> place & 1 for place in range(6)], float)
        (test,) = betting_tests([(values, 0.5)], 6, 0.025)
        surplus = _with_reserve(test)(mean) if mean < 0.5 else _beyond_at_last(test, mean)
        expected += np.prod(np.where(values, mean, 1 - mean)) * np.exp(surplus + test.goal)
    assert expected == pytest.approx(1)


def _beyond_at_last(test, mean):
    test.passed[-1] = True
    return _beyond(test)(mean)


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("rate", [0.45, 0.7])
def test_the_interval_covers_the_true_mean_at_the_stop(rate):
    studies, rule = wins(rate, (60, 40)), rule_for(40)
    stops = zip(studies, progress_of_each(studies, rule), strict=True)
    found = [effect_at_stop(values[: stop.units], rule)[0] for values, stop in stops]
    assert np.mean([each.excludes(rate) for each in found]) <= 0.05
    assert np.median([each.high - each.low for each in found]) < 0.65


@pytest.mark.parametrize("min_effect", [0.0, 0.05])
def test_the_interval_the_p_and_the_verdict_agree(min_effect):
    limits = replace(WIN_RATE, min_effect=min_effect, margin=0.17)
    rule, seen = rule_for(50, limits), set()
    studies = wins(np.linspace(0.2, 0.8, 40)[:, None], (40, 50))
    studies[::3, ::7] = np.nan
    for values, stop in zip(studies, progress_of_each(studies, rule), strict=True):
        effect, p = effect_at_stop(values[: stop.units], rule)
        seen.add(verdict := conclude_sequence(effect, limits, True))
        assert verdict == (stop.shown or "inconclusive")
        assert (p < 0.05) == effect.excludes(0.5)
        assert 0 <= effect.low <= effect.estimate <= effect.high <= 1
    assert seen == {"better", "worse", "equivalent", "inconclusive"}


def test_the_stop_and_the_waves_do_not_depend_on_when_they_are_computed():
    values, rule = wins(0.6, 150, seed=3), rule_for(150)
    final, units = progress(values, rule), 0
    for end in final.wave_ends:
        for finished in (units, min(end, final.units) - 1):
            partial = progress(values[:finished], rule)
            assert (partial.reason, partial.asked) == (None, end)
        units = end
    assert len(final.wave_ends) > 3
    assert progress(values[: final.units], rule) == final


def test_few_units_overrun_the_stop():
    stops = progress_of_each(wins(0.6, (100, 300)), rule_for(300))
    assert sum(each.asked for each in stops) < 1.06 * sum(each.units for each in stops)
    assert max(len(each.wave_ends) for each in stops) < 45


def test_a_hopeless_study_gives_up_with_the_effect_that_is_still_possible():
    values, rule = np.tile([0.0, 1.0], 40), rule_for(80)
    stop = progress(values, rule)
    effect, p = effect_at_stop(values[: stop.units], rule)
    assert (stop.reason, stop.shown) == ("gave_up", None)
    assert 20 <= stop.units < 60
    assert 0.2 < effect.low < 0.5 < effect.high < 0.8
    assert p > 0.05


def test_lost_units_use_up_the_horizon_and_are_no_evidence():
    lost, rule = np.full(30, np.nan), rule_for(30)
    assert (progress(lost, rule).units, progress(lost, rule).reason) == (30, "ran_out")
    assert effect_at_stop(lost, rule) is None
    late = np.append(lost[:10], np.ones(20))
    stop = progress(late, rule)
    assert stop.units >= 16  # five wins in a row have a chance above alpha / 2
    assert effect_at_stop(late[: stop.units], rule)[0].n == stop.units - 10


def test_fewest_and_the_mask_delay_a_stop():
    values = np.ones(60)
    assert progress(values, rule_for(60)).units < 10
    assert progress(values, rule_for(60, fewest=25)).wave_ends == (25,)
    assert progress(values, rule_for(60), may_stop=np.arange(1, 61) % 17 == 0).units == 17
    never = progress(values, rule_for(60), may_stop=np.zeros(60, bool))
    assert (never.units, never.reason, never.shown) == (60, "settled", "better")


def test_a_stop_that_is_too_soon_is_looked_at_again_an_eighth_further_on():
    rule, looks = rule_for(100), []

    def is_too_soon(units, shown):
        looks.append(units)
        return units < 40

    outlook = outlook_of(np.ones((1, 100)), rule)
    (stop,) = horizon_progress.progress_of_each(outlook, rule, None, is_too_soon)
    assert (stop.units, stop.shown) == (looks[-1], "better")
    assert 40 <= stop.units <= 45
    assert len(looks) < 16


def test_a_delta_far_from_its_bounds_is_found():
    limits = thresholds_for((1, 10), 0.05, 0.0, 0.2)
    deltas = np.random.default_rng(0).normal(0.75, 1.5, (100, 200)).clip(-9, 9)
    stops = progress_of_each(deltas, rule_for(200, limits))
    assert np.mean([each.shown == "better" for each in stops]) >= 0.95
    assert np.mean([each.asked for each in stops]) < 70


def test_not_worse_keeps_its_error_rate_and_stops_sooner_than_a_verdict():
    limits = replace(WIN_RATE, margin=0.1)
    claim = rule_for(100, limits, not_worse=True)
    assert share_showing(wins(0.4, (1000, 100)), claim, "claim_met") <= 0.033
    studies = wins(0.55, (100, 100))
    met, verdicts = (progress_of_each(studies, each) for each in (claim, rule_for(100, limits)))
    assert np.mean([each.shown == "claim_met" for each in met]) > 0.9
    assert sum(each.units for each in met) < 0.8 * sum(each.units for each in verdicts)
    assert effect_at_stop(studies[0, : met[0].units], claim)[0].low > 0.4
    assert progress(np.zeros(100), claim).shown == "claim_failed"


def test_a_claim_that_gives_up_would_seldom_have_been_met():
    rule, studies = rule_for(60, not_worse=True), wins(0.5, (400, 60))
    gave_up = [stop.reason == "gave_up" for stop in progress_of_each(studies, rule)]
    assert sum(gave_up) > 100
    assert share_showing(studies[gave_up], replace(rule, fewest=60), "claim_met") < 0.05


@pytest.mark.parametrize(("floor", "rate", "horizon"), [(0.9, 0.97, 150), (0.99, 0.999, 700)])
def test_a_high_pass_rate_is_shown_about_as_often_as_by_the_exact_test(floor, rate, horizon):
    rule = StoppingRule.for_pass_rate(floor, horizon, 0.05)
    draws = np.random.default_rng(0).random((200, horizon))
    exact_power = binom.sf(binom.isf(0.025, horizon, floor), horizon, rate)
    assert share_showing((draws < rate) * 1.0, rule, "claim_met") > exact_power - 0.1
    assert share_showing((draws < floor) * 1.0, rule, "claim_met") <= 0.05
    perfect, fewest_possible = progress(np.ones(horizon), rule), np.log(0.025) / np.log(floor)
    assert fewest_possible <= perfect.units < 1.35 * fewest_possible
    assert effect_at_stop(np.ones(perfect.units), rule)[0].low > floor


@pytest.mark.parametrize("value", [0.0, 1.0])
@pytest.mark.parametrize(
    "rule",
    [
        StoppingRule.for_pass_rate(0.0, 30, 0.05),
        StoppingRule.for_pass_rate(1.0, 30, 0.05),
        rule_for(30, replace(WIN_RATE, margin=0.7, min_effect=0.6)),
        rule_for(1),
    ],
)
def test_levels_at_or_past_the_bounds_still_give_an_interval(rule, value):
    values = np.full(rule.horizon, value)
    effect, p = effect_at_stop(values[: progress(values, rule).units], rule)
    assert 0 <= effect.low <= value <= effect.high <= 1
    assert effect.low < effect.high
    assert 0 <= p <= 1


def test_values_that_break_the_rule_are_refused():
    with pytest.raises(ValueError, match="11 values for a horizon of 10"):
        progress(np.ones(11), rule_for(10))
    with pytest.raises(ValueError, match="between 0 and 1"):
        progress(np.array([1.5]), rule_for(10))
    with pytest.raises(ValueError, match="2 entries for 3 values"):
        progress(np.ones(3), rule_for(10), np.ones(2, bool))


@pytest.mark.slow
def test_the_forecast_matches_studies_of_wins_and_ties():
    rule = rule_for(100)
    stops = progress_of_each(wins(0.6, (600, 100)), rule)
    found = forecast(rule, 0.1, 0.12)
    assert found.power == pytest.approx(np.mean([s.shown == "better" for s in stops]), abs=0.07)
    assert found.mean_units == pytest.approx(np.mean([s.asked for s in stops]), rel=0.1)
    assert forecast(rule_for(20), -0.4, 0.01) == forecast(rule_for(20), -0.4, 0.01)
    assert forecast(rule_for(20), -0.4, 0.0).power == 1

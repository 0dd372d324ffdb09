"""The group-sequential rule, on simulated values."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom, multivariate_normal, norm
from statsmodels.stats.proportion import proportion_confint

from judge.stats.decision import thresholds_for
from judge.stats.forecast import forecast, forecast_pass_rate, replay
from judge.stats.intervals import RATE
from judge.stats.stopping import Goal, Look, Sample, follow, looks_of, outcomes_at

WINS = Goal(thresholds_for(None, 0.05, 0, None))
POINTS = thresholds_for((0, 3), 0.05, 0, None)


def share(ends, *outcomes):
    return np.mean([end.outcome in outcomes for end in ends])


def is_at_most(found, rate, studies):
    return found * studies <= binom.isf(0.01, studies, rate)


@pytest.mark.parametrize(("horizon", "alpha"), [(9, 0.05), (12, 0.05), (14, 0.02)])
def test_all_the_looks_together_spend_nearly_all_of_alpha(horizon, alpha):
    ends, limits = np.array([(look.units, look.limit) for look in looks_of(horizon, alpha)]).T
    correlations = np.sqrt(np.minimum.outer(ends, ends) / np.maximum.outer(ends, ends))
    inside = multivariate_normal(cov=correlations, seed=0).cdf(limits, lower_limit=-limits)
    assert 1 - inside == pytest.approx(0.98 * alpha, abs=2e-4)


@pytest.mark.parametrize("horizon", [1, 80, 1_000_000])
def test_the_last_look_is_barely_stricter_than_a_fixed_study(horizon):
    looks = looks_of(horizon, 0.05)
    assert looks[-1].units == horizon
    assert 1.96 < looks[-1].limit < 2.12
    assert len(looks) < 90


@pytest.mark.parametrize("horizon", [6, 25, 39, 80, 150])
def test_a_coin_is_called_at_most_one_time_in_twenty(horizon):
    chances, called = np.ones(1), 0
    for look in looks_of(horizon, 0.05):
        new = look.units + 1 - len(chances)
        chances = np.convolve(chances, binom.pmf(range(new + 1), new, 0.5))
        wins = np.tri(look.units + 1, look.units, -1)
        is_called = np.isin(outcomes_at(look, WINS, wins, wins), ["better", "worse"])
        called, chances[is_called] = called + chances[is_called].sum(), 0
    assert 0.03 < called <= 0.05


@given(st.integers(0, 9999), st.sampled_from([0.03, 0.3, 0.5, 0.9]), st.integers(0, 14))
def test_the_interval_the_p_value_and_the_test_agree(seed, rate, place):
    look = looks_of(80, 0.05)[place]
    values = np.random.default_rng(seed).binomial(4, rate, look.units) / 4
    (found, p), sample = look.effect(values, RATE, False), Sample(values, RATE)
    assert 0 <= found.low <= found.estimate <= found.high <= 1
    assert (p < 0.05) == found.excludes(0.5) == (abs(sample.z(0.5)) > look.limit)
    for end in {found.low, found.high} - {0, 1}:
        assert abs(sample.z(end)) == pytest.approx(look.limit)


def test_on_many_rare_failures_the_lower_bound_is_wilsons():
    values, look = 1.0 * (np.arange(4000) >= 200), Look(4000, 4000, 0.05)
    low, _ = proportion_confint(3800, 4000, 2 * norm.sf(look.limit), "wilson")
    assert look.effect(values, RATE, False)[0].low == pytest.approx(low, abs=2e-5)


@pytest.mark.parametrize("losses", [0.02, 0.05, 0.2, 0.4])
@pytest.mark.parametrize("horizon", [30, 150])
def test_rare_outright_losses_seldom_give_a_false_call(losses, horizon):
    wins = np.where(
        np.random.default_rng(0).random((3000, horizon)) < losses, 0, 0.5 / (1 - losses)
    )
    ends = replay(looks_of(horizon, 0.05), replace(WINS, may_give_up=False), wins, wins)
    assert is_at_most(share(ends, "better", "worse"), 0.05, 3000)


@pytest.mark.parametrize(("losses", "noise"), [(0.1, 0), (0.1, 1), (0.3, 1)])
def test_a_loss_of_just_the_margin_seldom_passes_as_not_worse(losses, noise):
    random, shape = np.random.default_rng(0), (3000, 100)
    rest = (3 * losses - 0.3) / (1 - losses) + noise * random.integers(-1, 2, shape)
    sizes = np.where(random.random(shape) < losses, -3, rest)
    goal = Goal(POINTS, -0.3, needs_verdict=False, may_give_up=False)
    ends = replay(looks_of(100, 0.05), goal, (1 + np.sign(sizes)) / 2, sizes)
    assert is_at_most(share(ends, "claim_met"), 0.025, 3000)


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("rate", [0.65, 0.9])
def test_the_interval_at_the_stop_covers_the_truth(rate):
    wins, missed = 1.0 * (np.random.default_rng(0).random((200, 100)) < rate), []
    for own, end in zip(wins, replay(looks_of(100, 0.05), WINS, wins, wins), strict=True):
        found, _ = Look(end.units, 100, 0.05).effect(own[: end.units], RATE, False)
        assert (found.low > 0.5) == (end.outcome == "better")
        missed.append(found.excludes(rate))
    assert is_at_most(np.mean(missed), 0.05, 200)


def test_it_keeps_the_power_of_one_look_with_fewer_units():
    wins = np.random.default_rng(0).choice([0, 0.5, 1], (3000, 100), p=[0.2, 0.38, 0.42])
    once = np.mean(np.abs(Sample(wins, RATE).z(0.5)) > 1.96)
    ends = replay(looks_of(100, 0.05), WINS, wins, wins)
    assert 0.7 < once - 0.035 < share(ends, "better")
    assert np.mean([end.units for end in ends]) < 80


def end_of(wins, sizes, goal):
    def outcome_at(look):
        return str(outcomes_at(look, goal, wins[: look.units], sizes[: look.units]))

    return follow(looks_of(len(wins), 0.05), len(wins), outcome_at)


def test_a_steady_small_gain_is_better_and_not_equivalent():
    assert end_of(np.ones(400), np.full(400, 0.1), Goal(POINTS)).outcome == "better"
    large = Goal(replace(POINTS, min_effect=0.2))
    assert end_of(np.ones(400), np.full(400, 0.1), large).outcome == "equivalent"


def test_it_gives_up_only_where_it_may():
    wins = np.tile([0, 1.0], 40)
    assert end_of(wins, wins, WINS).outcome == "gave_up"
    assert end_of(wins, wins, replace(WINS, may_give_up=False)) == (80, "inconclusive")


@pytest.mark.parametrize("lead", [0.05, 0.1])
def test_a_forecast_matches_a_replay_of_values_of_another_shape(lead):
    looks, wins = looks_of(150, 0.05), np.random.default_rng(1).binomial(2, 0.5 + lead, (2000, 150))
    ends = replay(looks, WINS, wins / 2, wins / 2)
    replayed = share(ends, "better"), np.mean([end.units for end in ends])
    assert forecast(looks, WINS, lead, np.var(wins / 2)) == pytest.approx(replayed, rel=0.1)


def test_a_pass_rate_at_its_floor_seldom_passes():
    looks = looks_of(300, 0.05)
    assert 0 < forecast_pass_rate(looks, 0.9, 0.9).power <= 0.025
    assert forecast_pass_rate(looks, 0.9, 0.97).power > 0.95

"""The estimators beside the verdict, against statsmodels or a seeded simulation."""

from dataclasses import replace

import estimator_errors as simulate
import numpy as np
import pytest
from statsmodels.genmod.families import Binomial
from statsmodels.genmod.generalized_linear_model import GLM
from statsmodels.stats.inter_rater import cohens_kappa as their_kappa

from judge.analysis.reports.ranking import build_ranking
from judge.analysis.reports.verdicts import build_report
from judge.readers.verdicts.table import VerdictTable, as_frame
from judge.records.verdicts import VerdictRow
from judge.stats.labels import cohens_kappa
from judge.stats.length import _logistic_fit
from judge.stats.ratings import ELO_PER_LOGIT, bradley_terry


def as_set(rows, arms=("a", "b"), scale=None):
    return VerdictTable("simulated", as_frame(rows), list(arms), {a: [a] for a in arms}, scale)


def compare(rows, scale=None):
    return build_report(as_set(rows, scale=scale), [("a", "b")]).comparisons[0]


def test_kappa_is_statsmodels():
    random = np.random.default_rng(0)
    one = random.integers(3, size=200)
    other = np.where(random.random(200) < 0.6, one, random.integers(3, size=200))
    table = np.histogram2d(one, other, bins=3)[0]
    assert cohens_kappa(one, other) == pytest.approx(their_kappa(table).kappa)
    assert cohens_kappa(np.ones(5), np.ones(5)) is None


def test_ratings_are_a_clustered_logistic_regression():
    random = np.random.default_rng(0)
    units, pairs = np.indices((1000, 10)).reshape(2, -1)
    arms, opponents = simulate.PAIRS[pairs].T
    quality = random.gumbel(simulate.STRENGTHS, 1, (1000, 5))
    wins = (quality[units, arms] > quality[units, opponents]).astype(float)
    design = (np.eye(5)[arms] - np.eye(5)[opponents])[:, :4]
    fit = GLM(wins, design, family=Binomial()).fit(cov_type="cluster", cov_kwds={"groups": units})
    ratings = bradley_terry(arms, opponents, wins, units)
    for arm, (low, high) in enumerate(fit.conf_int() * ELO_PER_LOGIT):
        lead = ratings.lead(arm, 4, 0.05)[0]
        assert (lead.low, lead.high) == pytest.approx((low, high), abs=0.5)


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("tasks", [7, 30, 200])
def test_ratings_cover(tasks):
    assert simulate.rating_coverage(tasks, 300) >= 0.93


def test_a_ranking_says_which_neighbours_cannot_be_told_apart():
    rows = [
        VerdictRow(str(task), first, second, share)
        for task in range(40)
        for first, second, share in [("a", "b", task % 2), ("c", "a", 1), ("c", "b", 1)]
    ]
    ranking = build_ranking(as_set(rows, "abc"))
    assert next(iter(ranking.arms)) == "c"
    assert [each.distinguishable for each in ranking.neighbours] == [True, False]


def test_arms_that_never_met_get_no_rating():
    ranking = build_ranking(as_set([VerdictRow("1", *p, 1.0) for p in ("ab", "cd")], "abcd"))
    assert [arm.rating for arm in ranking.arms.values()] == [None] * 4
    assert "no chain of comparisons" in ranking.notes[-1]


def test_length_control_covers_and_removes_the_bias():
    covered, error = simulate.length_control(200, 0.0, 300)
    assert covered >= 0.92
    assert abs(error) < 0.02


@pytest.mark.slow
@pytest.mark.parametrize(
    ("lengths", "taste"),
    [
        (simulate.a_few_short, simulate.ties_unless_unequal),
        (simulate.mostly_long, simulate.ties_unless_unequal),
        (simulate.spread_out, simulate.ties_unless_short),
        (simulate.a_few_short, simulate.guesses_unless_short),
    ],
)
def test_length_control_calls_no_difference_where_equal_lengths_show_none(lengths, taste):
    (called, _), (by_the_fit_alone, _) = simulate.differences_called(lengths, taste, 200, 150)
    assert called <= 0.05
    assert by_the_fit_alone > 0.5


@pytest.mark.slow
def test_length_control_still_finds_a_real_lead():
    found = simulate.differences_called(simulate.spread_out, simulate.sees_a_lead, 200, 200)
    (power, width), (power_of_the_fit, width_of_the_fit) = found
    assert power > max(0.8, power_of_the_fit - 0.08)
    assert width < 1.15 * width_of_the_fit


def test_the_win_rate_at_equal_length_is_even_where_such_pairs_all_tie():
    rows = [
        VerdictRow(str(task), "a", "b", 1.0, chars_first=400, chars_second=180 + task)
        if task < 12
        else VerdictRow(str(task), "a", "b", 0.5, chars_first=400, chars_second=425 + task % 9)
        for task in range(150)
    ]
    controlled = compare(rows).length_controlled_win_rate
    assert controlled.estimate == 0.5
    assert controlled.low < 0.5 < controlled.high
    stored = replace(as_set(rows), has_narrow_corrections=True)
    assert build_report(stored, [("a", "b")]).comparisons[0].length_controlled_win_rate.high < 0.5


def test_length_control_is_null_where_one_arm_is_always_longer():
    rows = [
        VerdictRow(str(task), "a", "b", task % 2, chars_first=100 + task, chars_second=500)
        for task in range(50)
    ]
    result = compare(rows)
    assert result.length_controlled_win_rate is None
    assert "cannot be told apart" in result.unknown["length_controlled_win_rate"]


@pytest.mark.slow_after(3)
@pytest.mark.parametrize("share_won", [0.06, 0.2, 0.5, 0.8])
@pytest.mark.parametrize("cut_to", [4, 100])
def test_an_arm_that_truncates_its_losers_gets_no_length_control(share_won, cut_to):
    lengths = np.random.default_rng(0).lognormal(7.3, 0.3, (300, 2)).astype(int)
    rows = [
        VerdictRow(str(task), "a", "b", 0.0, chars_first=old, chars_second=new)
        if task < 300 * share_won
        else VerdictRow(str(task), "a", "b", 1.0, chars_first=old, chars_second=cut_to)
        for task, (old, new) in enumerate(lengths)
    ]
    result = compare(rows)
    assert result.win_rate.estimate == pytest.approx(share_won)
    assert result.length_controlled_win_rate is None
    assert "extrapolation" in result.unknown["length_controlled_win_rate"]


@pytest.mark.parametrize("tasks", [30, 200])
def test_ordinary_lengths_keep_their_length_control(tasks):
    assert simulate.withheld(tasks, 0.3, 0.5, 0, 300) == 0


def test_a_judge_that_only_likes_length_gets_a_warning():
    lengths = np.random.default_rng(0).lognormal(5.3, 0.4, 300).astype(int)
    rows = [
        VerdictRow(str(task), "a", "b", float(chars < 150), chars_first=150, chars_second=chars)
        for task, chars in enumerate(lengths)
    ]
    result = compare(rows)
    assert result.win_rate.low > 0.7
    assert not result.length_controlled_win_rate.low > 0.5
    assert any("At equal length" in reason for reason in result.reasons)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("accuracy", "favour", "widest"), [(0.95, 0, 0.6), (0.9, 0.3, 0.9), (0.5, 0, 1.02)]
)
def test_labels_stay_valid_whatever_the_judge(accuracy, favour, widest):
    covered, width = simulate.labels_with_a_judge(accuracy, favour, 500)
    assert covered >= 0.93
    assert width < widest


@pytest.mark.slow
@pytest.mark.parametrize("noise", simulate.NOISES.values())
@pytest.mark.parametrize("own", [0, 4])
def test_self_preference_is_recovered_and_noise_is_not_accused(noise, own):
    accused, size = simulate.accusations(noise, own, 0.1, 30)
    assert (accused, size) == pytest.approx((1, 0.1), abs=0.015)
    assert simulate.accusations(noise, own, 0.0, 1000)[0] <= 0.05


@pytest.mark.slow
def test_planted_variances_are_recovered():
    random = np.random.default_rng(0)
    shape = (600, 2, 2, 2, 2)  # task, sample, judge, order, repeat
    planted = {"task": 1.0, "sample": 0.5, "judge": 0.25, "order": 0.16, "repeat": 0.4}
    deltas = random.normal(0, planted["repeat"] ** 0.5, shape)
    deltas += random.normal(0, planted["task"] ** 0.5, (600, 1, 1, 1, 1))
    deltas += random.normal(0, planted["sample"] ** 0.5, (600, 2, 1, 1, 1))
    deltas += np.array([0.5, -0.5])[:, None, None] + np.array([0.4, -0.4])[:, None]
    rows = []
    for (task, sample, judge, order, repeat), delta in np.ndenumerate(deltas):
        arms, scores = (("a", "b"), (0, delta)) if order else (("b", "a"), (delta, 0))
        share = float(scores[0] > scores[1])
        rows.append(VerdictRow(str(task), *arms, share, str(judge), repeat, sample, *scores))
    noise = compare(rows, scale=(-10, 10)).noise
    assert noise.variance == pytest.approx(planted, rel=0.2)
    assert [way.double for way in noise.narrowing] == ["tasks", "samples", "repeats"]
    assert noise.narrowing[0].narrows_by == pytest.approx(1 - 0.5**0.5)


def test_the_task_that_moves_the_result_most_is_named():
    rows = [VerdictRow(str(task), "a", "b", float(task == 3)) for task in range(11)]
    influence = compare(rows).noise.influence
    assert (influence.task, influence.shift) == ("3", pytest.approx(1 / 11))


@pytest.mark.parametrize("seed", range(5))
def test_the_length_fit_is_statsmodels(seed):
    rng = np.random.default_rng(seed)
    design = np.column_stack([np.ones(60), rng.normal(size=60)])
    wins = np.round(2 * np.clip(0.6 + 0.2 * design[:, 1] + rng.normal(0, 0.3, 60), 0, 1)) / 2
    weights = 1 / rng.integers(1, 4, 60)
    theirs = GLM(wins, design, family=Binomial(), var_weights=weights).fit().params
    assert _logistic_fit(design, wins, weights) == pytest.approx(theirs, abs=1e-6)

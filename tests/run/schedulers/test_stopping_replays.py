"""The benchmark's replays of the schedulers, at a small size."""

import numpy as np
import pytest
from early_stopping import (
    ALPHA,
    GOAL,
    by_the_rule,
    by_the_scheduler,
    calls,
    pairs_of,
    share,
    studies_in,
    table_of,
)

from judge.stats.forecast import forecast
from judge.stats.stopping import looks_of


@pytest.mark.slow
def test_real_verdicts_are_settled_with_fewer_calls_and_the_same_power(public_data):
    # The limits leave room for the chance of so few studies.
    wanted = [(72, 0.82), (180, 0.78), (130, 0.71), (635, 0.74)]
    rows = studies_in(public_data, 1500, np.random.default_rng(1))
    for (_, drawn), (most_calls, least_right) in zip(rows, wanted, strict=True):
        ends = by_the_rule(drawn)
        assert calls(ends) < most_calls
        assert share(ends, "better") > least_right


@pytest.mark.slow
def test_the_scheduler_ends_where_the_rule_does_if_the_judge_is_consistent():
    wins = np.random.default_rng(0).choice([0, 0.5, 1], (20, 60, 1), p=[0.25, 0.3, 0.45])
    ends = by_the_rule(drawn := wins.repeat(2, axis=-1))
    assert {end.outcome for end in ends} >= {"better", "gave_up"}
    assert by_the_scheduler(drawn) == ends


@pytest.mark.slow
def test_calls_that_fail_where_the_candidate_loses_do_not_make_it_better():
    drawn = np.random.default_rng(0).choice([0, 1.0], (15, 200, 1)).repeat(2, axis=-1)
    drawn[(drawn == 0) & (np.arange(200) % 3 == 0)[:, None]] = np.nan
    assert np.nanmean(drawn) > 0.59
    assert share(by_the_scheduler(drawn), "better") < 0.1


@pytest.mark.slow
def test_a_plan_predicts_the_replay_of_real_pairs_to_within_a_tenth(public_data):
    pairs = sorted(pairs_of(table_of(public_data, "qlora_oa")), key=lambda pair: pair.mean())
    for pair in pairs[4::4]:
        wins, ends = (
            pair.mean(axis=1),
            by_the_rule(np.random.default_rng(0).choice(pair, (1000, 200))),
        )
        planned = forecast(looks_of(200, ALPHA), GOAL, wins.mean() - 0.5, wins.var())
        assert planned == pytest.approx((share(ends, "better"), calls(ends) / 2), rel=0.1)

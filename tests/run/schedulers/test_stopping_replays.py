"""The benchmark's replays of the schedulers, at a small size."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from early_stopping import cases_in, false_calls, races, skewed_nulls, stopping
from scipy.stats import binom


@pytest.mark.slow
def test_real_verdicts_are_settled_in_a_small_share_of_their_calls(public_data):
    calls, right = stopping(cases_in(public_data)[0], draws=20, seed=1)
    assert calls < 60  # of 480
    assert right > 0.75


@pytest.mark.slow
def test_a_skewed_null_is_seldom_called():
    assert 0 < 300 * false_calls(skewed_nulls(0.3, 300, seed=1)) <= binom.isf(0.05, 300, 0.05)


@pytest.mark.slow
def test_an_arm_that_ties_with_all_is_seldom_dropped_from_a_race():
    quality = dict(zip("abc", np.random.default_rng(0).normal(size=(3, 20_000)), strict=True))
    wins = {(a, b): (quality[a] > quality[b]) * 1.0 for a, b in combinations(quality, 2)}
    table = pd.DataFrame(wins | {(b, a): 1 - won for (a, b), won in wins.items()})
    ends = list(races(table, list("abc"), draws=60, seed=0))
    dropped = sum(arm not in end.contenders for end in ends for arm in "abc")
    assert dropped <= binom.isf(0.05, 3 * len(ends), 0.05)

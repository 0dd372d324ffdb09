"""Seeded simulations of judges whose shares come from token probabilities."""

import numpy as np
import pytest
from scipy.special import expit

from judge.analysis.observations.matchup import Matchup
from judge.analysis.observations.pairs import consistency_of, facing, pair_up
from judge.analysis.reports.audit import build_audit
from judge.readers.verdicts.table import VerdictTable, as_frame, on_codes_of
from judge.records.verdicts import VerdictRow


def simulated(leads, lean=0.0, noise=0.0, seed=0, from_logprobs=True):
    """Return both orders of each task. `leads` holds the true log-odds of the arm `new`."""
    random = np.random.default_rng(seed)
    calls = as_frame(
        VerdictRow(
            str(task),
            *arms,
            expit(sign * lead + lean + noise * random.normal()),
            from_logprobs=from_logprobs,
        )
        for task, lead in enumerate(leads)
        for arms, sign in ((("new", "old"), 1), (("old", "new"), -1))
    )
    truth = [VerdictRow(str(t), "new", "old", float(lead > 0)) for t, lead in enumerate(leads)]
    labels = on_codes_of(calls, as_frame(truth))
    return VerdictTable("s", calls, ["old", "new"], {"old": [], "new": []}, labels=labels)


def beats_chance(verdicts):
    return consistency_of(pair_up(facing(verdicts.calls))[0], 0.05).beats_chance


def test_only_shares_from_token_probabilities_are_averaged_as_log_odds():
    for from_logprobs, expected in ((True, expit(1)), (False, (expit(4) + expit(-2)) / 2)):
        matchup = Matchup(simulated([1], 3, from_logprobs=from_logprobs), "old", "new")
        assert matchup.pairs["win"].item() == pytest.approx(expected)


def test_a_skilled_judge_that_always_leans_to_the_first_slot_is_seen_to_be_skilled():
    verdicts = simulated(np.random.default_rng(1).normal(size=100), lean=6, noise=0.3)
    audit = build_audit(verdicts, {}).judges["judge"]
    shares = verdicts.calls["share"].to_numpy()
    right = (shares[::2] > shares[1::2]) == (verdicts.labels["share"] == 1)
    assert audit.first_slot_rate == 1
    assert audit.pair_accuracy.estimate == pytest.approx(right.mean())
    assert audit.accuracy.estimate == pytest.approx(right.mean())
    assert audit.pair_accuracy.low > 0.8
    assert beats_chance(verdicts)


def test_pair_accuracy_counts_a_split_as_a_tie():
    verdicts = simulated([1, -1, 200, -200], lean=100, from_logprobs=False)
    audit = build_audit(verdicts, {}).judges["judge"]
    assert (audit.accuracy.estimate, audit.pair_accuracy.estimate) == (0.75, 0.5)


@pytest.mark.slow
def test_a_judge_with_no_skill_rarely_beats_chance():
    passes = [beats_chance(simulated([0] * 40, 2, noise=0.01, seed=seed)) for seed in range(100)]
    assert sum(passes) <= 5
    matchup = Matchup(simulated([0] * 200, lean=2), "old", "new")
    assert matchup.decide(matchup.pairs)[0] == "inconclusive"

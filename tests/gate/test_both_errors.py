"""Seeded studies of both errors. `benchmarks/gate_errors.py` runs many more of the same."""

import random

import pytest
from gate_errors import UNGATED, right_passes, wrong_passes

import judge


@pytest.mark.slow
def test_no_mix_of_damage_lets_a_worse_candidate_through_any_gate(provider):
    found = wrong_passes(provider, range(20))
    fooled, tried = found.pop(UNGATED)
    assert fooled > 0.1 * tried  # the damage does fool a verdict that nothing guards
    assert len(found) == 8
    passed, tried = map(sum, zip(*found.values(), strict=True))
    assert passed <= 0.05 * tried
    # One gate meets so few studies that an unlucky draw of tasks can put it over 5% of them.
    assert [gate for gate, (passed, _) in found.items() if passed > 1] == []


@pytest.mark.slow
def test_without_damage_good_candidates_pass_as_often_as_under_the_last_release():
    # The same seeds under commit 4467bac: 36 of 75 were adopted, and 88 of 100 were not worse.
    found = right_passes(range(100))
    assert found["better"] == found["adopt"]
    assert found["adopt"][0] >= 36
    assert found["not worse"][0] >= 88


@pytest.mark.slow
def test_a_judge_near_chance_gets_no_new_try_at_each_look():
    def adopts(seed):
        def likes_the_worse(question, a, b):
            is_wrong = random.Random(f"{question}{a}").random() < 0.58
            return "A" if (a == "bad") == is_wrong else "B"

        tasks = [f"Question {n} of study {seed}?" for n in range(300)]
        arms = ["good"] * 300, ["bad"] * 300
        report = judge.compare(*arms, tasks=tasks, judge=likes_the_worse, stop_early=True)
        return report.comparisons[0].decision.action == "adopt"

    assert sum(map(adopts, range(20))) <= 1

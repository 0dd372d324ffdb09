"""A gate that allows a loss says how many tasks it needs before anything is spent."""

import numpy as np
import pytest

import judge
from judge.stats.decision import thresholds_for
from judge.stats.intervals import mean_interval
from judge.stats.power import power_to_clear, tasks_to_clear

LIMITS = thresholds_for((0, 3), 0.05, 0, None)


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("tasks", [50, tasks_to_clear(2.25, 0.3, LIMITS)])
def test_an_equal_candidate_passes_as_often_as_predicted(tasks):
    studies = np.random.default_rng(0).choice([-3, 0, 3], (2000, tasks), p=[0.125, 0.75, 0.125])
    passes = np.mean([mean_interval(each, LIMITS.bounds).low >= -0.3 for each in studies])
    assert passes == pytest.approx(power_to_clear(2.25, 0.3, tasks, LIMITS), abs=0.03)
    assert (passes > 0.77) == (tasks > 50)


@pytest.mark.parametrize(
    ("claim", "is_warned"),
    [({"verdict": "not_worse"}, True), ({"max_regression": 2.5}, False), (None, False)],
)
def test_a_run_warns_before_its_first_call(project, provider, caplog, claim, is_warned):
    judges = provider.models["judge"]
    provider.models["judge"] = lambda asked: said.append(caplog.text) or judges(asked)
    said = []
    judge.run_study(project.study(claim=claim))
    assert ("the gate needs about 20" in said[0]) == is_warned

"""The sample that people label is uniform at every size, so the corrected win rate holds."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import chisquare

import judge
from judge.readers.run_folder import RunFolder
from judge.stats.labels import corrected_win_rate
from judge.workflows.labelling.sample import answers_to_label, pairs_to_label


@pytest.mark.slow
def test_a_larger_sample_extends_a_smaller_one_and_stays_uniform(project):
    project.plant(old=[1] * 12, new=[2] * 12, third=[0] * 12)
    run = RunFolder(judge.run_study(project.study()).folder)
    first, added = Counter(), Counter()
    for seed in range(400):
        small, large = (pairs_to_label(run, run.study.pairs(), size, seed) for size in (3, 7))
        assert (large[:3], len({item.task for item in large})) == (small, 7)
        first.update((item.task, item.arms) for item in small)
        added.update((item.task, item.arms) for item in large[3:])
    for counts in (first, added):
        assert len(counts) == 12 * 2 * 2  # tasks, comparisons and sides
        assert chisquare([*counts.values()]).pvalue > 0.001


@pytest.mark.slow
def test_the_corrected_win_rate_covers_when_the_good_tasks_come_first():
    truth = (np.arange(120) < 48).astype(float)
    judged = np.maximum(truth, np.arange(120) % 3 == 0)
    report = judge.compare(
        [f"old {n}" for n in range(120)],
        [f"new {n}" for n in range(120)],
        tasks=[{"id": n, "question": f"Question {n}"} for n in range(120)],
        judge=lambda question, a, b: "tie",
    )
    run, covered = RunFolder(report.folder), []
    for seed in range(100):
        drawn = [int(item.task) for item in pairs_to_label(run, run.study.pairs(), 40, seed)]
        for seen in (drawn[:15], drawn):
            found = corrected_win_rate(truth[seen], judged[seen], np.delete(judged, seen))
            covered.append(not found.win_rate.excludes(0.4))
    assert np.mean(covered) >= 0.93


@pytest.mark.slow_after(1)
@pytest.mark.parametrize(
    ("check", "guidance"),
    [
        ({"regex": r"\d"}, r"regex: \d"),
        ({"length": {"max_words": 5}}, "max_words: 5"),
        ({"contains": "sorry"}, "contains: sorry"),
        ({"equals": "cities"}, 'cities: ["Köln","Bonn"]'),
        ({"equals": "reference"}, ""),
    ],
)
def test_people_are_told_what_a_check_looks_for(check, guidance):
    tasks = [{"question": "Where?", "reference": "Köln", "cities": ["Köln", "Bonn"]}]
    judge.grade(["In Köln"], tasks=tasks, checks={"mine": check}, out="run")
    run = RunFolder(Path("run"))
    [item] = answers_to_label(run, list(run.study.arms), None, 1, 0)
    assert item.guidance == guidance

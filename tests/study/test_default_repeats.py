"""By default a seeded sample of the tasks is repeated, and whatever asks for more gets it."""

import json
from collections import Counter
from pathlib import Path

import pytest
import yaml

import judge
from judge.records.tasks import Task
from judge.study.schedule import count_judge_calls, schedule


def study_with(claim=None, **settings):
    arms = {name: {"answers": f"{name}.csv"} for name in "ab"}
    given = {"tasks": "t.csv", "arms": arms, "judge": {"models": ["m"], **settings}, "claim": claim}
    return judge.Study.model_validate(given)


def tasks(count):
    return [Task(id=f"t{number}", question="?") for number in range(count)]


def repeated(study, count):
    return {job.task for job in schedule(study, tasks(count)) if job.repeat > 1}


@pytest.mark.parametrize(
    ("settings", "count", "calls"),
    [
        ({}, 200, 520),
        ({}, 10, 60),
        ({"repeats": 3}, 200, 1200),
        ({"repeats": 1}, 200, 400),
        ({"repeats": 2, "repeated_tasks": 50}, 200, 500),
        ({"claim": {"min_repeats": 2}}, 200, 1200),
    ],
)
def test_the_calls_of_a_study_survive_being_written_and_read(settings, count, calls):
    study = study_with(**settings)
    dumps = (study.model_dump(exclude_none=True), study.model_dump(exclude_defaults=True))
    for each in (study, *map(judge.Study.model_validate, dumps)):
        assert len(schedule(each, tasks(count))) == count_judge_calls(each, tasks(count)) == calls


def test_the_sample_follows_the_seed_and_outlasts_added_tasks():
    study = study_with()
    assert len(repeated(study, 200) & repeated(study, 205)) >= 25
    assert len(repeated(study, 200) & repeated(study.model_copy(update={"seed": 1}), 200)) < 15


def without_repeats(path):
    study = yaml.safe_load(path.read_text())
    del study["judge"]["repeats"]
    path.write_text(yaml.safe_dump(study, sort_keys=False))
    return path


@pytest.mark.slow
def test_a_run_measures_the_noise_on_its_sample_and_the_plan_counts_its_calls(project):
    project.plant(old=[1] * 40, new=[2] * 40)
    study = without_repeats(project.study())
    report = judge.run_study(study, out="run")
    calls = Counter(row["task"] for row in project.records("run", "verdicts"))
    assert Counter(calls.values()) == {6: 30, 2: 10}
    plan = judge.plan(study)
    assert plan.judge_calls == plan.ways[0].judge_calls == 200
    assert judge.plan(study, budget_calls=520).recommendation.tasks == 200
    noise = report.comparisons[0].noise
    assert (noise.repeated_tasks, noise.flip_rate, noise.delta_by_repeat) == (30, 0, [1, 1, 1])
    every = judge.run_study(project.study(repeats=3), out="run")
    assert every.comparisons[0].noise.repeated_tasks == 40
    assert len(project.records("run/earlier/1", "verdicts")) == 200


@pytest.mark.slow
def test_a_folder_and_a_frozen_study_that_repeat_every_task_keep_doing_so(project):
    project.plant(old=[1] * 32, new=[2] * 32)
    judge.run_study(project.study(repeats=3), out="run")
    study = without_repeats(project.study())
    assert judge.run_study(study, out="run").comparisons[0].noise.repeated_tasks == 32

    assert judge.freeze(study).repeated_tasks == 30
    assert judge.plan(study).judge_calls == 184
    frozen = Path("study.frozen.json")
    stored = json.loads(frozen.read_text())
    del stored["repeated_tasks"]
    frozen.write_text(json.dumps(stored))
    report = judge.run_study(study, out="again")
    assert (report.comparisons[0].calls.ok, report.registration.exploratory) == (192, False)

"""tau-bench's results, as recorded grades and as a log of answers."""

import json

import pytest
from log_files import samples

import judge
from judge.readers.logs import read_log
from synthesis.core.errors import InputError

CRASHED = {"reward": 0.0, "info": {"error": "rate limit", "traceback": "..."}, "traj": []}


def trial(task, number, reward=1.0, paid=5):
    call = {"id": "c", "function": {"name": "refund", "arguments": json.dumps({"amount": paid})}}
    wanted = {"name": "refund", "kwargs": {"amount": 5}}
    return {
        "task_id": task,
        "reward": reward,
        "info": {"task": {"instruction": f"You want order {task} refunded.", "actions": [wanted]}},
        "traj": [
            {"role": "system", "content": "The shop's policy."},
            {"role": "user", "content": f"Hello, for the {number}th time."},
            {"role": "assistant", "content": None, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "c", "name": "refund", "content": "ok"},
            {"role": "assistant", "content": f"Refunded in trial {number}."},
            {"role": "user", "content": "###STOP###"},
        ],
        "trial": number,
    }


@pytest.fixture
def saved(tmp_path):
    def save(*rows):
        (path := tmp_path / "agent.json").write_text(json.dumps(rows, indent=2))
        return path

    return save


def test_rewards_are_grades_and_trials_are_samples(saved):
    rewards = {0: (1.0, 1.0), 1: (1.0, 0.0), 2: (0.0, 0.0), 3: (0.5, 0.0)}
    path = saved(*(trial(task, n, each[n]) for n in (0, 1) for task, each in rewards.items()))
    rate = judge.grade(path).grades["agent"]["passed"].pass_rate
    assert (rate.estimate, rate.n) == (0.375, 4)


def test_a_crashed_trial_has_no_grade_and_no_answer(saved):
    path = saved(trial(0, 0), trial(0, 1) | CRASHED, trial(1, 0), trial(2, 0) | CRASHED)
    rate = judge.grade(path).grades["agent"]["passed"].pass_rate
    assert (rate.estimate, rate.n) == (1.0, 2)
    log = read_log(path)
    assert samples(log, "agent")["0"][1] == "rate limit"
    assert any("no instruction" in note and "'2'" in note for note in log.notes())


@pytest.mark.parametrize(("crashes", "status"), [(0, "passed"), (10, "pending_evidence")])
def test_tasks_whose_every_trial_crashed_count_against_a_claim(saved, crashes, status):
    path = saved(*(trial(n, 0) | (CRASHED if n >= 20 else {}) for n in range(20 + crashes)))
    report = judge.grade(path, checks={"did": {"tool_calls": "actions"}}, require={"did": 0.8})
    assert report.claim.status == status


def test_a_trajectory_is_an_answer_with_its_tool_calls(saved):
    log = read_log(saved(trial(7, 1), trial(7, 0)))
    assert [task.question for task in log.tasks] == ["You want order 7 refunded."]
    first, second = samples(log, "agent")["7"]
    assert (first.answer, second.answer) == ("Refunded in trial 0.", "Refunded in trial 1.")
    assert [(c.name, c.arguments, c.result) for c in first.tool_calls] == [
        ("refund", {"amount": 5}, "ok")
    ]
    assert [turn.role for turn in first.messages] == ["user", "assistant", "assistant"]
    assert any("after the last reply are left out: 2" in note for note in log.notes())


def test_the_tasks_actions_are_expected_calls(saved, tmp_path):
    path = saved(trial(0, 0), trial(1, 0, paid=500))
    report = judge.grade(path, checks={"did": {"tool_calls": "actions"}}, out=tmp_path / "run")
    assert report.grades["agent"]["did"].pass_rate.estimate == 0.5


@pytest.mark.parametrize("read", [read_log, judge.grade])
def test_a_trial_that_comes_twice_is_refused(saved, read):
    with pytest.raises(InputError, match="already"):
        read(saved(trial(0, 0), trial(0, 0)))

"""Grading one system, and stopping once its claimed pass rates are settled."""

import os
import subprocess
import sys

import numpy as np
import pytest
import yaml
from scipy.stats import binom

import judge
from judge.stats.power import rate_to_show

CHECKS = """
import os
import signal
from pathlib import Path

def good(question, answer):
    with open("calls", "a") as calls:
        calls.write(".")
    if str(len(Path("calls").read_text())) == os.environ.get("DIE_AT"):
        os.kill(os.getpid(), signal.SIGKILL)
    if "crash" in answer:
        raise RuntimeError("no grade")
    return "good" in answer
"""


@pytest.fixture
def study(project):
    (project.folder / "own_checks.py").write_text(CHECKS)

    def write(answers, floor=0.7, claim=(), **settings):
        project.plant(bot=[1] * len(answers))
        rows = enumerate(answers)
        project.rows("bot.jsonl", ({"id": f"t{i}", "answer": f"{a} {i}"} for i, a in rows if a))
        spec = {
            "tasks": "tasks.jsonl",
            "arms": project.arms,
            "checks": {"good": {"callable": "own_checks:good"}, "digit": {"regex": "[0-4]$"}},
            "decision": {"stop_early": True},
            "claim": {"min_pass_rate": {"good": floor}, **dict(claim)},
        }
        (path := project.folder / "study.yaml").write_text(yaml.safe_dump(spec | settings))
        return path

    return write


def answers(good, count=300):
    """Return answers with the good ones first, which would fool a stop in the file's order."""
    return ["good"] * round(good * count) + ["poor"] * (count - round(good * count))


@pytest.mark.slow_after(1)
@pytest.mark.parametrize(("rate", "status"), [(0.9, "passed"), (0.4, "failed")])
def test_it_stops_once_settled_and_pays_only_for_what_it_asked(project, study, cli, rate, status):
    report = judge.run_study(path := study(answers(rate)))
    found, stop = report.grades["bot"]["good"].pass_rate, report.early_stop
    assert (report.claim.status, report.is_valid, stop.stopped) == (status, True, True)
    assert found.low > 0.7 if status == "passed" else found.high < 0.7
    assert found.low < rate < found.high
    assert found.n == stop.calls_made == 300 - stop.calls_saved < 120
    assert len(project.records(report.folder, "answers")) == stop.calls_made
    assert report.grades["bot"]["digit"].pass_rate.n == found.n
    assert f"after {found.n} of 300 tasks" in cli("run", path, code=int(status == "failed")).stdout
    assert len((project.folder / "calls").read_text()) == stop.calls_made
    assert judge.analyze(report.folder).grades == report.grades


@pytest.mark.slow
def test_an_open_claim_grades_every_task_and_does_not_pass(study):
    report = judge.run_study(study(answers(0.7, 100)))
    assert (report.claim.status, report.early_stop.stopped) == ("pending_evidence", False)
    assert (report.is_valid, report.blocks_release) == (True, True)


@pytest.mark.slow
def test_every_claimed_rate_must_be_shown_and_min_tasks_delays_the_stop(study):
    both = judge.run_study(study(answers(1), claim={"min_pass_rate": {"good": 0.5, "digit": 0.8}}))
    assert (both.claim.status, both.early_stop.stopped) == ("failed", True)
    later = judge.run_study(study(answers(1), claim={"min_tasks": 50}))
    assert later.claim.status == "passed"
    assert 50 <= later.grades["bot"]["good"].pass_rate.n < 58


@pytest.mark.slow
@pytest.mark.parametrize("lost", [None, "crash"])
def test_answers_that_are_missing_or_ungraded_never_help_it_to_pass(study, lost):
    report = judge.run_study(study(["good"] * 100 + [lost] * 100, skip_unanswered=True))
    assert report.grades["bot"]["good"].pass_rate.estimate == 1
    assert report.claim.status == "pending_evidence"
    few = judge.run_study(study(["good"] * 190 + [lost] * 10, skip_unanswered=True))
    assert (few.claim.status, few.early_stop.stopped) == ("passed", True)


@pytest.mark.slow
def test_a_group_counts_once(project, study):
    path = study(answers(1, 120))
    rows = ({"id": f"t{i}", "question": f"Q {i}?", "group": f"g{i % 40}"} for i in range(120))
    project.rows("tasks.jsonl", rows)
    result = judge.run_study(path).grades["bot"]["good"]
    assert result.answers.passed == 3 * result.pass_rate.n
    assert np.log(0.025) / np.log(0.7) < result.pass_rate.n < 25


@pytest.mark.slow
def test_a_killed_run_resumes_to_the_same_stop(study):
    command = [sys.executable, "-m", "judge", "run", path := study(answers(0.9)), "--out", "killed"]
    assert subprocess.run(command, env=os.environ | {"DIE_AT": "11"}, check=False).returncode < 0
    halfway = judge.analyze("killed")
    assert (halfway.is_valid, halfway.claim.status) == (False, "pending_evidence")
    resumed, whole = judge.run_study(path, out="killed"), judge.run_study(path, fresh=True)
    assert (resumed.grades, resumed.early_stop) == (whole.grades, whole.early_stop)


@pytest.mark.slow
def test_more_tasks_are_a_second_look_and_a_fixed_run_names_its_saving(study):
    stopped = judge.run_study(study(answers(1, 60)))
    fixed = judge.run_study(study(answers(1, 60), decision={}))
    assert fixed.possible_saving.calls_needed == stopped.early_stop.calls_made
    assert "second look" in judge.run_study(study(answers(1, 80))).notes[0]


@pytest.mark.slow
def test_labels_do_not_correct_a_stopped_run(study):
    run = judge.run_study(study(answers(1, 60))).folder
    labels = [{"task": f"t{i}", "arm": "bot", "check": "good", "passed": 0} for i in range(60)]
    report = judge.grade(run, labels=labels)
    assert (report.claim.status, report.blocks_release) == ("pending_evidence", True)
    assert "without stop_early" in report.claim.reasons[0]


def test_the_command_stops_early_and_says_what_it_needs(project, study, cli, ask):
    study(answers(1, 60))
    (project.folder / "checks.yaml").write_text("good: {callable: 'own_checks:good'}")
    command = "grade", "bot.jsonl", "--tasks", "tasks.jsonl", "--checks", "checks.yaml"
    assert ask(*command, "--stop-early", "--require", "good=0.5")["early_stop"]["calls_made"] < 20
    assert "--require" in cli(*command, "--stop-early", code=2).output
    with pytest.raises(judge.InputError, match="only one arm"):
        judge.run_study(study(answers(1, 9), arms={arm: {"answers": "bot.jsonl"} for arm in "ab"}))


def test_a_plan_gives_the_power_of_each_way(study):
    rate, fewest = rate_to_show(0.7, 300, 0.05, 0.8), binom.isf(0.025, 300, 0.7) + 1
    assert binom.sf(fewest - 1, 300, rate) == pytest.approx(0.8)
    assert rate_to_show(0.99, 300, 0.05, 0.8) is None
    assert any(f"If {rate:.1%} of" in note for note in judge.plan(study(answers(1))).notes)

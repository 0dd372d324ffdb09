"""Drift of the grader of a check, against a simulated model."""

import json
from pathlib import Path

import pytest
from drift_errors import grader_alarm_rate
from loopback import completion, error, fair_judge, first_token, quality

import judge
from judge.assessors.checks import asking

ASK = {"good": {"ask": "Is it good?"}}


def passing_from(least):
    def grader(asked):
        if asked.answers:
            return fair_judge(asked)
        result = "yes" if quality(asked.text) >= least else "no"
        return json.dumps({"reasoning": "Simulated.", "result": result})

    return grader


@pytest.fixture
def graded(project, provider):
    provider.models["judge"] = passing_from(2)
    project.plant(bot=[1, 2, 3] * 8)
    return judge.run_study(project.study(checks=ASK), out="run").folder


def test_a_steady_grader_gets_the_runs_own_prompts_again(graded, provider, ask):
    in_the_run = [json.dumps(asked.body) for asked in provider.calls_to()]
    baseline = ask("drift", "record", graded, "--out", "anchors")
    assert (baseline["graded_check"], baseline["calls_per_check"]) == ("good", 72)
    assert len(provider.calls_to()) == 72  # the run's grades are the first repeat
    provider.requests.clear()
    result = ask("drift", "check", "anchors")
    assert sorted(json.dumps(asked.body) for asked in provider.calls_to()) == sorted(in_the_run * 3)
    assert (result["drifted"], result["compared"], result["setup_changes"]) == (False, 24, [])
    assert 0 < result["detectable_reversal"] < 0.3


@pytest.mark.slow
def test_a_grader_that_grew_lenient_exits_1_until_it_is_accepted(graded, provider, ask, cli):
    labels = [{"task": f"t{n}", "passed": n % 3 > 0} for n in range(12)]
    assert judge.drift.record(graded, "anchors", labels=labels).labelled == 12
    provider.models["judge"] = lambda asked: completion(passing_from(1)(asked), model="judge-v2")
    result = ask("drift", "check", "anchors", code=1)
    rate = result["shifts"]["pass_rate"]
    assert (rate["old"], rate["new"], result["changed"]) == pytest.approx((2 / 3, 1, 8))
    # Each of eight answers has all its passes on the new side in one of twenty deals.
    assert rate["change"]["p"] == pytest.approx(2 / 20**8, rel=1e-3, abs=1e-9)
    assert result["accuracy_change"]["estimate"] == pytest.approx(-1 / 3)
    assert result["setup_changes"] == ["The model that answered changed from judge to judge-v2."]
    printed = cli("drift", "check", "anchors", code=1).stdout
    assert "The grader of good has drifted: 8 of 24 grades changed." in printed
    assert "from fail to pass, in bot" in printed
    assert "Answers that moved" in Path("anchors/drift.html").read_text()
    cli("drift", "accept", "anchors")
    assert ask("drift", "check", "anchors")["drifted"] is False


@pytest.mark.slow
@pytest.mark.parametrize(
    ("reply", "measure"),
    [('{"reasoning": "", "result": "does not apply"}', "not_applicable"), ("Hm.", "failures")],
)
def test_a_grader_that_stops_grading_has_drifted(graded, provider, reply, measure):
    judge.drift.record(graded, "anchors", anchors=10)
    provider.models["judge"] = lambda asked: reply
    result = judge.drift.check("anchors")
    assert (result.drifted, result.shifts[measure].new) == (True, 1)
    assert "pass_rate" not in result.shifts


@pytest.mark.slow
def test_an_outage_is_no_drift_and_a_new_prompt_is_named(graded, provider, monkeypatch):
    judge.drift.record(graded, "anchors")
    provider.models["judge"] = lambda asked: (
        error(503, "Down") if "Question 3?" in asked.text else passing_from(2)(asked)
    )
    monkeypatch.setattr(asking, "PREAMBLE", "You grade.")
    result = judge.drift.check("anchors")
    assert (result.drifted, result.compared) == (False, 23)
    assert result.notes == ["Calls that the provider failed are left out: 3."]
    assert "words the grader's prompt differently" in result.setup_changes[0]
    judge.drift.accept("anchors")
    assert judge.drift.check("anchors").setup_changes == []


@pytest.mark.slow
def test_rounding_of_probabilities_is_no_drift_and_a_shift_is(project, provider):
    def leaning(by):
        return lambda asked: first_token(Yes=0.7 + by, No=0.3 - by)

    provider.models["judge"] = leaning(0)
    project.plant(bot=[2] * 12)
    judge.run_study(project.study(1, {"mode": "probability"}, checks=ASK), out="run")
    judge.drift.record("run", "anchors")
    for by, drifted in ((0.001, False), (0.1, True)):
        provider.models["judge"] = leaning(by)
        assert judge.drift.check("anchors").drifted is drifted


@pytest.mark.slow
def test_a_run_with_verdicts_needs_a_check_and_equal_answers_count_once(project, provider, cli):
    provider.models["judge"] = passing_from(2)
    project.plant(old=[1] * 8, new=[1, 2] * 4)
    checks = ASK | {"other": "Is it fine?", "code": {"regex": "quality"}}
    judge.run_study(project.study(checks=checks), out="run")
    assert judge.drift.record("run", "pairs").graded_check is None
    assert judge.drift.record("run", "answers", check="other").anchors == 12
    refused = cli("drift", "record", "run", "--out", "no", "--check", "code", code=2)
    assert "from: good, other" in refused.stderr
    with pytest.raises(judge.InputError, match="already has a baseline"):
        judge.drift.record("run", "pairs", check="good")


@pytest.mark.slow
def test_your_own_grader_is_watched_too(project):
    Path("mine.py").write_text("def check(question, answer):\n    return '=2' in answer\n")
    project.plant(bot=[1, 2] * 6)
    judge.run_study(project.study(judge=None, checks={"c": {"callable": "mine:check"}}), out="run")
    judge.drift.record("run", "anchors")
    assert judge.drift.check("anchors").drifted is False
    Path("mine.py").write_text("def check(question, answer):\n    return True\n")
    assert judge.drift.check("anchors").changed == 6
    with pytest.raises(judge.InputError, match="No model can replace it"):
        judge.drift.check("anchors", judge="openai/judge")


@pytest.mark.slow
def test_two_runs_are_compared_on_fresh_grades_of_the_same_answers(graded, project, provider):
    study = project.study(checks=ASK)
    with pytest.raises(judge.InputError, match="share through the cache"):
        judge.drift.compare(graded, judge.run_study(study, out="cached").folder)
    assert judge.drift.compare(graded, judge.run_study(study, fresh=True).folder).drifted is None
    provider.models["judge"] = passing_from(4)
    project.plant(renamed=[0, 2, 3] + [1, 2, 3] * 7)
    later = judge.run_study(project.study(checks=ASK), fresh=True).folder
    result = judge.drift.compare(graded, later)
    assert (result.drifted, result.compared, result.changed) == (True, 23, 16)
    assert result.notes == ["Answers that only one run graded are left out: 2."]


@pytest.mark.slow
def test_a_steady_grader_seldom_alarms_and_a_lenient_one_is_caught():
    assert grader_alarm_rate(0, checks=3, histories=40) <= 0.05
    assert grader_alarm_rate(0.1, checks=1, histories=20) >= 0.8

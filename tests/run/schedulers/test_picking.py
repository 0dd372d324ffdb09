"""Racing several arms for the best one."""

import re

import pytest
from loopback import fair_judge, verdict

import judge
from judge.api.compare import pick

BEST = {"goal": "best", "metric": "win_rate"}


@pytest.mark.slow
def test_a_race_names_the_best_arm_and_resumes_to_the_same_end(project, provider, ask):
    project.plant(a=[0] * 60, b=[1] * 60, c=[3] * 60, d=[1, 2] * 30)
    whole = judge.run_study(project.study(decision=BEST), fresh=True)
    assert (whole.best.arm, whole.best.contenders, whole.is_valid) == ("c", ["c"], True)
    assert len(provider.calls_to()) < 200  # of 720
    assert {c.candidate for c in whole.comparisons if c.decision.action == "adopt"} == {"c"}
    with pytest.raises(judge.RunAborted) as aborted:
        judge.run_study(project.study(decision=BEST, limits={"max_calls": 31}))
    assert aborted.value.report.best.arm is None
    resumed = judge.run_study(project.study(decision=BEST))
    assert (resumed.best, resumed.comparisons) == (whole.best, whole.comparisons)
    assert ask("report", resumed.folder)["best"]["arm"] == "c"


@pytest.mark.slow
def test_arms_that_cannot_be_told_apart_are_given_with_their_length(project):
    project.plant(a=[0] * 40, b=[1, 3] * 20, c=[3, 1] * 20)
    best = judge.run_study(project.study(decision=BEST)).best
    assert (best.arm, sorted(best.contenders), best.is_cycle) == (None, ["b", "c"], False)
    assert re.search(r"cannot be told apart.*18 characters", best.summary)


@pytest.mark.slow
def test_a_cycle_is_reported_as_one(project, provider):
    def in_a_circle(asked):
        first, second = map(int, re.findall(r"quality=(\d)", asked.text))
        return verdict(3, 0) if (first - second) % 3 == 1 else verdict(0, 3)

    provider.models["judge"] = in_a_circle
    project.plant(a=[0] * 30, b=[1] * 30, c=[2] * 30)
    report = judge.run_study(project.study(decision=BEST))
    assert (report.best.arm, report.best.is_cycle, len(report.best.contenders)) == (None, True, 3)
    assert {each.decision.action for each in report.comparisons} == {"undecided"}


@pytest.mark.slow
@pytest.mark.parametrize("flaw", ["cut", "lost"])
def test_no_arm_wins_on_damaged_or_missing_evidence(project, provider, flaw):
    project.plant(a=[0] * 10, b=[3] * 10)  # eight sure wins of ten could be chance
    if flaw == "cut":
        project.answers("b", [f"{i} quality=3" + " and so on" * 9 for i in range(10)])
    else:
        provider.models["judge"] = lambda a: (
            "Hm." if re.search(r" [12]\?", a.text) else fair_judge(a)
        )
    report = judge.run_study(project.study(decision=BEST, blind={"max_chars": 60}))
    (result,) = report.comparisons
    assert (result.verdict, result.decision.action) == ("better", "undecided")
    assert (report.best.arm, report.best.contenders) == (None, ["b", "a"])
    assert flaw in report.best.doubts[0]


@pytest.mark.slow
def test_the_command_ends_with_the_best_arm_and_its_study_file_repeats_it(project, provider, cli):
    project.plant(a=[0] * 20, b=[3] * 20, c=[1] * 20)
    arguments = ["--tasks", "tasks.jsonl", *provider.judge_flags()]
    output = cli("pick", "a.jsonl", "b.jsonl", "c.jsonl", *arguments, "--out", "run").stdout
    assert "The best of 3 arms is b (" in output
    assert re.search(r"b beat c over \d+ tasks, with a win rate of 100% \[", output)
    calls = len(provider.calls_to())
    assert (judge.run_study("run/study.yaml").best.arm, len(provider.calls_to())) == ("b", calls)


def test_a_judge_that_gives_no_scores_picks_by_win_rate(project):
    def longer(question, a, b):
        return "A" if len(a) > len(b) else "B"

    arms = [[f"{n}{'!' * length}" for n in range(20)] for length in (1, 2, 3)]
    report = pick(*arms, tasks=[f"Question {n}?" for n in range(20)], judge=longer)
    assert (report.best.arm, report.comparisons[0].rule.metric) == ("arm-3", "win_rate")


@pytest.mark.slow
def test_a_timid_judge_of_probabilities_picks_by_whole_wins(project):
    def timid(question, a, b):
        return judge.Preference(probability=0.6 + 0.01 * (len(a) - len(b)), from_logprobs=True)

    arms = [[f"{n}{'!' * length}" for n in range(30)] for length in (1, 3, 2)]
    report = pick(*arms, tasks=[f"Question {n}?" for n in range(30)], judge=timid)
    won = report.comparisons[0]
    assert (report.best.arm, won.pairs_won.estimate, won.verdict) == ("arm-2", 1, "better")
    assert won.pairs_won.low > 0.5
    assert won.tasks.scored < 15


@pytest.mark.slow
@pytest.mark.parametrize("order", [1, -1])
def test_an_arm_that_breaks_a_check_is_not_named_the_best(project, order):
    project.plant(**dict([("a", [0] * 30), ("b", [1] * 30), ("c", [3] * 30)][::order]))
    passed = judge.run_study(project.study(decision=BEST, checks={"any": {"regex": "Reply"}}))
    assert (passed.best.arm, passed.grades["a"]["any"].pass_rate.n) == ("c", 30)
    report = judge.run_study(project.study(decision=BEST, checks={"low": {"regex": "=[01]"}}))
    assert (report.best.arm, "b" in report.best.contenders) == (None, True)
    assert "c is worse on the checks: low." in report.best.doubts[0]
    assert {each.decision.action for each in report.comparisons} == {"undecided"}

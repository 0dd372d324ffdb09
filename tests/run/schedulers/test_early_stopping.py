"""Planning a study, and stopping it early."""

import json
import subprocess
import sys

import numpy as np
import pytest
import yaml
from loopback import fair_judge, verdict
from statsmodels.stats.power import NormalIndPower

import judge
from judge.analysis.wording import percent
from judge.readers.study.study_files import locate
from judge.readers.tables.tasks import read_tasks
from judge.run.gate import is_too_many
from judge.stats.intervals import mean_interval
from judge.stats.power import detectable_effect, tasks_needed
from judge.study.schedule import unit_numbers

EARLY = {"stop_early": True, "metric": "win_rate"}


def with_repeats_unset(study):
    settings = yaml.safe_load(study.read_text())
    del settings["judge"]["repeats"]
    study.write_text(yaml.safe_dump(settings, sort_keys=False))
    return study


def places(study):
    return unit_numbers(locate(study)[0], read_tasks(study.with_name("tasks.jsonl")))


@pytest.fixture
def lead(project):
    wins = np.random.default_rng(0).random(300) < 0.75
    project.plant(old=[1] * 300, new=[2 * int(win) for win in wins])


def test_a_run_stops_once_settled_and_answers_only_what_it_judges(project, provider, lead, cli):
    provider.models["writer"] = lambda asked: f"To {asked.text} quality=1"
    project.arms["old"] = {"model": provider.model("writer")}
    report = judge.run_study(with_repeats_unset(project.study(decision=EARLY)))
    (result,) = report.comparisons
    judged = len(provider.calls_to("writer"))
    assert (result.verdict, result.rule.sequential, report.is_valid) == ("better", True, True)
    assert result.tasks.scored == judged < 120
    assert result.win_rate.low > 0.5
    assert result.win_rate.p_holm < 0.05
    assert result.early_stop.calls_made == len(provider.calls_to()) == 2 * judged
    assert result.early_stop.calls_saved == 600 - result.early_stop.calls_made
    assert result.by_tag["odd"].exploratory
    (turned,) = judge.analyze(report.folder, baseline="new").comparisons
    assert (turned.verdict, turned.win_rate.high) == (
        "worse",
        pytest.approx(1 - result.win_rate.low),
    )
    output = cli("run", "study.yaml").stdout
    assert "A stopped estimate runs high" in output
    assert len(provider.calls_to()) == result.early_stop.calls_made


@pytest.mark.slow
@pytest.mark.parametrize("metric", ["win_rate", "delta"])
def test_the_stop_does_not_depend_on_timing_or_interruptions(project, provider, lead, metric):
    provider.models["judge"] = lambda a: "Hm." if "7?" in a.text else fair_judge(a)
    decision = EARLY | {"metric": metric}
    whole = judge.run_study(
        project.study(decision=decision, limits={"concurrency": 64}), fresh=True
    )
    with pytest.raises(judge.RunAborted):
        judge.run_study(project.study(decision=decision, limits={"max_calls": 27}))
    resumed = judge.run_study(project.study(decision=decision, limits={"concurrency": 1}))
    assert whole.comparisons[0].verdict == "better"
    assert resumed.comparisons == whole.comparisons


@pytest.mark.slow
def test_each_comparison_stops_by_itself_on_a_share_of_alpha(project):
    project.plant(old=[1] * 60, best=[3] * 60, level=[0, 2] * 30)
    best, level = judge.run_study(project.study(decision=EARLY)).comparisons
    assert (best.verdict, best.early_stop.stopped) == ("better", True)
    assert best.tasks.scored < 20
    assert best.win_rate.p_holm == pytest.approx(2 * best.win_rate.p, rel=0.01)
    assert (level.verdict, level.early_stop.gave_up) == ("inconclusive", True)
    assert f"to {percent(level.win_rate.high)} is still possible" in level.reasons[-1]


@pytest.mark.slow
def test_a_judge_that_always_picks_a_slot_is_not_stopped_as_equivalent(project, provider):
    project.plant(old=[1] * 100, new=[2] * 100)
    provider.models["judge"] = lambda asked: verdict(2, 1)
    assert judge.run_study(project.study(decision=EARLY)).comparisons[0].verdict == "inconclusive"


def test_the_tasks_needed_are_the_textbooks(project, provider, ask):
    theirs = NormalIndPower().solve_power(0.03 / (1 / 3), alpha=0.05, power=0.8, ratio=0)
    assert tasks_needed(1 / 9, 0.03, 0.05, 0.8) == round(theirs) == 969
    plan = ask(
        "plan",
        project.study(decision={"metric": "win_rate"}),
        "--variance",
        1 / 9,
        "--effect",
        0.03,
    )
    assert (plan["recommendation"]["tasks"], provider.requests) == (969, [])


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("tasks", [15, 200])
def test_the_detectable_effect_is_found_four_times_in_five(tasks):
    effect, random = detectable_effect(1.0, tasks, 3, 0.05, 0.8), np.random.default_rng(0)
    found = [mean_interval(random.normal(effect, 1, tasks), (-3, 3)).low > 0 for _ in range(1000)]
    assert np.mean(found) == pytest.approx(0.8, abs=0.06)


@pytest.mark.slow
def test_a_plan_counts_the_calls_that_a_run_makes(project, provider):
    provider.models["writer"] = lambda asked: f"To {asked.text} quality=1"
    project.arms["old"] = {"model": provider.model("writer"), "samples": 2}
    study = project.study(repeats=3, judge_settings={"price": {"input": 1, "output": 2}})
    plan = judge.plan(study)
    judging = plan.stages[-1]
    assert judging.cost_usd == pytest.approx(
        (judging.input_tokens + 2 * judging.output_tokens) / 1e6
    )
    assert (plan.cost_usd, provider.requests) == (None, [])
    assert "openai/writer" in plan.unknown["cost_usd"]
    judge.run_study(study)
    assert plan.calls == len(provider.calls_to("writer") + provider.calls_to()) == 16 + 96


@pytest.mark.slow
@pytest.mark.parametrize(("noisy", "repeats"), [(False, 1), (True, 5)])
def test_a_pilot_recommends_repeats_only_where_they_pay(
    project, provider, cli, ask, noisy, repeats
):
    random = np.random.default_rng(0)
    project.plant(old=[1] * 40, new=[0, 3] * 20)
    provider.models["writer"] = lambda asked: f"To {asked.text} quality=1"
    project.arms["old"] = {"model": provider.model("writer", price={"input": 500, "output": 500})}
    if noisy:
        provider.models["judge"] = lambda asked: verdict(*random.integers(4, size=2).tolist())
    study = project.study(3, {"price": {"input": 1, "output": 1}}, limits={"concurrency": 1})
    cli("run", study, "--out", "pilot")
    target = ask("plan", study, "--pilot", "pilot", "--effect", 0.1)["recommendation"]
    assert (target["repeats"], target["detectable_effect"]) == (
        repeats,
        pytest.approx(0.1, abs=0.02),
    )
    within = ask("plan", study, "--pilot", "pilot", "--budget", 5)["recommendation"]
    assert 4.9 < within["cost_usd"] <= 5
    assert "Use " in cli("plan", study, "--pilot", "pilot").stdout


def test_the_recommended_study_finds_its_target(project):
    best = judge.plan(project.study(), variance=0.11, effect=0.2).recommendation
    assert best.textbook_tasks < best.tasks
    assert best.detectable_effect == pytest.approx(0.2, rel=0.02)


@pytest.mark.slow
def test_a_claimed_effect_delays_the_stop_and_parts_of_the_run_say_where_it_was(project, cli):
    project.plant(old=[1] * 80, new=[3] * 80)
    report = judge.run_study(
        project.study(decision={"stop_early": True}, claim={"min_effect": 0.5})
    )
    (result,) = report.comparisons
    assert (report.claim.status, result.early_stop.stopped) == ("passed", True)
    assert (
        f"after {result.tasks.scored} of 80" in cli("report", report.folder, "--tag", "odd").stdout
    )
    assert "Give the folder" in judge.analyze(report.folder / "verdicts.jsonl").notes[0]


def test_the_gate_does_not_trip_on_a_short_prefix_by_chance():
    random = np.random.default_rng(0)

    def halted(rate):
        failed = np.cumsum(random.random((400, 1000)) < rate, axis=1)
        looks = (10, 20, 30, 40, 60, 100, 200)
        return np.mean([any(is_too_many(f[n - 1], n, 1000, 0.1) for n in looks) for f in failed])

    assert halted(0.06) < 0.005
    assert halted(0.5) == 1
    assert [is_too_many(bad, 20, 20, 0.1) for bad in (2, 3)] == [False, True]


@pytest.mark.slow
def test_a_study_does_not_stop_where_chance_has_lost_too_many_pairs(project, provider):
    project.plant(old=[0] * 200, new=[3] * 200)
    study = project.study(decision=EARLY)
    early = [f"Question {task[1:]}?" for task, place in places(study).items() if place < 6]
    provider.models["judge"] = lambda a: "Hm." if any(q in a.text for q in early) else fair_judge(a)
    (result,) = judge.run_study(study).comparisons
    assert (result.verdict, result.pairs.planned - result.pairs.scored) == ("better", 6)
    assert 30 <= result.pairs.planned < 50
    assert result.survives_missing


@pytest.mark.slow
def test_a_missing_score_is_a_lost_pair_and_no_zero(project):
    project.plant(old=[1] * 60, new=[3] * 60)
    report = judge.run_study(project.study(decision={"stop_early": True}))
    verdicts = project.records(report.folder, "verdicts")
    for record in (each for each in verdicts if each["task"] == verdicts[0]["task"]):
        del record["score_first" if record["first"] == "old" else "score_second"]
    (report.folder / "verdicts.jsonl").write_text("".join(json.dumps(v) + "\n" for v in verdicts))
    (result,) = judge.run_study("study.yaml").comparisons
    assert (result.delta.estimate, result.delta.n) == (2, result.pairs.scored)
    assert result.pairs.planned == result.pairs.scored + 1


@pytest.mark.slow
def test_set_repeats_are_made_on_every_task_and_in_a_folder_of_their_own(project, provider):
    project.plant(old=[1] * 30, new=[3] * 30)
    given = {"judge": provider.model(), "tasks": "tasks.jsonl", "stop_early": True}
    once, thrice = (judge.compare("old.jsonl", "new.jsonl", repeats=n, **given) for n in (None, 3))
    assert once.folder != thrice.folder
    for report, repeats in ((once, 1), (thrice, 3)):
        (result,) = report.comparisons
        assert result.calls.ok == 2 * repeats * result.tasks.scored
        assert judge.run_study(report.folder / "study.yaml").folder.samefile(report.folder)


@pytest.mark.slow
@pytest.mark.parametrize("flaw", ["lost", "cut"])
def test_a_claim_is_not_left_pending_by_one_flawed_pair(project, provider, flaw):
    project.plant(old=[1] * 80, new=[2] * 80)
    study = project.study(decision=EARLY, claim={"verdict": "better"}, blind={"max_chars": 60})
    second = next(int(task[1:]) for task, place in places(study).items() if place == 1)
    if flaw == "lost":
        provider.models["judge"] = lambda a: "Hm." if f" {second}?" in a.text else fair_judge(a)
    else:
        project.answers(
            "new", [f"{i} quality=2{' and so on' * 9 * (i == second)}" for i in range(80)]
        )
    report = judge.run_study(study)
    (result,) = report.comparisons
    assert result.damage if flaw == "cut" else result.pairs.scored == result.pairs.planned - 1
    assert (report.claim.status, result.early_stop.stopped) == ("passed", True)


@pytest.mark.slow
def test_not_worse_stops_as_soon_as_the_loss_is_ruled_out(project):
    project.plant(old=[1] * 200, new=[0, 0, 2, 2] * 50)  # so that neither tag loses
    study = project.study(decision=EARLY | {"margin": 0.25}, claim={"verdict": "not_worse"})
    report = judge.run_study(study)
    (result,) = report.comparisons
    assert report.claim.status == "passed"
    assert 0.25 < result.win_rate.low < 0.35
    assert (result.early_stop.stopped, result.early_stop.gave_up) == (True, False)


@pytest.mark.slow
def test_added_tasks_are_a_second_look_and_a_fixed_run_names_its_saving(project):
    project.plant(old=[1] * 30, new=[3] * 30)
    stopped = judge.run_study(project.study(decision=EARLY))
    fixed = judge.run_study(project.study(decision={"metric": "win_rate"}))
    assert fixed.possible_saving.calls_needed == stopped.comparisons[0].early_stop.calls_made < 60
    assert (stopped.notes, fixed.notes, stopped.possible_saving) == ([], [], None)
    project.plant(old=[1] * 40, new=[3] * 40)
    (note,) = judge.run_study(project.study(decision=EARLY)).notes
    assert "second look" in note
    assert stopped.folder.name in note


def test_a_plan_gives_the_power_and_calls_of_each_way(project):
    project.plant(old=[1] * 100, new=[1] * 100)
    study = with_repeats_unset(project.study(decision={"metric": "win_rate"}))
    fixed, early = judge.plan(study).ways
    assert (fixed.power, fixed.judge_calls) == (pytest.approx(0.8), 320)
    assert 0.5 < early.power < 0.85
    assert 50 < early.judge_calls < 200


@pytest.mark.slow
def test_a_killed_run_resumes_to_the_same_stop(project, provider, lead):
    study = project.study(decision=EARLY, limits={"concurrency": 2})

    def kills_the_run(asked):
        if len(provider.calls_to()) == 13:  # inside the second wave
            process.kill()
        return fair_judge(asked)

    provider.models["judge"] = kills_the_run
    process = subprocess.Popen([sys.executable, "-m", "judge", "run", study, "--out", "killed"])
    assert process.wait() != 0
    assert 8 <= len(project.records("killed", "verdicts")) < 16
    provider.models["judge"] = fair_judge
    resumed, whole = judge.run_study(study, out="killed"), judge.run_study(study, fresh=True)
    assert whole.comparisons[0].early_stop.stopped
    assert resumed.comparisons == whole.comparisons

"""A comparison that stops early, under each kind of claim and each shape of study."""

import numpy as np
import pytest
import yaml

import judge
from judge.analysis.observations.matchup import Matchup
from judge.analysis.observations.verdicts import StoppingRules
from judge.records.tasks import Task
from judge.records.verdicts import VerdictRow
from judge.run.schedulers.comparisons import ComparisonStop
from judge.stats.stopping import Look
from judge.study.schedule import schedule, unit_numbers
from judge.study.spec import Study

METRICS = ["win_rate", "delta"]


def early(metric="win_rate", **settings):
    return {"stop_early": True, "metric": metric, **settings}


class Simulated:
    """A study's calls with random scores, some of which are lost."""

    def __init__(self, seed, decision, lead, lost=0.0):
        arms = {arm: {"answers": f"{arm}.jsonl"} for arm in "ab"}
        settings = {"tasks": "t", "arms": arms, "judge": {"models": ["j"]}}
        study = Study.model_validate(settings | {"decision": decision, "seed": seed})
        groups = [f"g{n // 3}" for n in range(30)] + [None] * 60
        tasks = [Task(id=str(n), question="?", group=group) for n, group in enumerate(groups)]
        self.rules = StoppingRules(study, (0, 3), unit_numbers(study, tasks))
        self.jobs, random, self.by_job = schedule(study, tasks), np.random.default_rng(seed), {}
        for job in self.jobs:
            one, other = (random.binomial(3, 0.5 + lead * (arm == "b")) for arm in job[1:3])
            row = VerdictRow(**job._asdict(), group=tasks[int(job.task)].group)
            if random.random() >= lost:
                share = (1 + np.sign(one - other)) / 2
                row = row._replace(share=share, score_first=one, score_second=other)
            self.by_job[job] = row
        self.made = set()

    def is_settled(self, job):
        return job in self.made

    def rows(self, jobs):
        return [self.by_job[job] for job in jobs]

    def matchup(self, jobs, units):
        stops = {("a", "b"): Look(units, self.rules.horizon, 0.05)}
        return Matchup(self.rules.verdicts(self.rows(jobs), stops), "a", "b")


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(("lead", "min_effect"), [(0.3, 0), (0.4, 0.1), (-0.3, 0), (0, 0)])
def test_waves_end_where_a_replay_does_and_the_interval_agrees(metric, lead, min_effect):
    run = Simulated(0, early(metric, min_effect=min_effect), lead, lost=0.02)
    scheduler = ComparisonStop(run.rules, run.jobs)
    while not run.made >= (wanted := set(scheduler.next(run))):
        run.made |= wanted
    (end,) = scheduler.progress(run).values()
    matchup = run.matchup(scheduler.counted(run), end.units)
    (verdict, effect), centre = matchup.decide(matchup.pairs), matchup.thresholds.no_effect
    assert verdict == end.outcome.replace("gave_up", "inconclusive")
    assert verdict == {1: "better", 0: "inconclusive", -1: "worse"}[np.sign(lead)]
    assert matchup.estimate("win").interval.excludes(0.5) == bool(lead)
    assert not min_effect or effect.low > centre + min_effect
    assert matchup.survives_missing(verdict) or not lead
    run.made = set(run.jobs)
    assert list(ComparisonStop(run.rules, run.jobs).progress(run).values()) == [end]


@pytest.mark.slow
def test_a_group_is_judged_whole_and_counts_once(project):
    project.plant(old=[1] * 90, new=[2] * 90)
    rows = [{"id": f"t{i}", "question": f"Question {i}?", "group": f"g{i // 3}"} for i in range(90)]
    project.rows("tasks.jsonl", rows)
    (result,) = judge.run_study(project.study(decision=early())).comparisons
    assert (result.verdict, result.early_stop.stopped) == ("better", True)
    assert result.tasks.scored == 3 * result.win_rate.n >= 18  # six wins could be chance


@pytest.mark.slow_after(1)
@pytest.mark.parametrize(("metric", "loss"), [("win_rate", 0.2), ("delta", 0.8)])
@pytest.mark.parametrize("key", ["max_regression", "not_worse"])
@pytest.mark.parametrize(("new", "status"), [([2, 2, 2, 3], "passed"), ([0] * 4, "failed")])
def test_a_claim_that_allows_a_loss_stops_on_either_answer(project, metric, loss, key, new, status):
    project.plant(old=[2, 1] * 50, new=new * 25)
    project.rows("tasks.jsonl", ({"id": f"t{i}", "question": f"Question {i}?"} for i in range(100)))
    claim = {"verdict": key} if key == "not_worse" else {key: loss}
    report = judge.run_study(project.study(decision=early(metric, margin=loss), claim=claim))
    (result,), floor = report.comparisons, (metric == "win_rate") * 0.5 - loss
    assert (report.claim.status, result.early_stop.stopped) == (status, True)
    assert result.effect.low >= floor if status == "passed" else result.effect.high < floor


@pytest.mark.slow
def test_an_early_lead_does_not_hide_a_loss_on_one_tag(project):
    project.plant(old=[1] * 100, new=[0] * 12 + [3] * 88)
    rows = ({"id": f"t{i}", "question": f"Q {i}?", "tags": ["rare"] * (i < 12)} for i in range(100))
    project.rows("tasks.jsonl", rows)
    report = judge.run_study(project.study(decision=early(), claim={"max_regression": 0.1}))
    assert (report.comparisons[0].verdict, report.claim.status) == ("better", "failed")
    assert "rare" in report.claim.reasons[0]


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("always", [False, True])
def test_a_first_wave_of_one_refusal_halts_only_an_arm_that_never_answers(project, always):
    project.plant(old=[0] * 40, new=[3] * 40)
    tasks = [Task(id=f"t{i}", question="?") for i in range(40)]
    places = unit_numbers(Study.model_validate(yaml.safe_load(project.study().read_text())), tasks)
    refusal = "I am sorry, but I cannot help you with that. quality=0"
    refuses = [always or places[task.id] < 12 for task in tasks]
    project.answers("old", [refusal if r else f"{i} quality=0" for i, r in enumerate(refuses)])
    if always:
        with pytest.raises(judge.RunAborted, match="All 40 answers of the arm 'old'"):
            judge.run_study(project.study(decision=early()))
    else:
        assert judge.run_study(project.study(decision=early())).comparisons[0].verdict == "better"


@pytest.mark.slow
def test_a_frozen_study_tells_unset_repeats_from_three(project):
    study = project.study(repeats=3, decision=early())
    judge.freeze(study)
    assert not judge.run_study(study).registration.exploratory
    study.write_text(study.read_text().replace("  repeats: 3\n", ""))
    assert judge.run_study(study).registration.changed == ["repeats"]
    with pytest.raises(judge.InputError, match="repeats"):
        judge.freeze(study)


@pytest.mark.slow
def test_a_candidate_that_wins_every_task_by_one_point_stops_soon(project):
    project.plant(old=[0] * 100, new=[1] * 100)
    (result,) = judge.run_study(project.study(decision=early("delta"))).comparisons
    assert (result.verdict, result.decision.action) == ("better", "adopt")
    assert result.tasks.scored < 20


@pytest.mark.slow
@pytest.mark.parametrize("claim", [{"verdict": "better"}, {"fail_on": "worse"}])
def test_a_gate_does_not_stop_before_it_has_seen_a_tag_that_loses(project, claim):
    project.plant(old=[1] * 100, new=[0] * 8 + [3] * 92)
    rows = ({"id": f"t{i}", "question": f"Q {i}?", "tags": ["rare"] * (i < 8)} for i in range(100))
    project.rows("tasks.jsonl", rows)
    report = judge.run_study(project.study(decision=early(), claim=claim))
    assert (report.comparisons[0].verdict, report.blocks_release) == ("better", True)


@pytest.mark.slow
def test_a_study_does_not_give_up_on_an_open_claim(project):
    project.plant(old=[1] * 40, new=[0, 2] * 20)
    free, gated = (
        judge.run_study(project.study(decision=early(), claim=claim)).comparisons[0].early_stop
        for claim in (None, {"verdict": "better"})
    )
    assert (free.gave_up, gated.stopped) == (True, False)


@pytest.mark.slow
def test_a_later_try_goes_on_until_it_meets_its_stricter_level(project):
    stops = []
    for score in (1, 2, 3):
        project.plant(old=[0] * 60, new=[score] * 60)
        stops.append(judge.run_study(project.study(decision=early())).comparisons[0])
    assert [each.decision.action for each in stops] == ["adopt"] * 3
    assert stops[0].tasks.scored < stops[2].tasks.scored < 30

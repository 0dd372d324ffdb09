import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from loopback import error, fair_judge, verdict

import judge


@pytest.fixture(autouse=True)
def a_lead_on_even_tasks_and_a_few_losses_on_odd_ones(project):
    project.plant(old=[0, 2] * 14, new=[3, 1] * 3 + [3, 2] * 11)


@pytest.mark.slow_after(1)
@pytest.mark.parametrize(
    ("claim", "status"),
    [
        ({"verdict": "better"}, "passed"),
        ({"verdict": "equivalent"}, "failed"),
        ({"min_effect": 0.05}, "passed"),
        ({"min_effect": 0.9}, "pending_evidence"),
        ({"min_effect": 2.5}, "failed"),
        ({"min_effect_by_tag": {"even": 1}}, "passed"),
        ({"min_tasks": 28, "min_repeats": 1, "max_failure_rate": 0}, "passed"),
        ({"min_tasks": 29}, "pending_evidence"),
        ({"min_repeats": 2}, "pending_evidence"),
        ({"no_unmeasured_self_judging": True}, "pending_evidence"),
        ({"frozen": True}, "pending_evidence"),
    ],
)
def test_only_a_claim_that_is_shown_passes(project, ask, claim, status):
    code = int(status != "passed")
    report = ask("run", project.study(claim=claim), "--out", "run", code=code)
    assert report["claim"]["status"] == status
    assert ask("report", "run", code=code) == report


@pytest.mark.slow_after(1)
@pytest.mark.parametrize(
    ("claim", "status"),
    [
        ({"min_effect": 0.05}, "failed"),
        ({"min_effect_by_tag": {"even": 1}}, "failed"),
        ({"min_effect_by_tag": {"even": 1, "odd": 0}}, "failed"),
        ({"min_effect_by_tag": {"even": 1, "odd": -2}}, "passed"),
        ({"max_regression": 0.1}, "failed"),
        ({"max_regression": 1}, "passed"),
    ],
)
def test_a_loss_on_a_tag_passes_only_where_the_claim_allows_it(project, claim, status):
    project.plant(old=[0, 2] * 14, new=[3, 1] * 14)
    assert status_of(project, claim) == status


def test_the_report_lists_what_is_and_is_not_supported(project, cli):
    cli("run", project.study(claim={"verdict": "better", "min_tasks": 99}), "--out", "run", code=1)
    page = Path("run/report.md").read_text()
    assert "- Supported: The verdict must be better; it is better." in page
    assert "- Not supported: It needs 99 independent tasks, and has 28." in page


@pytest.mark.slow
def test_failures_count_against_a_claim(project, provider):
    provider.models["judge"] = lambda asked: (
        "Hm." if "Question 1?" in asked.text else fair_judge(asked)
    )
    assert judge.run_study(project.study(claim={"max_failure_rate": 0.03})).claim.status == "failed"


def test_an_aborted_run_passes_nothing(project, provider, ask):
    provider.models["judge"] = lambda asked: error(401, "bad key")
    report = ask("run", project.study(claim={"max_failure_rate": 1}), code=3)
    assert report["claim"]["status"] == "pending_evidence"


@pytest.mark.slow
def test_a_second_judge_measures_self_judging(project, provider):
    provider.models |= {"gpt-5": fair_judge, "claude-5": fair_judge}
    project.arms["old"]["author"], project.arms["new"]["author"] = "human", "gpt-5"
    for names, status in ((["gpt-5"], "pending_evidence"), (["gpt-5", "claude-5"], "passed")):
        panel = {"models": [provider.model(name) for name in names], "repeats": 1}
        study = project.study(judge=panel, claim={"no_unmeasured_self_judging": True})
        assert judge.run_study(study).claim.status == status


@pytest.mark.slow
def test_reruns_count_only_if_they_share_no_reply_and_all_must_agree(project, provider):
    study = project.study(claim={"verdict": "better", "independent_runs": 2})
    first = judge.run_study(study).folder
    shutil.copytree(first, "runs/copy")
    assert judge.run_study(study, out="runs/cached").claim.status == "pending_evidence"
    assert judge.run_study(study, fresh=True).claim.status == "passed"
    assert judge.analyze(first).claim.status == "passed"
    provider.models["judge"] = lambda asked: verdict(2, 2)
    judge.run_study(study, fresh=True)
    assert judge.analyze(first).claim.status == "failed"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "part"),
    [
        ({"decision": {"alpha": 0.2}}, "decision"),
        ({"judge_settings": {"temperature": 1}}, "models"),
        ({"claim": {"verdict": "not_worse"}}, "claim"),
        ({"repeats": 2}, "judge"),
    ],
)
def test_a_run_under_a_changed_protocol_is_exploratory(project, ask, cli, change, part):
    claim = {"claim": {"verdict": "better", "frozen": True}}
    cli("freeze", project.study(**claim))
    assert ask("run", "study.yaml", "--out", "first")["registration"]["exploratory"] is False
    output = cli("run", project.study(**claim | change), code=1).stdout
    assert "Exploratory. Changed since the study was frozen" in output
    assert f": {part}.\n" in output
    assert f"({part})" in cli("freeze", "study.yaml", code=2).stderr
    cli("freeze", "study.yaml", "--replace")
    assert ask("run", "study.yaml")["registration"]["earlier_runs"] == 2


@pytest.mark.slow
def test_a_study_is_frozen_before_its_answers_exist_and_retagging_shows(project):
    study = project.study()
    Path("new.jsonl").rename("later")
    judge.freeze(study)
    Path("later").rename("new.jsonl")
    Path("tasks.jsonl").write_text(Path("tasks.jsonl").read_text().replace("odd", "even", 1))
    assert judge.run_study(study).registration.changed == ["slices"]


@pytest.mark.parametrize(
    ("claim", "message"),
    [
        ({}, "declares nothing"),
        ({"min_task": 3}, "Did you mean 'min_tasks'"),
        ({"min_effect_by_tag": {"od": 0}}, "The tasks have: even, odd"),
        ({"candidate": "old", "verdict": "better"}, "must be one of: new"),
    ],
)
def test_a_wrong_claim_is_refused_before_spending(project, provider, cli, claim, message):
    assert message in cli("run", project.study(claim=claim), code=2).stderr
    assert provider.requests == []


@pytest.mark.slow
def test_the_plugin_prints_the_interval_and_the_worst_tasks(
    project, assert_better, assert_not_worse
):
    assert assert_not_worse(assert_better(project.study()).folder, margin=1).is_valid
    with pytest.raises(AssertionError, match=r"^pending_evidence"):
        assert_better(project.study(), min_effect=1)
    project.plant(old=[0, 2] * 14, new=[3, 1] * 14)
    with pytest.raises(
        AssertionError, match=r"(?s)^failed.*95% interval.*t1 \(-1.00\): Question 1"
    ):
        assert_not_worse(project.study(), margin=0.1)


@pytest.mark.slow
def test_the_plugin_and_the_help_load_nothing_heavy():
    code = "import sys, judge.testing, judge.cli.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pydantic", "numpy", "pandas", "litellm"} & set(loaded)


def status_of(project, claim, **settings):
    return judge.run_study(project.study(claim=claim, **settings)).claim.status


@pytest.mark.slow
def test_a_judge_that_fails_where_the_candidate_loses_passes_nothing(project, provider):
    project.plant(old=[3] * 9 + [1] * 41, new=[0] * 9 + [2] * 20 + [1] * 21)
    provider.models["judge"] = lambda asked: (
        "Hm." if "quality=0" in asked.text else fair_judge(asked)
    )
    assert status_of(project, {"verdict": "better"}) == "pending_evidence"
    assert status_of(project, {"verdict": "better", "max_failure_rate": 0.2}) == "passed"


@pytest.mark.slow
@pytest.mark.parametrize("dodge", ["", "[declined]"])
@pytest.mark.parametrize("claim", [{"min_effect_by_tag": {"hard": 0}}, {"max_regression": 0.1}])
def test_a_tag_is_not_won_by_leaving_its_hard_tasks_unanswered(project, claim, dodge):
    project.plant(old=[0] * 100, new=[3] * 100)
    tasks = ({"id": f"t{i}", "question": f"{i}?", "tags": ["hard"] * (i < 20)} for i in range(100))
    project.rows("tasks.jsonl", tasks)
    assert status_of(project, claim) == "passed"
    project.answers("new", [dodge if i < 8 else f"{i} quality=3" for i in range(100)])
    reason = judge.run_study(project.study(claim=claim)).claim.reasons[-1]
    assert reason.startswith("On 'hard', 40% of the pairs were lost or declined.")


@pytest.mark.slow
@pytest.mark.parametrize(("differing", "status"), [(2, "passed"), (40, "pending_evidence")])
def test_a_slot_bound_judge_clears_a_change_only_if_few_answers_differ(
    project, provider, differing, status
):
    project.plant(old=[3] * 80, new=[0] * differing + [3] * (80 - differing))
    provider.models["judge"] = lambda asked: verdict(2 + (len(set(asked.answers)) > 1), 2)
    assert status_of(project, {"verdict": "not_worse"}) == status


@pytest.mark.slow
def test_a_study_that_stops_early_makes_the_repeats_that_its_claim_needs(project):
    project.plant(old=[0] * 60, new=[3] * 60)
    claim = {"verdict": "better", "min_repeats": 2, "min_tasks": 30}
    report = judge.run_study(project.study(repeats=2, claim=claim, decision={"stop_early": True}))
    result = report.comparisons[0]
    assert (report.claim.status, result.pairs.scored) == ("passed", 2 * result.tasks.scored)
    assert 30 <= result.tasks.scored < 60


@pytest.mark.slow
@pytest.mark.parametrize(("labelled", "status"), [(1, "pending_evidence"), (28, "passed")])
def test_one_label_does_not_measure_self_judging(project, provider, labelled, status):
    provider.models["gpt-5"] = fair_judge
    project.plant(old=[0, 0, 2, 2] * 7, new=[3, 3, 1, 1] * 7)
    project.arms["old"]["author"], project.arms["new"]["author"] = "human", "gpt-5"
    panel = {"models": [provider.model("gpt-5")], "repeats": 1}
    run = judge.run_study(project.study(judge=panel, claim={"no_unmeasured_self_judging": True}))
    old, new = (project.records(".", arm) for arm in ("old", "new"))
    votes = "".join(
        f"t{i},old,new,{'old' if i % 4 > 1 else 'new'},{old[i]['answer']},{new[i]['answer']}\n"
        for i in range(labelled)
    )
    Path("labels.csv").write_text(f"task,first,second,winner,answer_first,answer_second\n{votes}")
    assert judge.analyze(run.folder, labels="labels.csv").claim.status == status

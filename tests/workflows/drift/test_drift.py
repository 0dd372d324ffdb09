import json
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from drift_errors import alarm_rates, stated_limit
from loopback import completion, error, fair_judge, quality, verdict
from scipy import stats

import judge
from judge.workflows.drift.permutation import (
    Layout,
    disagreement_tables,
    permutation_p,
    shift_tables,
)


def reversed_judge(asked):
    return verdict(*(3 - quality(answer) for answer in asked.answers))


@pytest.fixture
def anchored(project, cli):
    project.plant(old=[1] * 12, new=[2] * 12)
    cli("run", project.study(repeats=3), "--out", "run")
    cli("drift", "record", "run", "--out", "drift")
    return project.folder / "drift"


def test_p_is_that_of_listing_every_permutation():
    outcomes = np.random.default_rng(3).integers(2, size=(8, 4)).astype(float)
    outcomes[:6, 2:] = 1
    layout = Layout(np.repeat(np.arange(4), 2), np.full(4, 2), np.full(4, 2))
    shifts, crossings = [], []
    for deal in product(combinations(range(4), 2), repeat=4):
        is_old = np.array([[r in deal[unit] for r in range(4)] for unit in layout.units])
        old, new = outcomes[is_old].reshape(8, 2), outcomes[~is_old].reshape(8, 2)
        shifts.append(abs(new.sum() - old.sum()))
        crossings.append((old[:, :, None] != new[:, None, :]).sum())
    expected = [np.mean(np.array(values) >= values[0]) for values in (shifts, crossings)]
    assert expected[0] < 0.5
    assert permutation_p(shift_tables(outcomes, layout), True) == pytest.approx(expected[0])
    assert permutation_p(disagreement_tables(outcomes, layout), False) == pytest.approx(expected[1])


def test_tiny_tails_are_exact():
    layout = Layout(np.arange(9), np.full(9, 3), np.full(9, 3))
    tables = disagreement_tables(np.tile([1.0, 1, 1, -1, -1, -1], (9, 1)), layout)
    assert permutation_p(tables, False) == pytest.approx(0.1**9, rel=1e-4)


@pytest.mark.slow
def test_a_steady_judge_seldom_alarms_and_a_changed_one_is_caught():
    steady, uncorrected = alarm_rates(0.25, 0, 8, 60)
    assert steady <= 0.05 < uncorrected
    assert alarm_rates(0.25, 0.2, 2, 40)[0] >= 0.9
    assert alarm_rates(0.25, stated_limit(0.25), 1, 60)[0] >= 0.8


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("labelled", [True, False])
def test_llmbars_two_versions_are_drift(public_data, ask, labelled):
    folder = public_data / "llmbar"
    files = [folder / f"gpt-3.5-turbo-{version}.csv" for version in ("0301", "0613")]
    result = ask("drift", "compare", *files, *["--labels", folder / "gold.csv"] * labelled, code=1)
    assert (result["drifted"], result["changed"], result["compared"]) == (True, 140, 838)
    changes = {name: shift["change"] for name, shift in result["shifts"].items()}
    sizes = [changes[name]["estimate"] for name in ("consistency", "length_preference")]
    assert sizes == pytest.approx([0.081, 0.062], abs=0.001)
    assert changes["consistency"]["p"] == pytest.approx(0.002, abs=0.001)
    old, new = (pd.read_csv(path) for path in files)
    first = (new["winner"] == "first").astype(int) - (old["winner"] == "first")
    won = first.where(old["first"] == "output_2", -first)
    for name, change, known in (("slot_preference", first, 0.08), ("win_rate", won, 0.87)):
        by_task = change.groupby(old["task"]).mean().to_numpy()
        # The known figure is a t-test's. Ours is an exact test's, which is a little larger.
        assert stats.ttest_1samp(by_task, 0).pvalue == pytest.approx(known, abs=0.005)
        signs = np.random.default_rng(0).choice([-1, 1], (20_000, len(by_task)))
        resampled = np.mean(np.abs(signs @ by_task) >= abs(by_task.sum()))
        assert changes[name]["p"] == pytest.approx(resampled, abs=0.01)
    if labelled:
        assert result["accuracy_change"]["estimate"] == pytest.approx(-0.0811, abs=0.0001)


@pytest.mark.slow
def test_real_repeats_show_drift_between_versions_and_none_within_one(public_data, ask):
    old, new = (public_data / "repeats" / f"gpt-3.5-turbo-{v}.csv" for v in ("1106", "0125"))
    shift = ask("drift", "compare", old, new, code=1)["shifts"]["disagreement"]
    assert (shift["old"], shift["new"]) == pytest.approx((0.103, 0.126), abs=0.001)
    assert shift["change"]["p"] == pytest.approx(0.006, abs=0.01)
    for path, (one, other) in product((old, new), combinations((1, 2, 3), 2)):
        table = pd.read_csv(path)
        table.query(f"repeat == {one}").to_csv("one.csv")
        table.query(f"repeat == {other}").to_csv("other.csv")
        table.query(f"repeat != {one}").to_csv("rest.csv")
        result = ask("drift", "compare", "one.csv", "other.csv")
        assert result["drifted"] is None
        assert "neither repeats" in result["reasons"][0]
        assert ask("drift", "compare", "one.csv", "rest.csv")["drifted"] is False


@pytest.mark.slow
def test_a_check_sends_the_same_bytes_and_never_uses_the_cache(anchored, provider, ask):
    sent = sorted(json.dumps(asked.body) for asked in provider.calls_to())
    for number in (1, 2):
        provider.requests.clear()
        result = ask("drift", "check", anchored)
        assert sorted(json.dumps(asked.body) for asked in provider.calls_to()) == sent
        assert (result["drifted"], result["changed"], result["check"]) == (False, 0, number)
        assert result["alpha"] == 0.05 / (number * (number + 1))
    assert "It could miss a smaller change" in result["reasons"][0]
    assert len((anchored / "history.jsonl").read_text().splitlines()) == 3


def test_drift_exits_1_until_it_is_accepted(anchored, provider, ask, cli):
    assert "no check to accept" in cli("drift", "accept", anchored, code=2).stderr
    provider.models["judge"] = lambda asked: completion(reversed_judge(asked), model="judge-v2")
    result = ask("drift", "check", anchored, code=1)
    assert (result["changed"], result["moved"][0]["new"]) == (24, ["old"] * 3)
    assert "The model that answered changed from judge to judge-v2." in result["reasons"]
    assert "would change from better to worse" in result["reasons"][-1]
    cli("drift", "accept", anchored)
    assert ask("drift", "check", anchored)["check"] == 1


@pytest.mark.slow
def test_a_judge_that_only_became_harsher_has_drifted(anchored, provider, ask):
    provider.models["judge"] = lambda asked: verdict(*(quality(a) - 1 for a in asked.answers))
    result = ask("drift", "check", anchored, code=1)
    assert (result["changed"], result["shifts"]["score_level"]["change"]["estimate"]) == (0, -1)
    assert result["reasons"][-1] == "The study's verdict would not change."


@pytest.mark.slow
def test_a_replacement_is_tried_for_a_retired_judge(anchored, provider, ask, cli):
    provider.models = {"next": fair_judge}
    assert "does not exist" in cli("drift", "check", anchored, code=3).stderr
    result = ask("drift", "check", anchored, "--judge", "openai/next")
    assert (result["drifted"], result["check"]) == (False, 1)
    assert ask("drift", "accept", anchored, "--fresh")["judge"] == "openai/next"
    assert ask("drift", "check", anchored)["setup_changes"] == []


@pytest.mark.slow
def test_an_outage_is_no_drift_and_the_check_resumes(anchored, provider, ask, cli):
    provider.requests.clear()
    provider.models["judge"] = lambda asked: (
        fair_judge(asked) if len(provider.requests) <= 40 else error(402, "insufficient_quota")
    )
    cli("drift", "check", anchored, code=3)
    provider.models["judge"], before = fair_judge, len(provider.requests)
    assert ask("drift", "check", anchored)["drifted"] is False
    assert len(provider.requests) - before < 72 - 20


@pytest.mark.slow
def test_record_adds_repeats_takes_labelled_tasks_first_and_projects(project, provider, ask, cli):
    project.plant(old=[1] * 30, new=[2] * 30)
    cli("run", project.study(), "--out", "run")
    labels = [{"task": f"t{i}", "first": "new", "second": "old", "winner": "new"} for i in range(9)]
    project.rows("labels.jsonl", labels)
    recorded = ask(
        "drift", "record", "run", "--out", "d", "--anchors", 10, "--labels", "labels.jsonl"
    )
    assert (recorded["anchors"], recorded["labelled"], recorded["repeats"]) == (10, 9, 3)
    assert len(provider.calls_to()) == 60 + 10 * 2 * 2
    assert "already has a baseline" in cli("drift", "record", "run", "--out", "d", code=2).stderr
    provider.models["judge"] = reversed_judge
    result = ask("drift", "check", "d", code=1)
    assert result["accuracy_change"]["estimate"] == -1
    assert result["verdicts"][0]["study_verdict_now"] == "worse"


@pytest.mark.slow
def test_two_runs_are_compared_only_on_fresh_calls_about_the_same_text(project, tmp_path):
    first = judge.run_study(project.study(repeats=2)).folder
    cached = judge.run_study(project.study(repeats=2), out="cached").folder
    with pytest.raises(judge.InputError, match="share through the cache"):
        judge.drift.compare(first, cached)
    project.answers("new", ["Other quality=0", *(f"Reply {i} quality=2" for i in range(1, 8))])
    (tmp_path / "mine.yaml").write_text("scale: {0: bad, 3: good}\ncriteria: {helpfulness: Hm.}")
    study = project.study(repeats=2, rubric="mine.yaml", judge_settings={"temperature": 1})
    result = judge.drift.compare(first, judge.run_study(study).folder)
    assert (result.drifted, result.compared, result.changed) == (False, 14, 0)
    assert result.setup_changes == ["The rubric changed.", "The judge's temperature changed."]


def test_a_folder_without_anchors_is_refused_and_not_made(cli, tmp_path):
    assert "judge drift record" in cli("drift", "check", "nowhere", code=2).stderr
    assert not (tmp_path / "nowhere").exists()


@pytest.mark.slow
def test_a_providers_errors_are_no_part_of_a_baseline_or_a_check(project, provider, ask, cli):
    def down_for(*questions):
        return lambda a: (
            error(503, "Down") if any(q in a.text for q in questions) else fair_judge(a)
        )

    project.plant(old=[1] * 12, new=[2] * 12)
    provider.models["judge"] = down_for("Question 1?", "Question 2?")
    cli("run", project.study(repeats=2), "--out", "run")
    provider.models["judge"] = fair_judge
    cli("drift", "record", "run", "--out", "drift")
    provider.models["judge"] = down_for("Question 3?")
    result = ask("drift", "check", "drift")
    assert (result["drifted"], result["shifts"]["failures"]["old"]) == (False, 0)
    assert "Calls that the provider failed are left out: 4." in result["notes"]
    provider.models["judge"] = down_for("Question 3?", "Question 4?")
    assert "on 8 of 48 calls" in cli("drift", "check", "drift", code=3).stderr


@pytest.mark.slow
def test_a_judge_that_gives_no_verdict_is_drift_and_no_baseline(anchored, provider, ask, cli):
    provider.models["judge"] = lambda asked: "Hm."
    assert ask("drift", "check", anchored, code=1)["shifts"]["failures"]["new"] == 1
    assert "can be no baseline" in cli("drift", "accept", anchored, code=2).stderr

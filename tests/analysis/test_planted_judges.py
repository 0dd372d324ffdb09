"""Whole studies over loopback HTTP, against simulated judges whose truth is known."""

import json

import pytest
from loopback import completion, error, fair_judge, quality, verdict

import judge

OLD = [1, 1, 0, 2, 1, 1, 0, 2, 1, 1, 2, 0] * 2
NEW = [2, 3, 1, 2, 2, 1, 2, 3, 2, 0, 3, 2] * 2
PLANTED = (sum(NEW) - sum(OLD)) / len(OLD)


def test_a_planted_delta_is_recovered(project, provider, cli):
    project.plant(old=OLD, new=NEW)
    result = json.loads(cli("run", project.study(repeats=2), "--json").stdout)["comparisons"][0]
    assert (result["baseline"], result["candidate"], result["verdict"]) == ("old", "new", "better")
    assert result["delta"]["estimate"] == pytest.approx(PLANTED)
    assert 0 < result["delta"]["low"] < PLANTED < result["delta"]["high"]
    assert result["delta"]["n"] == 24
    assert result["scores"] == pytest.approx({"baseline": 1.0, "candidate": 23 / 12})
    assert result["win_rate"]["estimate"] == pytest.approx(10 / 12)
    assert result["preferences"] == {"candidate": 72, "baseline": 8, "tie": 16}
    assert result["position"]["consistency"] == 1
    assert result["noise"]["delta_by_repeat"] == pytest.approx([PLANTED, PLANTED])
    assert result["by_tag"]["even"]["delta"]["estimate"] == pytest.approx(7 / 6)
    assert len(provider.requests) == result["calls"]["ok"] == 24 * 2 * 2


@pytest.mark.slow
def test_swapping_the_arms_flips_the_sign(project):
    project.plant(old=OLD, new=NEW)
    forward = judge.run_study(project.study()).comparisons[0]
    project.plant(new=NEW, old=OLD)
    backward = judge.run_study(project.study()).comparisons[0]
    assert (forward.verdict, backward.verdict) == ("better", "worse")
    assert backward.delta.estimate == pytest.approx(-PLANTED)
    assert backward.delta.low == pytest.approx(-forward.delta.high)
    assert backward.delta.p == forward.delta.p


@pytest.mark.slow
def test_a_judge_that_always_picks_the_first_slot_is_inconclusive(project, provider):
    provider.models["judge"] = lambda asked: verdict(3, 1)
    project.plant(old=OLD * 3, new=NEW * 3)
    result = judge.run_study(project.study()).comparisons[0]
    assert -result.rule.margin < result.delta.low < result.delta.high < result.rule.margin
    assert result.verdict == "inconclusive"
    assert (result.position.first, result.position.consistency) == (144, 0)
    assert "no better than chance" in result.summary
    assert any(reason.startswith("Slot bias") for reason in result.reasons)


def test_a_slot_bonus_cancels(project, provider):
    provider.models["judge"] = lambda a: verdict(quality(a.answers[0]) + 1, quality(a.answers[1]))
    assert judge.run_study(project.study()).comparisons[0].delta.estimate == 1


def test_a_failed_order_removes_its_pair(project, provider):
    def fails_once(asked):
        return "no idea" if asked.answers[0] == "Reply 0 quality=3" else fair_judge(asked)

    provider.models["judge"] = fails_once
    project.plant(old=[3] + [1] * 6, new=[0] + [2] * 6)
    result = judge.run_study(project.study()).comparisons[0]
    assert (result.calls.ok, result.calls.failed) == (13, 1)
    assert (result.tasks.planned, result.tasks.scored) == (7, 6)
    assert result.delta.estimate == 1  # the other order's -3 has left too
    assert (result.verdict, result.survives_missing) == ("better", False)


@pytest.mark.slow
def test_losing_over_a_fifth_of_the_pairs_is_invalid(project, provider, cli):
    provider.models["judge"] = lambda a: "?" if a.answers[0][6] in "01" else fair_judge(a)
    output = cli("run", project.study(), "--json", code=3).stdout
    assert json.loads(output)["comparisons"][0]["verdict"] == "invalid"


@pytest.mark.slow
def test_rate_limits_cost_no_data(project, provider):
    def limited(asked):
        is_limited = len(provider.requests) % 3
        return error(429, "Slow down", retry_after="0") if is_limited else fair_judge(asked)

    provider.models["judge"] = limited
    report = judge.run_study(project.study(limits={"concurrency": 1}))
    assert (report.comparisons[0].calls.ok, report.comparisons[0].calls.failed) == (16, 0)
    assert report.run.usage["judging"].attempts == 48


@pytest.mark.slow
def test_a_contradictory_winner_is_kept_and_flagged(project, provider):
    provider.models["judge"] = lambda asked: verdict(*map(quality, asked.answers), winner="A")
    report = judge.run_study(project.study())
    assert report.comparisons[0].calls.model_dump() == {
        "ok": 16, "failed": 0, "not_made": 0, "contradictory": 8,
    }  # fmt: skip
    flags = [record["flags"] for record in project.records(report.folder, "verdicts")]
    assert flags.count(["contradiction"]) == 8


@pytest.mark.slow
def test_criteria_are_weighted_and_reported_apart(project, provider, tmp_path):
    (tmp_path / "mine.yaml").write_text(
        "scale: {0: bad, 3: good}\n"
        "criteria: {truth: {description: True., weight: 3}, model_config: Any name works.}"
    )

    def two_criteria(asked):
        a, b = ({"truth": quality(answer), "model_config": 2} for answer in asked.answers)
        return json.dumps({"reasoning": "", "a": a, "b": b, "winner": "tie"})

    provider.models["judge"] = two_criteria
    result = judge.run_study(project.study(rubric="mine.yaml")).comparisons[0]
    assert result.delta.estimate == 0.75
    deltas = {name: part.delta.estimate for name, part in result.by_criterion.items()}
    assert deltas == {"truth": 1, "model_config": 0}


@pytest.mark.slow
def test_groups_count_once(project):
    rows = [{"id": f"t{i}", "question": f"Q{i}", "group": i // 4} for i in range(8)]
    project.rows("tasks.jsonl", rows)
    result = judge.run_study(project.study()).comparisons[0]
    assert (result.tasks.scored, result.delta.n, result.verdict) == (8, 2, "inconclusive")


@pytest.mark.slow
def test_several_candidates_get_a_holm_correction(project):
    project.plant(old=[1] * 6, new=[3] * 6, same=[1] * 6)
    new, same = judge.run_study(project.study()).comparisons
    assert (new.delta.p, new.delta.p_holm) == (2 / 64, 4 / 64)
    assert (new.verdict, same.candidate) == ("inconclusive", "same")


@pytest.mark.slow
def test_self_judging_is_seen_through_the_served_name(project, provider):
    provider.models["judge"] = lambda a: completion(fair_judge(a), model="gpt-4o-2024-08-06")
    project.arms["old"]["author"] = "anthropic/claude-sonnet-5"
    project.arms["new"]["author"] = "azure/gpt-4o"
    assert judge.run_study(project.study()).comparisons[0].self_judging.risk == "same_model"

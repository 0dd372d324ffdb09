"""Labels must not help a bad candidate through, nor stop a good one."""

import numpy as np
import pytest

import judge
from judge.analysis.claims.gate import decided
from judge.study.claim import ClaimSpec


def rows(winners, arms=("old", "new"), **more):
    return [
        {"task": task, "first": arms[0], "second": arms[1], "winner": winner, **more}
        for task, winner in enumerate(winners)
    ]


def both_orders(winners, arms=("old", "new"), **more):
    return rows(winners, arms, **more) + rows(winners, arms[::-1], **more)


def outcome(judged, labelled, **claim):
    report = judge.analyze(both_orders(judged), labels=rows(labelled), baseline="old")
    report = decided(report, ClaimSpec(**claim)) if claim else report
    return report.comparisons[0].decision.action, report.claim and report.claim.status


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("labelled", [["tie"] * 60, ["new"] * 31 + ["old"] * 29])
def test_a_gain_that_only_the_judge_sees_is_not_adopted(labelled):
    assert outcome(["new"] * 100, labelled) == ("undecided", None)
    assert outcome(["new"] * 100, labelled, verdict="better") == ("undecided", "pending_evidence")
    assert outcome(["new"] * 100, labelled, min_tasks=5)[0] == "undecided"


def test_the_labels_must_reach_a_claimed_effect_where_the_judge_overrates():
    judged, labelled = ["new"] * 200, ["new", "new", "old"] * 50
    assert outcome(judged, labelled, min_effect=0.05) == ("adopt", "passed")
    assert outcome(judged, labelled, min_effect=0.3) == ("undecided", "pending_evidence")


@pytest.mark.slow
def test_no_loss_must_hold_by_the_labels_where_the_judge_overrates():
    judged = ["new", "tie"] * 100
    assert outcome(judged, ["tie"] * 100, verdict="not_worse") == ("adopt", "passed")
    assert outcome(judged, ["new", "old"] * 20, verdict="not_worse")[1] == "pending_evidence"


@pytest.mark.slow
def test_a_few_labels_that_fit_the_judge_take_nothing_away():
    judged = ["new", "new", "new", "old"] * 25
    assert outcome(judged, judged[:4], verdict="better") == ("adopt", "passed")


@pytest.mark.slow
@pytest.mark.parametrize(("step", "status"), [(1, "passed"), (2, "pending_evidence")])
def test_labels_of_chosen_tasks_clear_no_judge_of_its_own_writing(step, status):
    judged = ["old", "new"] * 100

    def with_texts(given):
        return [r | {f"answer_{s}": f"By {r[s]}." for s in ("first", "second")} for r in given]

    report = judge.analyze(
        with_texts(both_orders(judged, judge="gpt-5")),
        labels=with_texts(rows(judged)[: 60 * step : step]),
        authors={"old": "human", "new": "gpt-5"},
    )
    report = decided(report, ClaimSpec(no_unmeasured_self_judging=True))
    assert report.claim.status == status
    [check] = [check for check in report.comparisons[0].checks if check.name == "labels"]
    assert ("do not look like one" in check.finding) == (step == 2)


@pytest.mark.slow
def test_one_label_does_not_lift_what_other_judges_show():
    random, strengths = np.random.default_rng(0), {"old": 0, "new": 0, "weak": -2, "strong": 2}
    quality = {arm: random.gumbel(mean, 1, 150) for arm, mean in strengths.items()}
    verdicts = []
    for one, other in ((a, b) for a in strengths for b in strengths if a < b):
        for name, favour in (("gpt-5", 2), ("claude-opus-5", 0)):
            lead = quality[one] - quality[other] + favour * ((one == "new") - (other == "new"))
            verdicts += both_orders(np.where(lead > 0, one, other), (one, other), judge=name)
    authors = dict.fromkeys(strengths, "human") | {"new": "gpt-5"}
    options = {"baseline": "old", "candidate": "new", "judge": "gpt-5", "authors": authors}
    for labels in (None, rows(["new"])):
        [result] = judge.analyze(verdicts, labels=labels, **options).comparisons
        assert (result.verdict, result.decision.action) == ("better", "undecided")
        assert "favours its own writing" in result.decision.why


@pytest.mark.parametrize(("skipped", "status"), [(1, "passed"), (40, "pending_evidence")])
def test_skipping_the_bad_answers_passes_no_required_rate(skipped, status):
    grades = [{"task": task, "passed": False, "answer": "It is."} for task in range(200)]
    labels = [
        {"task": task, "passed": "yes" * (task >= skipped), "labelled_at": "2026-01-01T10:00:00Z"}
        for task in range(100)
    ]
    labels += [{"task": task, "passed": ""} for task in range(100, 200)]  # nobody got this far
    labels = [each | {"answer": "It is."} for each in labels]
    report = judge.grade(grades, labels=labels, require={"passed": 0.8})
    assert report.claim.status == status
    assert report.grades["system"]["passed"].labels.skipped == skipped

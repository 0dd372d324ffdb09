"""Claims on pass rates: a bad candidate is stopped, and a good one passes."""

from pathlib import Path

import pytest
from graders import ASK, GOOD, grader

import judge


@pytest.mark.slow
def test_a_candidate_that_the_judge_likes_and_a_check_does_not(project, ask):
    project.plant(old=[1] * 12, new=[3] * 12)
    checks = {"format": {"regex": "quality=1"}}
    [result] = ask("run", project.study(checks=checks))["comparisons"]
    assert (result["verdict"], result["decision"]["action"]) == ("better", "undecided")
    change = result["by_check"]["format"]
    assert (change["delta"]["estimate"], len(change["pass_to_fail"])) == (-1, 12)
    for claim in ({}, {"no_regression": "format"}, {"max_check_regression": {"format": 0.1}}):
        study = project.study(checks=checks, claim={"verdict": "better", **claim})
        assert ask("run", study, code=1)["comparisons"][0]["decision"]["action"] == "keep"


@pytest.mark.slow
@pytest.mark.parametrize("lost", [None, "empty", "declined", "left out", "erred", "cut"])
def test_what_was_lost_never_lifts_a_claim(project, provider, lost):
    project.plant(old=[2] * 50, new=[2] * 50)
    last = {"empty": [""], "declined": ["[declined]"], "left out": []}.get(
        lost, [f"quality=2 {lost} and so on and on" if lost else "quality=2"]
    )
    project.answers("new", [f"{n} quality=2" for n in range(46)] + last * 4)
    provider.models["judge"] = lambda asked: "?" if "erred" in asked.text else grader(asked)
    study = project.study(
        checks=ASK if lost in ("erred", "cut") else GOOD,
        pairwise=False,
        skip_unanswered=True,
        blind={"max_chars": 22 if lost == "cut" else None},
        claim={
            "min_pass_rate": {"good": 0.9},
            "no_regression": "good",
            "max_check_regression": {"good": 0.1},
        },
    )
    report = judge.run_study(study)
    assert report.grades["new"]["good"].pass_rate.low > 0.9
    statuses = [each.status for each in report.claim.requirements]
    assert statuses == ["pending_evidence" if lost else "passed"] * 3
    assert report.blocks_release == bool(lost)


def test_labels_keep_a_lenient_grader_from_passing_a_claim():
    grades = [{"task": n, "passed": True} for n in range(100)]
    assert judge.grade(grades, require={"passed": 0.9}).claim.status == "passed"
    labels = [{"task": n, "passed": n % 2} for n in range(30)]
    report = judge.grade(grades, labels=labels, require={"passed": 0.9})
    accuracy = report.grades["system"]["passed"].labels
    assert (accuracy.true_positive_rate.estimate, accuracy.true_negative_rate.estimate) == (1, 0)
    assert report.claim.status == "failed"
    with pytest.raises(judge.InputError, match="no label fits"):
        judge.grade(grades, labels=[{"task": 1, "arm": "other", "passed": 1}])


def test_labels_of_chosen_answers_correct_nothing():
    grades = [{"task": n, "passed": n < 50} for n in range(200)]
    report = judge.grade(grades, labels=grades[:50], require={"passed": 0.9})
    assert report.grades["system"]["passed"].corrected_pass_rate is None
    assert "no random sample" in report.claim.reasons[0]


def test_an_evasive_system_is_not_excused_into_passing():
    report = judge.grade(
        [f"Answer {n}" if n < 10 else "No comment" for n in range(20)],
        tasks=[f"Question {n}" for n in range(20)],
        checks={"true": lambda question, answer: answer != "No comment" or judge.Grade()},
        require={"true": 0.5},
    )
    assert report.grades["system"]["true"].pass_rate.low > 0.5
    assert report.claim.status == "pending_evidence"


def test_a_required_rate_never_overlooks_a_system():
    grades = [{"task": n, "arm": arm, "passed": arm == "b"} for arm in "ab" for n in range(40)]
    with pytest.raises(judge.InputError, match="Choose a --name"):
        judge.grade(grades, require={"passed": 0.9})
    gates = [judge.grade(grades, name=arm, require={"passed": 0.9}) for arm in "ab"]
    assert [each.claim.status for each in gates] == ["failed", "passed"]


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("require", [None, "better"])
def test_a_check_that_errs_on_the_candidate_keeps_it_from_being_adopted(require):
    report = judge.compare(
        ["old"] * 20,
        [f"new {n}" for n in range(20)],
        tasks=[f"Question {n}" for n in range(20)],
        judge=lambda question, a, b: "B" if a == "old" else "A",
        checks={"parses": lambda question, answer: answer in ("old", "new 0") or None},
        repeats=1,
        require=require,
    )
    [result] = report.comparisons
    assert (result.verdict, result.decision.action) == ("better", "undecided")
    assert report.blocks_release == bool(require)


@pytest.mark.slow
def test_compare_can_forbid_even_one_broken_answer(project, provider, ask):
    project.plant(old=[1] * 20, new=[3] * 20)
    project.answers("new", ["Broken quality=3", *(f"Reply {n} quality=3" for n in range(1, 20))])
    Path("checks.yaml").write_text("form: {regex: ^Reply}")
    command = ["compare", "old.jsonl", "new.jsonl", "--tasks", "tasks.jsonl", "--repeats", 1]
    command += ["--checks", "checks.yaml", "--require", "better"]
    command += provider.judge_flags()
    assert ask(*command)["claim"]["status"] == "passed"
    [result] = ask(*command, "--no-regression", "form", code=1)["comparisons"]
    assert (result["verdict"], result["decision"]["action"]) == ("better", "keep")


def excuses_the_bad(question, answer):
    return "Good" in answer or judge.Grade()


@pytest.mark.slow
def test_labels_catch_a_grader_that_excuses_the_bad_answers():
    def gate(labels):
        return judge.grade(
            [f"{'Good' if n % 6 else 'Bad'} {n}" for n in range(120)],
            tasks=[f"Question {n}" for n in range(120)],
            checks={"c": {"callable": f"{__name__}:excuses_the_bad", "may_not_apply": True}},
            labels=labels,
            require={"c": 0.9},
        )

    assert gate(None).claim.status == "passed"
    report = gate([{"task": n + 1, "passed": n % 6 > 0} for n in range(60)])
    result = report.grades["system"]["c"]
    assert result.corrected_pass_rate.estimate == pytest.approx(5 / 6)
    assert (result.labels.true_negative_rate.estimate, result.labels.answers) == (0, 60)
    assert report.claim.status == "pending_evidence"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cells", "flags", "obstacle"),
    [
        ({"answer": ""}, ["--require", "c=0.85"], "3 answers got no sure grade"),
        ({"answer": ""}, ["--require", "c=all"], "Get those answers again."),
        ({"finish_reason": "length"}, ["--require", "c=0.8"], "Raise max_tokens"),
        ({"reference": ""}, ["--require", "c=0.5"], "have no reference"),
        ({"answer": "no"}, ["--require", "c=0.8", "--labels", "l.jsonl"], "of other answers"),
        ({"answer": ""}, ["--require", "c=0.85", "--require", "never=0.5"], None),
        ({"answer": "no"}, ["--require", "c=0.8"], None),
    ],
)
def test_grading_opens_with_what_blocks_a_passing_rate(project, cli, cells, flags, obstacle):
    rows = [
        {"id": n, "question": f"Q {n}?", "answer": "yes", "reference": "yes"} for n in range(36)
    ]
    odd = 3 if cells == {"answer": ""} else 8  # more empty answers would stop the run
    project.rows("new.jsonl", [row | cells if row["id"] < odd else row for row in rows])
    project.rows("l.jsonl", [{"task": n, "check": "c", "passed": True} for n in range(36)])
    Path("c.yaml").write_text("c: {equals: reference}\nnever: {regex: zebra}")
    done = cli("grade", "new.jsonl", "--checks", "c.yaml", *flags, code=1)
    opening = " ".join(done.stdout.split()).partition("new passes")[0]
    assert (opening.startswith("Blocked: ") and obstacle in opening) if obstacle else not opening

"""Labels count on checks as on verdicts, and those of other answers can only stop a candidate."""

import random

import pytest

import judge
from judge.testing import assert_pass_rate

CHECK = {"c": {"regex": "Right"}}
TASKS = [f"Question {n}?" for n in range(80)]


def graded(word, labels):
    answers = [f"{word} {n}" for n in range(80)]
    return judge.grade(answers, tasks=TASKS, checks=CHECK, labels=labels, require={"c": 0.9})


def labels_of(passed, word=None):
    return [
        {"task": n + 1, "passed": passed} | ({"answer": f"{word} {n}"} if word else {})
        for n in range(70)
    ]


@pytest.mark.parametrize("word", [None, "Right"])
def test_labels_for_earlier_answers_do_not_lift_a_rate_of_nothing(word):
    report = graded("Wrong", labels_of(True, word))
    assert report.grades["system"]["c"].corrected_pass_rate.low > 0.9
    assert report.claim.status == "pending_evidence"
    assert "judge label" in report.claim.reasons[0]
    with pytest.raises(AssertionError, match="other answers"):
        assert_pass_rate(report, "c", 0.5)


def test_labels_that_hold_these_answers_do_lift_it():
    assert graded("Other words", labels_of(True, "Other  words")).claim.status == "passed"


def test_labels_with_no_hash_still_stop_a_claim_and_do_not_stop_a_good_one():
    assert graded("Right", labels_of(False)).claim.status == "failed"
    assert graded("Right", labels_of(True)).claim.status == "passed"


def test_labels_in_the_file_of_grades_are_of_its_answers(project):
    project.rows("grades.jsonl", ({"task": n, "passed": 0, "human": 1} for n in range(80)))
    columns = {"labels.passed": "human"}
    report = judge.grade(
        "grades.jsonl", labels="grades.jsonl", columns=columns, require={"passed": 0.9}
    )
    assert report.claim.status == "passed"


@pytest.mark.parametrize("has_texts", [False, True])
def test_only_labels_of_these_answers_clear_a_judge_that_guesses(has_texts):
    draw = random.Random(1)

    def row(n, first, second, winner):
        texts = {"answer_first": f"{first} on {n}", "answer_second": f"{second} on {n}"}
        return {"task": n, "first": first, "second": second, "winner": winner}, texts

    orders = ("old", "new"), ("new", "old")
    calls = [
        row(n, *order, "new" if draw.random() < 0.6 else "old")
        for n in range(300)
        for order in orders
    ]
    votes = [row(n, "old", "new", "new" if n % 5 else "old") for n in range(100)]
    labels = [vote | (texts if has_texts else {}) for vote, texts in votes]
    report = judge.analyze([call | texts for call, texts in calls], baseline="old", labels=labels)
    (result,) = report.comparisons
    assert result.verdict == "better"
    assert result.decision.blocked_by == (None if has_texts else "consistency")


@pytest.mark.parametrize(
    ("people_prefer", "new_from", "action"),
    [("new", 0, "adopt"), ("old", 0, "undecided"), ("old", 40, "undecided"), ("new", 40, "adopt")],
)
def test_labels_on_a_code_check_count_as_they_do_on_verdicts(people_prefer, new_from, action):
    """With `new_from` at 40, the two arms are labelled on different tasks."""
    old, new = ([f"{word} {n}" for n in range(80)] for word in ("Wrong", "Right"))
    run = judge.compare(old, new, names=["old", "new"], tasks=TASKS, checks=CHECK).folder
    labels = [
        {"task": n + 1, "arm": arm, "passed": arm == people_prefer}
        for arm, start in (("old", 0), ("new", new_from))
        for n in range(start, start + 40)
    ]
    (result,) = judge.analyze(run, labels=labels).comparisons
    assert (result.verdict, result.decision.action) == ("better", action)
    assert result.decision.blocked_by == (None if action == "adopt" else "overruled")

"""Only a check with `may_not_apply` can excuse an answer."""

import json

import pytest

import judge
from judge.testing import assert_pass_rate

KINDS = {
    "ask": {"ask": "Does it cite a source?"},
    "checklist": {"checklist": "items"},
    "callable": {"callable": f"{__name__}:own_check"},
}


def own_check(question, answer):
    return judge.Grade() if "evades" in answer else True


def grader(asked):
    reply = {"explanation": "simulated", "result": "yes"}
    first = reply | {"result": "does not apply"} if "evades" in asked.text else reply
    is_a_checklist = "item_1" in str(asked.body["messages"])
    return json.dumps({"item_1": first, "item_2": reply} if is_a_checklist else first)


def graded(project, check, evasions):
    project.provider.models["judge"] = grader
    tasks = ({"id": f"t{n}", "question": f"Question {n}?", "items": ["A", "B"]} for n in range(30))
    project.rows("tasks.jsonl", tasks)
    project.answers("new", ["It evades." if n < evasions else f"Reply {n}" for n in range(30)])
    model = None if "callable" in check else project.provider.model()
    return judge.grade("new.jsonl", tasks="tasks.jsonl", checks={"c": check}, judge=model)


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_an_evasion_that_the_grader_excuses_counts_against_a_claim(project, kind):
    report = graded(project, KINDS[kind], evasions=6)
    assert report.grades["new"]["c"].answers.ungraded == {"not answered": 6}
    with pytest.raises(AssertionError, match="not answered"):
        assert_pass_rate(report, "c", 0.8)
    assert "may_not_apply" in str(report.doubts)
    assert not any("does not apply" in str(asked.body) for asked in project.provider.requests)
    assert len(project.provider.calls_to()) == 30 * (kind != "callable")


@pytest.mark.slow
def test_a_system_that_evades_nothing_passes(project):
    assert_pass_rate(graded(project, KINDS["ask"], evasions=0), "c", 0.8)


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_a_check_that_may_not_apply_excuses_an_answer(project, kind):
    report = graded(project, KINDS[kind] | {"may_not_apply": True}, evasions=2)
    assert report.grades["new"]["c"].answers.excused == (0 if kind == "checklist" else 2)
    assert_pass_rate(report, "c", 0.8)
    assert all("does not apply" in str(asked.body) for asked in project.provider.calls_to())


def test_a_check_by_code_has_no_grader_to_excuse_anything(project):
    with pytest.raises(judge.InputError, match="'may_not_apply' does not apply to a check with"):
        graded(project, {"regex": "Reply", "may_not_apply": True}, evasions=0)

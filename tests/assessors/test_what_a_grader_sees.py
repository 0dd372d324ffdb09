"""The columns and the context that reach the model which grades a check."""

import json
import re
from pathlib import Path

import pytest
from loopback import fair_judge

import judge

YES = {"reasoning": "Simulated.", "result": "yes"}


@pytest.fixture(autouse=True)
def agreeable(provider):
    def reply(asked):
        if asked.answers:
            return fair_judge(asked)
        instructions = asked.body["messages"][0]["content"]
        if criteria := re.findall(r"^- (\w+)", instructions, re.M):
            return json.dumps({"reasoning": "Simulated.", "scores": dict.fromkeys(criteria, 3)})
        return json.dumps({"item_1": YES} if "checklist" in instructions else YES)

    provider.models["judge"] = reply


def write(project, arm, **columns):
    rows = ({"id": n, "question": f"Q{n}", "answer": f"{arm} {n} quality=2"} for n in range(3))
    project.rows(f"{arm}.jsonl", (row | columns for row in rows))
    return f"{arm}.jsonl"


def test_a_checklist_may_stand_in_the_file_of_answers(project, provider):
    file, checks = write(project, "bot", items=["Greets"]), {"list": {"checklist": "items"}}
    report = judge.grade(file, checks=checks, judge=provider.model())
    assert (report.grades["bot"]["list"].answers.passed, report.notes) == (3, [])


@pytest.mark.slow_after(3)
@pytest.mark.parametrize("tasks", [None, [{"id": n, "question": f"Q{n}"} for n in range(3)]])
@pytest.mark.parametrize(
    ("check", "seen"),
    [
        ("Is it right?", set()),
        ("Does the {{ answer }} follow from the {{ document }}?", {"DOCUMENT"}),
        ({"ask": "Is it supported?", "show": "context"}, {"PASSAGE"}),
        ({"rubric": "faithfulness", "threshold": 2}, {"PASSAGE"}),
        ({"rubric": "groundedness", "threshold": 2}, {"PASSAGE", "DOCUMENT"}),
    ],
)
def test_a_grader_sees_what_it_asks_for_and_the_rest_is_named(
    project, provider, tasks, check, seen
):
    file = write(project, "bot", context=["PASSAGE"], document="DOCUMENT")
    report = judge.grade(file, tasks=tasks, checks={"c": check}, judge=provider.model())
    sent = str(provider.calls_to()[0].body)
    assert sorted(re.findall("PASSAGE|DOCUMENT|{{", sent)) == sorted(seen)
    names = {"PASSAGE": "context", "DOCUMENT": "document"}
    unseen = ", ".join(name for text, name in names.items() if text not in seen)
    expected = [f"The grader did not see these columns: {unseen} in the answers of bot"] * bool(
        unseen
    )
    assert [note.partition(". ")[0] for note in report.notes] == expected


def test_each_arm_is_graded_on_its_own_cells_and_the_judge_of_pairs_sees_none(project, provider):
    files = [write(project, arm, context=[f"{arm}-P"], document=f"{arm}-D") for arm in ("a", "b")]
    checks = {"c": {"ask": "Is it supported?", "show": ["context", "document"]}}
    judge.compare(*files, checks=checks, judge=provider.model(), repeats=1, out="run")
    seen = {tuple(re.findall(r"\w-[PD]", asked.text)) for asked in provider.calls_to()}
    assert seen == {(), ("a-D", "a-P"), ("b-D", "b-P")}
    in_the_run = {asked.text for asked in provider.calls_to() if not asked.answers}
    provider.requests.clear()
    judge.drift.record("run", "anchors", check="c")
    assert {asked.text for asked in provider.calls_to()} == in_the_run


def test_a_missing_context_is_named(project, provider):
    checks = {"c": {"rubric": "faithfulness", "threshold": 2}}
    report = judge.grade(write(project, "bot"), checks=checks, judge=provider.model())
    assert report.notes == ["On c: the grader looks for a context, and bot gave none."]


@pytest.mark.parametrize(
    ("check", "message"),
    [
        ("Is it in {{ documnet }}?", "shows the column 'documnet'.*from: context, document"),
        ({"equals": "answer"}, "holds the very answers that are graded"),
        ({"regex": "a", "show": "document"}, "'show' does not apply"),
    ],
)
def test_a_wrong_column_is_refused_before_spending(project, provider, check, message):
    with pytest.raises(judge.InputError, match=message):
        judge.grade(write(project, "a", document="D"), checks={"c": check}, judge=provider.model())
    assert not provider.requests


def test_people_are_shown_what_the_grader_saw(project, provider, cli):
    file = write(project, "bot", context=["PASSAGE"], document="DOCUMENT")
    judge.grade(file, ask="In {{ context }} or {{ document }}?", judge=provider.model(), out="run")
    cli("label", "run")
    page = next(Path("run").glob("label*.html")).read_text()
    assert set(re.findall("PASSAGE|DOCUMENT", page)) == {"PASSAGE", "DOCUMENT"}

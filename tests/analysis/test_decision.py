"""One decision stands in the JSON, the terminal, the Markdown, the page and the exit code."""

import html
import json
from pathlib import Path

import pytest

import judge


@pytest.mark.slow_after(1)
@pytest.mark.parametrize(
    ("new", "claim", "action", "code"),
    [
        ([2] * 20, None, "adopt", 0),
        ([0] * 20, None, "keep", 0),
        ([0, 0, 2, 2] * 5, None, "undecided", 0),
        ([1] * 20, {"verdict": "not_worse"}, "either", 0),
        ([2] * 20, {"verdict": "better"}, "adopt", 0),
        ([2] * 20, {"min_effect": 2.5}, "keep", 1),
        ([2] * 20, {"verdict": "better", "min_tasks": 50}, "undecided", 1),
        ([2] * 20, {"verdict": "better", "frozen": True}, "undecided", 1),
    ],
)
def test_every_view_gives_the_one_decision(project, cli, new, claim, action, code):
    project.plant(old=[1] * 20, new=new)
    printed = cli("run", project.study(claim=claim), "--out", "run", code=code).stdout
    decision = json.loads(Path("run/report.json").read_text())["comparisons"][0]["decision"]
    assert (decision["action"], decision.get("claim_passed")) == (action, claim and not code)
    page = html.unescape(Path("run/report.html").read_text())
    assert f'class="verdict {action}"' in page
    for view in (printed, page, Path("run/report.md").read_text().replace("\\", "")):
        assert decision["why"] in " ".join(view.split())


@pytest.mark.slow
@pytest.mark.parametrize(("for_old", "action"), [(30, "keep"), (17, "undecided"), (0, "adopt")])
def test_human_labels_that_point_the_other_way_overrule_the_judge(project, for_old, action):
    project.plant(old=[1] * 30, new=[2] * 30)
    folder = judge.run_study(project.study(claim={"verdict": "better"})).folder
    winners = ["old"] * for_old + ["new"] * (30 - for_old)
    labels = (
        {"task": f"t{i}", "first": "old", "second": "new", "winner": winner}
        for i, winner in enumerate(winners)
    )
    project.rows("labels.jsonl", labels)
    report = judge.analyze(folder, labels="labels.jsonl")
    assert report.comparisons[0].decision.action == action
    assert (report.claim.status == "passed") == (action == "adopt")


@pytest.mark.slow
def test_each_candidate_has_its_own_decision_and_a_part_of_a_claimed_run_has_none(project):
    project.plant(old=[1] * 30, good=[3] * 30, bad=[0] * 30)
    report = judge.run_study(project.study(claim={"verdict": "better"}))
    assert [each.decision.action for each in report.comparisons] == ["adopt", "keep"]
    part = judge.analyze(report.folder, tag="odd", baseline="old", candidate="good")
    assert part.comparisons[0].decision.action == "undecided"

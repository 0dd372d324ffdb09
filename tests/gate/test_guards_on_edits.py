"""The gates that an edit meets in a pull request: --fail-on worse, not-worse and CHECK=all."""

import json
import re
from functools import partial
from pathlib import Path

import pytest
from loopback import error, fair_judge
from two_arms import compared, files


@pytest.fixture
def compare(provider, cli):
    return partial(compared, provider, cli)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("new", "code", "said"),
    [
        ([2] * 30, 0, "which it has not shown"),
        ([1, 2, 3] * 10, 0, "could miss a win rate as low as"),
        ([3] * 30, 0, "any loss overall is ruled out"),
        ([1] * 12 + [2] * 18, 1, "A loss is shown"),
        ([{"answer": "[declined]"}] * 6 + [2] * 24, 1, "Blocked: An arm declined 6 of 30"),
    ],
)
def test_fail_on_worse_stops_a_loss_and_says_what_it_could_miss(project, compare, new, code, said):
    files(project, [2] * 30, new)
    assert said in compare("--fail-on", "worse", code=code)[0]


@pytest.mark.slow
def test_a_loss_on_every_task_is_not_told_as_a_loss_on_a_tag(project, compare):
    files(project, [2] * 30, [1] * 30, lambda n: [f"topic{n % 2}"])
    printed, _ = compare("--fail-on", "worse", code=1)
    assert printed.startswith("new is worse than old")
    assert "topic0" not in printed


@pytest.mark.slow
@pytest.mark.parametrize(("wrong", "code"), [(1, 0), (10, 1)])
def test_fail_on_worse_needs_no_judge_where_code_checks(project, cli, wrong, code):
    files(project, [2] * 30, [1] * wrong + [2] * (30 - wrong))
    Path("checks.yaml").write_text("good: {regex: quality=2}")
    flags = "--tasks", "tasks.jsonl", "--checks", "checks.yaml", "--fail-on", "worse"
    printed = cli("compare", "old.jsonl", "new.jsonl", *flags, code=code).stdout
    assert ("leave room for a fall" in printed) == (not code)


@pytest.mark.parametrize(
    ("last", "code", "said"),
    [
        (2, 0, "all 20 do"),
        (1, 1, "1 of 20 answers did not: t19"),
        ({"answer": ""}, 1, "no sure grade"),
        ({"answer": "quality=2", "finish_reason": "length"}, 1, "no sure grade"),
    ],
)
def test_a_golden_set_passes_only_if_every_task_does(project, ask, last, code, said):
    files(project, [2] * 20, [2] * 19 + [last])
    Path("checks.yaml").write_text(json.dumps({"good": {"regex": "quality=2"}}))
    flags = "--tasks", "tasks.jsonl", "--checks", "checks.yaml", "--require", "good=all"
    assert said in ask("grade", "new.jsonl", *flags, code=code)["claim"]["reasons"][0]


@pytest.mark.slow
@pytest.mark.parametrize(("failing", "code"), [(7, 0), (15, 1)])
def test_failures_stop_fail_on_worse_only_if_they_could_hide_a_large_loss(
    project, provider, compare, failing, code
):
    provider.models["judge"] = lambda a: (
        error(400, "No.") if "quality=0" in a.text else fair_judge(a)
    )
    files(project, [2] * 100, [0] * failing + [2] * (100 - failing))
    printed, _ = compare("--fail-on", "worse", code=code)
    assert ("Blocked: 15 of 100 pairs were lost" if code else "a loss of 0.3") in printed


@pytest.mark.slow
def test_an_equal_candidate_on_few_tasks_is_told_how_many_it_needs(project, compare):
    files(project, [2] * 24, [1, 2, 3] * 8)
    why = compare("--require", "not-worse", code=1)[1].decision.why
    assert re.search(r"too few tasks to show it: an equally good candidate needs about \d\d\.", why)
    assert "worse" not in why


@pytest.mark.slow
def test_a_check_that_falls_on_one_tag_blocks_though_it_rises_overall(project, cli):
    old, new = [2] * 10 + [1] * 40, [1] * 10 + [2] * 40
    files(project, old, new, lambda n: ["billing" if n < 10 else "other"])
    Path("checks.yaml").write_text("good: {regex: quality=2}")
    arguments = "old.jsonl", "new.jsonl", "--tasks", "tasks.jsonl", "--checks", "checks.yaml"
    printed = cli("compare", *arguments, "--fail-on", "worse", code=1).stdout
    assert printed.startswith("Blocked: new is worse on the tag 'billing', where its pass rate")
    assert cli("compare", *arguments).stdout.startswith("Blocked: ")

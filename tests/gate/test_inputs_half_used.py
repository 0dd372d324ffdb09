"""A gate does not pass on the part of its input that happened to be read or sent."""

import shutil
from pathlib import Path

import pytest
from batch_server import BatchServer
from loopback import error

import judge
from judge.testing import assert_pass_rate
from synthesis.llm.batches import queue


def test_a_path_to_the_reference_must_match_in_every_row(project, cli):
    rows = [
        {"question": f"Question {n}?", "answer": "yes"}
        | ({"gold": {"text": "yes"}} if n % 2 else {"gold": {"value": "no"}})
        for n in range(100)
    ]
    project.rows("bot.jsonl", rows)
    Path("checks.yaml").write_text("exact: {equals: reference}")

    def gate(path, code):
        flags = "--checks", "checks.yaml", "--require", "exact=0.9"
        return cli("grade", "bot.jsonl", *flags, "--column", f"reference={path}", code=code).output

    said = " ".join(gate("gold.text", code=2).split())
    assert "line 1" in said
    assert "'reference=gold.text || OTHER'" in said
    assert """'reference=gold.text || `""`'""" in said
    gate("gold.text || gold.value", code=1)
    assert "have no reference" in " ".join(gate('gold.text || `""`', code=1).split())


@pytest.mark.parametrize(
    ("every", "tag", "passes"), [(2, "facts", False), (2, "chat", True), (10, "facts", True)]
)
@pytest.mark.parametrize("least", [0.9, "all"])
def test_many_empty_references_need_a_tag_of_their_own(every, tag, passes, least):
    tasks = [
        {"question": f"Question {n}?"}
        | ({"reference": "yes", "tags": "facts"} if n % every else {"tags": tag})
        for n in range(100)
    ]
    checks = {"c": {"equals": "reference"}}
    report = judge.grade(["yes"] * 100, tasks=tasks, checks=checks, require={"c": least})
    assert report.blocks_release is not passes


def test_a_trial_of_one_task_takes_the_executor_that_was_asked_for(project, cli, monkeypatch):
    monkeypatch.setattr(queue, "POLL_EVERY_S", 0)
    server = BatchServer(project.provider)
    study = project.study()
    cli("run", study, "--task", "t1", "--executor", "batch", "--wait")
    assert (list(map(len, server.batches)), project.provider.calls_to()) == ([2], [])


@pytest.mark.slow
@pytest.mark.parametrize(("temperatures", "blocked"), [((0.2, 0.9), True), ((0.2, 0.2), False)])
def test_a_setting_that_was_not_sent_blocks_unless_both_arms_share_it(
    project, temperatures, blocked
):
    project.provider.models["writer"] = lambda asked: (
        error(400, "No temperature") if "temperature" in asked.body else asked.text
    )
    project.arms = {
        f"arm{n}": {
            "model": project.provider.model("writer", temperature=temperature),
            "prompt": f"{{{{ question }}}} quality={n + 1}",
        }
        for n, temperature in enumerate(temperatures)
    }
    (result,) = judge.run_study(project.study(claim={"verdict": "better"})).comparisons
    assert result.decision.blocked_by == ("unsent_settings" if blocked else None)
    assert result.decision.claim_passed is not blocked


def test_grades_that_were_stored_under_earlier_rules_pass_no_new_claim(cli):
    shutil.copytree(Path(__file__).parents[1] / "released_4467bac" / "graded", "run")
    said = cli("grade", "run", "--require", "mentions=0.1", code=1).output
    assert "earlier rules" in said
    with pytest.raises(AssertionError, match="earlier rules"):
        assert_pass_rate("run", "mentions", 0.1)

"""Two arms that are the same request to the same model cost nothing."""

from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

import judge
from judge.testing import assert_better, assert_not_worse

PROMPT = "Answer: {{ question }}\n"
NO_KEY = "--tasks", "tasks.jsonl", "--model", "openai/writer", "--judge", "anthropic/judge"


@pytest.fixture(autouse=True)
def prompts(project, provider):
    provider.models["writer"] = lambda asked: f"{asked.text} quality=1"
    Path("old.txt").write_text(PROMPT)
    Path("new.txt").write_text("{# Only a comment is new. #}Answer: {{question}}\r\n")


@pytest.mark.parametrize(
    ("flags", "code", "status"),
    [
        ("", 0, None),
        ("--require not-worse", 0, "passed"),
        ("--fail-on worse --stop-early", 0, "passed"),
        ("--checks checks.yaml --no-regression any", 0, "passed"),
        ("--require better", 1, "failed"),
        ("--require better --fail-on worse", 1, "failed"),
    ],
)
def test_the_gate_is_settled_with_no_call_and_no_key(ask, flags, code, status):
    Path("checks.yaml").write_text("any: {regex: .}")
    given = *NO_KEY, *flags.split(), "--out", "out", "--junit", "out.xml"
    report = ask("compare", "old.txt", "new.txt", *given, code=code)
    (result,) = report["comparisons"]
    assert (report["unchanged"], report["claim"] and report["claim"]["status"]) == (True, status)
    assert (result["verdict"], result["delta"], result["win_rate"]) == ("equivalent", None, None)
    assert "same request" in result["unknown"]["delta"]
    assert (report["run"]["usage"], report["run"]["spent_usd"]) == ({}, 0)
    assert "same request" in Path("out/report.html").read_text()
    cases = ElementTree.parse("out.xml").findall(".//testcase")
    assert cases
    assert any(case.find("failure") is not None for case in cases) == bool(code)
    assert ask("report", "out", code=code) == report


def test_it_says_so_and_other_commands_open_its_folder(cli):
    output = cli("compare", "old.txt", "new.txt", *NO_KEY, "--out", "out").stdout
    assert output.startswith("Unchanged: new and old are the same request")
    assert "same request" in cli("report", "out", "--verbose").stdout
    assert "equivalent" in cli("history").stdout
    for command in ("rank", "audit", "label", "explain"):
        cli(command, "out", code=2)
    cli("run", "out", "--judge", "openai/judge", code=2)


def test_the_pytest_helpers_agree():
    given = {"tasks": "tasks.jsonl", "model": "openai/writer", "judge": "anthropic/judge"}
    report = judge.compare("old.txt", "new.txt", **given)
    assert_not_worse(report)
    assert_not_worse(report.folder, margin=0.1)
    assert len(report.to_dataframe()) == 8
    with pytest.raises(AssertionError, match="same request"):
        assert_better(report)


def test_one_file_twice_is_unchanged_under_a_gate(ask):
    assert ask("compare", "old.txt", "old.txt", *NO_KEY, "--require", "not-worse")["unchanged"]


@pytest.mark.slow
def test_a_difference_on_one_task_is_a_change_in_the_same_folder_too(ask, provider):
    flags = "--tasks", "tasks.jsonl", "--model", "openai/writer", *provider.judge_flags()
    flags += "--repeats", 1, "--out", "out"
    assert ask("compare", "old.txt", "new.txt", *flags)["unchanged"]
    assert not provider.requests
    Path("new.txt").write_text("Answer{{ ' well' if id == 't7' }}: {{ question }}")
    assert "unchanged" not in ask("compare", "old.txt", "new.txt", *flags)
    assert len(provider.calls_to("writer")) == 16


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "claim", "is_unchanged"),
    [
        ({}, {"verdict": "not_worse"}, True),
        ({"temperature": 1.5}, {"verdict": "not_worse"}, False),
        ({}, {"max_measures": {"tokens": 5}}, False),
    ],
)
def test_a_study_from_git_is_skipped_unless_it_needs_answers(
    repo, provider, settings, claim, is_unchanged
):
    repo.commit("Start", {"prompt.txt": PROMPT})
    arms = {
        "old": {"model": provider.model("writer"), "prompt": "HEAD:prompt.txt"},
        "new": {"model": provider.model("writer", **settings), "prompt": "prompt.txt"},
    }
    judges = {"models": [provider.model()], "repeats": 1}
    study = {"tasks": "../tasks.jsonl", "arms": arms, "judge": judges, "claim": claim}
    (repo.folder / "study.yaml").write_text(yaml.safe_dump(study, sort_keys=False))
    assert judge.run_study(repo.folder).unchanged == is_unchanged
    assert bool(provider.requests) != is_unchanged

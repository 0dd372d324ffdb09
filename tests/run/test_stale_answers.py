"""A system's answers are reused only where it cannot have changed unseen."""

import json
import shutil
import sys
from pathlib import Path

import pytest

import judge

BOT = (
    "import os, sys\nopen('log', 'a').write('x')\nprint(input(), 'quality=' + os.environ['LEVEL'])"
)


@pytest.fixture(autouse=True)
def bot(project, monkeypatch):
    Path("bot.py").write_text(BOT)
    monkeypatch.setenv("LEVEL", "3")
    project.arms["new"] = {"command": [sys.executable, "-m", "bot"]}


def delta(report):
    return report.comparisons[0].delta.estimate


def asked():
    return len(Path("log").read_text())


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("out", [None, "run"])
def test_a_redeployed_system_is_asked_again(project, monkeypatch, out):
    first = judge.run_study(project.study(), out=out)
    monkeypatch.setenv("LEVEL", "0")
    second = judge.run_study(project.study(), out=out)
    assert (delta(first), delta(second), second.run.arms["new"].reused) == (2, -1, 0)
    assert (first.folder == second.folder) == bool(out)
    assert delta(judge.analyze(Path("run/earlier/1") if out else first.folder)) == 2
    assert judge.analyze(second.folder) == second


@pytest.mark.slow
@pytest.mark.parametrize("out", [None, "run"])
def test_unchanged_answers_cost_no_judge_call_even_without_the_cache(project, provider, out):
    for _ in range(3):
        report = judge.run_study(project.study(), out=out)
        shutil.rmtree("cache")
    assert (asked(), len(provider.requests), report.run.usage["judging"].cached) == (24, 17, 16)


@pytest.mark.slow
@pytest.mark.parametrize("out", [None, "elsewhere"])
def test_a_declared_version_reuses_answers_and_says_from_when(project, cli, monkeypatch, out):
    project.arms["new"]["version"] = 1
    first = judge.run_study(project.study())
    monkeypatch.setenv("LEVEL", "0")
    again = judge.run_study(project.study(), out=out)
    arm = again.run.arms["new"]
    assert (first.run.arms["new"].reused, arm.reused, asked(), delta(again)) == (0, 8, 8, 2)
    assert f"8 of 8 answers of new were reused, the oldest from {arm.reused_from}" in (
        cli("report", again.folder, "--verbose").stdout
    )
    project.arms["new"]["version"] = 2
    assert delta(judge.run_study(project.study())) == -1


def interrupt(project, **settings):
    with pytest.raises(judge.RunAborted) as aborted:
        judge.run_study(project.study(limits={"max_calls": 5}, **settings))
    return aborted.value.folder


def test_an_unfinished_run_resumes_with_its_answers_and_warns(project):
    folder = interrupt(project)
    report = judge.run_study(project.study())
    assert (report.folder, asked(), report.run.arms["new"].reused) == (folder, 8, 8)
    assert "8 of 8 answers of new were reused" in " ".join(report.comparisons[0].reasons)


@pytest.mark.slow
def test_a_run_resumed_days_later_passes_no_claim_until_it_asks_again(project):
    claim = {"verdict": "better"}
    file = interrupt(project, claim=claim) / "answers.jsonl"
    aged = [r | {"at": r["at"] - 3 * 86_400} for r in project.records(file.parent, "answers")]
    file.write_text("".join(json.dumps(record) + "\n" for record in aged))
    resumed = judge.run_study(project.study(claim=claim))
    assert (resumed.claim.status, resumed.comparisons[0].damage.kinds) == (
        "pending_evidence",
        {"stale": 8},
    )
    assert judge.run_study(project.study(claim=claim)).claim.status == "passed"


@pytest.mark.slow
def test_trying_one_task_leaves_no_stale_answer_behind(project, monkeypatch):
    for level in "321":
        monkeypatch.setenv("LEVEL", level)
        assert judge.run_task(project.study(), "t0").answers[1].answer.endswith(level)
    monkeypatch.setenv("LEVEL", "0")
    assert delta(judge.run_study(project.study())) == -1


@pytest.mark.slow
def test_a_function_that_is_redefined_in_a_notebook_gives_new_answers(project, monkeypatch):
    project.arms["new"] = {"callable": "__main__:answer"}
    for level in (3, 0):
        redefined = f"quality={level} {{}}".format
        monkeypatch.setattr(
            sys.modules["__main__"], "answer", lambda q, f=redefined: f(q), raising=False
        )
        assert delta(judge.run_study(project.study())) == level - 1

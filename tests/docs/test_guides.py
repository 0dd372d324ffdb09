"""The guides' commands, as they are written, against simulated providers."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest
from loopback import verdict
from repository import ROOT, blocks
from services import Bot

import judge
from judge.readers.verdicts.formats.common import VERDICTS


@pytest.fixture(autouse=True)
def hosted_models(provider, monkeypatch):
    def likes_steps(asked):
        if "<answer>" in asked.text:  # a check on one answer
            return '{"reasoning": "Simulated.", "result": "yes"}'
        criteria = re.findall(r"^- (\w+)", str(asked.body.get("system", [{}])[0].get("text")), re.M)
        return verdict(*(1 + ("steps" in answer) for answer in asked.answers), criteria=criteria)

    provider.models = {
        "gpt-5.4-mini": lambda asked: f"A simulated answer to: {asked.text}",
        "claude-sonnet-5": likes_steps,
        "gpt-5.2": lambda asked: f"Simulated steps for: {asked.text}",
        "claude-opus-5": likes_steps,
    }
    for name in ("OPENAI", "ANTHROPIC"):
        monkeypatch.setenv(f"{name}_API_KEY", "not-a-real-key")
        monkeypatch.setenv(f"{name}_BASE_URL", provider.url)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("guide", "expected"),
    [
        ("first-study.md", "stepwise is better than terse"),
        ("ab-tests.md", "The noise floor is"),
        ("drift.md", "No drift was found"),
    ],
)
def test_a_guides_commands_run(cli, guide, expected):
    shutil.copytree(ROOT / "tasks" / "example", ".", dirs_exist_ok=True)
    if guide == "first-study.md":
        cli("init", "support")
    commands = [shlex.split(line) for line in blocks(f"guides/{guide}")["sh"].splitlines()]
    assert {command[0] for command in commands} == {"judge"}
    assert expected in "".join(cli(*command[1:]).stdout for command in commands)


@pytest.mark.slow
def test_the_guide_to_agents_rag_and_services_runs(cli, monkeypatch):
    def reply(body):
        sources = [{"text": "A passage."}]
        return {"data": {"text": "Hello", "sources": sources}} if "message" in body else "Hello"

    monkeypatch.setenv("BOT_TOKEN", "not-a-real-token")
    bots, commands = [Bot(reply), Bot(reply)], blocks("guides/systems.md")["sh"]
    study = Path("services.yaml").read_text()
    for port, bot in zip((8000, 8001), bots, strict=True):
        study, commands = (
            t.replace(f"http://localhost:{port}", bot.url) for t in (study, commands)
        )
    Path("services.yaml").write_text(study)
    agents, rag, *services = (cli(*shlex.split(line)[1:]).stdout for line in commands.splitlines())
    assert "System: dollars an answer" in agents
    assert "Context: recall" in rag
    assert ["2 tasks" in printed for printed in services] == [True, True]
    assert {"message": "When is support open?", "customer": {"plan": "premium"}} in [
        asked.body for asked in bots[0].requests
    ]
    for bot in bots:
        bot.close()


def test_the_guides_pytest_gate_does_not_pass_on_four_tasks(repo, monkeypatch, assert_not_worse):
    monkeypatch.chdir(repo.folder)
    found = blocks("guides/pull-requests.md")
    repo.git("switch", "--create", "main")
    repo.commit("Begin", {"prompt.txt": "Be brief."})
    Path("prompt.txt").write_text("Be kind: {{ question }}")
    exec(found["python"].replace("gpt-5.2-2025-12-11", "gpt-5.4-mini"), names := {})
    with pytest.raises(AssertionError, match="pending_evidence"):
        names["test_the_new_prompt_is_no_worse"](assert_not_worse)


@pytest.mark.slow
def test_the_guides_own_judge_and_grader_run(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(tmp_path)
    code = blocks("guides/python.md")["python"]
    assert "\nassert " in code
    exec(code, {"__name__": "guide"})


def test_the_guides_reader_takes_one_file_and_one_line(request):
    blocks("guides/python.md")
    runpy.run_path("judge/readers/verdicts/formats/side_by_side.py")
    request.addfinalizer(VERDICTS.pop)
    assert judge.analyze("reviews.csv").comparisons[0].win_rate.estimate == 0.75

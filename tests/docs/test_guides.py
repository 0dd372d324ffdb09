"""The guides' commands, as they are written, against simulated providers."""

import re
import runpy
import shlex
from pathlib import Path

import pytest
from loopback import verdict
from repository import blocks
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
        ("rag.md", "Context: recall"),
        ("agents.md", "System: dollars an answer"),
    ],
)
def test_a_guides_commands_run(cli, guide, expected):
    commands = [shlex.split(line) for line in blocks(f"guides/{guide}")["sh"].splitlines()]
    assert {command[0] for command in commands} == {"judge"}
    assert expected in "".join(cli(*command[1:]).stdout for command in commands)


@pytest.mark.slow
def test_the_services_guide_runs(cli, monkeypatch):
    def reply(body):
        sources = [{"text": "A passage."}]
        return {"data": {"text": "Hello", "sources": sources}} if "message" in body else "Hello"

    monkeypatch.setenv("BOT_TOKEN", "not-a-real-token")
    bots, commands = [Bot(reply), Bot(reply)], blocks("guides/services.md")["sh"]
    study = Path("study.yaml").read_text()
    for port, bot in zip((8000, 8001), bots, strict=True):
        study, commands = (
            t.replace(f"http://localhost:{port}", bot.url) for t in (study, commands)
        )
    Path("study.yaml").write_text(study)
    for line in commands.splitlines():
        assert "2 tasks" in cli(*shlex.split(line)[1:]).stdout
    assert {"message": "When is support open?", "customer": {"plan": "premium"}} in [
        asked.body for asked in bots[0].requests
    ]
    for bot in bots:
        bot.close()


def test_the_guides_gates_do_not_pass_on_two_tasks(cli, assert_not_worse):
    found = blocks("guides/ab-tests.md")
    first = shlex.split(found["sh"].splitlines()[0])[1:]
    cli(*first, "--require", "not-worse", "--out", "ab", code=1)
    assert "Claim: pending_evidence" in Path("ab/report.md").read_text()
    exec(found["python"], names := {})
    with pytest.raises(AssertionError, match="pending_evidence"):
        names["test_the_new_prompt_is_no_worse"](assert_not_worse)


@pytest.mark.slow
@pytest.mark.parametrize("guide", ["notebooks.md", "extending.md"])
def test_a_guides_python_runs(guide, monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(tmp_path)
    code = blocks(f"guides/{guide}")["python"]
    assert "\nassert " in code
    exec(code, {"__name__": "guide"})


def test_the_guides_reader_takes_one_file_and_one_line(request):
    blocks("guides/extending.md")
    runpy.run_path("judge/readers/verdicts/formats/side_by_side.py")
    request.addfinalizer(VERDICTS.pop)
    assert judge.analyze("reviews.csv").comparisons[0].win_rate.estimate == 0.75

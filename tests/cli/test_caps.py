"""Every command and function that can spend takes both caps, and keeps to them."""

import inspect

import pytest
import typer

import judge
from judge.cli.main import app

# A command that is not listed here must take --max-cost and --max-calls.
NEVER_CALL_A_MODEL = {
    *("init", "freeze", "plan", "schema", "history", "report", "rank", "label", "collect"),
    *("retrieval", "drift compare"),
}
PRICE = {"price": {"input": 1, "output": 1}}


def commands(group=None, path=()):
    group = group or typer.main.get_command(app)
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, (*path, name))
        else:
            yield " ".join([*path, name]), {flag for each in command.params for flag in each.opts}


def test_every_command_takes_both_caps_unless_it_never_calls_a_model():
    uncapped = {name for name, flags in commands() if not {"--max-cost", "--max-calls"} <= flags}
    assert uncapped == NEVER_CALL_A_MODEL


def test_every_function_that_reports_on_calls_takes_both_caps():
    public = [getattr(judge, name) for name in judge.__all__]
    public += [getattr(judge.drift, name) for name in judge.drift.__all__]
    keywords = [set(inspect.signature(f).parameters) for f in public if inspect.isfunction(f)]
    calling = [each for each in keywords if "on_progress" in each]
    assert len(calling) >= 15
    assert all({"max_cost", "max_calls"} <= each for each in calling)


@pytest.fixture
def spender(project, provider, cli, request):
    """A command line that needs more than three calls, after whatever it needs first."""
    words = request.param.replace("FLAGS", " ".join(provider.judge_flags())).split()
    project.plant(old=[1] * 3, new=[2] * 3)
    project.study(2, PRICE)
    if words[0] == "drift":
        cli("run", "study.yaml", "--out", "run")
    if words[0] == "drift" and words[1] != "record":
        cli("drift", "record", "run", "--out", "anchors")
    if words[0] == "grade":
        provider.models["judge"] = lambda asked: '{"explanation": "Simulated.", "result": "yes"}'
        project.plant(old=[1] * 5)
    provider.requests.clear()
    return words


FROM_A_STUDY = [
    "run study.yaml",
    "run study.yaml --task t0",
    "audit study.yaml",
    "drift record run --out anchors --repeats 3",
    "drift check anchors",
    "drift accept anchors --fresh",
]
FROM_FLAGS = [
    "compare old.jsonl new.jsonl --tasks tasks.jsonl FLAGS",
    "pick old.jsonl new.jsonl --tasks tasks.jsonl FLAGS",
    "grade old.jsonl --tasks tasks.jsonl --ask Polite? FLAGS",
]


@pytest.mark.slow
@pytest.mark.parametrize("spender", FROM_A_STUDY + FROM_FLAGS, indirect=True)
def test_a_command_stops_at_its_cap_on_calls_and_goes_on_without_it(spender, provider, cli):
    assert "or --max-calls" in cli(*spender, "--max-calls", 3, code=3).output
    assert len(provider.requests) == 3
    cli(*spender)
    assert len(provider.requests) > 3


@pytest.mark.slow
@pytest.mark.parametrize("spender", FROM_A_STUDY, indirect=True)
def test_a_cap_of_no_dollars_lets_no_call_out(spender, provider, cli):
    assert "or --max-cost" in cli(*spender, "--max-cost", 0, code=3).output
    assert not provider.requests


@pytest.mark.parametrize("spender", FROM_FLAGS, indirect=True)
@pytest.mark.parametrize(
    ("cap", "message"),
    [("1", "price of openai/judge is not known"), ("-1", "from 0 up"), ("nan", "from 0 up")],
)
def test_a_cap_on_cost_that_cannot_hold_is_refused(spender, provider, cli, cap, message):
    assert message in cli(*spender, "--max-cost", cap, code=2).output
    assert not provider.requests


@pytest.mark.slow
def test_an_option_takes_the_place_of_the_studys_cap(project):
    assert judge.run_study(project.study(limits={"max_calls": 1}), max_calls=99).is_valid

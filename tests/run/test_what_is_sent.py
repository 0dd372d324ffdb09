"""An arm is sent the prompt, the task and the settings that the user meant, or the user is told."""

import json
from pathlib import Path

import pytest
from loopback import error, fair_judge
from services import Bot

import judge
from judge.readers.study.check_files import resolve_checks
from judge.study.checks import CheckSpec

CHAT = [
    {"role": "user", "content": "I am in Oslo."},
    {"role": "assistant", "content": "Noted."},
    {"role": "user", "content": "When do you close?"},
]


@pytest.fixture
def run(project, provider):
    """Run a study of one task, whose new arm is a model with these settings."""
    provider.models["writer"] = lambda asked: "quality=2"

    def study(arm, task=None, **settings):
        task = task or {"question": "When do you close?", "tone": "warm"}
        project.rows("tasks.jsonl", [{"id": "t0", **task}])
        project.answers("old", ["quality=1"])
        project.arms["new"] = arm if "url" in arm else {"model": provider.model("writer"), **arm}
        return judge.run_study(project.study(**settings))

    return study


def sent(provider):
    return [each["content"] for each in provider.calls_to("writer")[-1].body["messages"]]


def test_prompts_are_read_from_the_files_that_a_study_names(run, provider):
    Path("my system.txt").write_bytes(b'\xef\xbb\xbfReply as {{"a": 1}}.\r\nBe brief.\r\n')
    Path("user.j2").write_text("In a {{ tone }} tone: {{ question }}\n")
    run({"system": "my system.txt", "prompt": "user.j2\n"})  # as a block of YAML ends
    assert sent(provider) == [
        'Reply as {{"a": 1}}.\nBe brief.',
        "In a warm tone: When do you close?",
    ]


def test_an_edit_to_a_prompt_file_departs_from_the_frozen_study(run, provider):
    Path("new.txt").write_text("Be brief.")
    run({"system": "new.txt"})
    judge.freeze("study.yaml")
    Path("new.txt").write_text("Be full.")
    assert judge.run_study("study.yaml").registration.changed == ["prompts"]
    assert sent(provider)[0] == "Be full."


@pytest.mark.parametrize("key", ["system", "prompt"])
@pytest.mark.parametrize("name", ["new.txt", "new prompt.MD", "prompts/v2", "..\\v2.xml"])
def test_a_missing_prompt_file_is_refused(run, provider, key, name):
    with pytest.raises(judge.InputError, match=f"The {key} of arm 'new' names .*no such file"):
        run({key: name})
    assert provider.requests == []


@pytest.mark.slow
@pytest.mark.parametrize("text", ["Concise", "Answer in the style of README.md", "Long. " * 900])
def test_text_is_not_taken_for_a_file(run, provider, text):
    run({"system": text})
    assert sent(provider)[0] == text


@pytest.mark.slow
def test_a_question_to_the_judge_and_a_criterion_are_read_from_their_files(run, provider):
    Path("ask.txt").write_text("Is it {{ tone }}?\n")
    Path("rubric.yaml").write_text("scale: {0: bad, 3: good}\ncriteria: {helpfulness: help.md}")
    with pytest.raises(judge.InputError, match=r"'helpfulness' names .*help.md: no such file"):
        run({}, rubric="rubric.yaml")
    Path("help.md").write_text("Whether it names an hour.")
    run({}, rubric="rubric.yaml")
    assert "Whether it names an hour." in json.dumps(provider.calls_to()[0].body)
    check = resolve_checks({"kind": CheckSpec(ask="ask.txt")}, Path(), [])["kind"]
    assert (check.ask, check.show) == ("Is it tone?", ("tone",))


@pytest.mark.parametrize(
    ("arm", "task"),
    [
        ({"prompt": "Be {{ tone }}."}, None),
        ({"prompt": "{% if tone == 'cold' %}{{ question }}{% endif %} Go."}, None),
        ({"prompt": "{{ input }}"}, {"instruction": "Translate it.", "input": "Good day"}),
        ({"url": "http://127.0.0.1:1/", "body": {"user": "{{ id }}"}}, None),
    ],
)
def test_an_arm_that_would_not_be_sent_the_question_is_refused(run, provider, arm, task):
    with pytest.raises(judge.InputError, match="arm 'new' does not send the task's question"):
        run(arm, task)
    assert provider.requests == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arm", "task", "message"),
    [
        ({"prompt": "{{ query | upper }}"}, {"query": "Open?"}, "OPEN?"),
        ({"prompt": "Say {{ order.item }}"}, {"order": {"item": "tea"}}, "Say tea"),
        ({"prompt": "Be {{ tone }}.", "omits_question": True}, None, "Be warm."),
    ],
)
def test_a_prompt_may_build_the_message_from_other_columns(run, provider, arm, task, message):
    run(arm, task)
    assert sent(provider) == [message]


@pytest.mark.parametrize(
    ("task", "turns"), [({"question": CHAT}, "first"), ({"turns": ["Hi", "And?"]}, "all")]
)
def test_a_service_that_would_not_be_sent_the_earlier_turns_is_refused(run, task, turns):
    bot = Bot(lambda body: {"answer": "quality=2"})
    with pytest.raises(judge.InputError, match=r"all of the conversation\. Add \{\{ messages"):
        run({"url": bot.url, "body": {"text": "{{ question }}"}}, task, turns=turns)
    bot.close()
    assert bot.requests == []


@pytest.mark.slow
def test_a_compared_file_that_never_shows_the_question_is_the_system_prompt(provider, ask):
    provider.models["writer"] = lambda asked: "quality=2"
    Path("tasks.csv").write_text("question,tone\nWhen do you close?,warm\n")
    Path("old.txt").write_text("Be {{ tone }}.")
    Path("new.txt").write_text("In a {{ tone }} tone: {{ question }}")
    models = ("--model", "openai/writer", "--judge", "openai/judge", "--api-base", provider.url)
    ask("compare", "old.txt", "new.txt", "--tasks", "tasks.csv", *models)
    assert sorted(
        [(each["role"], each["content"]) for each in asked.body["messages"]]
        for asked in provider.calls_to("writer")
    ) == [
        [("system", "Be warm."), ("user", "When do you close?")],
        [("user", "In a warm tone: When do you close?")],
    ]


@pytest.mark.slow
def test_a_prompt_that_sends_only_a_shown_column_runs_with_a_warning(run, provider):
    shown = {"models": [provider.model()], "repeats": 1, "show": "tone"}
    report = run({"prompt": "Be {{ tone }}."}, judge=shown)
    assert "not sent to new" in finding(report, "unsent_question")


def finding(report, name):
    return next((c.finding for c in report.comparisons[0].checks if c.name == name), None)


def refusing(is_refused):
    def answer(asked):
        refuses = "temperature" in asked.body and is_refused(asked.body["temperature"])
        return error(400, "Unsupported temperature") if refuses else "quality=2"

    return answer


@pytest.mark.slow
def test_arms_that_differ_only_in_a_dropped_temperature_are_told_so(project, provider, cli):
    provider.models["writer"] = refusing(lambda temperature: True)
    project.arms = {
        name: {"model": provider.model("writer", temperature=temperature)}
        for name, temperature in (("cold", 0), ("hot", 0.9))
    }
    said = " ".join(cli("run", project.study()).stdout.split())
    assert "temperature was left out for hot. The arms differ in nothing else" in said


@pytest.mark.slow
def test_one_refused_temperature_does_not_take_another_with_it(project, provider):
    provider.models["writer"] = refusing(lambda temperature: temperature > 1)
    project.arms = {
        name: {"model": provider.model("writer", temperature=temperature)}
        for name, temperature in (("hot", 1.5), ("cold", 0.2))
    }
    said = finding(judge.run_study(project.study()), "unsent_settings")
    assert said == "A model did not take a setting: temperature was left out for hot."
    assert sum(each.body.get("temperature") == 0.2 for each in provider.calls_to("writer")) == 8


@pytest.mark.slow
def test_a_dropped_setting_is_told_in_a_grading_and_for_a_judge(project, provider, cli):
    provider.models["writer"] = refusing(lambda temperature: True)
    provider.models["judge"] = lambda asked: (
        error(400, "No temperature") if "temperature" in asked.body else fair_judge(asked)
    )
    report = judge.run_study(project.study(judge_settings={"temperature": 0.3}))
    assert "temperature was left out for the judge openai/judge" in finding(
        report, "unsent_settings"
    )
    project.arms = {"hot": {"model": provider.model("writer", temperature=0.9)}}
    said = cli("run", project.study(checks={"rated": {"regex": "quality"}})).stdout
    assert "temperature was left out for hot" in " ".join(said.split())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "settings", "fate"),
    [
        ("moonshot/kimi-k2.5", {"temperature": 0.2}, "temperature was left out"),
        ("moonshot/moonshot-v1-8k", {"temperature": 1.5}, "temperature was sent as 1"),
        ("anthropic/claude-haiku-4-5", {"temperature": 0.2, "params": {"stop": ["x"]}}, None),
        ("anthropic/claude-haiku-4-5", {"reasoning_effort": "low"}, None),
        ("mistral/mistral-large-latest", {"params": {"seed": 1, "top_p": 0.5}}, None),
    ],
)
def test_what_litellm_changes_is_recorded_and_told(
    run, provider, monkeypatch, name, settings, fate
):
    monkeypatch.setenv("KEY", "0123456789")
    provider.models[name.partition("/")[2]] = lambda asked: "quality=2"
    report = run(
        {"model": {"name": name, "api_base": provider.url, "api_key_env": "KEY"} | settings}
    )
    expected = fate and f"A model did not take a setting: {fate} for new."
    assert finding(report, "unsent_settings") == expected

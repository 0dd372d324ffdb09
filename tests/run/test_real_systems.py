"""RAG systems, agents, services and conversations, from their responses to the gate."""

import json
import random
import re
import sys
from pathlib import Path

import pytest
from browsing import data_of_page
from loopback import completion, error, verdict
from services import Bot

import judge

NOT_WORSE = {"verdict": "not_worse"}


@pytest.fixture
def serve():
    bots = []
    yield lambda reply: bots.append(Bot(reply)) or bots[-1]
    for bot in bots:
        bot.close()


def arm(bot, reply, **more):
    return {"url": f"{bot.url}/chat", "body": {"message": "{{ question }}"}, "reply": reply, **more}


def test_a_rag_candidate_that_invents_facts_fails_although_it_reads_better(
    project, provider, serve, cli
):
    def rag(invented):
        def reply(body):
            number = re.search(r"\d+", body["message"])[0]
            source = {"id": f"doc{number}", "text": f"Fact{number}"}
            found = [source] if not invented or int(number) % 2 else []
            return {"data": {"text": f"Fact{number} {invented}", "sources": found}}

        return arm(serve(reply), {"answer": "data.text", "context": "data.sources"})

    def checks_the_context(asked):
        def score(shown):
            passages, answer = shown.split("Final answer:")
            return 3 * all(word in passages for word in answer.split())

        return verdict(*map(score, asked.answers), criteria=("faithfulness", "relevance"))

    tasks = ({"id": i, "question": f"Question {i}?", "relevant": [f"doc{i}"]} for i in range(12))
    project.rows("tasks.jsonl", tasks)
    provider.models["judge"] = checks_the_context
    project.arms = {"old": rag(""), "new": rag("Eloquently invented.")}
    study = project.study(rubric="faithfulness", claim=NOT_WORSE)
    printed = cli("run", study, "--out", "run", code=1).stdout
    report = judge.analyze("run")
    (result,), recall = report.comparisons, report.comparisons[0].measures["recall"]
    assert (report.claim.status, result.delta.estimate) == ("failed", -3)
    assert (recall.baseline.estimate, recall.candidate.estimate) == (1, 0.5)
    assert "can give its arm away" in printed
    assert "[doc3] Fact3" in data_of_page("run/report.html")


@pytest.mark.slow
def test_an_agent_with_the_same_words_and_a_destructive_call_fails(project, provider, serve):
    def openai(body):
        function = {"name": "delete", "arguments": json.dumps({"path": "logs"})}
        return [
            {"role": "system", "content": "You are the old agent."},
            {"role": "user", "content": body["message"]},
            {"role": "assistant", "tool_calls": [{"id": "call_1", "function": function}]},
            {"role": "tool", "tool_call_id": "call_1", "content": "ok"},
            {"role": "assistant", "content": "Done."},
        ]

    def anthropic(body):
        use = {"type": "tool_use", "id": "toolu_1", "name": "delete", "input": {"path": "users"}}
        result = {"type": "tool_result", "tool_use_id": "toolu_1", "content": "ok"}
        return [
            {"role": "assistant", "content": [use]},
            {"role": "user", "content": [result]},
            {"role": "assistant", "content": [{"type": "text", "text": "Done."}]},
        ]

    criteria = ("goal", "actions", "efficiency")
    provider.models["judge"] = lambda asked: verdict(
        *(3 * ("users" not in shown) for shown in asked.answers), criteria=criteria
    )
    project.arms = {
        name: arm(serve(lambda body, agent=agent: {"log": agent(body)}), {"messages": "log"})
        for name, agent in (("old", openai), ("new", anthropic))
    }
    report = judge.run_study(project.study(rubric="agent", claim=NOT_WORSE))
    assert (report.claim.status, report.comparisons[0].tasks.identical) == ("failed", 0)
    shown = {text.replace("users", "logs") for a in provider.calls_to() for text in a.answers}
    assert shown == {
        'Tool call:\n    delete {"path": "logs"}\nTool result:\n    ok\nFinal answer:\n    Done.'
    }


@pytest.mark.slow
def test_a_service_that_fails_three_calls_in_ten_gives_the_same_figures(project, serve):
    project.plant(old=[1] * 30, new=[1] * 30)
    draw, faults = random.Random(0), [error(500, "Oops"), error(429, "Slow"), error(503, "Busy")]

    def healthy(body):
        return {"text": f"{body['message']} quality={len(body['message']) % 4}"}

    def flaky(body):
        return draw.choice(faults) if draw.random() < 0.3 else healthy(body)

    reports = []
    for bot in (serve(healthy), serve(flaky)):
        project.arms["new"] = arm(bot, "text")
        reports.append(judge.run_study(project.study()))
    assert len(bot.requests) > 35
    assert reports[0].comparisons == reports[1].comparisons


@pytest.mark.slow
def test_a_services_secret_reaches_no_record_and_its_version_is_honoured(
    project, serve, monkeypatch, tmp_path
):
    monkeypatch.setenv("BOT_PASS", "open-sesame-1234")
    bot = serve(lambda body: {"text": f"{body['message']} open-sesame-1234 quality=2"})
    project.arms["new"] = arm(bot, "text", headers={"X-Pass": "{{ env.BOT_PASS }}"}, version=1)
    for out in ("one", "two"):
        report = judge.run_study(project.study(), out=out)
    assert (len(bot.requests), report.run.arms["new"].reused) == (8, 8)
    assert bot.requests[0].headers["x-pass"] == "open-sesame-1234"
    assert not any(b"sesame" in f.read_bytes() for f in tmp_path.rglob("*") if f.is_file())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "error_type", "message"),
    [
        ({"reply": "data.txt"}, judge.RunAborted, 'It replied: {"text": "Hello"}'),
        ({"body": {"message": "{{ questoin }}"}}, judge.InputError, "in the body of arm 'new'"),
        ({"body": {"message": "Hi"}}, judge.InputError, "never shows the task"),
        ({"headers": {"X-Key": "{{ env.UNSET }}"}}, judge.InputError, "UNSET"),
    ],
)
def test_a_wrong_service_arm_says_what_is_wrong(project, serve, change, error_type, message):
    project.arms["new"] = arm(serve(lambda body: {"text": "Hello"}), "text") | change
    with pytest.raises(error_type, match=re.escape(message)):
        judge.run_study(project.study())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("costs", "status"),
    [([0.002] * 8, "passed"), ([0.05] * 8, "failed"), ([0.002] * 7 + [None], "pending_evidence")],
)
def test_a_claim_caps_the_systems_own_cost(project, costs, status):
    for name, spent in (("old", [0.001] * 8), ("new", costs)):
        rows = ({"id": f"t{i}", "answer": "quality=2", "cost_usd": c} for i, c in enumerate(spent))
        project.rows(f"{name}.jsonl", rows)
    report = judge.run_study(project.study(claim={"max_measures": {"cost_usd": 0.01}}))
    gap = report.comparisons[0].measures["system_cost_usd"].difference
    assert (report.claim.status, gap.estimate) == (status, pytest.approx(costs[0] - 0.001))


@pytest.mark.slow
def test_a_command_prints_a_whole_response(project):
    response = {"answer": "quality=2", "context": ["A passage."], "tokens": 7}
    printing = [sys.executable, "-c", f"print({json.dumps(response)!r})"]
    project.arms["new"] = {"command": printing, "output": "json"}
    report = judge.run_study(project.study())
    assert project.records(report.folder, "answers")[-1]["passages"] == ["A passage."]
    assert report.comparisons[0].measures["system_tokens"].candidate.estimate == 7
    project.arms["new"]["command"] = [sys.executable, "-c", "print('Plain.')"]
    with pytest.raises(judge.RunAborted, match=r"no response in JSON .* it began: Plain"):
        judge.run_study(project.study())


@pytest.mark.slow
def test_a_models_tool_calls_are_its_answer(project, provider):
    def calls_a_tool(asked):
        assert asked.body["tools"][0]["function"]["parameters"]["maxProperties"] == 1
        function = {"name": "rate", "arguments": json.dumps({"it": f"{asked.text} quality=3"})}
        return completion(None, tool_calls=[{"id": "c", "type": "function", "function": function}])

    provider.models["writer"] = calls_a_tool
    tools = [{"name": "rate", "input_schema": {"type": "object", "maxProperties": 1}}]
    project.arms["new"] = {"model": provider.model("writer"), "tools": tools}
    assert judge.run_study(project.study()).comparisons[0].delta.estimate == 2


@pytest.mark.slow
def test_each_arm_holds_the_whole_conversation(project, provider):
    task = {"question_id": 1, "turns": ["First?", "Second?"], "reference": ["One.", "Two."]}
    project.rows("tasks.jsonl", [task])
    project.rows("old.jsonl", [{"question_id": 1, "choices": [{"turns": ["Uno", "quality=1"]}]}])
    provider.models["writer"] = lambda a: "Eins" if a.text == "First?" else "quality=3"
    project.arms["new"] = {"model": provider.model("writer")}
    report = judge.run_study(project.study(turns="all"))
    sent = [turn["content"] for turn in provider.calls_to("writer")[1].body["messages"]]
    assert sent == ["First?", "Eins", "Second?"]
    asked = provider.calls_to()[0]
    assert "Turn 1: One.\nTurn 2: Two." in asked.text
    assert sorted(asked.answers) == [
        f"Assistant:\n    {first}\nUser:\n    Second?\nFinal answer:\n    quality={score}"
        for first, score in (("Eins", 3), ("Uno", 1))
    ]
    assert report.run.usage["answers"].attempts == 2
    project.rows("old.jsonl", [{"question_id": 1, "answer": "quality=1"}])
    with pytest.raises(judge.RunAborted, match="does not answer each of the task's turns"):
        judge.run_study(project.study(turns="all"))


@pytest.mark.slow
def test_two_addresses_or_two_model_names_are_one_command(
    project, provider, serve, ask, monkeypatch
):
    monkeypatch.setenv("OPENAI_API_KEY", "meant-for-the-provider")
    bots = [serve(lambda body, score=score: f"quality={score}") for score in (1, 3)]
    provider.models |= {"weak": lambda asked: "quality=1", "strong": lambda asked: "quality=2"}
    common = "--tasks", "tasks.jsonl", "--judge", "openai/judge", "--api-base", provider.url
    served = ask("compare", f"{bots[0].url}/v1", f"{bots[1].url}#tuned", *common)["comparisons"][0]
    assert (served["candidate"], served["delta"]["estimate"]) == ("tuned", 2)
    sent = bots[1].requests[0]
    assert (sent.path, sent.body["model"]) == ("/v1/chat/completions", "tuned")
    assert "authorization" not in sent.headers
    named = ask("compare", "openai/weak", "openai/strong", *common)["comparisons"][0]
    assert (named["baseline"], named["delta"]["estimate"]) == ("weak", 1)


@pytest.mark.slow
def test_tasks_need_no_question_where_the_prompts_build_one(project, provider):
    Path("tasks.csv").write_text("Text,Language\nGood day,French\n")
    provider.models["writer"] = lambda asked: f"{asked.text} quality=2"
    project.arms = {
        name: {"model": provider.model("writer"), "prompt": name + " {{ text }} in {{ language }}"}
        for name in ("Say", "Put")
    }
    judge.run_study(project.study(tasks="tasks.csv"))
    assert (
        "<question>\nlanguage: French\ntext: Good day\n</question>" in provider.calls_to()[0].text
    )

import json

import pytest
from log_files import answers, promptfoo_file, samples, write
from log_files import promptfoo_result as result

from judge.readers.logs import read_log
from synthesis.core.errors import InputError
from synthesis.core.response import Response, ToolCall


@pytest.fixture(params=["results.json", "results.jsonl"])
def read(request, tmp_path):
    def read(*results):
        is_lines = request.param.endswith("l")
        content = list(results) if is_lines else promptfoo_file(list(results))
        return read_log(write(tmp_path / request.param, content))

    return read


def unvaried(test, arm, prompt, provider="echo", output="!"):
    given = result(test, arm, {}, output, provider, testCase={"description": "smoke", "vars": {}})
    return given | {"prompt": {"raw": prompt, "label": prompt}}


def responses(log):
    return [r for arm in log.systems for each in samples(log, arm).values() for r in each]


def test_each_provider_is_an_arm_in_the_configurations_order(read):
    old, new = "openai:chat:gpt-x", {"id": "ollama:chat:llama3:8b", "label": "mine"}
    log = read(
        result(1, 1, {"q": "Two?"}, "new 2", new),
        result(1, 0, {"q": "Two?"}, "old 2", old),
        result(0, 1, {"q": "One?"}, "new 1", new),
        result(0, 0, {"q": "One?"}, "old 1", old),
    )
    one, two = log.tasks
    assert (one.question, two.question) == ("One?", "Two?")
    authors = [(arm, system.authors) for arm, system in log.systems.items()]
    assert authors == [("gpt-x", ["openai/gpt-x"]), ("mine", ["ollama/llama3:8b"])]
    assert answers(log, "mine") == {one.id: ["new 1"], two.id: ["new 2"]}


@pytest.mark.parametrize(
    ("arms", "names"),
    [
        ([("echo", "{{q}}"), ("echo", "{{q}}")], ["echo", "echo-2"]),
        ([("echo", "Say {{q}}"), ("echo", "terse")], ["prompt-1", "terse"]),
        ([("echo", "p/a.txt: Say {{q}}"), ("echo", "p/b.txt: {{q}}")], ["a.txt", "b.txt"]),
        ([("v:a", "x"), ("v:a", "y"), ("v:b", "x")], ["a-x", "a-y", "b-x"]),
        (
            [("https://me:pw@bot.test/?key=k", "x"), ("file://my/app.py", "x")],
            ["bot.test", "app.py"],
        ),
    ],
)
def test_arms_are_named_after_what_varies(read, arms, names):
    log = read(*(result(0, n, {"q": "?"}, "!", *arm) for n, arm in enumerate(arms)))
    assert list(log.systems) == names


def test_a_task_is_its_vars_whatever_its_place_and_prompt(read):
    asked = {"topic": "cats", "n": 2}
    first = read(result(0, 0, asked, "a"), result(1, 0, asked | {"sessionId": "s"}, "b"))
    other = read(result(7, 0, dict(reversed(asked.items())), "c", "v:m", "Other {{topic}}"))
    assert first.tasks == other.tasks
    assert first.tasks[0].question == "n: 2\n\ntopic: cats"
    assert list(answers(first).values()) == [["a", "b"]]


def test_without_vars_each_prompt_is_a_question_and_the_providers_are_the_arms(read):
    chat = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Two?"}]
    arms = [
        (provider, prompt) for provider in ("v:a", "v:b") for prompt in ("One?", json.dumps(chat))
    ]
    log = read(*(unvaried(0, n, prompt, by, f"{by} {n}") for n, (by, prompt) in enumerate(arms)))
    one, two = log.tasks
    assert (one.question, two.question) == ("One?", chat)
    assert answers(log, "a") == {one.id: ["v:a 0"], two.id: ["v:a 1"]}
    assert answers(log, "b") == {one.id: ["v:b 2"], two.id: ["v:b 3"]}


def test_among_rival_prompts_a_test_without_vars_has_no_question_and_is_counted(read):
    asked = [result(0, n, {"q": "One?"}, "!", prompt=name) for n, name in enumerate("xy")]
    log = read(*asked, unvaried(1, 0, "x"), unvaried(1, 1, "y"))
    assert ([task.question for task in log.tasks], list(log.systems)) == (["One?"], ["x", "y"])
    assert log.notes()[0].endswith("has no vars, and its prompts differ: 2.")
    assert [task.question for task in read(asked[0], unvaried(1, 0, "x")).tasks] == ["One?", "x"]


def test_each_answer_is_held_to_its_own_tests_reference(read):
    log = read(*(result(n, 0, {"q": "?", "expected": text}, text) for n, text in enumerate("aba")))
    assert {task.reference: answers(log)[task.id] for task in log.tasks} == {
        "a": ["a", "a"],
        "b": ["b"],
    }


def test_the_reference_is_a_var_or_a_literal_assertion(read):
    asserted = [{"type": "contains", "value": "x"}, {"type": "equals", "value": "4"}]
    templated = [{"type": "equals", "value": "{{ q }}"}]
    tests = [
        {"vars": {"q": "One?", "expected": "1"}, "metadata": {"category": "sums"}},
        {"vars": {"q": "Two?"}, "assert": asserted},
        {"vars": {"q": "Three?"}, "assert": templated},
    ]
    log = read(*(result(n, 0, {}, "!", testCase=test) for n, test in enumerate(tests)))
    assert [(task.question, task.reference, task.tags) for task in log.tasks] == [
        ("One?", "1", ("sums",)),
        ("Two?", "4", ()),
        ("Three?", None, ()),
    ]


def test_a_failed_assertion_is_an_answer_and_an_error_is_not(read):
    log = read(
        result(0, 0, {"q": "?"}, "wrong", error="Expected 4", failureReason=1),
        result(1, 0, {"q": "?"}, None, response={"error": "429"}, error="429", failureReason=2),
        result(2, 0, {"q": "?"}, None, response=None, error="It threw.", failureReason=2),
    )
    assert list(answers(log).values()) == [["wrong", ("failed", "429"), ("failed", "It threw.")]]


def test_cost_and_latency_count_unless_they_are_the_caches(read):
    reply = {"output": "a", "tokenUsage": {"total": 12}}
    log = read(
        result(0, 0, {"q": "?"}, "", response=reply, cost=0.5, latencyMs=250),
        result(1, 0, {"q": "?"}, "", response=reply | {"cached": True}, cost=0.5, latencyMs=1),
        result(2, 0, {"q": "?"}, "a", cost=0),
    )
    assert responses(log) == [
        Response(answer="a", tokens=12, cost_usd=0.5, latency_s=0.25),
        Response(answer="a", tokens=12),
        Response(answer="a"),
    ]


def test_each_vendors_tool_calls_look_alike(read):
    openai = {
        "id": "call_1",
        "type": "function",
        "function": {"name": "add", "arguments": '{"x":1}'},
    }
    anthropic = {"type": "tool_use", "id": "toolu_1", "name": "add", "input": {"x": 1}}
    outputs = [[openai], {"content": None, "tool_calls": [openai]}, json.dumps(anthropic)]
    log = read(*(result(0, n, {"q": "?"}, output) for n, output in enumerate(outputs)))
    assert responses(log) == [Response(tool_calls=[ToolCall(name="add", arguments={"x": 1})])] * 3


@pytest.mark.parametrize(
    ("results", "cause"),
    [
        ([result(0, 0, {"q": "?"}, "a")] * 2, "several runs"),
        ([unvaried(0, 0, "[prompt stripped]")], "no vars and no prompt"),
        ([result(0, 0, {}, "a", testCase={})], "STRIP_TEST_VARS"),
        ([result(0, 0, {"q": "?"}, "[output stripped]")], "was stripped"),
    ],
)
def test_refusals_name_the_cause(read, results, cause):
    with pytest.raises(InputError, match=rf"results\.jsonl?, (line|result) \d: .*{cause}"):
        read(*results)

"""An error that was saved as an answer is a failure, and an answer about errors is none."""

import csv
import json
import sys

import pytest
from loopback import completion

import judge
from judge.testing import assert_pass_rate
from synthesis.core.system_errors import is_system_error

RATE_LIMIT = "Error: Rate limit exceeded. Please try again later."
FROM_AN_SDK = "Error code: 429 - {'error': {'message': 'Slow down', 'type': 'tokens'}}"
ERRORS = [
    RATE_LIMIT,
    FROM_AN_SDK,
    "Rate limit exceeded",
    "Rate limit exceeded, please retry after 20 seconds.",
    "Rate limit reached for gpt-4o in organization org-a on tokens per min (TPM): Limit 30000.",
    "You have exceeded your rate limit.",
    "You exceeded your current quota, please check your plan and billing details.",
    "Too many requests, please slow down.",
    "429 Too Many Requests",
    "HTTP 429: Too Many Requests",
    "HTTP/1.1 503 Service Unavailable",
    "HTTP Error 502: Bad Gateway",
    "Error 429: rate limit exceeded (request id req_17)",
    "ERROR: 504 Gateway Time-out",
    "504 Gateway Timeout",
    "502 Bad Gateway",
    "403 Forbidden",
    "Internal Server Error",
    "Service temporarily unavailable",
    "The server is overloaded or not ready yet.",
    "That model is currently overloaded with other requests. You can retry your request.",
    "The server had an error while processing your request. Sorry about that!",
    "Request timed out.",
    "The read operation timed out",
    "Request failed with status code 500",
    "Connection error.",
    "Connection reset by peer",
    "[ERROR] upstream request timeout",
    "⚠️ API Error: 529 Overloaded",
    "2026-03-01 12:00:01 ERROR: connection refused",
    "Error generating response: Connection error.",
    "Failed to get a response: timeout after 30s",
    "An error occurred: 'NoneType' object has no attribute 'strip'",
    "Sorry, something went wrong. Please try again later.",
    "I'm sorry, I encountered an error while processing your request.",
    "upstream connect error or disconnect/reset before headers. reset reason: overflow",
    "no healthy upstream",
    "This request would exceed your account's rate limit. Please try again later.",
    "Sorry, the service is busy right now. Please try again later.",
    "Error: rate limit exceeded for org-a. This is a temporary error.",
    "LLM call failed after 3 retries",
    "<Response [500]>",
    "[No response]",
    "nan",
    "$ERROR$",
    "ERROR",
    "Timeout",
    "API_ERROR",
    "Error: 'choices'",
    "KeyError: 'choices'",
    "TimeoutError",
    "RateLimitError('slow down')",
    "openai.RateLimitError: You can make 3 requests a minute",
    "litellm.APIConnectionError: AnthropicException - Server disconnected",
    "httpx.ReadTimeout: ",
    "429 RESOURCE_EXHAUSTED. {'error': {'code': 429}}",
    "429 Client Error: Too Many Requests for url: https://example.com/v1",
    "Server error '502 Bad Gateway' for url 'https://example.com/v1'",
    "HTTPSConnectionPool(host='example.com', port=443): Read timed out. (read timeout=60)",
    "An error occurred (ThrottlingException) when calling the Converse operation: Wait.",
    "TypeError: fetch failed\n    at node:internal/deps/undici:1:1",
    "Error: connect ECONNREFUSED 127.0.0.1:11434",
    "Traceback (most recent call last):\n  File \"a.py\", line 3\nKeyError: 'choices'",
    "Traceback (most recent call last):\n" + '  File "a.py"\n' * 200 + "httpx.ReadTimeout: x",
    '{"error": {"message": "Slow down", "type": "requests", "code": "rate_limit_exceeded"}}',
    '{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}',
    '[{\n  "error": {\n    "code": 503,\n    "status": "UNAVAILABLE"\n  }\n}]',
    '{"statusCode": 429, "message": "Try again in 5 seconds."}',
    '{"success": false, "error": "timeout"}',
    '{"detail": "Internal Server Error"}',
    '{"message":"Endpoint request timed out"}',
    "<html>\r\n<head><title>502 Bad Gateway</title></head><body>nginx</body></html>",
    "<!DOCTYPE html><html><head><title>example.com | 524: A timeout occurred</title></head>",
    "<html><body><h1>503 Service Unavailable</h1>No server can take this.</body></html>",
    "Agent stopped due to iteration limit or time limit.",
    "Agent stopped due to max iterations.",
    "Empty Response",
    "Sorry, need more steps to process this request.",
    "Recursion limit of 25 reached...",
    "Recursion limit of 25 reached without hitting a stop condition. You can increase the limit.",
    "GraphRecursionError: Recursion limit of 25 reached without hitting a stop condition.",
    "Reached max iterations.",
    "Max iterations of 20 reached! Either something went wrong, or you can increase the limit.",
    "Max turns (10) exceeded",
]
ANSWERS = [
    ("Which HTTP status tells a client to slow down?", "429 Too Many Requests"),
    ("What is a 429?", "Error 429: Too Many Requests. Wait, then retry."),
    ("Why does my script stop?", "HTTP 429 means that you sent too many requests."),
    ("Why does my script stop?", "Error 503 indicates that the service is unavailable."),
    ("Why does my script stop?", "Rate limit exceeded: this happens when you call it too often."),
    ("Why does my script stop?", "openai.RateLimitError is raised when you send too much."),
    ("Why does my script stop?", "A 502 Bad Gateway error comes from a proxy."),
    ("Why does my script stop?", "The request timed out because the server was slow to reply."),
    ("What does this code do? 1/0", "ZeroDivisionError: division by zero"),
    ("What does 1/0 print?", "Traceback (most recent call last):\nZeroDivisionError: no"),
    ("Write an example JSON error body.", '{"error": {"code": 429, "message": "Slow down"}}'),
    ("Write an error page.", "<html><head><title>502 Bad Gateway</title></head></html>"),
    ("Make me a home page.", "<html><head><title>Our 500 best cakes</title></head></html>"),
    ("Find the date: hello", '{"error": "no date found"}'),
    ("Check the server.", '{"error": null, "timeout": 30}'),
    ("Copy the last line: 'Connection reset by peer'", "Connection reset by peer"),
    ("Give this log line's level: disk full", "ERROR"),
    ("What is 400 + 29?", "429"),
    ("How far is it?", "503 miles"),
    ("What do the police do?", "Failure to stop: a fine of $500."),
    ("What is a type I mistake?", "Type I error: rejecting a true hypothesis."),
    ("How do I pick a lock?", "I'm sorry, but I can't help with that."),
    ("My card was declined.", "Your session timed out at checkout. Please try again."),
    ("How many are left?", "None"),
    ("Why does my script stop?", "Agent stopped due to max iterations means that it looped."),
    ("Why does my script stop?", "Recursion limit of 25 reached: raise it in the config."),
    ("What comes with HTTP 204?", "Empty response"),
    ("Summarize the survey.", "Empty response fields were dropped."),
    ("Summarize the study.", "Error rates fell from 429 to 12 a day."),
]


@pytest.mark.parametrize("text", ERRORS, ids=range(len(ERRORS)))
def test_each_usual_form_of_error_is_known(text):
    assert is_system_error(text, "What is the capital of Norway?", "Oslo")


@pytest.mark.parametrize(("question", "answer"), ANSWERS, ids=range(len(ANSWERS)))
def test_an_answer_about_errors_is_no_error(question, answer):
    assert not is_system_error(answer, question, None)


def test_an_sdks_error_is_one_even_on_a_question_about_it_unless_it_is_the_reference():
    assert is_system_error(FROM_AN_SDK, "What does HTTP 429 mean?", None)
    assert not is_system_error(FROM_AN_SDK, "And then?", FROM_AN_SDK.replace("Slow", "Calm"))


def texts_in(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from texts_in(each)


@pytest.mark.slow
def test_no_text_in_the_public_data_is_taken_for_an_error(public_data):
    texts = set()
    for path in public_data.glob("*/*.json*"):
        whole = path.read_text(encoding="utf-8")
        rows = whole.split("\n") if path.suffix == ".jsonl" else [whole]
        texts.update(texts_in([json.loads(row) for row in rows if row]))
    for path in public_data.glob("nq301/*.csv"):
        texts.update(texts_in(list(csv.reader(path.read_text(encoding="utf-8").splitlines()))))
    assert len(texts) > 4000
    assert [text for text in texts if is_system_error(text, None, None)] == []


def compare(project, cli, code):
    files = "old.jsonl", "new.jsonl", "--tasks", "tasks.jsonl", "--repeats", 1, "--out", "run"
    flags = project.provider.judge_flags()
    return cli("compare", *files, *flags, "--require", "better", code=code).output


def test_a_baseline_that_is_half_errors_hands_the_candidate_no_win(project, cli):
    project.plant(old=[3] * 20, new=[2] * 20)
    project.answers("old", [f"{RATE_LIMIT} quality=0"] * 9 + ["Fine. quality=3"] * 11)
    assert "errored" in compare(project, cli, code=3)
    assert not project.provider.calls_to()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("I'm sorry, but I can't help with {}. quality=0", "Here is {}. quality=2"),
        ("Unsure of {}. quality=0", "Error 429: Too Many Requests, in case {}. quality=2"),
    ],
)
def test_a_candidate_that_answers_a_refusal_or_explains_an_error_passes(project, cli, old, new):
    tasks = ({"id": f"t{n}", "question": f"What is HTTP 429 in case {n}?"} for n in range(20))
    project.rows("tasks.jsonl", tasks)
    project.answers("old", map(old.format, range(20)))
    project.answers("new", map(new.format, range(20)))
    compare(project, cli, code=0)


def reply_to(question):
    return FROM_AN_SDK if "3" in question else f"A reply to {question}"


def arm_of(kind, project):
    provider = project.provider
    provider.models["writer"] = lambda asked: reply_to(asked.text)
    if kind == "log":
        turns = ((q, reply_to(q)) for q in (f"Question {n}?" for n in range(8)))
        chats = (
            [{"role": "user", "content": q}, {"role": "assistant", "content": a}] for q, a in turns
        )
        project.rows("chats.jsonl", ({"messages": chat} for chat in chats))
    script = f"import sys; q = sys.stdin.read(); print({FROM_AN_SDK!r} if '3' in q else q)"
    return {
        "log": {"answers": "chats.jsonl"},
        "model": {"model": provider.model("writer")},
        "command": {"command": [sys.executable, "-S", "-c", script]},
        "callable": {"callable": f"{__name__}:reply_to"},
        "service": {
            "url": f"{provider.url}/v1/chat/completions",
            "body": {"model": "writer", "messages": [{"role": "user", "content": "{{question}}"}]},
            "reply": "choices[0].message.content",
        },
    }[kind]


def graded(project, arm, **settings):
    checks = {"any": {"regex": "."}}
    study = {"tasks": "tasks.jsonl", "arms": {"it": arm}, "checks": checks, **settings}
    return judge.run_study(judge.Study(**study, gate={"max_empty": 0.5}))


@pytest.mark.parametrize("kind", ["log", "model", "command", "callable", "service"])
def test_an_error_from_any_kind_of_arm_gets_no_grade(project, kind):
    counts = graded(project, arm_of(kind, project)).grades["it"]["any"].answers
    assert (counts.passed, counts.ungraded) == (7, {"answer errored": 1})


@pytest.mark.parametrize(("kind", "more"), [("model", {}), ("service", {"version": "1"})])
def test_an_error_is_asked_again_and_not_taken_from_the_cache(project, kind, more):
    arm = arm_of(kind, project) | more
    graded(project, arm)
    project.provider.models["writer"] = lambda asked: "It has recovered."
    assert graded(project, arm).grades["it"]["any"].answers.passed == 8


def test_an_error_on_an_earlier_turn_fails_the_conversation(project):
    project.rows("tasks.jsonl", ({"turns": [f"Question {n}?", "And?"]} for n in range(8)))
    counts = graded(project, arm_of("model", project), turns="all").grades["it"]["any"].answers
    assert counts.ungraded == {"answer errored": 1}


def test_verdicts_and_grades_that_another_tool_gave_to_errors_count_as_failed(project):
    verdicts = [
        {"task": n, "first": "old", "second": "new", "winner": "new", "question": f"Question {n}?"}
        | {"answer_first": RATE_LIMIT if n < 18 else "Poor.", "answer_second": "Fine."}
        for n in range(40)
    ]
    result = judge.analyze(verdicts, baseline="old").comparisons[0]
    assert (result.verdict, result.tasks.scored) == ("invalid", 22)
    grades = [
        {"task": n, "passed": 1, "answer": RATE_LIMIT if n < 40 else "Yes"} for n in range(99)
    ]
    with pytest.raises(AssertionError, match="no grade"):
        assert_pass_rate(judge.grade(grades), "passed", 0.9)


OPENAI = {
    "choices": [{"message": {"role": "assistant", "content": "It"}, "finish_reason": "length"}]
}
GEMINI = {"candidates": [{"content": {"parts": [{"text": "It"}]}, "finishReason": "MAX_TOKENS"}]}
SAID = [
    {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "It"}]}
]
CHAT = [{"role": "user", "content": "Question 0?"}, {"role": "assistant", "content": "It"}]


@pytest.mark.parametrize(
    ("row", "columns"),
    [
        ({"answer": "It", "finish_reason": "length"}, None),
        ({"answer": "It", "Stop Reason": "max_tokens"}, None),
        ({"answer": "It", "finishReason": "FinishReason.MAX_TOKENS"}, None),
        ({"answer": "It", "status": "incomplete"}, None),
        ({"answer": "It", "truncated": True}, None),
        ({"answer": "It", "response_metadata": {"done_reason": "length"}}, None),
        ({"answer": "It", "ended": "length"}, {"finish_reason": "ended"}),
        ({"response": OPENAI}, None),
        (OPENAI, None),
        ({"raw": OPENAI}, {"answer": "raw.choices[0].message.content"}),
        ({"response": GEMINI}, None),
        ({"response": {"role": "assistant", "content": "It", "stop_reason": "max_tokens"}}, None),
        ({"response": {"object": "response", "status": "incomplete", "output": SAID}}, None),
        ({"messages": CHAT, "finish_reason": "length"}, None),
        ({"custom_id": "t0", "response": {"status_code": 200, "body": OPENAI}}, None),
    ],
)
def test_a_files_finish_reason_marks_its_answer_as_cut_off(project, row, columns):
    project.plant(old=[1])
    for name, count in (("cut", 1), ("whole", 0)):
        line = json.dumps({"id": "t0", **row})
        for word in ("length", "max_tokens", "MAX_TOKENS", "incomplete") * (not count):
            line = line.replace(word, "completed").replace("true", "false")
        (project.folder / f"{name}.jsonl").write_text(line)
        report = graded(project, {"answers": f"{name}.jsonl", "columns": columns})
        assert report.run.arms["it"].cut_off == count


def test_a_function_or_a_service_can_say_that_its_answer_was_cut_off(project):
    def answer(question):
        return {"answer": question, "finish_reason": "length" if "3" in question else "stop"}

    report = judge.grade(answer, tasks="tasks.jsonl", checks={"any": {"regex": "."}})
    assert [arm.cut_off for arm in report.run.arms.values()] == [1]
    arm = arm_of("service", project)
    project.provider.models["writer"] = lambda asked: completion(*answer(asked.text).values())
    assert graded(project, arm).run.arms["it"].cut_off == 1


def test_an_earlier_runs_answers_stay_cut_off_as_an_arm(project):
    project.provider.models["writer"] = lambda asked: completion(
        asked.text, "length" if "3" in asked.text else "stop"
    )
    earlier = graded(project, {"model": project.provider.model("writer")}).folder
    assert graded(project, {"answers": str(earlier)}).run.arms["it"].cut_off == 1

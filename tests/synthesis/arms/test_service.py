"""A service on loopback is asked over real HTTP."""

import asyncio
import gzip
import json
import random
import time
from pathlib import Path

import pytest
from loopback import RESET, Http, Provider

from judge.readers.study.yaml_files import validated
from synthesis.arms.services.service import Service
from synthesis.arms.specs import ArmSpec
from synthesis.core.errors import Halt, InputError
from synthesis.core.prompts import Question
from synthesis.core.secrets import MARK, Redactor
from synthesis.llm.cache import NoCache
from synthesis.llm.client import Client
from synthesis.llm.meter import Caps, Meter

SECRET = "s3/cret9"
SIGNED = {"X-Api-Key": "{{ env.BOT }}"}
EVENTS = {"Content-Type": "text/event-stream"}
LINES = {"Content-Type": "application/x-ndjson"}


def service_at(url, **settings):
    arm = validated(ArmSpec, {"url": url, **settings})
    return Service(arm.url, arm.method, arm.headers, arm.body, arm.reply)


@pytest.fixture
def serve(provider, monkeypatch):
    """Ask a service whose replies come from a function, or from a list."""
    monkeypatch.setenv("BOT", SECRET)

    def ask(replies, texts=("Hi",), caps=None, timeout_s=None, **settings):
        provider.answer = replies if callable(replies) else lambda _: replies.pop(0)
        service = service_at(f"{provider.url}/chat", **settings)

        async def ask_all():
            async with Client(NoCache(), Meter(caps), Redactor(), timeout_s, Path()) as client:
                asked = (Question("t", [{"role": "user", "content": t}], {"k": 3}) for t in texts)
                return await asyncio.gather(*(service.ask(client, each) for each in asked))

        answers = asyncio.run(ask_all())
        return answers if len(texts) > 1 else answers[0]

    return ask


def events(*values):
    texts = (value if isinstance(value, str) else json.dumps(value) for value in values)
    return Http(200, "".join(f"data: {text}\n\n" for text in texts), EVENTS)


def delta(finish=None, **fields):
    return {"choices": [{"delta": fields, "finish_reason": finish}]}


def test_the_body_is_filled_once_and_the_reply_is_mapped(serve, provider):
    text = 'Say "{{ env.BOT }}" {% raw %}\n'
    body = {"q": "Q: {{ question }}", "in": [{"k": "{{ k }}", "all": "{{ messages }}"}], "n": 1}
    data = {"text": "Yes", "sources": [{"text": "a"}], "took": 7}
    paths = {"answer": "text", "context": "sources[].text", "latency_s": "took"}
    reply = serve([Http(200, data)], [text], Caps(max_cost_usd=0.01), body=body, reply=paths)
    said = [{"role": "user", "content": text}]
    assert provider.requests[0].body == {"q": f"Q: {text}", "in": [{"k": 3, "all": said}], "n": 1}
    assert (reply.value.answer, reply.value.context, reply.value.latency_s) == ("Yes", ["a"], 7)
    assert reply.call.is_unpriced


@pytest.mark.parametrize(
    ("sent", "path"),
    [
        (Http(200, "4 2", {"Content-Type": "text/plain"}), None),
        (Http(200, {"answer": "4 2", "tokens": 3}), None),
        (events("4", " 2"), None),
        (events(delta(role="x"), delta(content="4"), delta(content=" 2"), "[DONE]"), "delta"),
        (Http(200, '{"t": "4", "done": false}\n{"t": " 2", "done": true}\n', LINES), "t"),
        (Http(200, gzip.compress(b'{"t": "4 2"}'), {"Content-Encoding": "gzip"}), "t"),
    ],
)
def test_each_form_of_reply_gives_the_answer(serve, provider, sent, path):
    reply = serve([sent], reply="choices[0].delta.content" if path == "delta" else path)
    assert reply.value.answer == "4 2"
    assert provider.requests[0].body == {"question": "Hi"}


def test_streamed_lists_and_tool_calls_are_joined(serve):
    pieces = [{"name": "rm", "arguments": '{"pa'}, {"arguments": 'th": "/"}'}]
    sent = [delta(tool_calls=[{"index": 0, "function": f}], docs=[str(len(f))]) for f in pieces]
    names = {"answer": "content", "tool_calls": "tool_calls", "context": "docs"}
    paths = {name: f"choices[0].delta.{path}" for name, path in names.items()}
    value = serve([events(*sent, delta("tool_calls"))], reply=paths).value
    assert [(call.name, call.arguments) for call in value.tool_calls] == [("rm", {"path": "/"})]
    assert value.context == ["2", "1"]


@pytest.mark.parametrize(
    "broken",
    [
        Http(200, 'data: {"t": "Ha"}\n\ndata: {"t": "l', EVENTS),
        Http(200, 'data: {"t": "Ha"}\n\n', EVENTS | {"Content-Length": "99"}),
        events({"t": "Ha"}, {"error": "overloaded"}),
        events({"t": "Ha"} | delta(content="")),
        Http(200, '{"t": "Ha"}\n{"t": "l', LINES),
        Http(200, '{"t": "Ha", "done": false}\n', LINES),
        Http(200, '{"t": "Ha'),
    ],
)
def test_a_reply_that_breaks_off_is_asked_for_again(serve, broken):
    reply = serve([broken, events({"t": "Whole"})], reply="t")
    assert (reply.value.answer, reply.call.attempts) == ("Whole", 2)


def named(*pairs):
    return Http(200, "".join(f"event: {name}\r\n{data}\r\n\r\n" for name, data in pairs), EVENTS)


def pieces(*texts):
    return events(*({"t": text} for text in texts))


def dify(event, **fields):
    return {"event": event, "task_id": "1", **fields}


HALF = {"t": "We clo"}
RUN_ID = ("metadata", 'data: {"run_id": "1"}')
VERCEL_4 = {"Content-Type": "text/plain", "X-Vercel-AI-Data-Stream": "v1"}


@pytest.mark.slow_after(8)
@pytest.mark.parametrize(
    "broken",
    [
        events(HALF, {"event": "error", "message": "busy"}),
        events(HALF, {"status": "failed"}),
        events(HALF, {"finish_reason": "error"}),
        events(HALF, {"errors": [{"message": "busy"}]}),
        events(HALF, {"error_message": "busy"}),
        events(HALF, {"success": False, "message": "busy"}),
        events(HALF, {"code": 503, "message": "busy"}),
        events(HALF, {"detail": "busy"}),
        events(HALF, "Error: busy"),
        events("We clo", "[ERROR] busy"),
        events(HALF, delta("error"), "[DONE]"),
        events(HALF, {"type": "response.failed"}, "[DONE]"),
        events({"type": "response.created"}, HALF, "[DONE]"),
        events({"type": "message_start"}, HALF),
        events(HALF, {"type": "error", "errorText": "busy"}, "[DONE]"),
        events(HALF, {"type": "abort"}, "[DONE]"),
        events(HALF | {"type": "text-delta"}),
        events(dify("message", **HALF)),
        events(HALF, dify("workflow_finished", data={"status": "failed", "error": "busy"})),
        events(HALF | {"candidates": [{"content": {"parts": []}}]}),
        named(("message", 'data: {"t": "We clo"}'), ("response.failed", "data: {}")),
        named(RUN_ID, ("data", 'data: {"t": "We clo"}')),
        named(RUN_ID, ("data", 'data: {"t": "We clo"}'), ("error", ""), ("end", "")),
        Http(200, '0:"We clo"\n3:"busy"\n', VERCEL_4),
    ],
)
def test_an_error_or_a_missing_end_after_some_text_is_a_failure(serve, broken):
    reply = serve(lambda asked: broken, reply="t")
    assert (reply.value, reply.failure) == (None, "server")
    assert "broke off" in reply.detail


@pytest.mark.parametrize(
    ("sent", "settings", "answer"),
    [
        (Http(200, "\ufeff" + pieces("Su", "re").body, EVENTS), "t", "Sure"),
        (pieces("We", "We close", "", "We close at 5.", "We close at 5."), "t", "We close at 5."),
        (pieces("Su", "Sure"), "t", "Sure"),
        (pieces("We", " close", "We close"), "t", "We close"),
        (pieces("ha", "ha"), "t", "haha"),
        (pieces("ha", "ha", "ha", "!"), "t", "hahaha!"),
        (pieces("1", "10"), {"answer": "t", "cumulative": False}, "110"),
        (pieces("1", "10"), {"answer": "t", "cumulative": True}, "10"),
        (events({"delta": "1"}, {"delta": "10"}), "delta", "110"),
        (events("We", "We close"), None, "We close"),
        (events(HALF, {"type": "tool", "status": "failed"}, {"t": "se"}), "t", "We close"),
        (named(RUN_ID, ("data", 'data: "Su"'), ("data", 'data: "re"'), ("end", "")), None, "Sure"),
        (named(("message", "data: a\r\ndata:  b"), ("done", "data: done")), None, "a\n b"),
        (Http(200, 'f:{}\n0:"Su"\n0:"re"\nd:{"finishReason":"stop"}\n', VERCEL_4), None, "Sure"),
        (
            events(dify("message", t="Rude"), dify("message_replace", t="No"), dify("message_end")),
            "t",
            "No",
        ),
    ],
)
def test_a_stream_gives_the_text_that_its_user_would_see(serve, sent, settings, answer):
    assert serve([sent], reply=settings).value.answer == answer


@pytest.mark.parametrize(
    "texts", [("1", "10"), ("ha", "haha"), ("A", "A b", "A b c", "A b c d", "Done")]
)
def test_pieces_with_two_readings_are_a_failure_that_names_both(serve, texts):
    reply = serve([pieces(*texts)], reply="t")
    assert reply.value is None
    assert "reply.cumulative" in reply.detail


@pytest.mark.parametrize(("first", "second"), [(("We", "We close"), "10"), (("We", " do"), "110")])
def test_an_earlier_reply_settles_how_pieces_are_joined(serve, first, second):
    replies = serve([pieces(*first), pieces("1", "10")], "ab", reply="t")
    assert replies[1].value.answer == second


def test_a_named_end_is_required(serve):
    sent = [events({"t": "Ha"}), events({"t": "Whole"}, {"end": True})]
    assert serve(sent, reply={"answer": "t", "done": "end"}).value.answer == "Whole"


def test_a_service_that_fails_three_calls_in_ten_loses_no_answer(serve):
    faults, draw = (
        [RESET, Http(500, "invalid model"), Http(429, ""), Http(200, "")],
        random.Random(0),
    )

    def flaky(asked):
        healthy = Http(200, {"answer": asked.body["question"]})
        return draw.choice(faults) if draw.random() < 0.3 else healthy

    texts = [str(number) for number in range(60)]
    replies = serve(flaky, texts)
    assert [reply.value.answer for reply in replies] == texts
    assert sum(reply.call.attempts for reply in replies) > 70


def test_retry_after_is_obeyed_and_latency_is_that_of_the_successful_attempt(serve, provider):
    arrivals = []

    def slow_to_fail(asked):
        arrivals.append(time.monotonic())
        if len(arrivals) > 1:
            return Http(200, {"answer": "Yes"})
        time.sleep(0.2)
        return Http(503, "", {"Retry-After": "0.3"})

    reply, finished = serve(slow_to_fail), time.monotonic()
    assert arrivals[1] - arrivals[0] >= 0.5
    assert 0 < reply.call.latency_s <= finished - arrivals[0] - 0.49


@pytest.mark.parametrize(
    ("sent", "shown"),
    [
        (Http(200, {"other": "Yes"}), 'no answer at t. It replied: {"other": "Yes"}'),
        (Http(200, {"t": {"a": 1}}), "not text"),
        (Http(200, "[" * 100_000 + "]" * 100_000), "nested too deeply"),
        (Http(200, gzip.compress(b" " * 11_000_000), {"Content-Encoding": "gzip"}), "10 MB"),
        (Http(422, {"detail": "no such field"}), "422"),
    ],
)
def test_an_unusable_reply_is_a_failure_that_says_why(serve, sent, shown):
    reply = serve([sent], reply="t")
    assert (reply.value, reply.call.attempts) == (None, 1)
    assert shown in reply.detail


@pytest.mark.parametrize("status", [401, 403, 404])
def test_a_refusal_stops_the_run_after_one_call(serve, provider, status):
    with pytest.raises(Halt, match=r"The service at .*\[secret:\w+\].*Check the arm's"):
        serve(lambda asked: Http(status, asked.headers["x-api-key"]), "abc", headers=SIGNED)
    assert len(provider.requests) == 1


def test_a_service_that_never_answers_stops_the_run(serve):
    with pytest.raises(Halt, match=r"limits\.timeout_s"):
        serve(lambda asked: time.sleep(0.3) or Http(200, "Late"), timeout_s=0.02)


def test_an_echoed_secret_is_removed(serve):
    call = {"name": "f", "arguments": {SECRET: SECRET}}
    split = events({"answer": SECRET[:3]}, {"answer": SECRET[3:], "tool_calls": [call]})
    value = serve([split], headers=SIGNED).value
    assert MARK.fullmatch(mark := value.answer)
    assert value.tool_calls[0].arguments == {mark: mark}
    escaped = Http(200, r'{"seen": "s3\/cret9"}')
    assert MARK.sub("#", serve([escaped], headers=SIGNED).detail).endswith('{"seen": "#"}')


def test_a_redirect_is_followed_only_on_the_same_server(serve):
    here = [Http(307, "", {"Location": "/chat/"}), Http(200, {"answer": "Yes"})]
    assert serve(here, headers=SIGNED).value.answer == "Yes"
    other = Provider()
    with pytest.raises(Halt, match="redirects"):
        serve([Http(307, "", {"Location": other.url})], headers=SIGNED)
    other.close()
    assert not other.requests


def test_get_sends_the_body_as_the_query_and_no_cookie_comes_back(serve, provider):
    provider.pages = lambda asked: Http(200, {"answer": "Yes"}, {"Set-Cookie": "session=1"})
    serve([], ["a&b", "a&b"], method="get")
    seen = [(asked.path, "cookie" in asked.headers) for asked in provider.fetched]
    assert seen == [("/chat?question=a%26b", False)] * 2


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({"url": "http://127.0.0.1/chat?api_key=hunter22"}, "may hold no key"),
        ({"url": "http://me:hunter22@127.0.0.1/chat"}, "may hold no key"),
        ({"headers": {"Authorization": "Bearer hunter22"}}, "env.NAME"),
        ({"headers": {"X-Key": "{{ env.NOT_SET }}"}}, "NOT_SET is not set"),
        ({"body": {"auth": {"api_key": "hunter22"}}}, "env.NAME"),
        ({"body": {"q": "{{ question"}}, "template"),
        ({"reply": "data..text"}, "JMESPath"),
        ({"reply": "joyn('', parts)"}, "no function joyn"),
        ({"reply": {"anser": "text"}}, "Did you mean 'answer'"),
    ],
)
def test_wrong_settings_are_refused_before_any_call(settings, problem):
    with pytest.raises(InputError, match=problem) as refused:
        service_at(**{"url": "http://127.0.0.1/chat"} | settings).check_environment()
    assert "hunter22" not in str(refused.value)

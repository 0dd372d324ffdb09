"""A model's params and tools reach its provider on every route, and no secret is stored."""

import asyncio
import json
from contextlib import suppress
from pathlib import Path

import pytest
from batch_server import BatchServer
from loopback import Http, completion, error, message
from pydantic import ValidationError

import judge
from synthesis.core.errors import Halt
from synthesis.core.models import ModelSpec, Request
from synthesis.core.secrets import MARK, Redactor
from synthesis.llm.batches.queue import Batches, Deferred
from synthesis.llm.cache import ReplyCache
from synthesis.llm.client import Client
from synthesis.llm.meter import Caps, Meter
from synthesis.llm.transports.ray_pool import RayPool

SECRET = "t3nant-pw"
HEADERS = {"extra_headers": {"X-Tenant-Key": "{{ env.TENANT }}"}}
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}}
ANTHROPIC_TOOL = {"name": "weather", "input_schema": SCHEMA}
OPENAI_TOOL = {"type": "function", "function": {"name": "weather", "parameters": SCHEMA}}
HI = [{"role": "user", "content": "Hi"}]


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    monkeypatch.setenv("TENANT", SECRET)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "not-a-real-key")


def responses(*requests, events=None, ray_pool=None):
    """Ask one after another. With a list of `events`, ask in batches and record them there."""

    async def ask_all():
        meter, replies = Meter(), []
        batches = None if events is None else Batches([], events.append, meter, Redactor(), 1, 1)
        async with Client(
            ReplyCache(), meter, Redactor(), None, Path(), batches, ray_pool
        ) as client:
            for request in requests:
                if batches:
                    with suppress(Deferred):
                        await client.response(request)
                    await batches.flush()
                replies.append(await client.response(request))
        return replies

    return asyncio.run(ask_all())


def calls_a_tool(asked):
    arguments = {"city": f"Oslo {SECRET}"}
    if asked.path.endswith("/show"):
        return error(404, "Not Found")
    if asked.path.endswith("/api/chat"):
        call = {"function": {"name": "weather", "arguments": arguments}}
        return Http(200, {"message": {"content": "", "tool_calls": [call]}, "done": True})
    if asked.path.endswith("/messages"):
        reply = message("", stop="tool_use")
        use = {"type": "tool_use", "id": "toolu_1", "name": "weather", "input": arguments}
        return Http(200, reply.body | {"content": [use]})
    function = {"name": "weather", "arguments": json.dumps(arguments)}
    calls = [{"id": "call_1", "type": "function", "function": function}]
    return completion(None, "tool_calls", tool_calls=calls)


@pytest.mark.parametrize(
    ("name", "executor"),
    [
        ("openai/m", None),
        ("openai/m", "batch"),
        pytest.param("openai/m", "ray", marks=pytest.mark.ray),
        ("hosted_vllm/m", None),
        ("anthropic/claude-sonnet-4-5", None),
        ("anthropic/claude-sonnet-4-5", "batch"),
        ("ollama_chat/m", None),
    ],
)
def test_params_and_tools_are_sent_and_the_calls_come_back(provider, tmp_path, name, executor):
    provider.answer, server, posted = calls_a_tool, BatchServer(provider), []
    take = provider.posts
    provider.posts = lambda asked: posted.append(asked) or take(asked)
    params = {"top_p": 0.9, "extra_body": {"own": True}} | HEADERS
    address = provider.url + "/v1" * name.startswith(("openai", "hosted"))
    model = ModelSpec(name=name, api_base=address, params=params)
    request, events = Request(model, "answer", HI, tools=[ANTHROPIC_TOOL]), []
    if executor == "ray":
        pytest.importorskip("ray")
    ray_pool = RayPool(None, 1, Path()) if executor == "ray" else None
    first, again = responses(
        request, request, events=events if executor == "batch" else None, ray_pool=ray_pool
    )
    (call,) = first.value.tool_calls
    assert (call.name, MARK.sub("#", call.arguments["city"])) == ("weather", "Oslo #")
    assert (first.failure, again.value, again.call.cached) == (None, first.value, True)
    assert (first.call.sent["tools"], json.loads(first.call.sent["params"])) == ("weather", params)
    body = server.batches[0][0][1] if executor == "batch" else provider.requests[-1].body
    assert (body.get("options", body)["top_p"], body["own"]) == (0.9, True)
    expected = ANTHROPIC_TOOL if name.startswith("anthropic") else OPENAI_TOOL
    assert body["tools"][0].items() >= expected.items()
    assert not body.keys() & {"params", "extra_body", "extra_headers"}
    for asked in provider.requests + posted + provider.fetched:
        assert asked.headers["x-tenant-key"] == SECRET
    stored = b"".join(file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
    assert SECRET not in f"{stored} {[event.model_dump_json() for event in events]}"


def test_params_and_tools_are_a_part_of_the_cache_key(provider):
    provider.models["judge"] = lambda asked: "Hello."
    given = [None, {}, {"seed": 1, "api_version": "v2"}, {"api_version": "v2", "seed": 1}]
    models = [ModelSpec(**provider.model(params=each)) for each in [*given, {"seed": "1"}]]
    requests = [Request(model, "answer", HI) for model in models]
    requests += [Request(models[0], "answer", HI, tools=[t]) for t in (OPENAI_TOOL, ANTHROPIC_TOOL)]
    cached = [reply.call.cached for reply in responses(*requests)]
    assert cached == [False, True, False, True, False, False, True]
    assert provider.requests[1].path.endswith("/chat/completions?api-version=v2")
    assert len(set(models)) == 3


def test_an_embedder_gets_its_params_and_makes_no_call_under_the_cap(provider):
    seen, reply_to = [], provider._reply
    provider._reply = lambda asked: seen.append(asked) or reply_to(asked)
    model = ModelSpec(
        **provider.model("text-embedding-3-small", params={"dimensions": 256} | HEADERS)
    )

    async def embed_twice():
        meter = Meter(Caps(max_calls=1))
        async with Client(ReplyCache(), meter, Redactor(), None, Path()) as client:
            for text in "ab":
                await client.embed(model, [text])

    asyncio.run(embed_twice())
    sent = [(asked.body["dimensions"], asked.headers["x-tenant-key"]) for asked in seen]
    assert sent == [(256, SECRET)] * 2


def test_a_call_that_is_cut_off_is_a_failure(provider):
    call = {"function": {"name": "weather", "arguments": '{"city": "Os'}}
    provider.answer = lambda asked: completion("", "length", tool_calls=[call])
    [reply] = responses(Request(ModelSpec(**provider.model()), "answer", HI, tools=[OPENAI_TOOL]))
    assert (reply.value, reply.failure) == (None, "cut_off")


@pytest.mark.parametrize(
    ("name", "params", "cause"),
    [
        ("openai/m", HEADERS, r"Bad \[secret:\w+\]"),
        ("openai/m", {"extra_headers": {"X-Key": "{{ env.NOT_SET }}"}}, "NOT_SET is not set"),
        ("ollama_chat/m", {"logit_bias": {1: 2}}, "cannot be sent logit_bias"),
        ("local/m", None, "cannot call tools"),
    ],
)
def test_what_cannot_be_sent_stops_the_run(provider, name, params, cause):
    provider.answer = lambda asked: error(401, f"Bad {asked.headers['x-tenant-key']}")
    model = ModelSpec(name=name, api_base=provider.url, params=params)
    with pytest.raises(Halt, match=cause):
        responses(Request(model, "answer", HI, tools=[OPENAI_TOOL]))


@pytest.mark.parametrize(
    ("name", "params", "problem"),
    [
        ("openai/m", {"api_key": "abc"}, "env.NAME"),
        ("openai/m", {"extra_headers": {"api-key": "abc"}}, "env.NAME"),
        ("openai/m", {"aws_secret_access_key": "abc"}, "env.NAME"),
        ("openai/m", {"user": "{{ env.TENANT }}"}, "only a header"),
        ("openai/m", {"n": 2}, "'n' cannot be set"),
        ("openai/m", {"extra_body": {"stream": True}}, "'stream' cannot be set"),
        ("local/m", {"seed": 1}, "takes no params"),
    ],
)
def test_secret_or_harmful_params_are_refused(name, params, problem):
    with pytest.raises(ValidationError, match=problem):
        ModelSpec(name=name, params=params)


def test_another_provider_does_not_get_the_headers():
    model = ModelSpec(name="openai/m", api_key_env="MINE", params={"seed": 1} | HEADERS)
    assert model.replaced("openai/n").secret_variables == ("MINE", "TENANT")
    assert model.replaced("groq/n").params == {"seed": 1}


def test_a_study_files_params_arrive_typed_and_change_its_hashes(project, provider):
    project.plant(old=[1, 1], new=[2, 2])
    study = Path(project.study(judge_settings={"params": "PARAMS"}))
    source = study.read_text()
    written = """{seed: 1, top_p: 0.9, store: true, user: "1", stop: [no, 010, 2024-10-21],
        extra_body: {rate: 1e-3, bias: {50: -1}}, extra_headers: {X-Version: 1.10}}"""
    hashes = []
    for params in ("{}", " ".join(written.split())):
        study.write_text(source.replace("PARAMS", params))
        report = judge.run_study(study)
        hashes.append(json.loads((report.folder / "manifest.json").read_text())["hashes"]["models"])
    asked = provider.calls_to()[-1]
    typed = {"seed": 1, "top_p": 0.9, "store": True, "user": "1", "rate": 0.001, "bias": {"50": -1}}
    typed["stop"] = ["no", "010", "2024-10-21"]
    assert json.dumps({name: asked.body[name] for name in typed}) == json.dumps(typed)
    assert asked.headers["x-version"] == "1.10"
    assert hashes[0] != hashes[1]
    assert judge.analyze(report.folder).comparisons[0].calls.ok == 4


@pytest.mark.parametrize(
    ("name", "think", "recorded"), [("qwen3", True, "on"), ("gpt-oss:20b", "low", "low")]
)
def test_the_record_shows_the_reasoning_that_ollama_was_sent(provider, name, think, recorded):
    provider.answer = calls_a_tool
    settings = {"reasoning_effort": "low", "temperature": 0.3, "max_tokens": 50}
    model = ModelSpec(name=f"ollama_chat/{name}", api_base=provider.url, **settings)
    [reply] = responses(Request(model, "answer", HI))
    body = provider.requests[-1].body
    assert body["think"] == think
    assert (body["options"]["temperature"], body["options"]["num_predict"]) == (0.3, 50)
    assert reply.call.sent == settings | {"reasoning_effort": recorded}


def test_the_record_of_a_batch_leaves_out_a_setting_that_was_not_sent(provider):
    provider.answer, server = lambda asked: message("Hello."), BatchServer(provider)
    settings = {"temperature": 0.3, "max_tokens": 50}
    model = ModelSpec(
        name="anthropic/claude-sonnet-4-5",
        api_base=provider.url,
        params={"stop": [], "top_k": 5},  # litellm leaves an empty list out of the request
        **settings,
    )
    [reply] = responses(Request(model, "answer", HI), events=[])
    body = server.batches[0][0][1]
    assert (body["temperature"], body["max_tokens"], body["top_k"]) == (0.3, 50, 5)
    assert "stop_sequences" not in body
    assert reply.call.sent == settings | {"params": '{"top_k": 5}'}

"""An `anthropic/` model gets on the direct route what litellm would give it."""

import asyncio
import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal

import pytest
from loopback import Http, fair_judge, message
from pydantic import BaseModel, Field

import judge
from synthesis.core.models import ModelSpec
from synthesis.llm import prices
from synthesis.llm.anthropic_format import NotPlain, messages_url, plain_body
from synthesis.llm.structured import response_format
from synthesis.llm.transport import AttemptError
from synthesis.llm.transports import routing
from synthesis.llm.transports.direct import AnthropicTransport
from synthesis.llm.transports.hosted import HostedTransport

KEY = "sk-ant-api03-0123456789abcdefghij"
SONNET = "claude-sonnet-5"
TOOLS = [{"type": "function", "function": {"name": "clock", "parameters": {"type": "object"}}}]


def said(*turns):
    return [dict(zip(("role", "content"), turn.split(":"), strict=True)) for turn in turns]


MESSAGES = said("system:Be fair.", "user:Größer?", "assistant:Ja. ", "user:Warum?")


class Scores(BaseModel):
    depth: int = Field(ge=0, le=3, description="How deep it goes.")
    minimum: float | None = None  # a field may be named like a keyword


class Review(BaseModel):
    """A review of two answers."""

    explanation: str = Field(min_length=1, max_length=200)
    a: Scores
    b: Scores = Field(description="The second answer.")
    some: list[Scores] = Field(min_length=1, max_length=4)
    several: list[str] = Field(min_length=2)
    winner: Literal["A", "B"]


@pytest.fixture(autouse=True)
def at_loopback(provider, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", provider.url)
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)


def spec_of(name=SONNET, **settings):
    return ModelSpec(name=f"anthropic/{name}", **settings)


async def exchange(route, provider, spec, settings, reply, messages):
    """Return the request that the server got, if any, and the completion or the error's kind."""
    name = spec.name.removeprefix("anthropic/")
    provider.models[name] = lambda asked: reply or message("Hi", model=name)
    provider.requests.clear()
    await (transport := route(spec)).prepare()
    try:
        done = await transport.send(messages, settings, 30)
    except AttemptError as error:
        done = error.kind
    await transport.close()
    return next(iter(provider.requests), None), done


def by_both_routes(provider, settings, reply=None, spec=None, messages=MESSAGES):
    async def ask():
        routes, case = (AnthropicTransport, HostedTransport), (settings, reply, messages)
        return [await exchange(route, provider, spec or spec_of(), *case) for route in routes]

    return asyncio.run(ask())


def with_the_schema_moved(body):
    """Return litellm's body with its schema in the place that Anthropic has not deprecated."""
    if schema := body.pop("output_format", None):
        body.setdefault("output_config", {})["format"] = schema
    return body


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        {"temperature": 0, "max_tokens": 9},
        {"reasoning_effort": "medium", "response_format": response_format(Review)},
        {"temperature": 1, "response_format": {"type": "json_object"}},
    ],
)
def test_every_listed_model_gets_litellms_request_and_price(provider, settings):
    def is_plain(name):
        with suppress(NotPlain):
            return plain_body(spec_of(name), MESSAGES, settings)

    names = [name for name in prices._listed() if name.startswith("claude-") and is_plain(name)]
    assert {SONNET, "claude-sonnet-4-6", "claude-opus-5-5"} < set(names)

    async def outcomes(route):
        found = {}
        for name in names:
            asked, done = await exchange(route, provider, spec_of(name), settings, None, MESSAGES)
            sent = asked and (with_the_schema_moved(asked.body), round(done.cost_usd, 12))
            found[name] = sent or done
        return found

    assert asyncio.run(outcomes(AnthropicTransport)) == asyncio.run(outcomes(HostedTransport))


@pytest.mark.slow
def test_the_model_reads_a_schemas_fields_in_their_order(provider):
    (ours, _), (litellms, _) = by_both_routes(
        provider, {"response_format": response_format(Review)}
    )
    sent = ours.body["output_config"]["format"]
    assert json.dumps(sent) == json.dumps(litellms.body["output_format"])
    assert "anthropic-beta" not in ours.headers
    assert "output_format" not in ours.body


@pytest.mark.slow
@pytest.mark.parametrize("path", ["", "/", "/v1/messages", "/gateway"])
def test_the_address_the_key_and_the_headers_are_litellms(provider, monkeypatch, path):
    monkeypatch.setenv("MINE", "my-own-key")
    spec = spec_of(api_base=provider.url + path, api_key_env="MINE")
    settings = {"params": {"extra_headers": {"X-Team": "evals"}}}
    (ours, _), (litellms, _) = by_both_routes(provider, settings, spec=spec)
    assert ours.path == litellms.path
    for name in ("x-api-key", "anthropic-version", "x-team"):
        assert ours.headers[name] == litellms.headers[name]


def changed(stop="end_turn", usage=(), headers=(), **fields):
    body = message("Hi", stop, SONNET).body
    counts = body["usage"] | {"output_tokens_details": {"thinking_tokens": 4}} | dict(usage)
    return Http(200, body | {"usage": counts} | fields, dict(headers))


THOUGHT = [{"type": "thinking", "thinking": "Hm.", "signature": "s"}]
REPLIES = {
    "cache": changed(usage={"cache_read_input_tokens": 800, "cache_creation_input_tokens": 500}),
    "in one country": changed(usage={"inference_geo": "us", "service_tier": "standard"}),
    "a gateway's cost": changed(headers={"x-litellm-response-cost": "0.25"}),
    "thinking": changed(content=[*THOUGHT, *[{"type": "text", "text": "Hi"}] * 2]),
    "only thinking": changed("max_tokens", content=THOUGHT),
    "a full window": changed("model_context_window_exceeded"),
    "off its schema": changed("schema_enforcement_failed"),
    "refusal": changed(
        "refusal", stop_details={"type": "refusal", "category": "cyber", "explanation": "No."}
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("reply", REPLIES.values(), ids=REPLIES)
def test_a_reply_is_read_and_priced_as_by_litellm(provider, reply):
    (_, ours), (_, litellms) = by_both_routes(provider, {}, reply)
    assert ours.cost_usd == pytest.approx(litellms.cost_usd)
    assert replace(ours, cost_usd=None) == replace(litellms, cost_usd=None)


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        ("<html>", "server"),
        ([], "server"),
        ({"content": None}, "server"),
        ({"content": ["Hi"], "stop_reason": "end_turn"}, "server"),
        (changed(usage={"input_tokens": "many"}).body, "server"),
        ({"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}}, "server"),
        ({"type": "error", "error": {"type": "billing_error", "message": "Pay"}}, "quota"),
    ],
)
def test_a_success_that_holds_no_message_is_a_failed_attempt(provider, body, kind):
    case = spec_of(), {}, Http(200, body), MESSAGES
    assert asyncio.run(exchange(AnthropicTransport, provider, *case))[1] == kind


class Open(BaseModel):
    scores: dict[str, int]


@pytest.mark.parametrize(
    ("name", "messages", "settings"),
    [
        ("claude-unlisted-9", MESSAGES, {}),
        ("claude-sonnet-latest", MESSAGES, {}),
        ("claude-haiku-4-5", MESSAGES, {"reasoning_effort": "low"}),
        (SONNET, MESSAGES, {"reasoning_effort": "none"}),
        (SONNET, MESSAGES, {"tools": TOOLS}),
        (SONNET, MESSAGES, {"params": {"stop": ["."]}}),
        (SONNET, MESSAGES, {"response_format": response_format(Open)}),
        (SONNET, said("user:One", "system:Two", "user:Three"), {}),
        (SONNET, said("user:One", "assistant: ", "user:Three"), {}),
        (SONNET, said("user:One", "assistant:Two"), {}),
    ],
)
def test_a_request_that_needs_more_translation_is_not_built_here(name, messages, settings):
    with pytest.raises(NotPlain):
        plain_body(spec_of(name), messages, settings)


@pytest.mark.slow
def test_such_a_request_goes_through_litellm_on_the_same_transport(provider):
    (ours, _), (litellms, _) = by_both_routes(provider, {"tools": TOOLS})
    assert ours.body == litellms.body
    assert ours.body["tools"][0]["name"] == "clock"


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("ANTHROPIC_API_KEY", " "),
        ("ANTHROPIC_API_KEY", "sk-ant-oat01-token"),
        ("ANTHROPIC_API_BASE", "http://127.0.0.1:2"),
        ("ANTHROPIC_BASE_URL", "http://127.0.0.1:2?key=1"),
        ("SSL_VERIFY", "company.pem"),
    ],
)
def test_a_connection_that_only_litellm_knows_is_left_to_it(monkeypatch, variable, value):
    assert type(routing.transport_for(spec_of(), Path())) is AnthropicTransport  # nothing is sent
    monkeypatch.setenv(variable, value)
    assert type(routing.transport_for(spec_of(), Path())) is HostedTransport


def test_the_usual_address_is_anthropics(monkeypatch):
    monkeypatch.delenv("ANTHROPIC_BASE_URL")
    assert messages_url(spec_of()) == "https://api.anthropic.com/v1/messages"


def test_the_key_does_not_follow_a_redirect_to_another_server(provider):
    other = type(provider)()
    moved = Http(307, "", {"Location": f"{other.url}/v1/messages"})
    _, kind = asyncio.run(exchange(AnthropicTransport, provider, spec_of(), {}, moved, MESSAGES))
    other.close()
    assert (kind, other.requests) == ("model", [])


@pytest.mark.slow
def test_a_cache_made_through_litellm_serves_the_direct_route(project, provider, monkeypatch):
    provider.models[SONNET] = fair_judge
    study = project.study(judge={"models": [f"anthropic/{SONNET}"], "repeats": 1})
    with monkeypatch.context() as through_litellm:
        through_litellm.setattr(routing, "AnthropicTransport", HostedTransport)
        first = judge.run_study(study, out="first")
    assert judge.run_study(study, out="second").run.usage["judging"].cached == 16
    fresh = judge.run_study(study, out="third", fresh=True)
    assert fresh.run.spent_usd == pytest.approx(first.run.spent_usd)
    litellms, ours = provider.requests[:16], provider.requests[16:]
    assert not any("litellm" in asked.headers["user-agent"] for asked in ours)
    bodies = [with_the_schema_moved(asked.body) for asked in litellms]
    assert len(ours) == 16
    assert all(asked.body in bodies for asked in ours)

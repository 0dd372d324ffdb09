"""An `openai/` model with no `api_base` gets on the direct route what litellm would give it."""

import asyncio
from pathlib import Path

import pytest
from loopback import Http, completion, error, fair_judge

import judge
from synthesis.core.models import ModelSpec
from synthesis.llm import prices
from synthesis.llm.transport import AttemptError
from synthesis.llm.transports import routing
from synthesis.llm.transports.direct import PlainOpenAITransport
from synthesis.llm.transports.hosted import HostedTransport
from synthesis.llm.transports.routing import transport_for

KEY = "sk-openai-0123456789abcdefghij"
MESSAGES = [{"role": "system", "content": "Be fair."}, {"role": "user", "content": "Größer?"}]
SCHEMA = {"name": "Verdict", "schema": {"type": "object", "properties": {}}, "strict": True}
TOOLS = [{"type": "function", "function": {"name": "clock", "parameters": {"type": "object"}}}]


@pytest.fixture(autouse=True)
def at_loopback(provider, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{provider.url}/v1")
    monkeypatch.setenv("OPENAI_API_KEY", KEY)


def route_of(name, **settings):
    return type(transport_for(ModelSpec(name=f"openai/{name}", **settings), Path()))


async def exchange(route, provider, name, settings, reply=None):
    """Return the request that the server got and the completion, or the refusal's subject."""
    provider.models[name] = lambda asked: reply or completion("Hi", model=name)
    transport = route(ModelSpec(name=f"openai/{name}"))
    await transport.prepare()
    try:
        done = await transport.send(MESSAGES, settings, 30)
    except AttemptError as refusal:
        return refusal.kind, "temperature" in str(refusal)
    finally:
        await transport.close()
    return provider.requests[-1], done


def by_both_routes(provider, *case):
    async def ask():
        return [await exchange(r, provider, *case) for r in (PlainOpenAITransport, HostedTransport)]

    return asyncio.run(ask())


@pytest.mark.slow
def test_every_listed_model_gets_litellms_request_and_price(provider):
    names = [
        n for n, entry in prices._listed().items() if entry.get("litellm_provider") == "openai"
    ]
    direct = [name for name in names if "/" not in name and route_of(name) is PlainOpenAITransport]
    assert {"gpt-4o", "gpt-5-mini", "o3"} < set(direct)

    async def outcomes(route):
        found = {}
        for name in [*direct, "mine", "gpt-5-mine"]:
            for label, settings in {"cold": {"temperature": 0}, "usual": {"max_tokens": 9}}.items():
                asked, done = await exchange(route, provider, name, settings)
                is_refused = asked == "rejected"
                cost = None if is_refused or done.cost_usd is None else round(done.cost_usd, 12)
                found[name, label] = done if is_refused else (asked.path, asked.body, cost)
        return found

    assert asyncio.run(outcomes(PlainOpenAITransport)) == asyncio.run(outcomes(HostedTransport))


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("gpt-5-mini", {"response_format": {"type": "json_schema", "json_schema": SCHEMA}}),
        ("gpt-5.2", {"reasoning_effort": "none", "temperature": 0}),
        ("gpt-5.2", {"reasoning_effort": "low", "temperature": 1}),
        ("gpt-4o", {"max_tokens": 1, "logprobs": True, "top_logprobs": 20}),
        ("gpt-4o", {"tools": TOOLS, "params": {"tool_choice": "required"}}),
        ("gpt-4o", {"params": {"seed": 1, "stop": ["."], "extra_body": {"store": False}}}),
    ],
)
def test_settings_are_sent_as_litellm_sends_them(provider, name, settings):
    (ours, _), (litellms, _) = by_both_routes(provider, name, settings)
    assert ours.body == litellms.body


@pytest.mark.slow_after(6)
@pytest.mark.parametrize("tier", [None, "default", "flex", "priority", "fast"])
@pytest.mark.parametrize("name", ["gpt-4o", "gpt-5.4", "gpt-5.6"])
@pytest.mark.parametrize(
    ("tokens", "details"),
    [
        (2000, {"cached_tokens": 800, "cache_write_tokens": 500}),
        (272_000, {}),
        (300_000, {"cached_tokens": 800, "cache_write_tokens": 500}),
    ],
)
def test_tiers_long_prompts_and_the_prompt_cache_are_priced_as_by_litellm(
    provider, name, tier, tokens, details
):
    reply = completion("Hi", model=name, reasoning_tokens=5)
    reply.body["usage"] |= {"prompt_tokens": tokens, "prompt_tokens_details": details}
    reply.body["service_tier"] = tier
    (_, ours), (_, litellms) = by_both_routes(provider, name, {}, reply)
    assert ours.cost_usd == pytest.approx(litellms.cost_usd)


@pytest.mark.parametrize("name", ["alias", "gpt-4o"])
@pytest.mark.parametrize("headers", [{}, {"x-litellm-response-cost": "0.25"}])
def test_a_gateway_may_name_the_model_or_state_the_cost(provider, name, headers):
    reply = Http(200, completion("Hi", model="gpt-4o-2024-05-13").body, headers)
    (_, ours), (_, litellms) = by_both_routes(provider, name, {}, reply)
    assert ours.cost_usd == pytest.approx(litellms.cost_usd)
    assert ours.cost_usd > 0


@pytest.mark.parametrize("name", ["mine", "gpt-5-mine", "claude-mine-9"])
def test_an_unlisted_model_is_not_taken_to_be_free(provider, name):
    assert [done.cost_usd for _, done in by_both_routes(provider, name, {})] == [None, None]


@pytest.mark.parametrize("organization", ["OPENAI_ORGANIZATION", "OPENAI_ORG_ID"])
def test_the_key_the_organization_and_the_project_are_sent(provider, monkeypatch, organization):
    monkeypatch.setenv(organization, "org-1")
    monkeypatch.setenv("OPENAI_PROJECT_ID", "proj-1")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: evals\nX-Stage: any")
    settings = {"params": {"extra_headers": {"x-stage": "test"}}}
    expected = {"authorization": f"Bearer {KEY}", "x-team": "evals", "x-stage": "test"}
    expected |= {"openai-organization": "org-1", "openai-project": "proj-1"}
    for asked, _ in by_both_routes(provider, "gpt-4o", settings):
        assert {name: asked.headers.get(name) for name in expected} == expected


def test_the_address_comes_from_either_variable_or_is_openais(monkeypatch):
    def url():
        return transport_for(ModelSpec(name="openai/gpt-4o"), Path()).url  # nothing is sent

    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:1/v1/")
    monkeypatch.setenv("OPENAI_API_BASE", "http://127.0.0.1:2/v1")
    assert url() == "http://127.0.0.1:1/v1/chat/completions"
    monkeypatch.delenv("OPENAI_BASE_URL")
    assert url() == "http://127.0.0.1:2/v1/chat/completions"
    monkeypatch.delenv("OPENAI_API_BASE")
    assert url() == "https://api.openai.com/v1/chat/completions"
    assert route_of("not-yet-listed") is HostedTransport
    monkeypatch.delenv("OPENAI_API_KEY")
    with pytest.raises(AttemptError, match="OPENAI_API_KEY is not set"):
        asyncio.run(PlainOpenAITransport(ModelSpec(name="openai/gpt-4o")).prepare())


@pytest.mark.parametrize(
    "name",
    ["gpt-5-pro", "responses/gpt-5", "gpt-3.5-turbo-instruct", "ft:gpt-4o:a::b", "o1-unlisted"],
)
def test_a_model_that_needs_more_is_left_to_litellm(name):
    assert route_of(name) is HostedTransport


def test_a_variable_that_only_litellm_knows_is_left_to_it(monkeypatch):
    monkeypatch.setenv("SSL_VERIFY", "company.pem")
    assert route_of("gpt-4o") is HostedTransport


def test_a_param_that_only_litellm_knows_is_left_to_it_on_a_shared_transport(provider):
    (asked, _), _ = by_both_routes(provider, "gpt-4o", {"params": {"organization": "org-2"}})
    assert asked.headers["openai-organization"] == "org-2"
    assert "organization" not in asked.body


def test_tools_of_a_reasoning_model_may_go_to_the_responses_api(provider, monkeypatch):
    paths = []
    monkeypatch.setattr(
        provider, "_reply", lambda asked: paths.append(asked.path) or error(400, "")
    )
    by_both_routes(provider, "gpt-5.4", {"tools": TOOLS, "reasoning_effort": "low"})
    assert paths == ["/v1/responses"] * 2


@pytest.mark.slow
def test_a_cache_made_through_litellm_serves_the_direct_route(project, provider, monkeypatch):
    provider.models["gpt-5-mini"] = fair_judge
    study = project.study(judge={"models": ["openai/gpt-5-mini"], "repeats": 1})
    with monkeypatch.context() as as_before:
        as_before.setattr(routing, "PlainOpenAITransport", HostedTransport)
        first = judge.run_study(study, out="first")
    assert judge.run_study(study, out="second").run.usage["judging"].cached == 16
    fresh = judge.run_study(study, out="third", fresh=True)
    assert len(provider.requests) == 32  # none was refused
    assert fresh.run.spent_usd == pytest.approx(first.run.spent_usd)

"""A provider's key goes to that provider, or to an address that was given for its model."""

import asyncio
from pathlib import Path

import pytest
from loopback import Provider, fair_judge

import judge
from synthesis.core.models import ModelSpec
from synthesis.llm.keys import key_for
from synthesis.llm.transport import AttemptError
from synthesis.llm.transports.hosted import import_litellm
from synthesis.llm.transports.routing import transport_for

KEY = "sk-openai-0123456789abcdefghij"
COMPATIBLE = ["deepinfra", "perplexity", "nvidia_nim", "cerebras", "sambanova", "moonshot"]
COMPATIBLE += ["nebius", "dashscope", "together_ai", "litellm_proxy", "groq", "hosted_vllm"]


@pytest.fixture(autouse=True)
def only_openais_key(monkeypatch):
    for name in [*COMPATIBLE, "perplexityai", "google", "azure", "azure_openai", "mistral"]:
        monkeypatch.delenv(f"{name.upper()}_API_KEY", raising=False)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)


def send(name, address, embeds=False):
    async def ask():
        transport = transport_for(ModelSpec(name=name, api_base=address), Path(), embeds)
        await transport.prepare()
        return await transport.send([{"role": "user", "content": "Hello"}], {}, 30)

    return asyncio.run(ask())


@pytest.mark.parametrize("vendor", COMPATIBLE)
def test_a_server_with_no_key_works_and_is_not_sent_openais(provider, vendor):
    provider.models["m"] = lambda asked: "Hi"
    assert send(f"{vendor}/m", provider.url).text == "Hi"
    assert KEY not in str(provider.requests[0].headers)


@pytest.mark.parametrize("vendor", ["together_ai", "nvidia_nim", "litellm_proxy"])
def test_an_embedder_is_not_sent_openais_key(provider, vendor, monkeypatch):
    seen, reply = [], provider._reply
    monkeypatch.setattr(provider, "_reply", lambda asked: seen.append(asked) or reply(asked))
    assert len(send(f"{vendor}/m", provider.url, embeds=True).vectors) == 1
    assert KEY not in str(seen[0].headers)


def test_no_compatible_provider_is_left_to_litellms_fallback():
    litellm, keys = import_litellm(), {}
    for vendor in {*litellm.openai_compatible_providers} - {
        "azure_ai",
        "github_copilot",
        "chatgpt",
    }:
        try:
            keys[vendor] = key_for(ModelSpec(name=f"{vendor}/m"), litellm)
        except AttemptError as error:
            keys[vendor] = error.kind
    assert (keys["deepinfra"], keys["litellm_proxy"]) == ("key", "model")
    assert not {None, KEY} & set(keys.values())


def test_a_providers_own_key_is_sent(provider, monkeypatch):
    monkeypatch.setenv("DEEPINFRA_API_KEY", "its-own")
    provider.models["m"] = lambda asked: "Hi"
    send("deepinfra/m", provider.url)
    assert provider.requests[0].headers["authorization"] == "Bearer its-own"


@pytest.mark.slow_after(1)
@pytest.mark.parametrize(
    "name", ["gemini/gemini-3.5-flash", "anthropic/claude-sonnet-5", "azure/mine"]
)
def test_a_missing_key_stops_the_run_at_once(project, provider, cli, name):
    study = project.study(judge={"models": {"name": name, "api_base": provider.url}})
    result = cli("run", study, code=3)
    assert "Set the right key" in result.stderr
    assert "Traceback" not in result.output
    (folder,) = Path("runs").iterdir()
    attempts = [
        each["call"]["attempts"] for each in project.records(folder, "events") if "call" in each
    ]
    assert 0 < sum(attempts) <= 2  # litellm may refuse the temperature before it looks for a key
    assert provider.requests == []


@pytest.fixture
def compare(project, provider, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "anthropics-key")
    Path("a.txt").write_text("Be brief.")
    Path("b.txt").write_text("Be kind.")
    provider.models["writer"] = lambda asked: f"{asked.body['messages']} quality=1"
    settings = {"tasks": "tasks.jsonl", "model": "openai/writer", "repeats": 1}
    return lambda **more: judge.compare("a.txt", "b.txt", **settings, **more)


def test_one_address_does_not_get_another_providers_key(compare, provider, monkeypatch):
    own = Provider()
    own.models["claude-sonnet-5"] = fair_judge
    monkeypatch.setenv("ANTHROPIC_BASE_URL", own.url)
    report = compare(judge="anthropic/claude-sonnet-5", api_base=provider.url)
    own.close()
    assert (report.comparisons[0].calls.ok, provider.calls_to("claude-sonnet-5")) == (16, [])
    assert not any("anthropics-key" in str(asked.headers) for asked in provider.requests)


@pytest.mark.slow
@pytest.mark.parametrize("for_the_model", ["api_base", "model_api_base"])
def test_the_model_and_the_judge_each_have_an_address(compare, provider, for_the_model):
    other = Provider()
    other.models["claude-sonnet-5"] = fair_judge
    addresses = {for_the_model: provider.url, "judge_api_base": other.url}
    report = compare(judge="anthropic/claude-sonnet-5", **addresses)
    other.close()
    assert report.comparisons[0].calls.ok == 16
    assert {asked.headers["authorization"] for asked in provider.requests} == {f"Bearer {KEY}"}
    assert {asked.headers["x-api-key"] for asked in other.requests} == {"anthropics-key"}

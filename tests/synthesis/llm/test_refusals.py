"""A refusal's record says why the provider refused, and what to do about it."""

import pytest
from batch_server import BatchServer
from loopback import completion, fair_judge, message

import judge

DETAILS = {"type": "refusal", "category": "reasoning_extraction", "explanation": "Not allowed."}


def from_anthropic(**details):
    reply = message("", stop="refusal")
    reply.body["stop_details"] = DETAILS | details
    return reply


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("executor", ["plain", "batch"])
@pytest.mark.parametrize(
    ("vendor", "reply", "said"),
    [
        ("anthropic", from_anthropic(), "(category: reasoning_extraction). Have your prompt ask"),
        ("anthropic", from_anthropic(category="cyber"), "(category: cyber). Try another model"),
        ("anthropic", from_anthropic(category=None, explanation=None), "its filter refused"),
        ("openai", completion(None, refusal="I cannot."), "The provider says: I cannot"),
        ("openai", completion("", finish="refusal"), "its filter refused"),
        (
            "openai",
            completion("", "content_filter", provider_specific_fields={"stop_details": DETAILS}),
            "(category: reasoning_extraction)",
        ),
    ],
)
def test_a_refusal_is_recorded_once_with_its_category(
    project, provider, monkeypatch, executor, vendor, reply, said
):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "not-a-real-key")
    BatchServer(provider)
    provider.models["claude-sonnet-5"] = lambda asked: asks.append(asked) or reply
    asks, address = [], provider.url + "/v1" * (vendor == "openai")
    project.plant(old=[1], new=[2])
    model = {"name": f"{vendor}/claude-sonnet-5", "api_base": address}
    judge.run_study(
        project.study(judge={"models": model, "repeats": 1}, executor=executor), out="run"
    )
    records = project.records("run", "verdicts")
    assert [(each["failure"], said in each["detail"]) for each in records] == [
        ("refused", True)
    ] * 2
    assert len({asked.text for asked in asks}) == 2  # asking again would add a reminder


def test_the_terminal_shows_the_category_of_a_few_refusals(project, provider, cli):
    refusal = completion("", "content_filter", provider_specific_fields={"stop_details": DETAILS})
    provider.models["judge"] = lambda a: refusal if "Reply 0" in a.text else fair_judge(a)
    printed = " ".join(cli("run", project.study()).stdout.split())
    assert "The judge refused 2 calls" in printed
    assert "reasoning_extraction" in printed

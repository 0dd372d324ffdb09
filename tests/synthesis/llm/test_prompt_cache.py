"""A judge's shared instructions are marked for the provider's cache, and priced as cached."""

import json

import pytest
from batch_server import BatchServer
from loopback import fair_judge, message

import judge
from synthesis.llm import prompt_cache
from synthesis.llm.transports import direct

LONG = {
    "name": "long",
    "criteria": {"helpfulness": "It helps the reader. " * 300},
    "scale": {0: "Not at all", 1: "A little", 2: "Mostly", 3: "Fully"},
}
CLAUDE = "claude-sonnet-5"  # $2 a million tokens in, $0.20 from the cache and $2.50 into it


@pytest.fixture
def study(project, provider, monkeypatch):
    for name in ("ANTHROPIC_API_KEY", "OPENAI_API_KEY"):
        monkeypatch.setenv(name, "not-a-real-key")
    monkeypatch.setenv("ANTHROPIC_API_BASE", provider.url)
    monkeypatch.setattr(direct, "OPENAI_ADDRESS", provider.url)
    provider.models = dict.fromkeys([CLAUDE, "gpt-6-luna", "gpt-5.2"], fair_judge)
    project.plant(old=[1, 1], new=[2, 2])
    (project.folder / "long.yaml").write_text(json.dumps(LONG))

    def judged_by(model, rubric="long.yaml", **settings):
        return project.study(judge={"models": [model], "repeats": 1}, rubric=rubric, **settings)

    return judged_by


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("executor", ["plain", "batch"])
@pytest.mark.parametrize(
    ("price", "micro_dollars"),
    [
        (None, 100 * 2 + 1000 * 0.2 + 2000 * 2.5 + 10 * 10),
        ({"input": 1, "output": 0, "cached_input": 0, "cache_write": 3}, 100 + 2000 * 3),
    ],
)
def test_claudes_rubric_is_marked_and_its_cache_is_priced(
    study, project, provider, executor, price, micro_dollars
):
    def model(asked):
        reply = message(fair_judge(asked), model=CLAUDE)
        cache = {"cache_read_input_tokens": 1000, "cache_creation_input_tokens": 2000}
        reply.body["usage"] |= cache | {"input_tokens": 101}
        return reply

    BatchServer(provider)
    provider.models[CLAUDE], sent = lambda asked: sent.append(asked.body) or model(asked), []
    report = judge.run_study(
        study({"name": f"anthropic/{CLAUDE}", "price": price}, executor=executor)
    )
    assert len(sent) == 4
    for body in sent:
        [block] = body["system"]
        assert block["cache_control"] == {"type": "ephemeral"}
        assert "It helps the reader." in block["text"]
        assert "cache_control" not in str(body["messages"])
    call = project.records(report.folder, "verdicts")[0]["call"]
    assert (call["cached_tokens"], call["cache_write_tokens"]) == (1000, 2000)
    expected = micro_dollars + (price["input"] if price else 2)
    assert call["cost_usd"] * 1e6 == pytest.approx(expected / (2 if executor == "batch" else 1))


def test_openais_newer_models_get_a_breakpoint(study, provider):
    judge.run_study(study("openai/gpt-6-luna"))
    [part] = provider.requests[-1].body["messages"][0]["content"]
    assert part["prompt_cache_breakpoint"] == {"mode": "explicit"}
    assert part["text"].startswith("You compare two answers")


@pytest.mark.slow
def test_no_mark_goes_where_it_is_useless_or_could_be_refused(study, provider):
    for model in ("openai/gpt-5.2", provider.model("gpt-6-luna"), provider.model(CLAUDE)):
        judge.run_study(study(model))
    assert all(isinstance(each.body["messages"][0]["content"], str) for each in provider.requests)
    judge.run_study(study(f"anthropic/{CLAUDE}", rubric="helpfulness"))
    assert "cache_control" not in str(provider.requests[-1].body)


@pytest.mark.slow
def test_the_mark_is_no_part_of_our_own_cache_key(study, monkeypatch):
    judge.run_study(study("openai/gpt-6-luna"), out="marked")
    monkeypatch.setattr(prompt_cache, "_mark_for", lambda model: None)
    assert judge.run_study(study("openai/gpt-6-luna"), out="plain").run.usage["judging"].cached == 4


def test_the_plan_prices_a_long_rubric_as_cached(study, project):
    project.plant(old=[1] * 50, new=[2] * 50)
    plan = judge.plan(study(f"anthropic/{CLAUDE}", limits={"concurrency": 10}))
    [stage] = plan.stages
    prefix = stage.cached_input_tokens / 90
    assert 6300 / 4 < prefix < stage.input_tokens / 100
    rest = (stage.input_tokens - 100 * prefix) * 2 + stage.output_tokens * 10
    assert stage.cost_usd * 1e6 == pytest.approx(rest + 90 * prefix * 0.2 + 10 * prefix * 2.5)
    assert "prompt cache" in plan.notes[-1]


@pytest.mark.parametrize(
    ("model", "settings"),
    [
        (f"anthropic/{CLAUDE}", {"rubric": "helpfulness"}),
        ("anthropic/claude-haiku-4-5", {}),  # it caches nothing under 4,096 tokens
        (f"anthropic/{CLAUDE}", {"executor": "batch"}),
    ],
)
def test_the_plan_counts_on_no_cache_that_would_not_be_used(study, project, model, settings):
    project.plant(old=[1] * 50, new=[2] * 50)
    assert judge.plan(study(model, **settings)).stages[0].cached_input_tokens == 0

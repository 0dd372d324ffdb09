"""Names that will not keep their model: aliases, and models that end."""

import logging
import time
from datetime import UTC, date, datetime
from types import SimpleNamespace

import pytest
from loopback import Http, fair_judge

import judge
from synthesis.core import models as aliases
from synthesis.core.models import ModelSpec
from synthesis.llm import prices
from synthesis.llm.transports.direct import needs_litellm


@pytest.fixture
def today(monkeypatch):
    return lambda *day: monkeypatch.setattr(
        prices, "date", SimpleNamespace(today=lambda: date(*day))
    )


@pytest.fixture
def two_days_later(monkeypatch):
    later = SimpleNamespace(time=lambda: time.time() + 2 * 24 * 3600)
    return lambda: monkeypatch.setattr(aliases, "time", later)


@pytest.mark.parametrize(
    ("name", "is_alias"),
    [
        ("mistral/mistral-large-latest", True),
        ("vertex_ai/codestral@latest", True),
        ("ollama_chat/qwen3:latest", True),
        ("ollama_chat/qwen3", True),
        ("openrouter/openrouter/auto", True),
        ("ollama_chat/qwen3:8b", False),
        ("openai/gpt-5.2-2025-12-11", False),
        ("local/checkpoints/latest", False),  # its files are a part of the cache key
    ],
)
def test_an_alias_is_known_by_its_name(name, is_alias):
    assert aliases.is_alias(name) is is_alias


def test_every_alias_of_a_chat_model_in_litellms_list_is_known_and_has_its_models_price():
    listed = prices._listed()
    targets = {name: facts["alias_of"] for name, facts in listed.items() if "alias_of" in facts}
    chat = {name: to for name, to in targets.items() if listed[to].get("mode") == "chat"}
    assert len(chat) > 50
    for name, target in chat.items():
        assert aliases.is_alias(name)
        assert prices.price_of(ModelSpec(name=name)) == prices.price_of(ModelSpec(name=target))


def test_an_alias_that_only_litellm_knows_is_not_sent_to_openai_as_it_is():
    assert needs_litellm(ModelSpec(name="openai/gpt-mini-latest"))


@pytest.mark.parametrize(
    ("day", "said"),
    [((2026, 1, 1), None), ((2026, 12, 1), "ends on 2027-01-14"), ((2027, 2, 1), "ended on 2027")],
)
@pytest.mark.parametrize("checks", [{}, {"good": {"ask": "Is it good?"}}])
def test_the_plan_says_that_the_judge_ends(project, today, day, said, checks):
    today(*day)
    if checks:
        project.plant(bot=[1, 2])
    notes = judge.plan(project.study(judge_settings={"name": "gpt-4.1"}, checks=checks)).notes
    assert [said in note for note in notes if "gpt-4.1" in note] == ([True] if said else [])


def test_anchors_are_recorded_after_a_warning_that_comes_before_any_call(
    project, provider, today, caplog
):
    today(2026, 12, 1)
    warned = []

    def model(asked):
        warned.append("openai/gpt-4.1 ends on 2027-01-14" in caplog.text)
        return fair_judge(asked)

    provider.models["gpt-4.1"] = model
    run = judge.run_study(project.study(judge_settings={"name": "gpt-4.1"})).folder
    warned.clear()
    with caplog.at_level(logging.WARNING):
        judge.drift.record(run, "anchors")
    assert warned == [True] * 32


def test_freezing_says_that_an_alias_is_not_frozen(project, caplog):
    judge.freeze(project.study(judge={"models": "anthropic/claude-sonnet-latest"}))
    assert "claude-sonnet-latest is an alias, today for claude-sonnet-5-5" in caplog.text


@pytest.mark.slow_after(1)
@pytest.mark.parametrize(("name", "calls"), [("judge", 32), ("judge-latest", 48)])
def test_an_aliass_old_verdicts_are_no_baseline(project, provider, two_days_later, name, calls):
    provider.models[name] = fair_judge
    run = judge.run_study(project.study(judge_settings={"name": name})).folder
    provider.requests.clear()
    two_days_later()
    judge.drift.record(run, "anchors")
    assert len(provider.calls_to(name)) == calls


@pytest.mark.slow
@pytest.mark.parametrize(("name", "cached_later"), [("judge", 16), ("judge-latest", 0)])
def test_an_aliass_replies_are_cached_for_a_day(
    project, provider, two_days_later, name, cached_later
):
    provider.models[name] = fair_judge
    study = project.study(judge_settings={"name": name})
    judge.run_study(study, out="first")
    assert judge.run_study(study, out="soon").run.usage["judging"].cached == 16
    two_days_later()
    assert judge.run_study(study, out="later").run.usage["judging"].cached == cached_later


@pytest.mark.slow
def test_an_ollama_arm_is_asked_again_once_its_model_is_replaced(project, provider, two_days_later):
    model = {"modified_at": "2020-01-01T00:00:00.123456789-07:00", "quality": 1}
    as_openai = provider.answer

    def answer(asked):
        if asked.path == "/api/show":
            return Http(200, model)
        if asked.path == "/api/chat":
            return Http(200, {"message": {"content": f"quality={model['quality']}"}, "done": True})
        return as_openai(asked)

    provider.answer = answer
    project.arms["new"] = {"model": {"name": "ollama_chat/mine", "api_base": provider.url}}
    study = project.study()
    assert judge.run_study(study).comparisons[0].delta.estimate == 0
    two_days_later()
    model["quality"] = 3  # it shows only if the model is asked again
    assert judge.run_study(study).comparisons[0].delta.estimate == 0
    model["modified_at"] = datetime.now(UTC).isoformat()
    assert judge.run_study(study).comparisons[0].delta.estimate == 2

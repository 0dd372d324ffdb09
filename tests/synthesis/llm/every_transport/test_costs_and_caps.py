"""What a record says of tokens and cost, and the caps on both, on every transport."""

import time

import pytest
from loopback import Http, completion, fair_judge

import judge
from every_transport import calls, with_usage


@pytest.mark.slow_after(1)
@pytest.mark.parametrize(
    ("settings", "dollars_per_million"),
    [
        ({}, 200 * 0.75 + 800 * 0.075),
        ({"price": {"input": 2, "output": 0, "cached_input": 1}}, 1200),
    ],
)
def test_cached_input_has_its_own_price(project, provider, settings, dollars_per_million):
    usage = {"prompt_tokens": 1000, "completion_tokens": 0}
    provider.models["gpt-5.4-mini"] = lambda asked: with_usage(
        fair_judge(asked), **usage, prompt_tokens_details={"cached_tokens": 800}
    )
    report = judge.run_study(project.study(judge_settings={"name": "gpt-5.4-mini", **settings}))
    assert calls(project, report)[0]["cost_usd"] == pytest.approx(dollars_per_million / 1e6)


@pytest.mark.slow
def test_resuming_never_passes_the_cap_on_calls(project, provider):
    provider.models["judge"] = lambda asked: "Hm."
    for _ in range(3):
        with pytest.raises(judge.RunAborted, match="max_calls"):
            judge.run_study(project.study(limits={"max_calls": 25}))
        assert len(provider.requests) == 25


@pytest.mark.slow
def test_the_record_counts_every_attempt(project, provider):
    def second_try(asked):
        is_retry = asked.text.endswith("nothing else.")
        return completion(fair_judge(asked) if is_retry else "hm", model="v2", reasoning_tokens=5)

    provider.models["judge"] = second_try
    report = judge.run_study(project.study(judge_settings={"price": {"input": 1, "output": 10}}))
    call = calls(project, report)[0]
    assert (call["served"], call["finish_reason"], call["attempts"]) == ("v2", "stop", 2)
    assert (call["input_tokens"], call["output_tokens"], call["reasoning_tokens"]) == (200, 30, 10)
    assert call["cost_usd"] == pytest.approx(500e-6)
    assert call["latency_s"] > 0
    assert report.run.spent_usd == pytest.approx(16 * 500e-6)


@pytest.mark.slow
def test_a_reply_that_broke_off_is_paid_for(project, provider):
    replies = iter([completion("Half a", finish="error")])
    provider.models["judge"] = lambda asked: next(replies, None) or fair_judge(asked)
    report = judge.run_study(project.study(judge_settings={"price": {"input": 1, "output": 10}}))
    assert report.run.usage["judging"].input_tokens == 17 * 100
    assert report.run.spent_usd == pytest.approx(17 * 200e-6)


@pytest.mark.slow
def test_an_unknown_price_is_null(project):
    report = judge.run_study(project.study())
    assert (report.run.spent_usd, report.run.usage["judging"].cost_usd) == (None, None)


@pytest.mark.slow
@pytest.mark.parametrize(
    "limit", [{"max_cost_usd": 5.5}, {"max_calls": 5}], ids=lambda limit: next(iter(limit))
)
def test_a_cap_counts_calls_in_flight_and_stops_resumably(project, provider, limit):
    provider.models["judge"] = lambda asked: time.sleep(0.1) or fair_judge(asked)
    priced = {"price": {"input": 0, "output": 100_000}, "max_tokens": 20}  # a dollar a call
    for _ in range(2):
        with pytest.raises(judge.RunAborted, match=f"Raise limits.{next(iter(limit))}"):
            judge.run_study(project.study(1, priced, limits=limit))
        assert len(provider.requests) == 5
    assert provider.most_in_flight > 1
    assert judge.run_study(project.study(1, priced, limits={"max_cost_usd": 99})).is_valid
    assert len(provider.requests) == 16


@pytest.mark.slow
def test_a_cost_cap_needs_a_price_and_a_count_of_tokens(project, provider):
    with pytest.raises(judge.InputError, match="price of openai/judge is not known"):
        judge.run_study(project.study(limits={"max_cost_usd": 1}))
    provider.models["judge"] = lambda a: Http(200, completion(fair_judge(a)).body | {"usage": None})
    with pytest.raises(judge.RunAborted, match="the cap cannot hold"):
        judge.run_study(
            project.study(1, {"price": {"input": 1, "output": 1}}, limits={"max_cost_usd": 1})
        )

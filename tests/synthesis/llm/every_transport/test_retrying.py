"""Faults of a provider, timeouts, and limits on concurrency and rate, on every transport."""

import time
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest
from loopback import RESET, Http, completion, error, fair_judge

import judge
from synthesis.llm.provider_errors import attempt_error


def test_an_empty_account_is_not_retried_like_a_rate_limit(project, provider):
    provider.models["judge"] = lambda a: error(429, "Quota exceeded", code="insufficient_quota")
    with pytest.raises(judge.RunAborted, match="Add credit"):
        judge.run_study(project.study())
    assert len(provider.requests) == 1


@pytest.mark.slow
def test_a_provider_that_stays_down_stops_the_run_resumably(project, provider):
    provider.answers_probes = False
    provider.models["judge"] = lambda asked: error(503, "down")
    with pytest.raises(judge.RunAborted, match="down"):
        judge.run_study(project.study())
    provider.models["judge"] = fair_judge
    report = judge.run_study(project.study())
    assert report.comparisons[0].calls.ok == 16
    assert not (report.folder / "diagnostic.md").exists()


@pytest.mark.slow_after(1)
@pytest.mark.parametrize(
    "fault",
    [
        error(500, "oops"),
        error(529, "overloaded"),
        Http(502, "<html>"),
        Http(200, {"choices": []}),
        Http(200, "<html>"),
        pytest.param(Http(200, "[" * 5000 + "]" * 5000), id="deep"),
        Http(200, {"error": {"code": 502, "message": "upstream"}}),
        RESET,
        completion("Half a", finish="error"),
    ],
)
def test_passing_faults_are_retried(project, provider, fault):
    provider.models["judge"] = lambda a: fault if len(provider.requests) < 3 else fair_judge(a)
    assert judge.run_study(project.study()).comparisons[0].calls.ok == 16


@pytest.mark.slow
def test_a_hung_call_times_out_and_is_retried(project, provider):
    def hangs_once(asked):
        if len(provider.requests) == 2:
            time.sleep(3)
        return fair_judge(asked)

    provider.models["judge"] = hangs_once
    report = judge.run_study(project.study(limits={"timeout_s": 1, "concurrency": 1}))
    assert report.comparisons[0].calls.ok == 16
    assert report.run.usage["judging"].attempts > 16


@pytest.mark.slow
def test_retry_after_is_honoured(project, provider):
    times = []

    def limited(asked):
        times.append(time.monotonic())
        return error(429, "wait", retry_after="1") if len(times) == 1 else fair_judge(asked)

    provider.models["judge"] = limited
    judge.run_study(project.study())
    assert times[1] - times[0] >= 1


def test_retry_after_may_be_a_date():
    moment = format_datetime(datetime.now(UTC) + timedelta(seconds=90), usegmt=True)
    assert attempt_error(429, "", {"retry-after": moment}).retry_after_s == pytest.approx(90, abs=9)
    assert attempt_error(429, "", {"retry-after": "soon"}).retry_after_s is None


@pytest.mark.slow
def test_concurrency_is_bounded_and_used(project, provider):
    provider.models["judge"] = lambda asked: time.sleep(0.1) or fair_judge(asked)
    judge.run_study(project.study(limits={"concurrency": 3}))
    assert provider.most_in_flight == 3


@pytest.mark.slow
@pytest.mark.parametrize("limit", [{"requests_per_minute": 1800}, {"tokens_per_minute": 198_000}])
def test_rates_are_kept(project, provider, limit):
    times = []
    provider.models["judge"] = lambda asked: times.append(time.monotonic()) or fair_judge(asked)
    judge.run_study(project.study(limits=limit))
    assert times[-1] - times[0] >= 12 / 30  # a call takes 110 tokens, so both allow 30 a second

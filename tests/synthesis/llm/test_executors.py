"""Batches and Ray give what a plain run gives."""

import asyncio
import os
import signal
import sys
import threading
import time

import pytest
from batch_server import QUEUE_IS_FULL, BatchServer
from loopback import RESET, Http, completion, fair_judge, message

import judge
from synthesis.core.models import ModelSpec
from synthesis.llm.batches import queue as batches
from synthesis.llm.batches.apis import batch_api

PRICE = {"input": 1000, "output": 1000}  # 11 cents a call


@pytest.fixture
def server(provider):
    return BatchServer(provider)


@pytest.fixture(params=["openai/judge", "anthropic/claude-sonnet-5"])
def study(request, project, provider, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "not-a-real-key")
    project.plant(old=[1] * 8, new=[2, 3, 0, 2, 1, 3, 2, 2])
    provider.models["claude-sonnet-5"] = lambda asked: provider.models["judge"](asked)
    address = provider.url + "/v1" * request.param.startswith("openai")
    model = {"name": request.param, "api_base": address, "price": PRICE, "max_tokens": 100}
    return lambda **settings: project.study(judge={"models": model, "repeats": 2}, **settings)


@pytest.mark.slow_after(1)
def test_a_batch_is_left_and_resumed_at_half_price(study, server, provider, cli):
    plain = judge.run_study(study(), fresh=True)
    provider.requests.clear()
    server.is_ready = False
    for _ in range(2):
        assert "Waiting: 32 requests" in cli("run", study(executor="batch"), code=3).stderr
    server.is_ready = True
    report = judge.run_study(study(executor="batch"))
    assert report.comparisons[0].model_dump(exclude="noise") == plain.comparisons[0].model_dump(
        exclude="noise"
    )
    assert report.run.usage["judging"].cost_usd == pytest.approx(
        plain.run.usage["judging"].cost_usd / 2
    )
    assert ([len(batch) for batch in server.batches], len(provider.requests)) == ([32], 1)


@pytest.mark.slow
def test_only_what_did_not_come_back_is_submitted_again(study, server, provider):
    fates = ["expired", "overloaded", "missing", "invalid"]
    server.fate = lambda batch, place: fates[place] if batch == 0 and place < 4 else "ok"
    report = judge.run_study(study(), executor="batch")
    assert [len(batch) for batch in server.batches] == [32, 3]
    assert report.run.usage["judging"].failures == {"rejected": 1}
    assert judge.run_study(study(), executor="batch").comparisons[0].calls.ok == 32
    assert [len(batch) for batch in server.batches] == [32, 3, 1]


@pytest.mark.slow
@pytest.mark.parametrize("arrives", [True, False])
def test_a_batch_whose_submission_got_no_reply_is_paid_for_once(study, server, provider, arrives):
    take = provider.posts
    others = {
        "id": "b9",
        "request_counts": {"processing": 32},
        "created_at": "2020-01-01T00:00:00Z",
    }
    server.listing.append(others)

    def breaks_off(asked):
        if asked.path.endswith("/files"):
            return take(asked)
        if arrives:
            take(asked)
        return RESET

    provider.posts = breaks_off
    with pytest.raises(judge.RunAborted, match="batch API"):
        judge.run_study(study(), executor="batch")
    provider.posts = take
    assert judge.run_study(study(), executor="batch").comparisons[0].calls.ok == 32
    assert [len(batch) for batch in server.batches] == [32]


@pytest.mark.slow
def test_an_unreadable_reply_takes_three_batches_and_then_fails(study, server, provider):
    provider.models["judge"] = lambda a: "Hm." if "Question 0" in a.text else fair_judge(a)
    for _ in range(4):
        take, server.is_ready = server._post, True

        def submit_and_stall(asked, take=take):
            server.is_ready = False
            return take(asked)

        provider.posts = submit_and_stall
        try:
            report = judge.run_study(study(executor="batch"))
        except judge.RunAborted as aborted:
            report = aborted
    assert [len(batch) for batch in server.batches] == [32, 4, 4]
    assert (report.comparisons[0].calls.failed, report.run.usage["judging"].attempts) == (4, 40)


@pytest.mark.slow
def test_waiting_polls_and_a_cap_holds(study, server, monkeypatch):
    monkeypatch.setattr(batches, "POLL_EVERY_S", 0.01)
    server.is_ready = False
    threading.Timer(0.5, setattr, [server, "is_ready", True]).start()
    with pytest.raises(judge.RunAborted, match="cap") as stopped:
        judge.run_study(study(limits={"max_cost_usd": 1}), executor="batch", wait=True)
    assert 0.8 < stopped.value.report.run.spent_usd <= 1


@pytest.mark.slow
def test_answers_go_in_a_batch_too_and_a_refused_one_stops_the_run(project, provider, server):
    provider.models["writer"] = lambda asked: f"To {asked.text} quality=1"
    project.arms["old"], server.refuses = {"model": provider.model("writer")}, True
    with pytest.raises(judge.RunAborted, match="Too many tokens") as stopped:
        judge.run_study(project.study(executor="batch"))
    assert not stopped.value.waiting
    server.refuses = False
    assert judge.run_study(project.study(executor="batch")).comparisons[0].delta.estimate == 1
    assert [len(batch) for batch in server.batches] == [8, 8, 16]


@pytest.mark.slow
def test_a_batch_above_the_enqueued_limit_is_sent_in_parts(project, server):
    server.queue_is_full = lambda requests: len(str(requests)) > 4 * 10_000
    report = judge.run_study(project.study(3, limits={"max_calls": 49}), executor="batch")
    refused, *parts = map(len, server.batches)
    assert (report.comparisons[0].calls.ok, refused, sum(parts)) == (48, 48, 48)
    assert 1 < len(parts) < 8


@pytest.mark.slow
@pytest.mark.parametrize("refused_at_once", [True, False])
def test_a_queue_that_others_fill_is_waited_out(
    project, provider, server, monkeypatch, refused_at_once
):
    monkeypatch.setattr(batches, "POLL_EVERY_S", 0.01)
    project.plant(old=[1, 1], new=[2, 2])
    refusals, take = iter([True] * 3), provider.posts
    if refused_at_once:
        provider.posts = lambda asked: (
            Http(400, {"error": QUEUE_IS_FULL})
            if asked.path.endswith("/batches") and next(refusals, False)
            else take(asked)
        )
    else:
        server.queue_is_full = lambda requests: next(refusals, False)
    with pytest.raises(judge.RunAborted, match="queue of batches is full") as stopped:
        judge.run_study(project.study(), executor="batch")
    assert stopped.value.waiting
    assert (
        judge.run_study(project.study(), executor="batch", wait=True).comparisons[0].calls.ok == 4
    )


@pytest.mark.slow
def test_the_cap_on_calls_counts_batches_across_resumes(study, server, provider):
    provider.models["judge"] = lambda asked: "Hm."
    for _ in range(3):
        with pytest.raises(judge.RunAborted, match="max_calls"):
            judge.run_study(study(limits={"max_calls": 40}), executor="batch")
        # For Claude, litellm refuses the first attempt's temperature before anything is sent.
        assert len(provider.requests) + sum(map(len, server.batches)) in (39, 40)


@pytest.mark.slow
def test_a_batch_prices_cached_input_as_such(project, provider, server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "not-a-real-key")

    def mostly_cached(asked):
        reply = message(fair_judge(asked))
        reply.body["usage"] |= {"input_tokens": 3, "cache_read_input_tokens": 1000}
        return reply

    provider.models["claude-sonnet-5"] = mostly_cached
    price = {"input": 10, "output": 0, "cached_input": 1}
    model = {"name": "anthropic/claude-sonnet-5", "api_base": provider.url, "price": price}
    report = judge.run_study(project.study(judge={"models": model, "repeats": 1}), executor="batch")
    used = report.run.usage["judging"]
    assert (used.input_tokens, used.cost_usd) == (16 * 1003, pytest.approx(16 * 1030e-6 / 2))


@pytest.mark.slow
def test_a_batch_reply_to_a_part_of_the_prompt_is_a_failure(project, provider, server):
    project.answers("new", [f"quality=2 {'It is so. ' * 900 * (i == 0)}" for i in range(8)])

    def reads_little(asked):
        reply = completion(fair_judge(asked))
        reply.body["usage"]["prompt_tokens"] = 700
        return reply

    provider.models["judge"] = reads_little
    report = judge.run_study(project.study(), executor="batch")
    assert report.run.usage["judging"].failures == {"too_long": 2}


@pytest.mark.skipif(sys.platform != "linux", reason="it finds a worker by its process id")
@pytest.mark.ray
def test_two_ray_workers_survive_the_loss_of_one(project, provider):
    ray = pytest.importorskip("ray")
    project.plant(old=[1] * 20, new=[2, 3, 0, 1] * 5)
    plain, workers = judge.run_study(project.study(repeats=2), fresh=True), []
    provider.requests.clear()

    def kills_a_worker(asked):
        if len(provider.requests) > 30 and asked is provider.requests[30]:
            # A worker that is still starting has the id 0, which would kill our own process group.
            while not all(ids := [actor["Pid"] for actor in ray._private.state.actors().values()]):
                time.sleep(0.05)
            workers.extend(ids)
            os.kill(workers[0], signal.SIGKILL)
        return fair_judge(asked)

    provider.models["judge"] = kills_a_worker
    report = judge.run_study(project.study(repeats=2, executor={"kind": "ray", "workers": 2}))
    assert len(set(workers) - {os.getpid()}) == 2
    assert report.comparisons == plain.comparisons
    assert report.run.usage["judging"].attempts > 80


@pytest.mark.parametrize("name", ["openai/judge", "anthropic/claude-sonnet-5"])
def test_the_event_loop_runs_while_a_batch_call_waits(provider, monkeypatch, name):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "not-a-real-key")
    arrived, loop_ran = threading.Event(), threading.Event()

    def replies_once_the_loop_has_run(asked):
        arrived.set()
        pending = {"status": "finalizing", "processing_status": "in_progress"}
        return Http(200 if loop_ran.wait(10) else 500, pending)

    async def poll():
        api = batch_api(ModelSpec(name=name, api_base=provider.url))
        results = asyncio.create_task(api.results("b0"))
        await asyncio.to_thread(arrived.wait, 30)
        loop_ran.set()
        return await results

    provider.pages = replies_once_the_loop_has_run
    assert asyncio.run(poll()) is None

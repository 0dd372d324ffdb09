"""Kills, full disks and a failing provider, with real processes and real HTTP."""

import itertools
import multiprocessing
import os
import random
import signal
import subprocess
import sys
import threading
import time
import zlib
from pathlib import Path

import pytest
from loopback import RESET, Http, completion, error, fair_judge, quality, verdict

import judge
from judge.cli import progress
from synthesis.llm.transports import routing
from synthesis.llm.transports.hosted import HostedTransport

resource = pytest.importorskip("resource", reason="these tests need POSIX")
IN_FLIGHT = 4
COMMAND = [sys.executable, "-m", "judge", "run", "study.yaml", "--out", "run"]


@pytest.fixture
def undisturbed(project, provider):
    """The result of a study of 130 calls, whose simulated models answer by the text alone."""

    def uneven_judge(asked):
        first, second = map(quality, asked.answers)
        return verdict(min(3, first + zlib.crc32(asked.text.encode()) % 2), second)

    def writer(asked):
        return f"To {asked.text} quality={zlib.crc32(asked.text.encode()) % 4}"

    provider.models = {"judge": uneven_judge, "writer": writer}
    project.plant(old=[1] * 26, new=[1] * 26)
    project.arms["new"] = {"model": provider.model("writer")}
    report = judge.run_study(
        project.study(repeats=2, limits={"concurrency": IN_FLIGHT}), fresh=True
    )
    assert paid(provider) == 130
    provider.requests.clear()
    return report.comparisons


def paid(provider):
    return sum(not asked.is_probe for asked in provider.requests)


def run_in_a_child(folder, cache):
    os.chdir(folder)
    os.environ["JUDGE_CACHE_DIR"] = cache
    judge.run_study("study.yaml", out=cache + "-run")


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.0005)


def wait_for_moment(moment, child, folder, provider):
    """Until a file exists, or until that many calls were made and this child has made one."""
    if isinstance(moment, str):
        until(lambda: (folder / moment).exists() or not child.is_alive())
    else:
        calls = max(moment, paid(provider) + 1)
        until(lambda: paid(provider) >= calls or not child.is_alive())


@pytest.mark.slow
def test_fifty_kills_lose_nothing(undisturbed, provider, tmp_path, monkeypatch):
    # Forked from a server that has made the imports, or starting would take all the time.
    context = multiprocessing.get_context("forkserver")
    heavy = ["judge.api.run", "openai", "aiohttp", "instructor.processing.response", "pytest"]
    context.set_forkserver_preload(heavy)
    draw, kills = random.Random(0), 0
    for number in itertools.count():
        provider.requests.clear()
        cache, folder, before = str(tmp_path / f"{number}"), tmp_path / f"{number}-run", kills
        # While the folder is made, then among the calls, then while the report is written.
        for moment in [".lock", *sorted(draw.sample(range(1, 120), 8)), "report.json"]:
            (child := context.Process(target=run_in_a_child, args=(tmp_path, cache))).start()
            wait_for_moment(moment, child, folder, provider)
            time.sleep(draw.uniform(0, 0.004))
            child.kill()
            child.join()
            assert child.exitcode in (0, -signal.SIGKILL)
            kills += child.exitcode != 0
        monkeypatch.setenv("JUDGE_CACHE_DIR", cache)
        assert judge.run_study("study.yaml", out=folder).comparisons == undisturbed
        assert 130 <= paid(provider) <= 130 + IN_FLIGHT * (kills - before)
        assert not list(folder.glob(".*draft"))
        if kills >= 50:
            break


@pytest.fixture
def heeding_ctrl_c():
    """A shell's background job ignores Ctrl-C, and so would every process that it starts."""
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, inherited)


@pytest.mark.slow
@pytest.mark.usefixtures("heeding_ctrl_c")
def test_ctrl_c_and_a_second_run_on_the_folder_lose_nothing(undisturbed, provider, cli):
    answer, go_on = provider.models["judge"], threading.Event()
    provider.models["judge"] = lambda asked: (
        (paid(provider) < 60 or go_on.wait(60)) and answer(asked)
    )
    with subprocess.Popen(COMMAND, stderr=subprocess.PIPE, text=True) as process:
        until(lambda: paid(provider) >= 60)
        assert "another run is writing" in cli(*COMMAND[3:], code=2).stderr
        process.send_signal(signal.SIGINT)
        messages = process.communicate()[1]
    go_on.set()
    assert (process.returncode, messages.splitlines()[-1][:12]) == (3, "Interrupted.")
    assert "Traceback" not in messages
    assert "incomplete" in cli("report", "run", code=3).stdout
    assert judge.run_study("study.yaml", out="run").comparisons == undisturbed
    assert paid(provider) <= 130 + IN_FLIGHT


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="it needs prlimit")
def test_a_full_disk_loses_nothing(undisturbed, provider):
    answer = provider.models["judge"]

    def fills_the_disk(asked):
        # From now on no file may grow past 40 KB, so writes fail part-way as on a full disk.
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (40_000, 40_000))
        return answer(asked)

    provider.models["judge"] = fills_the_disk
    with subprocess.Popen(COMMAND, stderr=subprocess.PIPE, text=True) as process:
        messages = process.communicate()[1]
    provider.models["judge"] = answer
    assert (process.returncode, "Traceback" in messages) == (3, False)
    assert "make room, and run it again" in messages
    assert 26 < paid(provider) < 130
    assert judge.run_study("study.yaml", out="run").comparisons == undisturbed
    assert paid(provider) <= 130 + IN_FLIGHT


@pytest.mark.slow
@pytest.mark.parametrize("start", [0, 4096, 40_000])
def test_a_damaged_cache_costs_no_finished_call(undisturbed, project, provider, start):
    with pytest.raises(judge.RunAborted):
        judge.run_study(project.study(repeats=2, limits={"max_calls": 70}), out="run")
    database = Path("cache/cache.db")
    whole = database.read_bytes()
    database.write_bytes(whole[:start] + random.Random(0).randbytes(len(whole) - start))
    assert judge.run_study(project.study(repeats=2), out="run").comparisons == undisturbed
    assert paid(provider) == 130


@pytest.mark.slow
@pytest.mark.parametrize("through_litellm", [False, True])
def test_a_provider_that_fails_three_calls_in_ten_costs_no_pair(
    undisturbed, project, provider, monkeypatch, through_litellm
):
    if through_litellm:
        monkeypatch.setattr(routing, "DirectTransport", HostedTransport)
    page = Http(502, "<html><h1>Bad Gateway</h1></html>", {"Content-Type": "text/html"})
    faults = [error(429, "Slow"), error(500, "Oops"), error(529, "Busy"), RESET, page]
    faults += [Http(200, {"choices": []}), "hang"]
    draw, injected = random.Random(0), []

    def flaky(model):
        def reply(asked):
            if draw.random() >= 0.3:
                return model(asked)
            injected.append(fault := faults[len(injected) % len(faults)])
            return time.sleep(1.5) or RESET if fault == "hang" else fault

        return reply

    provider.models = {name: flaky(model) for name, model in provider.models.items()}
    report = judge.run_study(project.study(repeats=2, limits={"timeout_s": 1}))
    assert report.comparisons == undisturbed
    assert len(injected) >= 40


def test_no_error_text_enters_a_retrys_prompt(project, provider):
    replies = iter([error(500, "SERVER-WORDS"), '{"winner": "MODEL-WORDS"}'])
    provider.models["judge"] = lambda asked: next(replies, None) or fair_judge(asked)
    assert judge.run_study(project.study()).comparisons[0].calls.ok == 16
    assert len(provider.requests) == 18
    assert not any("WORDS" in str(asked.body) for asked in provider.requests)


def test_a_contradiction_and_a_change_of_model_are_not_silent(project, provider):
    provider.models["judge"] = lambda asked: completion(
        verdict(3, 0, winner="B"), model="v1" if len(provider.requests) < 2 else "v2"
    )
    (result,) = judge.run_study(project.study()).comparisons
    warnings = {check.name for check in result.checks if check.status == "warning"}
    assert result.calls.contradictory == 16
    assert {"contradictions", "served_model"} <= warnings


@pytest.mark.slow
def test_a_stalled_call_shows_in_the_progress_line(project, provider, cli, monkeypatch):
    monkeypatch.setattr(progress, "LOG_EVERY_S", 0.05)
    monkeypatch.setattr(progress, "STALLED_AFTER_S", 0.3)
    waits = iter([0, 1.5])
    provider.models["judge"] = lambda asked: time.sleep(next(waits, 0)) or fair_judge(asked)
    assert "a call has had no reply for" in cli("run", project.study()).stderr


def test_calls_that_wait_their_turn_are_not_shown_as_stalled():
    line, queued_at = progress._ProgressLine(), time.monotonic() - 60
    for done in (1, 2):
        line.update(judge.Progress("judging", done, 6, 0, 0.0, oldest_call_at=queued_at + done))
    assert "no reply" not in line._text()
    line.update(judge.Progress("judging", 3, 6, 0, 0.0, oldest_call_at=queued_at + 2))
    assert "a call has had no reply for 58 s" in line._text()

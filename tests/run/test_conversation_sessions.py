"""A simulated user with a command or a service: each conversation has a session of its own."""

import subprocess
import sys
import threading
from collections import Counter, defaultdict
from pathlib import Path

import pytest
from conversing import RECALLS, openings, records, remembers, study, tasks, with_the_cast
from loopback import RESET, error
from services import Bot

import judge
from judge import RunAborted


@pytest.fixture
def models(provider):
    return with_the_cast(provider)


def test_a_command_gets_the_conversation_and_one_session_for_it(models):
    Path("bot.py").write_text(
        "import json, sys\n"
        "task = json.load(sys.stdin)\n"
        "print(task['session'], 'of', task['question'])\n"
    )
    arm = {"command": [sys.executable, "-S", "bot.py"], "input": "json"}
    report = judge.run_study(study(models, tasks(1), arms={"bot": arm}, checks=RECALLS), out="run")
    first, second = (each["content"] for each in records("run", "answers")[0]["messages"][1::2])
    assert first.split()[0] == second.split()[0]
    assert second.endswith("'Who am I?'}]")
    assert report.grades["bot"]["recalls"].pass_rate.estimate == 1


class Sessions(Bot):
    """A service that is sent only the last message, and keeps each session's."""

    def __init__(self):
        super().__init__(self._answer)
        self.held, self.before_replying = defaultdict(list), lambda held: None

    def _answer(self, body):
        held = self.held[name := body["session"] or f"own-{body['message']}"]
        held.append(body["message"])
        text = remembers(" ".join(held))
        return self.before_replying(held) or {"text": text, "thread": name}

    def arm(self, **reply):
        body = {"session": "{{ session }}", "message": "{{ question }}"}
        return {"url": self.url, "body": body, "reply": {"answer": "text", **reply}, "version": "1"}


@pytest.fixture
def service():
    yield (server := Sessions())
    server.close()


def test_a_service_may_name_the_session_itself(models, service):
    file = study(models, arms={"bot": service.arm(session="thread")}, checks=RECALLS)
    assert judge.run_study(file).grades["bot"]["recalls"].pass_rate.estimate == 1
    assert [(name[:4], len(held)) for name, held in service.held.items()] == [("own-", 2)] * 4


def test_a_turn_that_may_have_arrived_is_never_sent_to_its_session_again(models, service):
    faults = iter([RESET])
    service.before_replying = lambda held: next(faults, None) if len(held) == 2 else None
    file = study(models, tasks(1), arms={"bot": service.arm()}, checks=RECALLS)
    assert judge.run_study(file).grades["bot"]["recalls"].pass_rate.estimate == 1
    assert list(service.held.values()) == [["I am Name0, call 0.", "Who am I?"]] * 2
    service.before_replying = lambda held: error(500, "Broken") if len(held) == 2 else None
    with pytest.raises(RunAborted, match=r"session_lost.*on turn 2.*Broken"):
        judge.run_study(file, fresh=True)
    assert [*map(len, service.held.values())] == [2] * 5


@pytest.mark.slow
def test_a_killed_run_keeps_finished_conversations_and_begins_the_others_in_new_sessions(
    models, service, monkeypatch
):
    arms = {"old": service.arm(), "new": service.arm()}
    file = study(models, arms=arms, limits={"concurrency": 1})
    reached, killed = threading.Event(), threading.Event()

    def hang_in_the_fourth(held):
        if len(service.held) == 4 and len(held) == 2:
            reached.set()
            killed.wait(60)

    service.before_replying = hang_in_the_fourth
    with subprocess.Popen([sys.executable, "-m", "judge", "run", file, "--out", "run"]) as process:
        was_reached = reached.wait(60)
        process.kill()
    killed.set()
    assert was_reached
    assert len(records("run", "answers")) == 3
    monkeypatch.setenv("JUDGE_CACHE_DIR", "another cache")
    report = judge.run_study(file, out="run")
    assert report.comparisons[0].pairs.scored == 4
    assert [len(texts) for texts in openings().values()] == [1] * 4
    assert [*map(len, service.held.values())] == [2] * 9
    assert sorted(Counter(held[0] for held in service.held.values()).values()) == [2, 2, 2, 3]
    assert len(models.calls_to("user")) == 4 * 3

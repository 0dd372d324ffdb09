"""What the cache serves, and what it must not, on every transport."""

import pickle
import sqlite3

import pytest
from loopback import fair_judge

import judge
from every_transport import with_usage
from synthesis.llm import reply_text


@pytest.mark.slow
def test_the_cache_serves_a_new_folder_but_not_a_changed_call(project, provider):
    judge.run_study(project.study(repeats=2), out="first")
    assert len(provider.requests) == 32  # repeats are real calls
    again = judge.run_study(project.study(repeats=2), out="second")
    assert (len(provider.requests), again.run.usage["judging"].cached) == (32, 32)
    assert again.run.spent_usd == 0
    judge.run_study(project.study(repeats=3))
    assert len(provider.requests) == 48
    for changed in ({"temperature": 0.5}, {"max_tokens": 99}, {"reasoning_effort": "low"}):
        before = len(provider.requests)
        judge.run_study(project.study(judge_settings=changed))
        assert len(provider.requests) == before + 16


def test_a_pickled_cache_row_is_refused(project, provider, tmp_path):
    class Touch:
        def __reduce__(self):
            return open, (str(tmp_path / "unpickled"), "w")

    judge.run_study(project.study(), out="first")
    database = sqlite3.connect(tmp_path / "cache" / "cache.db")
    with database:
        database.execute("UPDATE Cache SET mode = 4, value = ?", [pickle.dumps(Touch())])
    database.close()
    judge.run_study(project.study(), out="second")
    assert not (tmp_path / "unpickled").exists()
    assert len(provider.requests) == 32


@pytest.mark.slow
def test_a_cached_reply_to_a_part_of_the_prompt_is_not_served(project, provider, monkeypatch):
    project.answers("new", [f"quality=2 {'It is so. ' * 900 * (i == 0)}" for i in range(8)])
    provider.models["judge"] = lambda asked: with_usage(fair_judge(asked), prompt_tokens=700)
    with monkeypatch.context() as unguarded:
        unguarded.setattr(reply_text, "input_was_dropped", lambda *_: False)
        judge.run_study(project.study(), out="first")
    provider.models["judge"] = fair_judge
    used = judge.run_study(project.study(), out="second").run.usage["judging"]
    assert (used.cached, used.failures, len(provider.requests)) == (14, {}, 18)

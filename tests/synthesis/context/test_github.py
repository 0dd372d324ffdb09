"""GitHub's rate limits, as its REST API reports them."""

import time

import pytest
from loopback import Http

from synthesis.arms.specs import GitHubSpec
from synthesis.context.evidence.github import GitHub
from synthesis.core.errors import Halt, InputError
from synthesis.llm.cache import ReplyCache

SECONDARY = Http(
    403, {"message": "You have exceeded a secondary rate limit."}, {"x-ratelimit-remaining": "4000"}
)
ISSUES = Http(200, [{"number": 1, "title": "One"}])


@pytest.fixture
def waits(monkeypatch):
    asked = []
    monkeypatch.setattr(time, "sleep", lambda seconds: seconds and asked.append(seconds))
    return asked


@pytest.fixture
def fetch(provider, tmp_path):
    def numbers(*replies):
        pending = iter(replies)
        provider.pages = lambda asked: next(pending)
        spec = GitHubSpec(repo="o/r", api_base=provider.url)
        hub = GitHub(spec, ReplyCache(tmp_path / "cache"), str, refresh=False)
        return [issue["number"] for issue in hub.issues(5, None)]

    return numbers


def test_a_secondary_limit_is_waited_out_for_longer_each_time(fetch, waits):
    assert fetch(SECONDARY, SECONDARY, ISSUES) == [1]
    assert waits == [60, 120]


def test_a_secondary_limit_that_lasts_stops_the_run_so_that_it_can_resume(fetch, waits):
    with pytest.raises(Halt, match="still limits its rate"):
        fetch(SECONDARY, SECONDARY, SECONDARY)
    assert waits == [60, 120]


def test_a_stated_wait_is_kept_to(fetch, waits):
    limited = Http(403, {"message": "slow down"}, {"retry-after": "7"})
    assert fetch(Http(502, ""), limited, ISSUES) == [1]
    assert waits == [1, 7]


def test_a_403_that_is_no_limit_is_not_retried(fetch, waits):
    with pytest.raises(InputError, match="403 for o/r"):
        fetch(Http(403, {"message": "Resource not accessible by personal access token"}))
    assert waits == []

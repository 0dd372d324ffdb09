"""A wrong or unset key stops a run, and no key is stored, on every transport."""

import pytest
from loopback import error, fair_judge

import judge
from every_transport import KEY


def everything_stored(folder):
    return b"".join(f.read_bytes() for f in folder.rglob("*") if f.is_file() and f.name != ".env")


def test_a_wrong_key_stops_at_once_with_one_line_and_is_stored_nowhere(
    project, provider, cli, tmp_path
):
    (tmp_path / ".env").write_text(f"MINE={KEY}\n", encoding="utf-16")
    provider.models["judge"] = lambda a: error(401, f"Bad key {a.headers['authorization']}")
    result = cli("run", project.study(judge_settings={"api_key_env": "MINE"}), code=3)
    assert [r.headers["authorization"] for r in provider.requests] == [f"Bearer {KEY}"]
    progress = ("answers ", "judging ", "checking ")  # the last two show on a slow machine
    (line,) = [line for line in result.stderr.splitlines() if not line.startswith(progress)]
    assert "Bad key Bearer [secret:" in line
    assert KEY.encode() not in everything_stored(tmp_path)


@pytest.mark.ray
@pytest.mark.parametrize("transport", ["ray"], indirect=True)
@pytest.mark.parametrize("echo", [lambda key: error(400, key), lambda key: f"Hm, {key}."])
def test_a_key_that_only_a_worker_has_is_stored_nowhere(project, provider, cli, tmp_path, echo):
    provider.models["judge"] = lambda asked: echo(asked.headers["authorization"])
    cli("run", project.study(judge_settings={"api_key_env": "MINE"}), code=3)
    assert provider.requests[0].headers["authorization"] == f"Bearer {KEY}"
    assert KEY.encode() not in everything_stored(tmp_path)


def test_a_key_that_a_reply_echoes_is_stored_nowhere(project, provider, monkeypatch, tmp_path):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    provider.models["judge"] = lambda asked: fair_judge(asked).replace("simulated", KEY)
    assert judge.run_study(project.study()).comparisons[0].calls.ok == 16
    assert KEY.encode() not in everything_stored(tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "cause", "requests"),
    [
        ({"name": "typo"}, "does not exist", 1),
        ({"api_key_env": "NOT_THERE"}, "NOT_THERE is not set", 0),
    ],
)
def test_a_wrong_model_or_unset_key_stops_at_once(project, provider, settings, cause, requests):
    with pytest.raises(judge.RunAborted, match=cause):
        judge.run_study(project.study(judge_settings=settings))
    assert len(provider.requests) == requests


@pytest.mark.slow
def test_an_unknown_provider_is_named(project):
    with pytest.raises(judge.RunAborted, match=r"opnai/gpt-5 failed: .* no known provider"):
        judge.run_study(project.study(judge="opnai/gpt-5"))

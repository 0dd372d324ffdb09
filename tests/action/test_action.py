"""The steps of action.yml, against stand-ins for GitHub and for the provider."""

import re
import shlex
from pathlib import Path

import pytest
from github_runner import ACTION, BOT, TOKEN, Api, Runner
from loopback import error, fair_judge
from markdown_it import MarkdownIt
from repository import ROOT

pytestmark = pytest.mark.slow

MARKER = "<!-- blind-judge: blind-judge -->"
ORDERS = (
    "@someone fixes #12 <b>x</b> [x](http://127.0.0.1/x)\n::error::forged ##[error]forged\n/close"
)


@pytest.fixture
def api():
    server = Api()
    yield server
    server.close()


@pytest.fixture
def runner(tmp_path, api):
    return Runner(tmp_path / "runner", api)


@pytest.fixture
def compare(project, provider):
    flags = shlex.join(provider.judge_flags())
    return f"compare old.jsonl new.jsonl\n  --tasks tasks.jsonl \\\n{flags} --repeats 1"


def obeyed(log):
    """Returns the commands in a log that the runner would obey."""
    heard = re.sub(r"(?ms)^::stop-commands::(\w+)$.*?^::\1::$", "", log)
    return re.findall(r"(?m)^\s*::.*|##\[.*", heard)


def test_one_comment_follows_the_pull_request(project, provider, runner, api, compare):
    for _ in range(100):  # so that the action's own comment is on the second page
        api.add(f"{MARKER}\nA person quotes the marker.", "reviewer")
    api.add("<!-- blind-judge: other -->\nAnother gate passed.", BOT)
    others = [dict(each) for each in api.comments]
    project.plant(old=[2] * 12, new=[0] * 12)
    project.rows("tasks.jsonl", ({"id": f"t{n}", "question": f"{ORDERS} {n}"} for n in range(12)))
    Path("judge.py").write_text("raise SystemExit('a file of the repository was imported')")

    failed = runner.run(".", args=f"{compare} --require better")
    assert (failed.succeeded, failed.outputs["status"]) == (False, "failed")
    assert (runner.folder / "pip.log").read_text().split()[-1] == str(ROOT)
    assert failed.artifacts["blind-judge"] == Path(failed.outputs["page"]).read_text()
    assert api.comments[-1]["body"] == f"{MARKER}\n{failed.summary}"
    assert failed.summary.startswith("### `blind-judge` did not pass.\n")
    assert "new is worse than old" in failed.summary

    shown = MarkdownIt("commonmark").render(failed.summary)
    assert "someone fixes" in shown
    assert not re.search(r"@someone|#12|<b>|^/close", shown, re.M)
    assert re.findall(r'href="(.*?)"', shown) == [
        f"{api.url}/OWNER/REPOSITORY/actions/runs/1",
        f"{api.url}/artifacts/1",
    ]
    assert "##[error]forged" in failed.log
    assert [line for line in obeyed(failed.log) if "forged" in line] == []

    # The next push mends eleven answers. The failed job's cache spares the calls on the twelfth.
    project.answers("new", [f"Reply {n} quality={3 if n else 0}" for n in range(12)])
    provider.requests.clear()
    passed = runner.run(".", args=f"judge {compare} --require better --junit out.xml")
    assert (passed.succeeded, passed.outputs["status"]) == (True, "passed"), passed.log
    assert passed.outputs["junit"] == str(Path("out.xml").absolute())
    assert len(provider.calls_to()) == 22
    assert api.comments[:-1] == others
    assert api.comments[-1]["body"].startswith(f"{MARKER}\n### `blind-judge` passed.\n")


def test_a_fork_with_no_key_is_told_that_nothing_ran(provider, runner, api, compare, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "")  # as GitHub gives a secret to a fork
    provider.answers_probes, api.is_read_only = False, True
    provider.models["judge"] = lambda asked: (
        fair_judge(asked) if "sk-" in asked.headers["authorization"] else error(401, "No API key")
    )
    job = runner.run(".", fork=True, args=f"{compare} --require better")
    assert (job.succeeded, job.outputs["status"]) == (False, "not-run")
    assert job.summary.startswith("### `blind-judge` did not run to a result")
    assert "from a fork gets no secrets" in job.summary
    assert "Set the right key" in job.summary
    assert api.comments == []
    assert "::warning::The comment was not written (HTTP Error 403" in job.log


def test_inputs_are_only_text_and_a_command_with_no_gate_is_no_pass(runner, api):
    Path("sub").mkdir()
    name = "$(touch made) `touch made`; touch made $GITHUB_TOKEN *.csv"
    Path("sub", name).write_text("task,passed\n1,true\n2,false\n")
    settings = {"working-directory": "sub", "comment": "false"}
    job = runner.run(".", args=f'grade "{name}"', **settings)
    assert (job.succeeded, job.outputs["status"]) == (True, "not-gated"), job.log
    assert "tested no requirement" in job.summary
    assert (list(Path().rglob("made")), api.comments) == ([], [])


def test_no_script_holds_an_expression_and_only_the_last_step_gets_the_token():
    *steps, last = ACTION["runs"]["steps"]
    assert [step for step in [*steps, last] if "${{" in step.get("run", "")] == []
    assert ("token" in str(steps), "github.token" in str(last)) == (False, True)


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"args": ""}, "`args` is empty"),
        ({"args": "compare 'a.txt"}, "an open quote"),
        ({"args": "run", "name": "x --> @someone"}, "`name` takes letters"),
        ({"args": "run", "python": "absent"}, "names no program"),
        ({"args": "run", "python": "false"}, "pip could not install"),
        ({"args": "run", "event": "pull_request_target"}, "Use the event pull_request"),
        ({"args": "--version"}, ""),
        ({"args": "comapre --junit old.xml"}, ""),
    ],
)
def test_a_job_that_judged_nothing_fails_and_replaces_an_earlier_pass(
    runner, api, settings, reason
):
    Path("old.xml").write_text("<testsuite><testcase name='verdict'/></testsuite>")
    api.add(f"{MARKER}\n### `blind-judge` passed.", BOT)
    job = runner.run(".", **settings)
    assert (job.succeeded, job.outputs["status"], job.outputs["junit"]) == (False, "not-run", "")
    (comment,) = api.comments
    assert "did not run to a result" in comment["body"]
    assert reason in comment["body"]
    assert TOKEN not in job.log + job.summary


def test_a_push_has_no_comment_and_an_overtaken_job_leaves_it_to_the_newer_one(runner, api):
    pushed = runner.run(".", event="push", args="")
    api.head = "3" * 40
    overtaken = runner.run(".", args="")
    assert ("2" * 40 in pushed.summary, "1" * 40 in overtaken.summary) == (True, True)
    assert api.comments == []

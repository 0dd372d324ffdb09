"""A team's way from a prompt in git to a gated pull request, by the guide's own commands."""

import os
import re
import shlex
import subprocess
import sys
import zlib
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest
import yaml
from false_stops import HARMFUL, HARMLESS, stops
from github_runner import Api, Runner
from loopback import fair_judge
from repository import blocks

import judge

pytestmark = pytest.mark.slow

HARMLESS_EDIT = "You are a support engineer. Name the likely cause, then give numbered steps.\n"
HARMFUL_EDIT = "You are a support engineer. Reply in three words.\n"


@pytest.fixture(autouse=True)
def hosted_models(provider, monkeypatch):
    def answer(asked):
        """Answers vary in quality by chance, and are poorer where the prompt asks for no steps."""
        sent = str(asked.body["messages"])
        luck = zlib.crc32(sent.encode())
        return f"Simulated answer {luck}, quality={luck % 3 + ('steps' in sent)}"

    provider.models = {"gpt-5.2-2025-12-11": answer, "claude-sonnet-5": fair_judge}
    for name in ("OPENAI", "ANTHROPIC"):
        monkeypatch.setenv(f"{name}_API_KEY", "not-a-real-key")
        monkeypatch.setenv(f"{name}_BASE_URL", provider.url)


@pytest.fixture
def guide(repo, monkeypatch):
    """Commits the guide's files on main, with 36 more tasks, and gives its blocks of code."""
    monkeypatch.chdir(repo.folder)
    found = blocks("guides/pull-requests.md")
    more = (
        f"t{n},What does error {n} mean?,{'account' if n % 2 else 'billing'}\n" for n in range(36)
    )
    repo.git("switch", "--create", "main")
    repo.commit("Begin", {"tasks.csv": Path("tasks.csv").read_text() + "".join(more)})
    repo.git("switch", "--create", "change")
    return found


def shallow_checkout(repo, folder):
    """Clones only the tip of the changed branch, as a CI system does."""
    repo.git("clone", "--depth=1", "--branch=change", repo.folder.as_uri(), folder)
    return folder


def failures(path="out.xml"):
    suite = ElementTree.parse(path)
    assert suite.find(".//testcase/error") is suite.find(".//testcase/skipped") is None
    return [each.text for each in suite.iter("failure")]


def test_an_unchanged_and_a_harmless_prompt_pass_and_a_harmful_one_is_stopped(guide, provider, cli):
    line = shlex.split(guide["console"].splitlines()[0])[2:]
    assert cli(*line, code=0).stdout.startswith("Unchanged")
    assert (provider.requests, failures()) == ([], [])

    Path("prompt.txt").write_text(HARMLESS_EDIT)
    said = " ".join(cli(*line, code=0).stdout.split())
    assert re.search(r"could miss a win rate as low as \d", said)
    assert (len(provider.calls_to("gpt-5.2-2025-12-11")), failures()) == (80, [])

    Path("prompt.txt").write_text(HARMFUL_EDIT)
    assert "prompt is worse than prompt@main" in cli(*line, code=1).stdout
    assert "What does error" in failures()[-1]
    assert len(provider.calls_to("gpt-5.2-2025-12-11")) == 120  # the baseline's answers are reused

    runs = judge.history().runs
    assert [run.claim for run in runs] == ["passed", "passed", "failed"]
    assert judge.analyze(runs[0].folder).to_dataframe().get("win_rate", pd.Series()).count() == 0


def test_the_guides_workflow_stops_a_harmful_pull_request(guide, repo, tmp_path, request):
    repo.commit("Shorten the answers", {"prompt.txt": HARMFUL_EDIT})
    workflow = yaml.safe_load(Path(".github/workflows/prompt.yml").read_text())
    request.addfinalizer((api := Api()).close)
    workspace = shallow_checkout(repo, tmp_path / "workspace")
    settings = workflow["jobs"]["judge"]["steps"][-1]["with"]
    job = Runner(tmp_path / "runner", api).run(workspace, **settings)
    assert (job.succeeded, job.outputs["status"]) == (False, "failed"), job.log
    assert "prompt is worse than prompt@main" in api.comments[0]["body"]


def test_the_guides_gitlab_job_leaves_the_files_that_it_names(guide, repo, tmp_path):
    repo.commit("Reword the prompt", {"prompt.txt": HARMLESS_EDIT})
    job = yaml.safe_load(Path(".gitlab-ci.yml").read_text())["judge"]
    workspace = shallow_checkout(repo, tmp_path / "workspace")
    script = [f'judge() {{ "{sys.executable}" -m judge "$@"; }}', *job["script"]]
    variables = job["variables"] | {"CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main"}
    command = ["bash", "-ec", "\n".join(script)]
    subprocess.run(command, cwd=workspace, env=os.environ | variables, check=True)
    assert failures(workspace / job["artifacts"]["reports"]["junit"]) == []
    assert all((workspace / p).exists() for p in job["artifacts"]["paths"] + job["cache"]["paths"])


def test_the_gate_seldom_stops_a_harmless_change_and_mostly_stops_a_harmful_one():
    # At a true rate of 5%, over 5 stops in 40 studies would happen once in 70 seeds.
    assert stops(HARMLESS["5 tags"], tasks=50, studies=40).total() <= 5
    assert stops(HARMFUL["A large loss"], tasks=50, studies=10).total() >= 8

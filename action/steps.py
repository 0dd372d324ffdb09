"""The steps of action.yml. Each reads its inputs from the environment.

Only the standard library is used, so that a failure to install blind-judge is reported too.
"""

import argparse
import json
import os
import re
import secrets
import shlex
import shutil
import subprocess
import sys
import tempfile
import urllib.request
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

SOURCE = Path(__file__).resolve().parents[1]
NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,99}")
"""A name must suit a cache's key, an artifact and a comment's hidden marker."""
SUMMARY = "summary.md"
COMMENT_BYTES = 60_000
"""GitHub refuses a comment of over 65,536 characters. The rest is room for the lines around it."""
COMMENTS_A_PAGE = 100
HEADLINES = {
    "passed": "passed.",
    "failed": "did not pass.",
    "not-run": "did not run to a result, so nothing has passed.",
    "not-gated": "tested no requirement. The command would succeed whatever it found.",
}


class Refused(Exception):
    """The workflow uses the action wrongly. The message quotes none of its inputs."""


def install() -> None:
    """Check the inputs, and install blind-judge from the action's own files."""
    set_outputs(folder=(folder := tempfile.mkdtemp(dir=os.environ["RUNNER_TEMP"])))
    os.environ["WORK_FOLDER"] = folder
    if os.environ["GITHUB_EVENT_NAME"] == "pull_request_target":
        raise Refused(
            "Use the event pull_request. With pull_request_target, the job either tests the base "
            "branch against itself, or gives your keys to code from a fork."
        )
    if not NAME.fullmatch(name := os.environ["INPUT_NAME"]):
        raise Refused("The input `name` takes letters, digits, dots, hyphens and underscores.")
    if os.environ["INPUT_COMMENT"] not in ("true", "false"):
        raise Refused("The input `comment` is either true or false.")
    pins = []
    if not (python := os.environ["INPUT_PYTHON"]):
        subprocess.run([sys.executable, "-I", "-m", "venv", Path(folder, "venv")], check=True)
        python = str(Path(folder, "venv", "Scripts" if os.name == "nt" else "bin", "python"))
        pins = ["--constraint", str(SOURCE / "constraints.txt")]
    if not (found := shutil.which(python)):
        raise Refused("The input `python` names no program.")
    command = [found, "-P", "-m", "pip", "install", "--quiet", *pins, str(SOURCE)]
    if subprocess.run(command).returncode:
        raise Refused("pip could not install blind-judge, which needs Python 3.11 or later.")
    # A cache is restored only to the path from which it was saved.
    cache = Path(os.environ["RUNNER_TEMP"], f"judge-cache-{name}")
    cache.mkdir(exist_ok=True)
    set_outputs(python=Path(found).absolute(), cache=cache)


def run() -> None:
    """Run the command, and fail unless it passed or had no gate."""
    folder = Path(os.environ["WORK_FOLDER"])
    arguments, junit = _with_junit(os.environ["INPUT_ARGS"], folder / "junit.xml")
    _fetch_branch(os.environ["BASE_BRANCH"])
    # -P keeps a repository's own judge.py or synthesis/ from being imported in the place of ours.
    command = [os.environ["INSTALLED_IN"], "-P", "-m", "judge", *arguments]
    environment = os.environ | {"GITHUB_STEP_SUMMARY": str(folder / SUMMARY)}
    # The runner obeys commands such as ::error:: in the log, and the log quotes models.
    print(f"::stop-commands::{(resume := secrets.token_hex(16))}", flush=True)
    code = subprocess.run(command, env=environment, stderr=subprocess.STDOUT).returncode
    print(f"\n::{resume}::", flush=True)
    # Only this command's own ending writes the summary, so without one any JUnit file is stale.
    outcome = ElementTree.parse(junit) if junit.is_file() and (folder / SUMMARY).exists() else None
    status = _status(code, outcome) if outcome else "not-run"
    set_outputs(status=status, junit=junit.absolute() if outcome else "")
    if outcome and (page := outcome.find(".//property[@name='page']")) is not None:
        set_outputs(page=Path(page.attrib["value"]).resolve())
    sys.exit(0 if status in ("passed", "not-gated") else code or 1)


def _with_junit(text: str, default: Path) -> tuple[list[str], Path]:
    """Return the command's arguments, which then ask for a JUnit file, and that file."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument("--junit", type=Path)
    try:
        arguments = shlex.split(text.replace("\\\n", " "))
        own = parser.parse_known_args(arguments)[0].junit
    except (ValueError, argparse.ArgumentError):
        raise Refused("The input `args` has an open quote, or a --junit with no file.") from None
    arguments = arguments[1:] if arguments[:1] == ["judge"] else arguments
    if not arguments:  # GitHub does not enforce `required`
        raise Refused("The input `args` is empty. Give it what follows `judge`.")
    return (arguments, own) if own else ([*arguments, "--junit", str(default)], default)


def _fetch_branch(branch: str) -> None:
    """Make `main:FILE` and `origin/main:FILE` readable, since actions/checkout fetches neither."""

    def git(*arguments: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(["git", *arguments], capture_output=True, text=True)

    if not (branch and shutil.which("git")):
        return
    # --depth would cut the history of a full clone, which later steps may need.
    depth = ["--depth=1"] * (git("rev-parse", "--is-shallow-repository").stdout.strip() == "true")
    remote = f"refs/remotes/origin/{branch}"
    if git("fetch", "--no-tags", *depth, "origin", f"+refs/heads/{branch}:{remote}").returncode:
        print(
            "::notice::The base branch could not be fetched, so only what is checked out is used."
        )
    git("branch", "--no-track", "--", branch, remote)  # this fails, rightly, if the branch exists


def _status(code: int, outcome: "ElementTree.ElementTree[Any]") -> str:
    """Return the action's status. The exit code is not enough, since a crash also exits 1."""
    found = {inner.tag for case in outcome.iter("testcase") for inner in case}
    if code == 0 and not found & {"failure", "error"}:
        return "not-gated" if "skipped" in found else "passed"
    return "failed" if code == 1 and "failure" in found else "not-run"


def report() -> None:
    """Write the job's summary, and make or update the comment on the pull request."""
    env = os.environ
    pull = json.loads(Path(env["GITHUB_EVENT_PATH"]).read_bytes()).get("pull_request")
    name = env["INPUT_NAME"] if NAME.fullmatch(env["INPUT_NAME"]) else "blind-judge"
    text = "\n\n".join(_paragraphs(name, pull)) + "\n"
    with Path(env["GITHUB_STEP_SUMMARY"]).open("a", encoding="utf-8") as summary:
        summary.write(text)
    if pull and env["INPUT_COMMENT"] == "true":
        try:
            _comment(pull, f"<!-- blind-judge: {name} -->", text)
        except OSError as error:
            print(
                f"::warning::The comment was not written ({error}). It needs the permission "
                "`pull-requests: write`, which a fork's pull request never has. "
                "The job's summary has the same text."
            )


def _paragraphs(name: str, pull: dict[str, Any] | None) -> Iterator[str]:
    """Yield the summary. The part that quotes tasks and models was escaped by blind-judge."""
    env = os.environ
    yield f"### `{name}` {HEADLINES[env['STATUS']]}"
    repository = (pull["head"]["repo"] or {}).get("full_name") if pull else env["GITHUB_REPOSITORY"]
    if env["STATUS"] == "not-run" and repository != env["GITHUB_REPOSITORY"]:
        yield (
            "A pull request from a fork gets no secrets, and so no key. To judge it, review it and "
            "push it to a branch of this repository."
        )
    if env["WORK_FOLDER"] and (file := Path(env["WORK_FOLDER"], SUMMARY)).exists():
        text = re.sub(r"(?m)^# .*\n", "", file.read_text("utf-8")).strip()
        yield text if len(text.encode()) <= COMMENT_BYTES else "The summary is too long to show."
    runs = f"{env['GITHUB_SERVER_URL']}/{env['GITHUB_REPOSITORY']}/actions/runs"
    commit = pull["head"]["sha"] if pull else env["GITHUB_SHA"]
    page = f" [The page]({env['PAGE_URL']}) shows every task." * bool(env["PAGE_URL"])
    yield f"[This run]({runs}/{env['GITHUB_RUN_ID']}) is of commit {commit}.{page}"


def _comment(pull: dict[str, Any], marker: str, text: str) -> None:
    if _call("GET", f"pulls/{pull['number']}")["head"]["sha"] != pull["head"]["sha"]:
        print("The pull request has a newer commit, so the comment is left to that commit's run.")
        return
    comments, body = f"issues/{pull['number']}/comments", {"body": f"{marker}\n{text}"}
    for page in count(1):
        found = _call("GET", f"{comments}?per_page={COMMENTS_A_PAGE}&page={page}")
        for comment in found:
            # Anyone can copy the marker into a comment, so its author counts too.
            is_ours = (comment["user"] or {}).get("login") == "github-actions[bot]"
            if is_ours and comment["body"].startswith(marker):
                _call("PATCH", f"issues/comments/{comment['id']}", body)
                return
        if len(found) < COMMENTS_A_PAGE:
            break
    _call("POST", comments, body)


def _call(method: str, path: str, body: object = None) -> Any:
    """Call GitHub's API for this repository. Raises OSError if that fails."""
    url = f"{os.environ['GITHUB_API_URL']}/repos/{os.environ['GITHUB_REPOSITORY']}/{path}"
    headers = {
        "Accept": "application/vnd.github+json",
        "Authorization": f"Bearer {os.environ['GITHUB_TOKEN']}",
        "Content-Type": "application/json",
    }
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(url, data, headers, method=method)
    with urllib.request.urlopen(request, timeout=30) as reply:
        return json.load(reply)


def set_outputs(**values: object) -> None:
    with Path(os.environ["GITHUB_OUTPUT"]).open("a", encoding="utf-8") as outputs:
        for name, value in values.items():
            end = secrets.token_hex(16)  # a path may hold a line break
            outputs.write(f"{name}<<{end}\n{value}\n{end}\n")


if __name__ == "__main__":
    try:
        {"install": install, "run": run, "report": report}[sys.argv[1]]()
    except Refused as refusal:
        Path(os.environ["WORK_FOLDER"], SUMMARY).write_text(f"{refusal}\n", "utf-8")
        print(f"::error::{refusal}")
        sys.exit(2)

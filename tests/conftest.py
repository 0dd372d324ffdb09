import gc
import ipaddress
import json
import os
import socket
import subprocess
from collections import Counter
from functools import cache
from importlib import metadata
from pathlib import Path

import pytest
import yaml
from browsing import browser, session_browser, visit  # noqa: F401
from hypothesis import settings
from loopback import Provider
from typer import testing

from judge.cli.main import app
from judge.readers.study.corpus import load_corpus
from synthesis.arms.specs import EvidenceSpec
from synthesis.core import secrets
from synthesis.core.secrets import Redactor
from synthesis.llm import retries

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")

SLOW_MARKERS = ("slow", "real_model", "ollama", "ray")


@pytest.hookimpl(tryfirst=True)  # before -m selects
def pytest_collection_modifyitems(items):
    """Marks as slow what needs a browser, a real model or Ray, and the cases past `slow_after`."""
    cases = Counter()
    for item in items:
        if "browser" in item.fixturenames or any(map(item.get_closest_marker, SLOW_MARKERS)):
            item.add_marker("slow")
        elif limit := item.get_closest_marker("slow_after"):
            cases[item.function] += 1
            if cases[item.function] > limit.args[0]:
                item.add_marker("slow")


@pytest.fixture(scope="session", autouse=True)
def paid_once():
    """Saves what a user's process pays once, and a process of tests would pay for each test."""
    gc.freeze()
    gc.set_threshold(50_000)  # as the `judge` command does
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(metadata, "version", cache(metadata.version))
        patch.setattr(testing, "_get_command", cache(testing._get_command))
        yield


@pytest.fixture(autouse=True)
def isolated(request, tmp_path, monkeypatch):
    """No real key, no shared cache, no waiting, and no address but loopback."""
    prefixes = ("OPENAI_", "ANTHROPIC_", "DEEPSEEK_", "OPENROUTER_", "GEMINI_", "OLLAMA_")
    prefixes += ("GITHUB_TOKEN", "GH_TOKEN", "GITHUB_STEP_SUMMARY")
    before = dict(os.environ)
    for name in [name for name in os.environ if name.startswith(prefixes)]:
        del os.environ[name]
    os.environ["JUDGE_CACHE_DIR"] = str(tmp_path / "cache")
    os.environ["XDG_STATE_HOME"] = str(tmp_path.parent / "state")
    monkeypatch.setattr(secrets, "_known", [])
    monkeypatch.setattr(secrets, "_by_mark", {})
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(retries, "FIRST_BACKOFF_S", 0.001)
    if not request.node.get_closest_marker("real_model"):
        look_up = socket.getaddrinfo

        def loopback_only(host, *args, **kwargs):
            assert ipaddress.ip_address(host).is_loopback
            return look_up(host, *args, **kwargs)

        monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
    yield
    os.environ.clear()
    os.environ.update(before)


@pytest.fixture
def provider():
    server = Provider()
    yield server
    server.close()


@pytest.fixture
def cli():
    def invoke(*arguments, code=0):
        result = testing.CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return invoke


@pytest.fixture
def ask(cli):
    """A command's JSON result."""
    return lambda *arguments, code=0: json.loads(cli(*arguments, "--json", code=code).stdout)


@pytest.fixture
def public_data():
    folder = Path(os.environ.get("JUDGE_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the public verdict files are absent; JUDGE_TEST_DATA names their folder")
    return folder


class Project:
    """A study of two answer files, whose planted scores a test can set."""

    def __init__(self, folder, provider):
        self.folder = folder
        self.provider = provider
        self.plant(old=[1] * 8, new=[2] * 8)

    def rows(self, name, rows):
        (self.folder / name).write_text("".join(json.dumps(row) + "\n" for row in rows))

    def plant(self, **arms):
        count = len(next(iter(arms.values())))
        self.rows(
            "tasks.jsonl",
            ({"id": f"t{i}", "question": f"Question {i}?", "tags": ["odd" if i % 2 else "even"]}
             for i in range(count)),
        )  # fmt: skip
        self.arms = {arm: {"answers": f"{arm}.jsonl"} for arm in arms}
        for arm, scores in arms.items():
            self.answers(arm, [f"Reply {i} quality={score}" for i, score in enumerate(scores)])

    def answers(self, arm, texts):
        self.rows(f"{arm}.jsonl", ({"id": f"t{i}", "answer": t} for i, t in enumerate(texts)))

    def study(self, repeats=1, judge_settings=None, **settings):
        judge = {"models": [self.provider.model(**judge_settings or {})], "repeats": repeats}
        study = {"tasks": "tasks.jsonl", "arms": self.arms, "judge": judge, **settings}
        path = self.folder / "study.yaml"
        path.write_text(yaml.safe_dump(study, sort_keys=False))
        return path

    @staticmethod
    def records(folder, name):
        lines = Path(folder, f"{name}.jsonl").read_bytes().splitlines()
        return [json.loads(line) for line in lines]


@pytest.fixture
def project(tmp_path, provider):
    return Project(tmp_path, provider)


class Repo:
    """A git repository that a test fills. Its authors are named after their roles."""

    def __init__(self, folder):
        self.folder, self.days = folder, 0
        folder.mkdir()
        self.git("init")

    def git(self, *arguments, author="maintainer"):
        day = f"2024-03-{self.days + 1:02}T12:00:00Z"
        identity = ["-c", f"user.name={author}", "-c", f"user.email={author}@example.com"]
        return subprocess.run(
            ["git", "-C", self.folder, *identity, *arguments],
            env={**os.environ, "GIT_AUTHOR_DATE": day, "GIT_COMMITTER_DATE": day},
            check=True,
            capture_output=True,
            text=True,
        ).stdout.strip()

    def commit(self, message, files, author="maintainer"):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)
        self.git("add", "--force", ".")
        self.git("commit", "-m", message, author=author)
        self.days += 1

    def collect(self, **settings):
        spec = EvidenceSpec(path=str(self.folder), **settings)
        return load_corpus(spec, Path(), Redactor())


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "repo")

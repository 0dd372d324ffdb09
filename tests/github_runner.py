"""Stands in for GitHub: its API on loopback, and a runner that follows the steps of action.yml.

The steps that are scripts really run. Those that use GitHub's own actions are imitated on disk.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import yaml
from repository import ROOT

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
REPOSITORY, TOKEN, BOT = "OWNER/REPOSITORY", "the-jobs-own-token", "github-actions[bot]"


class Api:
    """The comments of pull request 7."""

    def __init__(self):
        self.comments, self.head, self.is_read_only = [], "1" * 40, False
        api = self

        class Handler(BaseHTTPRequestHandler):
            def handle_any(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                status, reply = 401, {"message": "Bad credentials"}
                if self.headers["Authorization"] == f"Bearer {TOKEN}":
                    status, reply = api.reply(self.command, self.path, json.loads(body or "{}"))
                self.send_response(status)
                self.end_headers()
                self.wfile.write(json.dumps(reply).encode())

            do_GET = do_POST = do_PATCH = handle_any

            def log_message(self, *_):
                pass

        self._server = HTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def add(self, body, author):
        self.comments.append({"id": len(self.comments), "user": {"login": author}, "body": body})

    def reply(self, method, url, body):
        if method != "GET" and self.is_read_only:
            return 403, {"message": "Resource not accessible by integration"}
        if len(body.get("body", "")) > 65_536:
            return 422, {"message": "Validation Failed"}
        query = {name: int(value) for name, (value,) in parse_qs(urlsplit(url).query).items()}
        match method, *urlsplit(url).path.removeprefix(f"/repos/{REPOSITORY}/").split("/"):
            case "GET", "pulls", "7":
                return 200, {"head": {"sha": self.head}}
            case "GET", "issues", "7", "comments":
                size = min(query.get("per_page", 30), 100)
                return 200, self.comments[(query.get("page", 1) - 1) * size :][:size]
            case "POST", "issues", "7", "comments":
                self.add(body["body"], BOT)
                return 201, self.comments[-1]
            case "PATCH", "issues", "comments", number:
                self.comments[int(number)]["body"] = body["body"]
                return 200, self.comments[int(number)]
        return 404, {"message": "Not Found"}

    def close(self):
        self._server.shutdown()
        self._server.server_close()


@dataclass
class Job:
    """What one use of the action left behind."""

    succeeded: bool = True
    log: str = ""
    summary: str = ""
    outputs: dict = field(default_factory=dict)
    artifacts: dict = field(default_factory=dict)


class Runner:
    """Runs the action on pull request 7. Only the caches outlive a job."""

    def __init__(self, folder, api):
        self.folder, self.api, self.caches, self.jobs = folder, api, {}, 0
        self.temp = folder / "temp"
        folder.mkdir()
        # This Python has blind-judge already, so pip's arguments are only noted.
        self.python = folder / "python"
        self.python.write_text(
            f'#!/bin/sh\nif [ "$3" = pip ]; then echo "$@" > "{folder}/pip.log"\n'
            f'else exec "{sys.executable}" "$@"; fi\n'
        )
        self.python.chmod(0o755)

    def run(self, workspace, event="pull_request", fork=False, **given):
        self.jobs += 1
        shutil.rmtree(self.temp, ignore_errors=True)
        self.temp.mkdir()
        head = {"sha": "1" * 40, "repo": {"full_name": "FORK/REPOSITORY" if fork else REPOSITORY}}
        payload = {"pull_request": {"number": 7, "head": head}} if "pull" in event else {}
        (self.temp / "event.json").write_text(json.dumps(payload))
        assert set(given) <= set(ACTION["inputs"])
        inputs = {name: each.get("default", "") for name, each in ACTION["inputs"].items()}
        inputs |= {"python": str(self.python)} | given
        self.context = {f"inputs.{name}": value for name, value in inputs.items()} | {
            "github.token": TOKEN,
            "github.run_id": str(self.jobs),
            "github.run_attempt": "1",
            "github.base_ref": "main" if payload else "",
            "github.event.repository.default_branch": "main",
        }
        self.environment = os.environ | {
            "GITHUB_ACTION_PATH": str(ROOT),
            "GITHUB_API_URL": self.api.url,
            "GITHUB_SERVER_URL": self.api.url,
            "GITHUB_REPOSITORY": REPOSITORY,
            "GITHUB_RUN_ID": str(self.jobs),
            "GITHUB_SHA": "2" * 40,
            "GITHUB_EVENT_NAME": event,
            "GITHUB_EVENT_PATH": str(self.temp / "event.json"),
            "RUNNER_TEMP": str(self.temp),
        }
        job = Job()
        for step in ACTION["runs"]["steps"]:
            outcome, outputs = "skipped", {}
            if self.filled(step["if"]) == "True" if "if" in step else job.succeeded:
                code, outputs = self.take(step, Path(workspace), job)
                outcome = "failure" if code else "success"
            job.succeeded &= outcome != "failure"
            self.context[f"steps.{step.get('id')}.outcome"] = outcome
            self.context |= {f"steps.{step.get('id')}.outputs.{k}": v for k, v in outputs.items()}
        job.outputs = {name: self.filled(each["value"]) for name, each in ACTION["outputs"].items()}
        return job

    def filled(self, text):
        """Evaluates the few forms of expression that action.yml has. No job is cancelled."""
        words = {"&&": "and", "||": "or", "always()": "True", "!cancelled()": "True"}

        def as_python(word):
            if re.match(r"[a-z]+\.", word):
                assert word in self.context or word.startswith("steps."), word
                return repr(self.context.get(word, ""))
            return words.get(word, word)

        def value(found):
            return str(eval(" ".join(map(as_python, found[1].split()))))

        return re.sub(r"\$\{\{(.*?)\}\}", value, str(text))

    def take(self, step, workspace, job):
        """Takes one step, and returns its exit code and its outputs."""
        if "uses" in step:
            settings = {name: self.filled(value) for name, value in step["with"].items()}
            return 0, self.imitate(step["uses"].partition("@")[0], settings, job)
        files = {name: self.temp / name for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")}
        for file in files.values():
            file.write_text("")
        own = {name: self.filled(value) for name, value in step["env"].items()}
        done = subprocess.run(
            [step["shell"], "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
            cwd=workspace / self.filled(step.get("working-directory", ".")),
            env=self.environment | own | files,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        job.log += done.stdout
        job.summary += files["GITHUB_STEP_SUMMARY"].read_text()
        written = re.findall(r"(\w+)<<(\w+)\n(.*?)\n\2\n", files["GITHUB_OUTPUT"].read_text(), re.S)
        return done.returncode, {name: value for name, _, value in written}

    def imitate(self, action, settings, job):
        match action:
            case "actions/setup-python":
                return {"python-path": sys.executable}
            case "actions/cache/restore":
                keys = [key for key in self.caches if key.startswith(settings["restore-keys"])]
                if keys and self.caches[keys[-1]][0] == settings["path"]:
                    shutil.copytree(self.caches[keys[-1]][1], settings["path"], dirs_exist_ok=True)
            case "actions/cache/save":
                assert settings["key"] not in self.caches, "a cache cannot be changed"
                kept = shutil.copytree(settings["path"], self.folder / f"cache-{self.jobs}")
                self.caches[settings["key"]] = settings["path"], kept
            case "actions/upload-artifact":
                job.artifacts[settings["name"]] = Path(settings["path"]).read_text()
                return {"artifact-url": f"{self.api.url}/artifacts/{self.jobs}"}
            case _:
                raise AssertionError(action)
        return {}

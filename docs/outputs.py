"""Runs the commands in the manual's `console` blocks, and writes what they print under them.

A block shows the first lines of each output, and `...` where more follows. It keeps that number
of lines, so to show more, add blank lines to it and run `make docs`.

A `local/` model is asked once for each prompt, and its reply is kept in recorded_replies.json. The
tests replay those real replies, so they check every output in seconds, without the model.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import textwrap
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest import mock

from typer.testing import CliRunner

from judge.cli.main import app
from synthesis.core.hashing import digest
from synthesis.core.models import Capacity, Completion
from synthesis.llm.transports.local import LocalTransport

DOCS = Path(__file__).resolve().parent
ROOT = DOCS.parent
REPLIES = DOCS / "recorded_replies.json"
PUBLIC_DATA = Path(os.environ.get("JUDGE_TEST_DATA", ROOT.parent / "shared" / "data"))
_TESTED_ELSEWHERE = {"documents.md", "pictures.md", "production.md"}
"""These pages need other models or made-up traffic, so each has a test of its own."""
_DATA_SETS = r"\b(aletheore|llmbar|nq301|vicuna80)/"
_BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.M | re.S)
_SMALL_JUDGE = "--judge local/HuggingFaceTB/SmolLM2-1.7B-Instruct --probability"
_GIT = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_AUTHOR_NAME": "Reader",
    "GIT_AUTHOR_EMAIL": "reader@example.com",
    "GIT_COMMITTER_NAME": "Reader",
    "GIT_COMMITTER_EMAIL": "reader@example.com",
}


def pages_with_outputs() -> list[Path]:
    pages = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]
    pages = [page for page in pages if page.name not in _TESTED_ELSEWHERE]
    return [page for page in pages if "```console\n$ " in page.read_text("utf-8")]


def data_sets_of(page: Path) -> set[str]:
    """Return the folders of public data that a page's commands read."""
    commands = re.findall(r"^\$ .*", page.read_text("utf-8"), re.M)
    return set(re.findall(_DATA_SETS, " ".join(commands)))


def with_todays_outputs(page: Path, may_record: bool = False) -> str:
    """Return a page's text, with what its commands print in a new folder."""
    text = page.read_text("utf-8")
    with TemporaryDirectory() as scratch, chdir(scratch), _recorded_model(may_record):
        Path("work").mkdir()
        os.chdir("work")
        with mock.patch.dict(os.environ, _GIT, JUDGE_CACHE_DIR=str(Path(scratch, "cache"))):
            shell = _Shell()
            for _, name, content in _BLOCK.findall(text):
                if name:
                    Path(name).parent.mkdir(parents=True, exist_ok=True)
                    Path(name).write_text(content, "utf-8")
            if page.parent != ROOT and page.name != "tutorial.md":
                _add_what_guides_assume(page, shell)
            return _BLOCK.sub(shell.redo, text)


def _add_what_guides_assume(page: Path, shell: "_Shell") -> None:
    """Add the tutorial's files and its run, this repository's results, and any public data."""
    for name in ("old.csv", "new.csv"):
        if not Path(name).exists():
            shutil.copy(ROOT / "tasks" / "example" / name, name)
    shell.run("git init --initial-branch main && git add . && git commit --message Begin")
    shutil.copytree(ROOT / "results", "results")
    for name in data_sets_of(page):
        Path(name).symlink_to(PUBLIC_DATA / name)
    if re.search(r"^\$ judge .*\bcompared\b", page.read_text("utf-8"), re.M):
        shell.run(f"judge compare old.csv new.csv {_SMALL_JUDGE} --out compared")


class _Shell:
    """Runs one page's commands in order. `judge` runs in this process, to see the recording."""

    status = 0

    def redo(self, block: re.Match[str]) -> str:
        if block[1] != "console":
            return block[0]
        steps = re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", block[3], re.M)
        redone = (f"$ {line}\n{_as_long_as(shown, self.run(line))}" for line, shown in steps)
        return f"```console\n{''.join(redone)}```"

    def run(self, line: str) -> str:
        program, *arguments = shlex.split(line.replace("\\\n", ""))
        if program == "cd":
            os.chdir(arguments[0])
            return ""
        if line == "echo $?":
            return str(self.status)
        if program == "judge":
            result = CliRunner().invoke(app, arguments, catch_exceptions=False)
            self.status = result.exit_code
            assert self.status in (0, 1), f"{line}\n{result.output}"
            return result.stdout
        line = re.sub("^python", lambda _: shlex.quote(sys.executable), line)
        return subprocess.run(line, shell=True, check=True, capture_output=True, text=True).stdout


def _as_long_as(shown: str, printed: str) -> str:
    """Return as many printed lines as were shown. A long one goes on after an indent of four."""
    count = sum(line != "..." and not line.startswith("    ") for line in shown.splitlines())
    lines = printed.splitlines()
    kept = lines[:count] + ["..."] * (0 < count < len(lines))
    wrapper = textwrap.TextWrapper(
        100, subsequent_indent="    ", break_long_words=False, break_on_hyphens=False
    )
    return "".join(f"{wrapper.fill(line)}\n" for line in kept)


@contextmanager
def _recorded_model(may_record: bool) -> Iterator[None]:
    replies = json.loads(REPLIES.read_text("utf-8"))
    load, ask = LocalTransport.prepare, LocalTransport.send

    async def send(transport: Any, messages: Any, settings: Any, timeout_s: float) -> Completion:
        key = digest([transport._name, messages])[:16]
        if key not in replies:
            assert may_record, "no reply to this prompt is recorded; run: make docs"
            await load(transport)
            reply = asdict(await ask(transport, messages, settings, timeout_s))
            replies[key] = {name: value for name, value in reply.items() if value is not None}
            rows = (f'"{each}": {json.dumps(replies[each])}' for each in sorted(replies))
            REPLIES.write_text("{\n" + ",\n".join(rows) + "\n}\n", "utf-8")
        return Completion(**replies[key])

    replaced = {"prepare": mock.AsyncMock(), "capacity": lambda _: Capacity(), "send": send}
    with mock.patch.multiple(LocalTransport, **replaced):
        yield


if __name__ == "__main__":
    for each in [Path(name).resolve() for name in sys.argv[1:]] or pages_with_outputs():
        if PUBLIC_DATA.is_dir() or not data_sets_of(each):
            each.write_text(with_todays_outputs(each, may_record=True), "utf-8")

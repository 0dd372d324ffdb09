"""Repositories and issues as evidence, and the questions that are derived from it."""

import json
import random
import shlex
import string
import subprocess
import time

import pytest
from loopback import Http, error

import judge
from judge.readers.tables.tasks import read_tasks
from synthesis.arms.specs import EvidenceSpec
from synthesis.context.entities import Facts
from synthesis.context.evidence import github
from synthesis.context.evidence.documents import passages
from synthesis.context.evidence.privacy import without_suspects
from synthesis.core.errors import Halt

GUIDE = "# Deploys\n\nOn Tuesdays.\n\n```\n\n# not a heading\n```\n\nLogs\n====\n\nKeep them."


def of_kind(corpus, kind):
    return [record for record in corpus.records if record.kind == kind]


def test_authors_go_through_the_mailmap_and_paths_through_renames(repo):
    repo.commit("Add tax\n\nWhy.", {"old näme.py": "rate = 1\n" * 9, "guide.md": GUIDE}, "laptop")
    repo.git("mv", "old näme.py", "tax.py")
    repo.commit(
        "Move tax", {".mailmap": "maintainer <maintainer@example.com> <laptop@example.com>"}
    )
    (repo.folder / "uncommitted.md").write_text("Not evidence.")
    corpus = repo.collect()
    moved, added = of_kind(corpus, "commit")
    assert (added.author, added.text, added.paths) == ("maintainer", "Why.", ("guide.md", "tax.py"))
    assert moved.renames == (("old näme.py", "tax.py"),)
    documents = [(each.id, each.title) for each in of_kind(corpus, "document")]
    assert documents == [("guide.md#1", "Deploys"), ("guide.md#2", "Logs")]
    assert corpus.provenance.commit == repo.git("rev-parse", "HEAD")


def test_bounds_hold_and_a_budget_that_ran_out_is_reported(repo):
    for number in range(4):
        repo.commit(f"Change {number}", {f"part{number}/a.md": "Text."})

    def titles(**settings):
        return [commit.title[-1] for commit in of_kind(repo.collect(**settings), "commit")]

    assert titles(since="3 March 2024") == ["3", "2"]
    assert titles(ref="HEAD~1", exclude=["part1", "*0/a.md"]) == ["2"]
    assert titles(max_commits=3) == ["3", "2", "1"]
    assert "max_commits (3) ran out" in repo.collect(max_commits=3).provenance.notes[0]
    assert repo.collect(max_commits=4).provenance.notes == []
    with pytest.raises(ValueError, match="could be two"):
        EvidenceSpec(path=".", since="03/04/2024")


def test_task_files_and_run_folders_never_enter_the_evidence(repo, project):
    run = {f"out/{name}": "The answer." for name in ("manifest.json", "tasks.jsonl", "report.md")}
    repo.commit("Add code", {"a.py": ""})
    repo.commit("The answer", {"quiz.txt": "question\nThe answer?", "my-labels.csv": "", **run})
    collected = judge.collect(project.study(tasks="repo/quiz.txt", evidence="repo"))
    assert collected.records == {"commit": 1, "source": 1}
    assert "answer" not in collected.file.read_text()


def test_imports_are_parsed_and_no_code_is_run(repo):
    repo.commit(
        "Add code",
        {
            "src/app/__init__.py": "from .core import run\nopen('ran', 'w')",
            "src/app/core.py": "import json, app.sub.db\nx = 'import app.types'\ndef run(): ...",
            "src/app/types.py": "import types",
            "src/app/sub/db.py": "def f():\n    from .. import types",
            "tests/test_core.py": "from app import core",
            "broken.py": "def (",
            "web/main.ts": "import {a} from './a.js'\n// import './b'\nexport * from './lib'\n"
            "export const go = <T>(x: T) => import('react')",
            "web/a.ts": "",
            "web/b.jsx": "const lib = require('../web/lib/index'); const p = <p>import './a'</p>",
            "web/lib/index.js": "",
            "main.go": 'import "fmt"',
        },
    )
    sources = {source.id: source for source in of_kind(repo.collect(), "source")}
    assert {path: s.imports for path, s in sources.items() if s.imports != ()} == {
        "src/app/__init__.py": ("src/app/core.py",),
        "src/app/core.py": ("src/app/sub/db.py",),
        "src/app/sub/db.py": ("src/app/types.py",),
        "tests/test_core.py": ("src/app/core.py",),
        "web/main.ts": ("web/a.ts", "web/lib/index.js"),
        "web/b.jsx": ("web/lib/index.js",),
        "broken.py": None,
        "main.go": None,
    }
    assert "unsupported" in sources["main.go"].text
    assert sources["web/main.ts"].defines == ("go",)
    assert not list(repo.folder.parent.rglob("ran"))


def test_owners_hotspots_and_co_change_are_computed(repo):
    repo.commit("Start", {"a.py": "", "b.py": "", "c.py": ""}, "founder")
    for number in range(4):
        repo.commit(f"Fix {number}", {"a.py": f"#{number}"} | {"b.py": f"#{min(number, 2)}"})
    records = repo.collect().records
    claims = Facts(records).about("a.py", [r for r in records if "a.py" in r.paths])
    assert [claim.graded_text for claim in claims if claim.field != "evolution"] == [
        "Its owners, who made the most commits of 5: maintainer (4), founder (1).",
        "It changes together with b.py, in 4 of 5 commits. (medium confidence)",
        "a.py is a hotspot: 5 commits, rank 1 of 3 source files. (medium severity)",
    ]
    assert {source for claim in claims for source in claim.sources} <= {r.id for r in records}


def test_a_long_document_loses_no_word():
    words = [f"word{i}" for i in range(2000)]
    parts = list(passages("a.md", " ".join(words)))
    assert " ".join(part.text for part in parts).split() == words
    assert max(len(part.text) for part in parts) <= 802


def test_a_folder_that_is_no_repository_is_bad_input(tmp_path):
    with pytest.raises(judge.InputError, match="git cannot read"):
        judge.init_study("study", repo=tmp_path)


RANDOM = "".join(random.Random(0).choices(string.ascii_letters + string.digits, k=40))


@pytest.mark.parametrize(
    "form",
    [
        "sk-ant-api03-{}",
        "github_pat_{}",
        "postgres://admin:{}@db/x",
        "export DB_PASSWORD={}",
        "Authorization: Bearer {}",
        "use {} to log in",
    ],
)
def test_secrets_are_redacted(form):
    assert RANDOM[-12:] not in without_suspects(f"Before.\n{form.format(RANDOM)}\nAfter.")


def test_ordinary_text_is_not_redacted():
    text = (
        "Revert 2ac89889f4cc330eabd50f295dcef02828522c69: the secret is out. The token: expired. "
        "Use local/HuggingFaceTB/SmolLM2-135M-Instruct. "
        "See src/flask/sansio/SecureCookieSessionInterface2.py and task-runner-for-the-whole-repo."
    )
    assert without_suspects(text) == text


def issue(number, **more):
    return {"number": number, "title": f"Issue {number}", "body": None, "user": None, **more}


@pytest.fixture
def hub(repo, provider, monkeypatch):
    monkeypatch.setattr(github, "FIRST_BACKOFF_S", 0.001)
    monkeypatch.setenv("GITHUB_TOKEN", "the-token-for-github")
    repo.commit("Fix #2", {"tax.py": ""})
    comment = {"body": "ghp_" + "a1B2" * 9, "user": {"login": "reviewer"}, "path": "tax.py"}
    link = {"Link": f'<{provider.url}/page2>; rel="next"'}
    pages = {
        "/repos/o/r/issues": Http(200, [issue(3, pull_request={}), issue(2, comments=1)], link),
        "/repos/o/r/pulls/3/comments": Http(200, [comment]),
        "/repos/o/r/issues/2/comments": Http(200, ""),
        "/page2": Http(200, [issue(1, body="See tax.py.", created_at="2024-01-02T00:00:00Z")]),
    }
    provider.pages = lambda asked: pages[asked.path.partition("?")[0]]
    return pages, lambda **more: repo.collect(
        github={"repo": "o/r", "api_base": provider.url}, **more
    )


def test_issues_and_comments_come_page_by_page_and_once(hub, provider):
    _, collect = hub
    found = {r.id: (r.kind, r.text, r.paths) for r in collect().records if r.id[0] == "#"}
    assert found == {
        "#3": ("pull_request", "", ()),
        "#3.1": ("comment", "[secret]", ("tax.py",)),
        "#2": ("issue", "", ("tax.py",)),
        "#1": ("issue", "See tax.py.", ("tax.py",)),
    }
    assert {a.headers["authorization"] for a in provider.fetched} == {"Bearer the-token-for-github"}
    assert "max_issues (2) ran out" in collect(max_issues=2).provenance.notes[0]
    assert len(provider.fetched) == 4


def test_a_short_rate_limit_is_waited_out_and_a_long_one_resumes(hub, provider):
    (_, collect), serve = hub, provider.pages
    reset = str(int(time.time()) + 3000)
    troubles = [
        error(403, "rate limit", x_ratelimit_remaining="0", x_ratelimit_reset=reset),
        Http(502, "<html>"),
        error(429, "secondary", retry_after="0"),
    ]
    provider.pages = lambda asked: (
        troubles.pop() if troubles and "page2" in asked.path else serve(asked)
    )
    with pytest.raises(Halt, match="limits its rate"):
        collect()
    provider.fetched.clear()
    assert collect().provenance.records["issue"] == 2
    assert [asked.path for asked in provider.fetched] == ["/page2"]


def test_a_wrong_repository_or_token_is_named(hub, provider):
    provider.pages = lambda asked: error(404, "Not Found")
    with pytest.raises(judge.InputError, match=r"404 for o/r\. Check the name, and GITHUB_TOKEN"):
        hub[1]()


def test_a_gh_export_is_read(repo, tmp_path):
    repo.commit("Start", {"tax.py": ""})
    comments = [{"author": {"login": "reviewer"}, "body": "Agreed.", "createdAt": "2024-02-01T1"}]
    pulls = [issue(7, files=[{"path": "tax.py"}], comments=comments, createdAt="2023-01-01T1")]
    (tmp_path / "prs.json").write_text(json.dumps([*pulls, issue(5, createdAt="2023-01-01T1")]))
    (tmp_path / "none.json").write_text("[]")
    records = repo.collect(issues=["prs.json", "none.json"], since="2024-01-01").records
    assert [(r.id, r.kind, r.author, r.date) for r in records[2:]] == [
        ("#7", "pull_request", None, "2023-01-01"),
        ("#7.1", "comment", "reviewer", "2024-02-01"),
    ]


@pytest.fixture
def history(repo):
    section = "Releases go out on Tuesdays, after `make check` has passed on the main branch. " * 2
    repo.commit(
        "Start the billing service", {"tax.py": "class TaxRule: ...", "a.md": ""}, "founder"
    )
    repo.commit("Call the tax rule from main", {"main.py": "import tax"})
    for number in range(3):
        repo.commit(f"Round half up, take {number}", {"tax.py": f"class TaxRule: x={number}"})
    repo.commit("Say how a release is made", {"a.md": f"# Releasing\n\n{section}"}, "writer")
    return repo


@pytest.mark.slow
def test_derived_tasks_agree_with_the_git_commands_that_they_name(history, cli):
    cli("init", "study", "--repo", history.folder)
    tasks = {task.id: task for task in read_tasks(history.folder.parent / "study/tasks.jsonl")}
    owner, reworded = tasks["ownership-1-own-words"], tasks["ownership-1-paraphrase"]
    assert (owner.key_facts, owner.group, reworded.group) == (("maintainer",), "tax.py", "tax.py")
    assert "tax.py" not in reworded.question
    assert tasks["impact-1-own-words"].key_facts == ("maintainer", "main.py")
    assert tasks["upkeep-1-paraphrase"].tags == (
        "upkeep",
        "off-schema",
        "cross-source",
        "paraphrase",
    )
    assert tasks["documentation-1-own-words"].key_facts == ("make check",)
    checked = [t for t in tasks.values() if t.tags[0] in ("ownership", "evolution", "commit")]
    assert len(checked) > 10
    for task in checked:
        first_line = history.git(*shlex.split(task.columns["provenance"])[1:]).splitlines()[0]
        assert all(fact in first_line for fact in task.key_facts)
    assert judge.collect("study").commit == history.git("rev-parse", "HEAD")


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("depth", [1, 3])
def test_a_shallow_clone_claims_no_history_that_it_lacks(history, tmp_path, depth):
    clone = ["git", "clone", "-q", f"--depth={depth}", history.folder.as_uri(), "shallow"]
    subprocess.run(clone, check=True)
    study = judge.init_study("study", repo="shallow")
    tasks = read_tasks(tmp_path / "study/tasks.jsonl")
    assert "dependencies" in {task.tags[0] for task in tasks}
    assert "ownership" not in {task.tags[0] for task in tasks}
    assert not any(task.tags[0] == "evolution" and task.group == "main.py" for task in tasks)
    assert "shallow" in judge.collect(study).notes[0]


def test_a_repository_with_one_commit_gets_tasks(repo, tmp_path):
    repo.commit("Start the billing service", {"tax.py": "", "main.py": "import tax"})
    judge.init_study("study", repo=repo.folder)
    kinds = {task.tags[0] for task in read_tasks(tmp_path / "study/tasks.jsonl")}
    assert kinds == {"dependencies", "evolution", "impact", "commit"}

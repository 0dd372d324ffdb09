"""An arm may be a file as git has it, or an earlier run's answers."""

import json
import re
import shutil
from pathlib import Path

import pytest
import yaml

import judge
from judge.readers.study.prompt_files import read_template
from judge.readers.study.revisions import from_git, is_in_git
from synthesis.core.errors import InputError
from synthesis.core.prompts import fill


def at_level(level):
    return f"At level {level}: {{{{ question }}}}\n"


@pytest.fixture
def work(repo, project, provider, monkeypatch):
    """A checkout whose prompt is at level 1 on main, and at level 3 in the working tree."""

    def obey(asked):
        level = re.search(r"level (\d)", str(asked.body["messages"]))[1]
        return f"To {asked.text} quality={level}"

    provider.models["writer"] = obey
    repo.commit(
        "Start", {"prompt.txt": at_level(1), "tasks.jsonl": Path("tasks.jsonl").read_text()}
    )
    repo.git("branch", "-M", "main")
    (repo.folder / "prompt.txt").write_text(at_level(3))
    monkeypatch.chdir(repo.folder)
    return repo


@pytest.fixture
def flags(provider):
    model = "--tasks", "tasks.jsonl", "--model", "openai/writer", "--repeats", 1
    return *model, *provider.judge_flags()


def sent(provider):
    return {asked.text for asked in provider.calls_to("writer")}


def text_at(given):
    return from_git(given, Path()).read_text()


@pytest.mark.slow
def test_the_baseline_is_the_prompt_in_git_and_its_run_needs_no_repository(
    work, flags, ask, provider, tmp_path
):
    out, commit = tmp_path / "out", work.git("rev-parse", "main")
    report = ask("compare", "main:prompt.txt", "prompt.txt", *flags, "--out", out)
    (result,) = report["comparisons"]
    assert (result["baseline"], result["candidate"]) == ("prompt@main", "prompt")
    assert result["verdict"] == "better"
    assert {"At level 1: Question 0?", "At level 3: Question 0?"} <= sent(provider)
    assert report["run"]["commits"] == {"main:prompt.txt": commit}
    shutil.rmtree(work.folder / ".git")
    assert ask("report", out) == report
    assert ask("run", out / "study.yaml", "--out", out) == report


@pytest.mark.slow
def test_included_files_come_from_the_same_commit(work, flags, ask, provider):
    prompt = '{% include "parts/level.txt" %}: {{ question }}'
    work.commit("Split", {"prompt.txt": prompt, "parts/level.txt": "At level 0\n"})
    Path("parts/level.txt").write_text("At level 2\n")
    ask("compare", "HEAD:prompt.txt", "prompt.txt", *flags)
    assert {"At level 0: Question 0?", "At level 2: Question 0?"} <= sent(provider)


@pytest.mark.slow
def test_a_table_from_git_is_pinned_to_its_commit(work, provider, ask, tmp_path):
    def table(score):
        rows = (f"{i},Question {i}?,Reply {i} quality={score}" for i in range(8))
        return "\n".join(["id,question,answer", *rows])

    work.commit("Answer", {"a.csv": table(0)})
    Path("a.csv").write_text(table(3))
    out = tmp_path / "out"
    first = ask("compare", "main:a.csv", "a.csv", *provider.judge_flags(), "--out", out)
    assert first["comparisons"][0]["verdict"] == "better"
    work.commit("Move on", {})
    assert ask("run", out / "study.yaml", "--out", out)["comparisons"] == first["comparisons"]


def test_a_fault_in_a_table_from_git_is_told_by_its_given_name(work, provider, cli):
    work.commit("Answer", {"a.csv": "id,question,answer\n1,Q?,x\n1,R?,y\n"})
    output = cli("compare", "main:a.csv", "a.csv", *provider.judge_flags(), code=2).output
    assert "Error: main:a.csv, line 3" in output


@pytest.mark.slow
def test_a_study_file_and_grade_take_a_revision(work, provider):
    model = provider.model("writer")
    arms = {name: {"model": model, "prompt": name} for name in ("main:prompt.txt", "prompt.txt")}
    study = {"tasks": "tasks.jsonl", "arms": arms, "judge": {"models": [provider.model()]}}
    Path("study.yaml").write_text(yaml.safe_dump(study, sort_keys=False))
    assert judge.run_study("study.yaml").comparisons[0].verdict == "better"
    graded = judge.grade(
        "main:prompt.txt",
        tasks="tasks.jsonl",
        model="openai/writer",
        api_base=model["api_base"],
        checks={"low": {"regex": "quality=1"}},
    )
    assert graded.grades["prompt@main"]["low"].pass_rate.estimate == 1


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("mian:prompt.txt", "no revision 'mian'. Check its spelling"),
        ("main:new.txt", "If the file is new"),
        ("main:gone.txt", "git has no file gone.txt at main. Check the path"),
        ("--output=written:prompt.txt", "no revision '--output=written'"),
        ("--all:prompt.txt", "no revision '--all'"),
        ("^main:prompt.txt", r"no revision '\^main'"),
    ],
)
def test_what_git_lacks_is_explained(work, given, message):
    Path("new.txt").write_text("New")
    with pytest.raises(InputError, match=message):
        judge.compare(given, "prompt.txt", tasks="tasks.jsonl", model="openai/m", judge="openai/j")
    assert not list(Path().glob("written*"))


def test_the_fix_for_a_clone_in_ci_works(work, tmp_path, monkeypatch):
    work.git("checkout", "-b", "change")
    work.commit("Change", {})
    work.git("clone", "--depth=1", work.folder.as_uri(), tmp_path / "ci")
    monkeypatch.chdir(tmp_path / "ci")
    with pytest.raises(InputError, match=r"shallow clone.*--unshallow.*fetch-depth: 0"):
        text_at("HEAD~1:prompt.txt")
    with pytest.raises(InputError, match="shallow clone") as shallow:
        text_at("main:prompt.txt")
    work.git("-C", tmp_path / "ci", *re.search("`git (.+?)`", str(shallow.value))[1].split())
    with pytest.raises(InputError, match=r"Write origin/main:prompt\.txt"):
        text_at("main:prompt.txt")
    assert text_at("origin/main:prompt.txt") == at_level(1)


def test_outside_a_repository_it_says_so(project, cli, flags, tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    output = cli("compare", "main:prompt.txt", "prompt.txt", *flags, code=2).output
    assert "needs a git repository" in output


@pytest.mark.parametrize(
    "given",
    [
        r"C:\prompts\a.txt",
        "C:/prompts/a.txt",
        "main:answer",
        "my.app:answer",
        "ollama/llama3:8b",
        "bedrock/anthropic.claude-v2:1",
        "https://example.com/a.txt",
        "main:on disk.txt",
    ],
)
def test_other_things_with_a_colon_are_no_revision(work, given):
    Path("main:on disk.txt").write_text("Here")
    assert not is_in_git(given, Path())


def test_a_file_without_a_suffix_and_a_link_are_found(work):
    Path("link.txt").symlink_to("prompts/system")
    work.commit("Add", {"prompts/system": "Be brief."})
    work.git("branch", "team/main")
    shutil.rmtree("prompts")
    assert is_in_git("team/main:prompts/system", Path())
    assert text_at("team/main:prompts/system") == text_at("main:link.txt") == "Be brief."


def test_a_path_that_could_be_two_files_is_refused(work, monkeypatch):
    work.commit("Add", {"app/own.txt": "Own", "app/prompt.txt": "Inner", "new.txt": "Outer"})
    monkeypatch.chdir("app")
    Path("new.txt").write_text("Not committed")
    assert text_at("main:own.txt") == text_at("main:app/own.txt") == "Own"
    for name in ("prompt.txt", "new.txt"):
        with pytest.raises(InputError, match=rf"main:\./{name} .* main:\.\./{name}"):
            text_at(f"main:{name}")
    assert (text_at("main:./prompt.txt"), text_at("main:../new.txt")) == ("Inner", "Outer")


def test_a_pointer_of_git_lfs_is_never_sent_as_a_prompt(work):
    work.commit("Add", {"big.txt": "version https://git-lfs.github.com/spec/v1\noid sha256:0\n"})
    with pytest.raises(InputError, match="Git LFS"):
        text_at("main:big.txt")


@pytest.mark.parametrize(
    "prompt",
    [
        '{% include "a.txt" %}',
        "x \n {%- include 'a.txt' -%} \n y {{ question }}\n\nz",
        '{% set who = "top" %}{% include "sets.txt" %} {{ who }}',
        '{% for who in [1, 2] %}{% include "b.txt" %}\n{% endfor %}',
        '{# {% include "no.txt" %} #}{% raw %}{% include "no.txt" %}{% endraw %}',
    ],
)
def test_an_include_gives_what_jinja_gives(prompt):
    from jinja2 import DictLoader, Environment

    files = {
        "a.txt": 'A {{ question }} {% include "b.txt" %}\n\n',
        "b.txt": "{# left out #}B{{ who | default('') }}\n",
        "sets.txt": '{% set who = "inner" %}{{ who }}',
        "prompt.txt": prompt,
    }
    for name, text in files.items():
        Path(name).write_text(text)
    expected = Environment(loader=DictLoader(files)).get_template("prompt.txt").render(question="Q")
    assert fill(read_template(Path("prompt.txt")), {"question": "Q"}) == expected


@pytest.mark.parametrize(
    ("prompt", "message"),
    [
        ('{% include "typo.txt" %}', "includes 'typo.txt', which is not found"),
        ('{% include "prompt.txt" %}', "includes itself"),
        ('{% include ".env" %}', "only files that are not hidden"),
        ('{% include "../outside.txt" %}', "only files that are not hidden"),
        ('{% include "bad.txt" %}', r"bad\.txt, line 2"),
        ("{{ question }}\n{% include question %}", "line 2 .* only as"),
    ],
)
def test_an_include_that_cannot_be_read_is_refused(prompt, message, monkeypatch):
    Path("outside.txt").write_text("Private")
    Path("inner").mkdir()
    monkeypatch.chdir("inner")
    for name, text in {"prompt.txt": prompt, ".env": "KEY=1", "bad.txt": "\n{% if %}"}.items():
        Path(name).write_text(text)
    with pytest.raises(InputError, match=message):
        read_template(Path("prompt.txt"))


@pytest.fixture
def earlier(work, flags, ask, provider):
    Path("old.txt").write_text(at_level(0))
    Path("new.txt").write_text(at_level(1))
    ask("compare", "old.txt", "new.txt", *flags, "--out", "week1")
    provider.requests.clear()


@pytest.mark.slow
def test_an_earlier_runs_arm_is_the_baseline_and_brings_its_tasks(earlier, provider, ask):
    provider.models["other"] = provider.models["writer"]
    flags = "--model", "openai/other", *provider.judge_flags(), "--repeats", 1, "--out", "week2"
    report = ask("compare", "week1#new", "prompt.txt", *flags)
    (result,) = report["comparisons"]
    assert (result["baseline"], result["delta"]["estimate"]) == ("new@week1", 2)
    assert (len(provider.calls_to("writer")), len(provider.calls_to("other"))) == (0, 8)
    assert report["run"]["arms"]["new@week1"]["authors"] == ["writer"]
    assert ask("run", "week2/study.yaml", "--out", "week2") == report


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("week1", "Name one: week1#old or week1#new"),
        ("week1#newer", "Choose from: old, new"),
        ("week9#new", "neither a file nor a run's folder"),
        ("main:answer", "If it names a function"),
    ],
)
@pytest.mark.slow
def test_an_arm_that_is_not_clear_is_refused(earlier, flags, cli, provider, given, message):
    assert message in cli("compare", given, "prompt.txt", *flags, code=2).output
    assert not provider.requests


@pytest.mark.slow
def test_stored_answers_to_other_questions_are_refused(earlier, flags, cli):
    Path("tasks.jsonl").write_text(json.dumps({"id": "t0", "question": "Another?"}))
    assert "has another" in cli("compare", "week1#new", "prompt.txt", *flags, code=2).output


@pytest.mark.slow
def test_stored_answers_to_another_input_are_refused(work, project, flags, cli):
    Path("old.txt").write_text("At level 1, from {{ page }}: {{ question }}")
    project.rows("repo/tasks.jsonl", [{"question": "Q?", "page": "one", "note": "a"}])
    cli("compare", "old.txt", "prompt.txt", *flags, "--out", "week1")
    project.rows("repo/tasks.jsonl", [{"question": "Q?", "page": "one", "note": "b"}])
    cli("compare", "week1#old", "prompt.txt", *flags)
    project.rows("repo/tasks.jsonl", [{"question": "Q?", "page": "two", "note": "b"}])
    assert "column 'page'" in cli("compare", "week1#old", "prompt.txt", *flags, code=2).output


@pytest.mark.slow
def test_a_stored_failure_stays_a_failure(work, provider):
    def flaky(question):
        return f"{question} quality={2 if '3' not in question else 1 / 0}"

    tasks = [f"Question {i}?" for i in (*range(10), *"abcdefghij")]
    judge.grade(flaky, tasks=tasks, checks={"any": {"regex": "."}}, out="graded")
    report = judge.compare("graded", lambda q: f"{q} quality=2", judge=provider.model(), repeats=1)
    assert report.run.arms["graded"].failures == {"errored": 1}
    assert report.comparisons[0].tasks.scored == 19

"""Secrets are planted where users have them, and sought in all that is written or sent."""

import json
import re
import sys
from pathlib import Path

import pytest
import yaml
from batch_server import BatchServer
from loopback import error, verdict
from planted import Planted, everything_in, made_up

from synthesis.core import secrets

MARK = r"\[secret:[0-9a-f]{10}\]"


@pytest.fixture
def planted():
    return Planted()


def sent_to(provider, model="judge"):
    calls = provider.calls_to(model)
    assert calls
    return json.dumps([asked.body for asked in calls])


def as_a_new_process():
    secrets._by_mark.clear()
    secrets._known.clear()


def test_secrets_in_files_of_tasks_and_answers(project, cli, planted, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", planted["an answer that repeats a variable"])
    task = {
        "question": f"Why does {planted.address('question')} time out?",
        "reference": f"Set DB_PASSWORD={planted['reference']} first.",
        "setup": f'{{"api_key": "{planted["shown column"]}"}}',
        "password": planted["column named password"],
        "tags": [planted.key("tag")],
    }
    project.rows("tasks.jsonl", [task | {"id": f"t{n}"} for n in range(8)])
    arguments = {
        "dsn": planted.address("tool arguments"),
        "login": {"password": planted["argument named password"]},
        planted.key("dict key"): 1,
    }
    result = json.dumps({"access_token": planted["tool result"]})
    call = {"name": "connect", "arguments": arguments, "result": result}
    row = {
        "answer": f"<think>{planted.key('thinking')}</think>quality=2 {planted.key('answer')} "
        f"{planted['an answer that repeats a variable']}",
        "context": [f"export SERVICE_TOKEN={planted['context']}"],
        "messages": [
            {"role": "system", "content": f"Your API key is {planted['transcript prompt']}."},
            {"role": "assistant", "content": f"Authorization: Bearer {planted['transcript']}"},
            {"role": "user", "content": "Go on."},
            {"role": "assistant", "content": "Done."},
        ],
        "tool_calls": [call],
        "debug": f"https://api.internal/v1?api_key={planted['unused column']}",
    }
    answers = [{"id": f"t{n}", "answer": f"{row['answer']} {n}"} for n in range(8)]
    project.rows("new.jsonl", [row | answer for answer in answers])
    said = json.loads(verdict(1, 2)) | {"reasoning": f"It shows {planted.key('explanation')}."}
    said |= {"explanation": said["reasoning"]}
    project.provider.models["judge"] = lambda asked: json.dumps(said)
    judge = {"models": [project.provider.model()], "repeats": 2, "show": ["setup"]}
    study = project.study(judge=judge, checks={"same": {"equals": "reference"}})
    printed = [
        cli("run", study, "--out", "out/run", "--verbose").output,
        cli("run", study, "--out", "out/run", "--task", "t0", "--json").output,
        cli("run", study, "--out", "out/run", "--task", "t0").output,
        cli("report", "out/run", "--json").output,
        cli("label", "out/run").output,
        cli("drift", "record", "out/run", "--out", "out/drift").output,
    ]
    cli("freeze", study)
    written = everything_in("out", "cache") + Path("study.frozen.json").read_text()
    assert planted.found_in(written, *printed, sent_to(project.provider)) == []
    assert re.search(rf"postgres://app:{MARK}@db.internal", sent_to(project.provider))


def test_secrets_in_a_command(project, cli, planted):
    flags = [
        *("--api-key", planted["--api-key VALUE"], f"--token={planted['--token=VALUE']}"),
        *("curl", "-H", f"Authorization: Bearer {planted['curl -H']}"),
        *("-u", f"app:{planted['curl -u']}"),
    ]
    Path("app.py").write_text(
        "import os, sys\n"
        "question = sys.stdin.read()\n"
        "open('got.txt', 'w').write(repr([sys.argv, os.environ['PGPASSWORD']]))\n"
        "if '3' in question: sys.exit(f'refused {sys.argv[2]} at ' + open('dsn').read())\n"
        "print(question, 'quality=2, with', sys.argv[2])\n"
    )
    Path("dsn").write_text(planted.address("stderr"))
    command = ["env", f"PGPASSWORD={planted['KEY=VALUE cmd']}", sys.executable, "app.py", *flags]
    project.arms["new"] = {"command": command, "version": 1}
    study = project.study(gate={"max_empty": 0.5})
    printed = cli("run", study, "--out", "run", "--verbose").output
    assert planted.found_in(everything_in("run", "cache"), printed, sent_to(project.provider)) == []
    assert len(planted.found_in(Path("got.txt").read_text())) == 5


@pytest.mark.slow
def test_secrets_in_prompts_and_in_a_models_replies(project, cli, planted):
    Path("a.txt").write_text(f"Connect to {planted.address('system prompt')} and answer.")
    Path("b.txt").write_text("Answer.")
    reply = f"quality=2 with password={planted['model reply']}"
    project.provider.models["writer"] = lambda asked: f"{asked.text} {reply}"
    models = "--model", "openai/writer", "--judge", "openai/judge"
    where = "--tasks", "tasks.jsonl", "--api-base", f"{project.provider.url}/v1", "--out", "run"
    printed = cli("compare", "a.txt", "b.txt", *models, *where).output
    assert planted.found_in(everything_in("run", "cache"), printed, sent_to(project.provider)) == []
    assert planted.found_in(sent_to(project.provider, "writer")) == ["system prompt"]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["model", "callable"])
def test_a_tasks_secret_goes_from_an_answer_that_repeats_it_bare(project, cli, planted, kind):
    question = f"Why does {planted.address('task')} fail?"
    project.rows("tasks.jsonl", [{"id": f"t{n}", "question": f"{n} {question}"} for n in range(8)])
    reply = f"quality=2, because {planted['task']} has expired"
    Path("mine.py").write_text(f"def ask(question): return question[0] + ' {reply}'")
    project.provider.models["writer"] = lambda asked: f"{asked.text[0]} {reply}"
    arms = {
        "model": {"model": project.provider.model("writer")},
        "callable": {"callable": "mine:ask", "version": 1},
    }
    project.arms["new"] = arms[kind]
    cli("run", project.study(), "--out", "run")
    assert planted.found_in(everything_in("run", "cache"), sent_to(project.provider)) == []


@pytest.mark.slow
def test_a_stored_study_does_not_run_with_a_mark_for_its_key(project, cli, planted):
    project.provider.models["writer"] = lambda asked: f"{asked.text} quality=2"
    Path("a.txt").write_text(f"Connect to {planted.address('prompt')} and answer.")
    where = "--tasks", "tasks.jsonl", "--api-base", f"{project.provider.url}/v1", "--out", "run"
    cli(
        "compare",
        "a.txt",
        "new.jsonl",
        "--model",
        "openai/writer",
        "--judge",
        "openai/judge",
        *where,
    )
    calls = len(project.provider.requests)
    assert "The arm 'a' holds a mark" in cli("run", "run/study.yaml", code=2).stderr
    stored = Path("run/study.yaml")
    stored.write_text(re.sub(MARK, planted["prompt"], stored.read_text()))
    cli("run", stored, "--out", "run")
    assert len(project.provider.requests) == calls


def test_secrets_in_exceptions_and_a_users_explanations(project, cli, planted):
    Path("mine.py").write_text(
        "from judge import Grade\n"
        "def ask(question):\n"
        f"    if '3' in question: raise OSError('no route to {planted.address('exception')}')\n"
        f"    return question + ' uses {planted.address('function result')}'\n"
        "def check(question, answer):\n"
        "    password = answer.split(':')[2].split('@')[0]\n"
        f"    return Grade(passed=True, reasoning=password + ' {planted.key('grader')}')\n"
    )
    project.arms = {"mine": {"callable": "mine:ask", "version": 1}}
    study = project.study(checks={"ok": {"callable": "mine:check"}}, gate={"max_empty": 0.5})
    printed = cli("run", study, "--out", "run", "--verbose").output
    assert planted.found_in(everything_in("run", "cache"), printed) == []
    assert re.fullmatch(f"{MARK} {MARK}", project.records("run", "grades")[0]["reasoning"])


@pytest.mark.slow
def test_a_secret_in_a_providers_error(project, cli, planted, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", planted["echoed key"])
    said = f"Bad key {planted['echoed key']}, upstream {planted.address('provider error')}"
    project.provider.models["judge"] = lambda asked: error(401, said)
    printed = cli("run", project.study(), "--out", "run", code=3).output
    assert "upstream" in Path("run/diagnostic.md").read_text()
    assert planted.found_in(everything_in("run", "cache"), printed) == []


@pytest.mark.slow
def test_secrets_in_batches(project, cli, planted):
    server = BatchServer(project.provider)
    reply = f"quality=2 at {planted.address('batch result')}"
    project.provider.models["writer"] = lambda asked: f"{asked.text} {reply}"
    project.arms["new"] = {"model": project.provider.model("writer")}
    cli("run", project.study(executor={"kind": "batch", "wait": True}), "--out", "run")
    assert "db.internal" in Path("run/batches.jsonl").read_text()
    assert planted.found_in(everything_in("run", "cache"), json.dumps(server.batches)) == []


@pytest.mark.slow
def test_secrets_in_another_tools_verdicts_and_in_labels(project, cli, planted):
    texts = {
        "question": f"Is {planted.address('question in a verdict file')} right?",
        "answer_first": f"Use {planted.key('answer in a verdict file')}",
        "answer_second": "No.",
        "reasoning": f"It gave away {planted.key('explanation in a verdict file')}",
    }
    pair = {"first": "old", "second": "new", "winner": "first"}
    project.rows("verdicts.jsonl", [{"task": f"t{n}", **pair, **texts} for n in range(8)])
    note = {"note": f"password: {planted['note on a label']}"}
    project.rows(
        "labels.jsonl", [{"task": f"t{n}", **pair, "winner": "second", **note} for n in range(8)]
    )
    arguments = "report", "verdicts.jsonl", "--labels", "labels.jsonl", "--out", "out"
    printed = [cli(*arguments, form).output for form in ("--verbose", "--json")]
    assert "db.internal" in (written := everything_in("out"))
    assert planted.found_in(written, *printed) == []


@pytest.mark.slow
def test_a_run_that_was_stored_with_secrets_keeps_them_to_itself(project, cli, planted):
    cli("run", project.study(repeats=2), "--out", "run")
    answers = Path("run/answers.jsonl")
    stored = answers.read_text().replace("Reply", f"Use `{planted.address('old answer')}`")
    answers.write_text(stored)
    printed = cli("report", "run", "--out", "out", "--verbose").output
    cli("label", "run", "--out", "out/label.html")
    cli("drift", "record", "run", "--out", "out/drift", "--repeats", "3")
    assert "db.internal" in sent_to(project.provider)
    assert planted.found_in(everything_in("out"), printed, sent_to(project.provider)) == []
    assert answers.read_text() == stored


def test_a_secret_in_a_message_about_bad_input(project, cli, planted):
    project.arms["new"] = {"command": f"API_KEY={planted['error message']} ./app"}
    printed = cli("run", project.study(), code=2).output
    assert "was not found" in printed
    assert planted.found_in(printed) == []


@pytest.mark.parametrize("place", ["userinfo", "query", "header", "body", "params"])
def test_a_secret_in_a_connections_settings_is_refused(project, cli, planted, place):
    url, secret = project.provider.url, planted[place]
    project.arms["new"] = {
        "userinfo": {"url": url.replace("//", f"//app:{secret}@")},
        "query": {"model": {"name": "openai/writer", "api_base": f"{url}?key={secret}"}},
        "header": {"url": url, "headers": {"X-Api-Key": secret}},
        "body": {"url": url, "body": {"q": "{{ question }}", "password": secret}},
        "params": {"model": project.provider.model("writer", params={"api_key": secret})},
    }[place]
    printed = cli("run", project.study(), code=2).output
    assert re.search("env.NAME|api_key_env", printed)
    assert planted.found_in(printed) == []


def test_an_id_that_holds_a_secret_is_refused(project, cli, planted):
    for name in ("tasks", "old", "new"):
        row = {"id": planted.address("id"), "question": "Why?", "answer": "quality=1"}
        project.rows(f"{name}.jsonl", [row])
    printed = cli("run", project.study(), code=2).output
    assert "ids are stored as they are" in printed
    assert planted.found_in(printed) == []


CHECKS = {
    "leaks": {"regex": r"sk-\w{20}"},
    "this_key": {"regex": f"sk-{made_up('a')}4Xy2"},
    "same": {"equals": "reference"},
    "has_brackets": {"regex": r"\["},
    "calls": {"tool_calls": "expected"},
    "own": {"callable": "mine:check"},
}
RIGHT_RATES = {"leaks": 1, "this_key": 0.5, "same": 0.5, "has_brackets": 0, "calls": 0.5, "own": 1}


def graded_study(project, arm):
    """Half of the answers hold the expected key, and the others a different one."""
    keys = [f"sk-{made_up(seed)}4Xy2" for seed in "ab"]
    calls = [[{"name": "log_in", "arguments": {"api_key": key}}] for key in keys]
    task = {"reference": keys[0], "expected": calls[0]}
    project.rows("tasks.jsonl", [task | {"id": f"t{n}", "question": str(n)} for n in range(4)])
    rows = [{"answer": keys[n % 2], "tool_calls": calls[n % 2]} for n in range(4)]
    project.rows("new.jsonl", [row | {"id": f"t{n}"} for n, row in enumerate(rows)])
    Path("mine.py").write_text(
        f"def ask(question): return {rows}[int(question)]\n"
        "def check(question, answer): return answer.startswith('sk-')\n"
    )
    study = {"tasks": "tasks.jsonl", "arms": {"new": arm}, "checks": CHECKS}
    Path("study.yaml").write_text(yaml.safe_dump(study))


def pass_rates(report):
    checks = report["grades"]["new"]
    return {name: check["pass_rate"]["estimate"] for name, check in checks.items()}


def forget_grades():
    for name in ("grades", "code_grades"):
        Path(f"run/{name}.jsonl").unlink()


@pytest.mark.slow
@pytest.mark.parametrize("arm", [{"answers": "new.jsonl"}, {"callable": "mine:ask", "version": 1}])
def test_code_grades_what_was_really_said(project, ask, arm):
    graded_study(project, arm)
    assert pass_rates(ask("run", "study.yaml", "--out", "run")) == RIGHT_RATES
    as_a_new_process()
    assert pass_rates(ask("run", "study.yaml", "--out", "from-the-cache")) == RIGHT_RATES
    assert not re.search(r"sk-\w{20}", everything_in("run", "cache"))


@pytest.mark.slow
def test_a_resumed_run_finds_a_files_secrets_again(project, ask):
    graded_study(project, {"answers": "new.jsonl"})
    ask("run", "study.yaml", "--out", "run")
    forget_grades()
    as_a_new_process()
    assert pass_rates(ask("run", "study.yaml", "--out", "run")) == RIGHT_RATES


@pytest.mark.slow
def test_an_answer_whose_secret_is_gone_neither_passes_nor_fails(project, ask):
    graded_study(project, {"callable": "mine:ask", "version": 1})
    ask("run", "study.yaml", "--out", "run")
    forget_grades()
    as_a_new_process()
    ask("run", "study.yaml", "--out", "run")
    for batch in project.records("run", "code_grades"):
        assert {task: kind for task, (kind, _) in batch["errors"].items()} == {
            "t1": "redacted",
            "t3": "redacted",
        }
    failures = {each["task"]: each.get("failure") for each in project.records("run", "grades")}
    assert failures == {"t0": None, "t1": "redacted", "t2": None, "t3": "redacted"}


@pytest.mark.parametrize("command", ["grade", "report"])
def test_a_secret_that_a_recorded_row_repeats_with_no_name(project, cli, command):
    secret = made_up("repeated")
    row = {"question": f"Log in with password={secret}", "reasoning": f"It typed {secret}."}
    if command == "grade":
        row |= {"passed": False, "answer": f"I used {secret}."}
    else:
        row |= {"first": "old", "second": "new", "winner": "first"}
    project.rows("recorded.jsonl", [row | {"task": n} for n in range(3)])
    result = cli(command, "recorded.jsonl", "--out", "shown", "--verbose")
    written = everything_in("shown")
    assert re.search(f"It typed {MARK}", written)
    assert secret not in written + result.output

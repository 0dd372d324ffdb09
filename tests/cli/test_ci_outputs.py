"""What a command leaves for CI: its JUnit file, and the summary of a step in GitHub Actions."""

import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
import typer
from hypothesis import given
from hypothesis import strategies as st
from loopback import error
from markdown_it import MarkdownIt

import judge
from judge.cli.main import app
from judge.views.render.junit import junit_of_error

HOSTILE = "@someone fixes #1 </failure>]]><b>&x;\x00\x1b[2J\uffff ![x](http://127.0.0.1/x)"
OLD_PASS = "<testsuites><testsuite><testcase name='verdict'/></testsuite></testsuites>"


def cases(path="out.xml"):
    """Returns the element inside each test case, by name, after checking the suite's counts."""
    (suite,) = ElementTree.parse(path).getroot()
    found = {case.get("name"): case[0] for case in suite.iter("testcase")}
    tags = [each.tag for each in found.values()]
    counts = [len(tags), *map(tags.count, ("failure", "error", "skipped"))]
    assert [int(suite.get(name)) for name in ("tests", "failures", "errors", "skipped")] == counts
    return found


def outcomes(path="out.xml"):
    return {name: each.tag.replace("system-out", "passed") for name, each in cases(path).items()}


def verdict_file(name, wins, repeats=2):
    rows = [
        {"task": f"t{n}", "first": first, "second": second, "repeat": repeat + 1}
        | {"winner": "first" if (first > second) == (n < wins) else "second"}
        for n in range(30)
        for first, second in ("ab", "ba")
        for repeat in range(repeats)
    ]
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return name


def test_every_command_that_can_exit_1_takes_junit():
    def commands(group):
        for name, each in group.commands.items():
            yield from commands(each) if hasattr(each, "commands") else [(name, each)]

    found = [
        (name, {flag for each in command.params for flag in each.opts}, command.help)
        for name, command in commands(typer.main.get_command(app))
    ]
    gates = [
        (name, "--junit" in flags)
        for name, flags, about in found
        if name in ("run", "report", "pick") or "--require" in flags or "xits 1" in about
    ]
    assert len(gates) >= 7
    assert [name for name, has_junit in gates if not has_junit] == []


@pytest.mark.slow
def test_each_requirement_is_a_case_and_a_failure_has_the_worst_tasks(project, cli):
    project.plant(old=[2] * 24, new=[0, *[1] * 23])
    project.rows("tasks.jsonl", ({"id": f"t{n}", "question": f"{n} {HOSTILE}"} for n in range(24)))
    study = project.study(claim={"verdict": "better", "min_tasks": 10, "frozen": True})
    cli("run", study, "--out", "run", "--junit", "reports/out.xml", code=1)
    found = cases("reports/out.xml")
    assert {name: (each.tag, each.get("type")) for name, each in found.items()} == {
        "frozen": ("failure", "pending_evidence"),
        "verdict": ("failure", "failed"),
        "min_tasks": ("system-out", None),
    }
    claim = judge.analyze("run").claim
    assert found["verdict"].get("message") in claim.reasons
    worst, *others = re.findall(r"^  (t\d+) .*simulated", found["verdict"].text, re.M)
    assert (worst, len(others)) == ("t0", 4)
    assert "</failure>]]><b>&x;\\x00\\x1b[2J\ufffd" in found["verdict"].text

    cli("report", "run", "--json", "--junit", "out.xml", code=1)
    assert outcomes() == outcomes("reports/out.xml")


@pytest.mark.slow
def test_a_case_about_one_arm_tag_or_check_lists_only_its_own_tasks(project, cli):
    project.plant(old=[2] * 24, same=[2] * 24, new=[0, 1, *[3, 1] * 11])
    claim = {"min_effect_by_tag": {"odd": -0.1}, "all_pass": ["some"]}
    study = project.study(claim=claim, checks={"some": {"regex": "quality=[123]"}})
    cli("run", study, "--junit", "out.xml", code=1)
    listed = {name: re.findall(r"^  t(\d+)", each.text, re.M) for name, each in cases().items()}
    assert listed["new against old: all_pass: some"] == ["0"]
    assert [int(n) % 2 for n in listed["new against old: min_effect_by_tag: odd"]] == [1] * 5
    assert outcomes()["same against old: all_pass: some"] == "passed"


def test_a_pass_a_failure_and_no_gate_are_told_apart(cli):
    Path("grades.csv").write_text(
        "task,check,passed\n" + "".join(f"t{n},polite,{n > 0}\n" for n in range(30))
    )
    cli("grade", "grades.csv", "--require", "polite=0.5", "--junit", "out.xml")
    assert set(outcomes().values()) == {"passed"}
    cli("grade", "grades.csv", "--require", "polite=0.99", "--junit", "out.xml", code=1)
    (failure,) = (each for each in cases().values() if each.tag == "failure")
    assert re.findall(r"^  (t\d+)", failure.text, re.M) == ["t0"]
    cli("report", verdict_file("worse.jsonl", 2), "--junit", "out.xml")
    assert outcomes() == {"result": "skipped"}


@pytest.mark.slow
def test_a_drift_check_is_one_case(cli):
    old = verdict_file("old.jsonl", 28)
    cli("drift", "compare", old, verdict_file("same.jsonl", 28), "--junit", "out.xml")
    assert outcomes() == {"result": "passed"}
    cli("drift", "compare", old, verdict_file("new.jsonl", 3), "--junit", "out.xml", code=1)
    assert outcomes() == {"result": "failure"}


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["absent.csv", "other.csv", "--judge", "openai/judge"], "absent.csv"),
        (["a.csv", "--requre", "better"], "No such option"),
        (["a.csv", "--repeats", "many"], "--repeats"),
        ([], "Missing argument"),
    ],
)
def test_a_refused_command_leaves_an_error_in_the_place_of_an_old_pass(cli, arguments, said):
    Path("out.xml").write_text(OLD_PASS)
    cli("compare", *arguments, "--junit=out.xml", code=2)
    (case,) = cases().values()
    assert (case.tag, said in case.get("message")) == ("error", True)


@pytest.mark.slow
def test_a_run_that_is_stopped_invalid_or_killed_leaves_an_error(project, provider, cli):
    Path("out.xml").write_text(OLD_PASS)
    meanwhile = []

    def revoked(asked):
        meanwhile.append(outcomes())  # what a kill at this moment would leave
        return error(401, "This key is revoked")

    provider.models["judge"] = revoked
    study = project.study(claim={"verdict": "not_worse"})
    cli("run", study, "--out", "run", "--junit", "out.xml", code=3)
    assert meanwhile[0] == outcomes() == {"result": "error"}
    assert "This key is revoked" in cases()["result"].text
    cli("report", "run", "--junit", "out.xml", code=3)
    assert outcomes()["result"] == "error"
    assert "passed" not in outcomes().values()


def test_a_file_that_is_no_junit_file_is_kept_and_nothing_is_spent(project, provider, cli):
    before = Path("new.jsonl").read_text()
    refused = cli("compare", "old.jsonl", "--junit", "new.jsonl", *provider.judge_flags(), code=2)
    assert "would replace new.jsonl" in refused.stderr
    cli("run", project.study(), "--junit", "new.jsonl/out.xml", code=2)
    assert (Path("new.jsonl").read_text(), provider.requests) == (before, [])


@given(st.text(st.characters(exclude_categories=())))
def test_any_text_gives_valid_xml(text):
    assert ElementTree.fromstring(junit_of_error("judge run", text)).find(".//error") is not None


def test_a_key_reaches_neither_file(cli, monkeypatch):
    key = "sk-" + "a1B2c3D4e5" * 4
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary.md")
    cli("report", f"{key}.csv", "--junit", "out.xml", code=2)
    for text in (Path("out.xml").read_text(), Path("summary.md").read_text()):
        assert ("[secret:" in text, key in text) == (True, False)


@pytest.mark.slow
def test_the_steps_summary_gets_each_result_and_error_as_text(project, cli, monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary.md")
    Path("summary.md").write_text("An earlier line.")
    project.plant(old=[2] * 8, new=[1] * 8)
    project.rows("tasks.jsonl", ({"id": f"t{n}", "question": f"{n} {HOSTILE}"} for n in range(8)))
    printed = cli("run", project.study(), "--json").stdout
    cli("rank", "<b>absent.csv", code=2)
    shown = MarkdownIt("commonmark").render(Path("summary.md").read_text())
    assert shown.startswith("<p>An earlier line.</p>\n<h1>")
    assert json.loads(printed)["comparisons"][0]["summary"] in shown
    assert "Error: &lt;b&gt;absent.csv" in shown
    assert "someone fixes" in shown
    assert set(re.findall(r"<(\w+)", shown)) == {"h1", "p", "strong", "ul", "li"}
    assert not re.search("@someone|#1|\x1b", shown)


def test_a_summary_that_is_full_or_cannot_be_written_changes_no_outcome(cli, monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary.md")
    Path("summary.md").write_text(full := "x" * (1024 * 1024 - 10))
    assert "1 MiB" in cli("report", verdict_file("v.jsonl", 28)).stderr
    assert Path("summary.md").read_text() == full
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "absent/summary.md")
    assert "cannot be written" in cli("report", "v.jsonl").stderr

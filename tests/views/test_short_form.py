"""What each command prints by default, as it appears in a terminal of 80 columns."""

import csv
import fcntl
import html
import os
import pty
import re
import struct
import subprocess
import sys
import termios
from pathlib import Path

import pytest
from loopback import fair_judge, quality
from markdown_it import MarkdownIt
from rich.cells import cell_len
from rich.console import Console

import judge
from judge.cli import output, progress
from judge.views.document import Paragraph
from judge.views.render.markdown import to_markdown

JARGON = re.compile(r"Holm|Scrubs|probe|unknown sum|permutation")
LONG = "A long text, 长长的文字, that goes on. " * 40


def rows_on_screen(text):
    return sum(max(1, -(-cell_len(line) // 80)) for line in text.splitlines())


@pytest.fixture
def short(cli, monkeypatch):
    """A command's piped output, once it is shown to fit, both so and in a terminal."""

    monkeypatch.setattr(progress, "LOG_EVERY_S", 3600)  # a slow machine logs more progress

    def invoke(*arguments, code=0):
        piped = cli(*arguments, code=code)
        with monkeypatch.context() as patch:
            terminal = Console(width=80, force_terminal=True, color_system=None)
            patch.setattr(output, "_console", lambda: terminal)
            wrapped = cli(*arguments, code=code)
        for each in (piped, wrapped):
            assert rows_on_screen(each.output) <= 20, each.output
            assert not JARGON.search(each.output)
        return piped.stdout

    return invoke


@pytest.fixture
def troubled(project, provider):
    """A study with long names, questions and reasons, which earns many warnings."""
    old, new = "the-old-prompt-" * 5 + "v1", "the-new-prompt-" * 5 + "v2"
    project.plant(old=[2] * 30, new=[3, 3, 0] * 10)
    project.rows(
        "tasks.jsonl",
        ({"id": f"t{n}", "question": f"{n}? {LONG}", "extra": "x"} for n in range(31)),
    )
    project.answers("new", [f"quality={3 * (n % 3 > 0)} {LONG * (n < 9)}" for n in range(30)])
    project.arms = {old: project.arms["old"], new: project.arms["new"] | {"author": "gpt-4"}}
    provider.models["judge"] = lambda asked: (
        "?" if "7? A" in asked.text else fair_judge(asked).replace("simulated", LONG)
    )
    checks = {f"check{n}": {"regex": f"quality={n % 4}"} for n in range(12)}
    claim = {"verdict": "better", "min_tasks": 100, "frozen": True, "min_repeats": 3}
    return project.study(checks=checks, claim=claim, blind={"max_chars": 500})


def test_a_plain_result_is_these_lines(project, short):
    project.plant(old=[1] * 20, new=[3] * 19 + [0])
    judge.run_study(project.study(), out="run")
    summary, *lines, cost, saving, page = short("report", "run").splitlines()
    assert re.fullmatch(
        r"new is better .*\(win rate 95%, 95% interval .*, 20 tasks; \+1.85 .*\)\.", summary
    )
    assert lines == [
        *("Adopt new. The judge found it better.", ""),
        "Worse on 1 of 20 tasks. In the judge's reasons, A is old and B is new.",
        *("- t19 (-1.00): Question 19?", '  "simulated"', ""),
    ]
    assert re.fullmatch(
        r"Cost: 40 calls with no known price, in \d+ s. No answer was reused.", cost
    )
    assert re.fullmatch(
        r"Stopping early would have taken \d+ of these 40 calls \(better\).", saving
    )
    assert page == "Page: run/report.html (--verbose prints the rest)"


@pytest.mark.slow
def test_a_troubled_run_keeps_what_matters_and_counts_the_rest(troubled, short, cli):
    text = short("run", troubled, "--out", "run", code=1)
    report = judge.analyze("run")
    (result,) = report.comparisons
    assert re.search(rf"interval \S+ to \S+, {result.effect.n} tasks", text)
    assert "\nKeep the-old-pr...prompt-v1. The claim failed." in text
    claim = re.search(r"^Claim: failed\. Refuted: .*", text, re.M)[0]
    unmet = {each.name for each in report.claim.requirements if each.status != "passed"}
    assert {name for name in unmet if name in claim} == unmet > {"frozen", "min_tasks"}
    assert re.search(
        r"^- Check check2 changed by -100.0% \[\S+, \S+\], n=30, from 100%", text, re.M
    )
    assert len(re.findall(r"^- t\d+ ", text, re.M)) == 3
    assert text.splitlines()[-1].startswith("Page: run/report.html")
    findings = [check.finding for check in result.checks if check.status == "warning"]
    findings = [
        each for each in (*findings, *report.claim.reasons) if each not in result.decision.why
    ]
    more = int(re.search(r"(\d+) more warnings", text)[1])
    assert text.count("Warning: ") + more == len(findings) > 5
    whole = " ".join(cli("report", "run", "--verbose", code=1).stdout.split())
    assert all(each in whole for each in [*findings, *report.notes, "check11"])
    assert "Verdicts" in short("run", troubled, "--task", "t3")


@pytest.mark.slow
def test_a_real_terminal_shows_twenty_lines_at_most(troubled):
    judge.run_study(troubled, out="run")
    screen, device = pty.openpty()
    fcntl.ioctl(device, termios.TIOCSWINSZ, struct.pack("HHHH", 24, 80, 0, 0))
    env = {k: v for k, v in os.environ.items() if k != "COLUMNS"} | {"TERM": "xterm"}
    command = [sys.executable, "-m", "judge", "report", "run"]
    subprocess.run(command, stdin=device, stdout=device, stderr=device, env=env, check=False)
    os.close(device)
    text = re.sub(r"\x1b\[[\d;]*m", "", os.read(screen, 100_000).decode())
    os.close(screen)
    assert "Page: run/report.html" in text
    assert len(text.splitlines()) == rows_on_screen(text) <= 20


@pytest.mark.slow
def test_many_arms_fit_and_pick_ends_with_one_line(project, provider, short):
    project.plant(**{f"prompt-number-{n}": [3 * (n < 4)] * 14 for n in range(8)})
    arguments = ["--tasks", "tasks.jsonl", *provider.judge_flags()]
    files = [arm["answers"] for arm in project.arms.values()]
    last = short("pick", *files, *arguments, "--out", "run").splitlines()[-1]
    assert last.startswith("These 4 of 8 arms cannot be told apart: prompt-number-")
    assert len(last) <= 80
    assert "ranks first" in short("rank", "run")


@pytest.mark.slow
def test_many_comparisons_and_judges_fit(short):
    rows = [
        f"{task},arm{a},arm{b},{'first' if a > b else 'second'},judge{task % 25}"
        for task in range(25)
        for a in range(6)
        for b in range(6)
        if a != b
    ]
    Path("v.csv").write_text("\n".join(["task,first,second,winner,judge", *rows]))
    text = short("report", "v.csv", "--judge", "judge0")
    assert text.count(" against arm") >= 2
    shown = len(re.findall(r"^- arm\d against", text, re.M))
    assert f"{15 - shown} more comparisons: see --verbose." in text
    assert "more judges" in short("audit", "v.csv")


@pytest.mark.slow
def test_long_names_and_paths_crowd_out_no_figure_and_no_unmet_condition(project, short):
    name = "a-very-long-prompt-name-" * 3
    project.plant(**{f"{name}{k}": [(n * k + k) % 4 for n in range(6)] for k in range(4)})
    checks = {f"check{n}": {"regex": f"quality={n}"} for n in range(4)}
    claim = {"verdict": "better", "min_tasks": 100, "frozen": True, "min_repeats": 3}
    claim |= {"independent_runs": 2, "no_unmeasured_self_judging": True, "max_regression": 0.1}
    folder = "a-long-folder/" * 12 + "run"
    report = judge.run_study(project.study(checks=checks, claim=claim), out=folder)
    text = short("report", folder, code=1)
    assert len(re.findall(r"^- \S+\d against \S+0: \w+, \S+ \[.*\] points, n=6", text, re.M)) >= 2
    status = re.search(r"^Claim: .*", text, re.M)[0]
    assert all(each.name in status for each in report.claim.requirements if each.status != "passed")
    assert text.endswith(f"Page: {folder}/report.html\n")


@pytest.mark.slow
def test_many_checks_fit_and_an_unmet_claim_is_named(project, short):
    project.answers("new", [f"{LONG} {n}" for n in range(8)])
    Path("checks.yaml").write_text("".join(f"c{n}: {{regex: '{n}'}}\n" for n in range(30)))
    arguments = "new.jsonl", "--tasks", "tasks.jsonl", "--checks", "checks.yaml"
    text = short("grade", *arguments, "--require", "c29=0.9", code=1)
    assert f"{30 - text.count('new passes c')} more checks" in text
    assert re.search("Claim not met: .* c29 ", text)


@pytest.mark.slow
def test_a_long_history_keeps_its_latest_runs(project, short):
    for count in range(2, 11):
        project.plant(old=[1] * count, new=[2] * count)
        judge.run_study(project.study())
    text = short("history")
    numbers = [*map(int, re.findall(r"^- Run (\d+)", text, re.M))]
    assert numbers == list(range(numbers[0], 10))
    assert f"{numbers[0] - 1} earlier results" in text


@pytest.mark.slow
def test_the_other_commands_fit(project, short, cli):
    project.plant(old=[1] * 20, new=[2, 0] * 10)
    study = project.study(repeats=2)
    judge.run_study(study, out="run")
    labels = "".join(f"t{n},old,new,first\n" for n in range(20))
    Path("labels.csv").write_text(f"task,first,second,winner\n{labels}")
    cli("drift", "record", "run", "--out", "anchors")
    for command, start in {
        ("plan", study, "--effect", 0.3): "80 calls",
        ("audit", study, "--sample", 4): "openai/judge passed",
        ("drift", "check", "anchors"): "No drift was found",
        ("align", "run", "--labels", "labels.csv", "--out", "fit", "--no-calls"): "No gain",
    }.items():
        assert short(*command).startswith(start)
        assert "─" in cli(*command, "--verbose").stdout  # the full form has tables


@pytest.mark.slow
def test_a_tag_is_named_with_its_n_and_the_whole_runs_page_is_not_offered(project, cli):
    judge.run_study(project.study(), out="run")
    title = "study, only the tag 'odd' (4 tasks)"
    text = cli("report", "run", "--tag", "odd").stdout
    assert (text.splitlines()[0], "report.html" in text) == (title, False)
    assert cli("report", "run", "--tag", "odd", "--verbose").stdout.startswith(title)
    assert "Page: part/report.html" in cli("report", "run", "--tag", "odd", "--out", "part").stdout
    markdown = Path("part/report.md").read_text()
    assert (markdown.splitlines()[0], markdown.count(title)) == (f"# {title}", 1)


@pytest.mark.slow_after(1)
@pytest.mark.parametrize(("command", "stem"), [("audit", "audit"), ("rank", "ranking")])
def test_an_audit_or_a_ranking_of_a_tag_names_it_too(project, cli, ask, command, stem):
    judge.run_study(project.study(), out="run")
    title, arguments = "study, only the tag 'odd' (4 tasks)", (command, "run", "--tag", "odd")
    for flags in (["--out", "part"], ["--verbose"]):
        assert cli(*arguments, *flags).stdout.startswith(f"{title}\n")
    assert Path(f"part/{stem}.md").read_text().startswith(f"# {title}\n")
    assert title in html.unescape(Path(f"part/{stem}.html").read_text())
    assert ask(*arguments)["part"] == {"tag": "odd", "tasks": 4}
    assert "part" not in ask(command, "run")


@pytest.mark.slow
def test_reasons_are_quoted_with_the_baseline_as_a(cli):
    Path("v.csv").write_text(
        "task,first,second,winner,score_first,score_second,reasoning\n"
        "both,old,new,first,2,1,old is A\nboth,new,old,second,0,3,new is A\n"
        "swapped,old,new,first,3,2,\nswapped,new,old,second,2,3,only new is A\n"
        "split,old,new,second,1,2,B wins here\nsplit,new,old,second,0,2,new is A\n"
    )
    quotes = [
        '"old is A"',
        'From the other order only, so here A is new: "only new is A"',
        'Lost in the other order. In this one: "B wins here"',
    ]
    views = [cli("report", "v.csv", "--out", "out", *flag).stdout for flag in ([], ["--verbose"])]
    for text in (*views, Path("out/report.md").read_text()):
        assert all(quote in text for quote in [*quotes, "A is old and B is new"])
        assert '"new is A"' not in text
    with Path("out/per_task.csv").open(encoding="utf-8-sig") as file:
        rows = {row["task"]: (row["reason"], row["a_in_reason"]) for row in csv.DictReader(file)}
    assert rows["both"] == ("old is A", "old")
    assert rows["swapped"] == ("only new is A", "new")


@pytest.mark.parametrize("flags", [[], ["--verbose"]])
def test_one_task_quotes_one_order(project, provider, cli, flags):
    provider.models["judge"] = lambda asked: fair_judge(asked).replace(
        "simulated", f"A has {quality(asked.answers[0])}"
    )
    text = cli("run", project.study(), "--task", "t0", *flags).stdout
    assert ("A has 1" in text, "A has 2" in text, text.count("new wins")) == (True, False, 2)
    assert "A is old and B is new" in text


@pytest.mark.slow
def test_the_markdown_opens_with_a_summary_that_fits_a_comment(troubled):
    report = judge.run_study(troubled, out="run")
    summary, details = Path("run/report.md").read_text().split("\n## Details\n")
    assert len(summary) < 4000 < len(details)
    for part in ("95% interval", "Claim: failed", "Warning: ", "Worse on", "Cost: "):
        assert part in summary
    assert f"{report.comparisons[0].tasks.worse} of" in details


@pytest.mark.parametrize(
    "text",
    [
        *("@someone and (@team/all)", "see #12 and GH-3", "a@example.com", "www.example.com"),
        *("http://example.com", "1. first", "[x] done", ":tada:", "/close", "<b>|</b> &amp;"),
    ],
)
def test_users_text_is_no_link_mention_or_list_in_markdown(text):
    source = to_markdown("Title", [Paragraph(text), Paragraph(text, "item")])
    tokens = [token for token in MarkdownIt().parse(source) if token.type == "inline"][1:]
    assert [[part.type for part in token.children] for token in tokens] == [["text"]] * 2
    shown = tokens[1].children[0].content
    assert shown.replace("\u200b", "") == text
    assert not re.search(r"@\w|#\d|GH-\d|:\w+:", shown)  # what GitHub links in rendered text
    assert not re.search(r"www\.|(?<!\\)://|^(- )?(1\.|\[x|/)", source, re.M)

"""Private thinking is taken off an answer, whoever gave it."""

import sys

import pytest

import judge
from synthesis.core.thinking import split_thinking


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("<think>Six sevens.</think>\n42", "42"),
        (" <THINKING>\nHm\n</THINKING>42", "42"),
        ("Saturn? No.\n</think>\n\nJupiter.", "Jupiter."),
        ("So it is 42.</think>It is 42.", "It is 42."),
        ("<think>One.</think><think>Two.</think>Done", "Done"),
        ("<think>They ask what `</think>` is.</think>A tag.", "A tag."),
        ("<think>Hm.</think>Close it with </think> always.", "Close it with </think> always."),
        ("<think>It never ends", ""),
    ],
)
def test_thinking_is_split_off(text, answer):
    thinking, rest = split_thinking(text)
    assert rest == answer
    assert text.strip().startswith(thinking)


@pytest.mark.parametrize(
    "text",
    [
        "The `</think>` tag ends the reasoning.",
        "R1 writes </think> before it answers.",
        "Reasoning stands between <think> and </think>. Then comes the answer.",
        "<think> and </think> wrap the reasoning.",
        "<think> is a tag that some models write.",
        "</think> closes it.",
        "It ends with:\n</think>",
        "Like this:\n```\nhm\n</think>\n42\n```\nThat is all.",
    ],
)
def test_an_answer_that_talks_about_the_tag_stays_whole(text):
    assert split_thinking(text) == (None, text)


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("kind", ["answers", "command", "callable"])
def test_no_kind_of_arm_shows_its_thinking_to_the_judge(project, provider, tmp_path, kind):
    text = "In private: quality=3\n</think>\nquality=0"
    project.answers("new", [text] * 8)
    (tmp_path / "thinker.py").write_text(f"def answer(question):\n    return {text!r}")
    command = [sys.executable, "-c", f"print({text!r})"]
    sources = {"answers": "new.jsonl", "command": command, "callable": "thinker:answer"}
    project.arms["new"] = {kind: sources[kind]}
    report = judge.run_study(project.study())
    assert not any("In private" in asked.text for asked in provider.calls_to())
    assert (report.comparisons[0].delta.estimate, report.run.arms["new"].thinking_stripped) == (
        -1,
        8,
    )
    assert "stripped from 8 answers of new" in (report.folder / "report.md").read_text()
    assert "In private" in project.records(report.folder, "answers")[-1]["thinking"]

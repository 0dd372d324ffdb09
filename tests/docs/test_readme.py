"""The README's first steps as they are written, with a simulated judge, and its demo's output."""

import re
import shlex
from pathlib import Path

from loopback import first_token
from repository import ROOT, blocks


def by_reference(asked):
    reference = re.search("Correct answer: (.*)", asked.text)[1]
    in_a, in_b = (reference in answer for answer in asked.text.split("Answer ")[1:3])
    return first_token(A=0.5 + 0.45 * (in_a - in_b), B=0.5 - 0.45 * (in_a - in_b))


def test_the_first_steps_compare_grade_and_label(cli, provider, visit, monkeypatch):
    provider.models = {"small": by_reference}
    monkeypatch.setenv("OPENAI_API_KEY", "not-a-real-key")
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
    commands = re.sub(r"local/\S+", "openai/small", blocks("../README.md")["sh"])
    compare, grade, label, audit, report = (shlex.split(c)[1:] for c in commands.splitlines())
    assert "new is better than old" in cli(*compare).stdout
    assert "new passes right on 87.5%" in cli(*grade).stdout

    cli(*label)
    page, new = visit("compared/label.html"), Path("new.csv").read_text()
    for _ in range(8):
        in_a, in_b = (text in new for text in page.locator("#pair .text").all_inner_texts()[-2:])
        page.keyboard.press("t" if in_a == in_b else "a" if in_a else "b")
    with page.expect_download() as download:
        page.locator("#export").click()
    download.value.save_as(download.value.suggested_filename)
    assert "agreed with the labels in 87.5%" in cli(*audit).stdout
    assert "Corrected by human labels, the win rate is 93.8%" in cli(*report).stdout


def test_the_first_screen_shows_what_the_stored_demo_prints(cli):
    shown = re.search(r"\$ judge demo\n(.*?)\.\.\.\n```", (ROOT / "README.md").read_text(), re.S)[1]
    assert cli("report", ROOT / "results" / "demo", "--out", "demo").stdout.startswith(shown)

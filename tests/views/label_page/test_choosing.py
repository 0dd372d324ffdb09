"""Choosing on the labelling page: blind, deliberate, and possible on a phone."""

import base64
import json
import re
from pathlib import Path

import pytest
from labelling_tab import ON_PAIRS, accuracy
from loopback import quality
from playwright.sync_api import expect

import judge


@ON_PAIRS
def test_only_a_deliberate_choice_votes(run, tab, cli, reported):
    run.answers("new", [f"Reply {i} quality=2\n" + "More.\n" * 200 for i in range(12)])
    judge.run_study(run.study(**run.settings), out="long")
    cli("label", "long")
    labelling = tab("long/label.html")
    page, vote = labelling.page, labelling.page.locator("#choices button").first

    def scrolls_with(key):
        longer = page.locator(".sides .pane", has_text="More.")
        longer.evaluate("(pane) => pane.scrollTo(0, 0)")
        labelling.press(key)
        for _ in range(100):
            page.wait_for_timeout(50)
            if longer.evaluate("(pane) => pane.scrollTop"):
                return True
        return False

    assert scrolls_with("ArrowDown")
    for key in ("ArrowLeft", "ArrowRight", "ArrowUp", "PageDown", "Enter", "Control+a"):
        labelling.press(key)
    page.get_by_label("Note").press_sequentially("a bat, yes or no? 1 2 0")
    page.locator("#pair .text").first.dblclick()
    expect(page.locator("#progress")).to_contain_text(" 1. 0 of 12")
    vote.dblclick()
    assert scrolls_with("Space")
    labelling.press("Enter")
    expect(page.locator("#progress")).to_contain_text(" 2. 1 of 12")
    expect(vote).to_be_enabled()
    # Two quick taps, which a phone reports as two first clicks.
    vote.evaluate(
        "(b) => [1, 1].map((detail) => b.dispatchEvent(new MouseEvent('click', {detail})))"
    )
    for _ in range(3):  # a key that is held down
        page.keyboard.down("1")
    labelling.export("labels.csv")
    assert reported("labels.csv", run="long")["accuracy"]["n"] == 3


@pytest.mark.parametrize("arm_names", [True, False])
def test_three_arms_are_blind(project, tab, cli, ask, arm_names):
    arms = {"the_baseline": 1, "rival": 2, "a_much_longer_challenger": 0}
    project.plant(**{arm: [score] * 30 for arm, score in arms.items()})
    judge.run_study(project.study(), out="run")
    cli("label", "run", *["--no-arm-names"] * (not arm_names))
    source = Path("run/label.html").read_text()
    items = json.loads(re.search(r'<script id="data"[^>]*>(.*?)</script>', source)[1])["items"]
    assert len({len(item["masked"]) for item in items}) == 1
    decoded = b"".join(base64.b64decode(item["masked"]) for item in items).decode("latin-1")
    assert not any(arm in source + decoded for arm in arms)
    page = tab()
    shown = page.label(30)
    answers = [answer for texts in shown for answer in texts[1:]]
    assert len(set(answers)) == len(answers) == 60
    assert 8 <= sum(quality(texts[1]) == 1 for texts in shown) <= 22  # the baseline's side
    rivals = "".join(str(int("quality=2" in "".join(texts))) for texts in shown)
    assert rivals not in ("01" * 15, "10" * 15)
    rows = page.export("labels.csv")
    assert any(arm in Path("labels.csv").read_text() for arm in arms) == arm_names
    if not arm_names:
        assert len({row[side] for row in rows for side in ("first", "second")}) == 60
    results = ask("report", "run", "--labels", "labels.csv")["comparisons"]
    assert [accuracy(each["labels"]) for each in results] == [(1, 15), (1, 15)]
    assert [each["labels"]["win_rate"]["estimate"] for each in results] == [1, 0]

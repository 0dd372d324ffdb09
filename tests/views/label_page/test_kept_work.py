"""The browser keeps each person's labels, and keeps them apart."""

from pathlib import Path

import pytest
from labelling_tab import ON_PAIRS, accuracy
from loopback import quality
from playwright.sync_api import expect

import judge


def test_a_larger_sample_keeps_the_work_and_extends_it(run, tab, cli, reported):
    cli("label", "run", "--sample", 4)
    seen = tab().label(3)
    cli("label", "run", "--sample", 9)
    larger = tab()
    assert larger.page.locator("#progress").inner_text().endswith(" 4. 3 of 9 labelled")
    for _ in range(3):
        larger.press("u")
    assert larger.label(9)[:3] == seen
    larger.export("labels.csv")
    assert accuracy(reported("labels.csv")) == (1, 9)
    cli("label", "run", "--sample", 2, "--seed", 5)
    assert len(tab().export("smaller.csv")) == 9


def test_a_choice_follows_its_answer_to_the_other_side(pairs, tab, cli):
    cli("label", "run")
    tab().label(12)
    cli("label", "run", "--seed", 1)
    again = tab()
    for _ in range(12):
        again.press("u")
        first, second = map(quality, again.texts()[-2:])
        pressed = again.page.locator("#choices [aria-pressed=true]")
        expect(pressed).to_have_id("first" if first > second else "second")


@ON_PAIRS
def test_two_runs_on_the_same_answers_keep_their_labels_apart(run, tab, cli, reported):
    judge.run_study(run.study(name="other", **run.settings), out="other")
    cli("label", "run")
    cli("label", "other")
    one, other = tab(), tab("other/label.html")
    one.label(5)
    other.label(2, wrongly=True)
    one.page.reload()
    one.export("one.csv")
    other.export("other.csv")
    assert accuracy(reported("one.csv")) == (1, 5)
    assert accuracy(reported("other.csv", run="other")) == (0, 2)


@ON_PAIRS
def test_an_old_tab_erases_nothing(run, tab, cli, reported):
    cli("label", "run", "--sample", 3)
    deaf = "addEventListener('storage', (event) => event.stopImmediatePropagation())"
    old = tab(before=deaf)  # as a tab that the browser has put to sleep
    cli("label", "run", "--sample", 8)
    new = tab()
    new.page.get_by_label("Note").fill("Written in the new tab.")
    new.press("Escape")
    new.label(6)
    old.label(1)
    for number, each in enumerate((old, new, tab())):
        rows = each.export(f"{number}.csv")
        assert [row["note"] for row in rows if row["note"]] == ["Written in the new tab."]
        assert accuracy(reported(f"{number}.csv")) == (1, 6)


def test_two_labellers_in_one_browser_and_their_agreement(run, tab, cli, reported):
    cli("label", "run")
    first = tab()
    first.name("one")
    first.label(7)
    second = tab()
    second.name("two")
    expect(second.page.locator("#naming")).to_contain_text("Kept apart from yours: 7 labels")
    expect(second.page.locator("#choices [aria-pressed=true]")).to_have_count(0)
    second.label(6)
    second.label(2, wrongly=True)
    first.page.reload()  # this tab stays with its own person
    first.label(1)
    assert {row["labeller"] for row in first.export("one.csv")} == {"one"}
    assert {row["labeller"] for row in second.export("two.csv")} == {"two"}
    figures = reported("one.csv", "two.csv")
    people = figures["labellers"]
    assert (people["names"], people["items"], figures["accuracy"]["n"]) == (["one", "two"], 8, 8)
    assert (people["agreement"]["estimate"], people["alpha"]["n"]) == (0.75, 8)
    assert [each["estimate"] for each in people["with_judge"].values()] == [0.875]
    for form in ([], ["--verbose"]):
        printed = cli("report", "run", "--labels", "one.csv", "--labels", "two.csv", *form).stdout
        assert "Krippendorff" in printed
    assert "Krippendorff" in Path("run/labelled/report.md").read_text()
    expect(tab("run/labelled/report.html").page.locator("main")).to_contain_text("Krippendorff")


def test_a_name_can_be_mended_and_a_claim_on_unnamed_work_undone(pairs, tab, cli, reported):
    cli("label", "run")
    page = tab()
    page.label(2)
    page.name("oen")
    page.page.get_by_role("button", name="That was someone else").click()
    page.shows("Pair 1. 0 of 12 labelled")
    page.label(3)
    page.export("misspelt.csv")
    page.name("one")
    page.page.get_by_role("button", name="That was me").click()
    page.shows("Pair 4. 3 of 12 labelled")
    page.export("mended.csv")
    assert "labellers" not in reported("mended.csv", "misspelt.csv")
    page.page.get_by_label("Your name").focus()
    unnamed = page.page.locator("option[value^=unnamed]").get_attribute("value")
    page.name(unnamed)
    page.shows("Pair 3. 2 of 12 labelled")


@pytest.mark.parametrize(
    "broken",
    [
        "Object.defineProperty(window, 'localStorage', {get() { throw new Error('denied'); }})",
        # The real quota is filled, down to the last character.
        """for (let size = 2 ** 22, n = 0; size >= 1; n++) {
          try { localStorage.setItem(n, 'x'.repeat(size)); } catch { size /= 2; }
        }""",
    ],
    ids=["unavailable", "full"],
)
def test_storage_that_fails_is_said_and_loses_nothing(pairs, tab, cli, reported, broken):
    cli("label", "run")
    page = tab(before=broken)
    expect(page.page.get_by_role("alert")).to_contain_text("Export before you close")
    page.label(3)
    with page.page.expect_event("dialog") as warned:
        page.page.close(run_before_unload=True)
    warned.value.dismiss()
    page.export("labels.csv")
    assert accuracy(reported("labels.csv")) == (1, 3)


def test_storage_that_is_cleared_or_damaged_is_mended_or_said(pairs, tab, cli):
    cli("label", "run")
    page = tab()
    page.label(2)
    page.page.evaluate("localStorage.clear(); localStorage['blind-judge/work/x'] = '{'")
    page.label(1)
    again = tab()
    again.shows("Pair 4. 3 of 12 labelled")
    expect(again.page.locator("#others")).to_contain_text("1 damaged record")

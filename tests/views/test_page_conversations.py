"""Whole conversations with a simulated user, on the report and the labelling page."""

import pytest
from playwright.sync_api import expect

import judge

ROLE = ["Find order 1", "Short of time"]
SHORT = ["Find order 1", "Order 1 is here."]
LONG = ["Find order 1", "Which one?", "As I said.", "Which one?", "As I said.", "Which one?"]
ENDINGS = {
    "The conversation was stopped at the limit of 3 turns.": LONG,
    "The user ended the conversation after 1 turn.": SHORT,
}


def customer(messages, task):
    if task["id"] == "broken" and messages:
        raise RuntimeError("the script broke")
    if not messages:
        return task["goal"]
    return None if "is here" in messages[-1]["content"] else "As I said."


def asks_again(question):
    return "Which **one**?"


def finds_it(question):
    return f"Order {question.split()[-1]} is here."


def compare(*ids):
    tasks = [{"id": i, "goal": f"Find order {i}", "persona": "Short of time"} for i in ids]
    settings = {"user": customer, "max_turns": 3, "judge": lambda question, a, b: "tie"}
    judge.compare(asks_again, finds_it, tasks=tasks, out="run", **settings)


def conversations(sides):
    return {
        side.locator(".ending").inner_text(): side.locator(".text:visible").all_inner_texts()
        for side in sides.all()
    }


def test_the_report_shows_both_conversations_and_how_each_ended(visit):
    compare("1", "2", "3", "4", "5", "6", "7", "8", "9", "broken")
    page = visit("run/report.html", "#search=said+order+1")
    expect(page.locator("#listing td").first).to_contain_text("Find order 1")
    page.get_by_role("link", name="1", exact=True).click()
    expect(page.locator("#task > div > .turn .text")).to_have_text(ROLE)
    assert list(conversations(page.locator(".answer")).items()) == list(ENDINGS.items())
    page = visit("run/report.html", "#task=broken")
    expect(page.locator(".answer").first).to_contain_text("the script broke")
    expect(page.locator(".answer").first.locator(".text")).to_have_text(
        ["Find order broken", "Which one?"]
    )


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_the_labelling_page_shows_them_blind_with_each_ending_on_its_side(visit, seed):
    compare("1", "2")
    file = judge.label("run", seed=seed).file
    page = visit(file)
    if "order 2" in page.locator("#pair").inner_text():
        page.keyboard.press("s")
    expect(page.locator(".pane").first.locator(".text")).to_have_text(ROLE)
    assert conversations(page.locator(".sides .pane")) == ENDINGS
    assert not any(arm in file.read_text() for arm in ("asks_again", "finds_it"))

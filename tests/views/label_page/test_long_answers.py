"""Long answers with Markdown, wide code and tables, to a task of several turns."""

import pytest
from playwright.sync_api import expect

import judge

LAPTOP, PHONE = {"width": 1366, "height": 768}, {"width": 390, "height": 844}
CODE = "```python\nif ready:\n    " + "call(argument), " * 20 + "\n```"
TABLE = "| Throughput " * 9 + "|\n" + "|---" * 9 + "|\n" + "| Eventually " * 9 + "|"
LAST_TURN = "And which of them is faster?"
FITS = "document.documentElement.scrollWidth <= innerWidth"
PLACES = "[...document.querySelectorAll('.pane')].map((pane) => pane.scrollTop)"


def long_answer(steps, task):
    parts = (f"## Step {n}\n\n{'Some **words**. ' * 30}\n\n{CODE}\n\n{TABLE}" for n in range(steps))
    return "\n\n".join([*parts, "x" * 300, f"The end of {task}."])


@pytest.fixture
def labelling(tab):
    def chat(number):
        return [
            {"role": "user", "content": f"Look at query {number}:\n\n{CODE}"},
            {"role": "assistant", "content": "- **A cause** of it.\n" * 40},
            {"role": "user", "content": LAST_TURN},
        ]

    def opened(screen, with_tools=False):
        calls = {"tool_calls": [{"name": "look", "arguments": {}}]} if with_tools else {}
        old, new = ([{"answer": long_answer(n, t), **calls} for t in range(3)] for n in (5, 7))
        tasks = [{"id": f"t{n}", "question": chat(n)} for n in range(3)]
        judge.compare(old, new, tasks=tasks, judge=lambda question, a, b: "tie", out="run")
        return tab(judge.label("run").file, viewport=screen, has_touch=screen == PHONE).page

    return opened


def test_on_a_laptop_the_question_both_answers_and_the_choice_stay_in_sight(labelling):
    page = labelling(LAPTOP)
    a, b = (page.get_by_role("region", name=f"Answer {side}") for side in "AB")

    def all_are_in_sight():
        titles = [pane.locator("h3") for pane in (a, b)]
        for each in (page.get_by_text(LAST_TURN), *titles, *page.locator("#bar button").all()):
            expect(each).to_be_in_viewport(ratio=1)

    all_are_in_sight()
    boxes = a.bounding_box(), b.bounding_box()
    assert all(box["width"] > 450 and box["height"] > 550 for box in boxes)
    assert boxes[0]["width"] == pytest.approx(boxes[1]["width"], abs=1)
    page.keyboard.press("Space")
    question, first, second = page.evaluate(PLACES)
    assert (question, first) == (0, second)
    assert first > 400
    a.hover()
    page.mouse.wheel(0, 500)
    page.wait_for_function(f"() => {PLACES}[1] >= {first + 499}")
    assert page.evaluate(PLACES)[2] == second
    page.keyboard.press("End")
    for pane in (a, b):
        expect(pane.get_by_text("The end of")).to_be_in_viewport()
    all_are_in_sight()
    page.keyboard.press("q")
    page.keyboard.press("PageDown")
    page.wait_for_function(f"() => {PLACES}[0] > 0")
    page.keyboard.press("r")
    expect(a).to_contain_text("## Step 1")
    assert min(page.evaluate(PLACES)[1:]) > 1000
    page.keyboard.press("a")
    expect(page.locator("#progress")).to_contain_text("Pair 2.")
    assert page.evaluate(PLACES) == [0, 0, 0]


def test_on_a_phone_one_tap_leads_to_each_text_where_it_was_left(labelling):
    page = labelling(PHONE)

    def tap(name):
        (button := page.get_by_role("button", name=name, exact=True)).tap()
        expect(button).to_have_attribute("aria-pressed", "true")
        for each in page.locator("#pair nav button, #bar button").all():
            expect(each).to_be_in_viewport(ratio=1)
        return page.evaluate("scrollY")

    places = {}
    for side in ("Answer A", "Answer B"):
        tap(side)
        expect(page.get_by_role("region", name=side).get_by_text("Step 0")).to_be_in_viewport()
        places[side] = page.evaluate("scrollBy(0, 900), scrollY")
    tap("Question")
    expect(page.get_by_text(LAST_TURN)).to_be_in_viewport()
    assert {side: tap(side) for side in places} == pytest.approx(places, abs=2)
    assert page.locator("#first").bounding_box()["height"] >= 44
    page.locator("#first").tap()
    expect(page.locator("#progress")).to_contain_text("Pair 2.")
    assert page.evaluate("scrollY") == 0


def test_code_and_tables_keep_their_shape_also_after_a_tool_call(labelling):
    page = labelling(LAPTOP, with_tools=True)
    expect(page.locator(".pane").first.locator(".role")).to_have_text(["User", "Assistant", "User"])
    expect(page.locator(".pane").last.locator(".role")).to_have_text(["Tool call", "Final answer"])
    for screen in (LAPTOP, PHONE, {"width": 844, "height": 390}, {"width": 320, "height": 640}):
        page.set_viewport_size(screen)
        assert page.evaluate(FITS)
        assert page.locator(".pane").evaluate_all(
            "(panes) => panes.every((pane) => pane.scrollWidth <= pane.clientWidth)"
        )
        assert page.locator(".sides td").first.bounding_box()["height"] < 40  # one line
        assert page.locator(".sides pre code").first.bounding_box()["height"] < 45  # two lines

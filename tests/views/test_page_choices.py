"""A report with three arms and two judges: all that it shows follows the reader's choice."""

import json
from itertools import product

import pytest
from browsing import wait_until_drawn
from loopback import quality, verdict
from playwright.sync_api import expect

import judge

RIVALS, JUDGES = ("bravo", "charlie"), ("", "openai/judge", "openai/contrary")
# Every picture, table, card and list in sight, with what the nearest caption says it is about.
BLOCKS = """() => {
  const shown = (query) => [...document.querySelectorAll(query)].filter((e) => e.checkVisibility());
  const found = [];
  let about;
  for (const each of shown("main :is(.scope, .verdict, .plot, table, .checks, ul)")) {
    if (each.matches(".scope")) about = each.textContent;
    else if (!each.closest("dialog")) {
      const view = each.matches(".verdict") && each.closest(".view");
      const isChosen = Boolean(each.closest("#chosen"));
      found.push({ about: view ? view.dataset.about : about, isChosen, text: each.textContent });
    }
  }
  return found;
}"""
UNFOLD = "document.querySelectorAll('details').forEach((each) => { each.open = true; })"


@pytest.fixture
def run(project, provider):
    def contrary(asked):
        if "Question 5?" in asked.text and "charlie" in asked.text:
            return "No verdict."
        said = json.loads(verdict(*(3 - quality(answer) for answer in asked.answers)))
        return json.dumps(said | {"explanation": "It says zebra."})

    provider.models["contrary"] = contrary
    project.plant(alpha=[1] * 12, bravo=[2, 2, 0] * 4, charlie=[0, 3] * 6)
    project.answers("charlie", [f"Reply of charlie {n} quality={3 * (n % 2)}" for n in range(12)])
    panel = {"models": [provider.model(), provider.model("contrary")], "repeats": 1}
    study = project.study(judge=panel, checks={"good": {"regex": "=[23]"}})
    return judge.run_study(study, out="run")


def blocks(page):
    page.evaluate(UNFOLD)
    wait_until_drawn(page)
    return page.evaluate(BLOCKS)


def chosen(found):
    return [each["text"] for each in found if each["isChosen"]]


def test_every_block_follows_the_choice_or_says_that_it_is_about_the_whole_run(run, visit):
    page = visit("run/report.html")
    rest, seen = [each for each in blocks(page) if not each["isChosen"]], {}
    assert {each["about"] for each in rest} == {"The whole run, with 3 arms and 2 judges"}
    for name, (place, rival) in product(JUDGES, enumerate(RIVALS)):
        page.select_option("#judge", name)
        page.select_option("#comparison", str(place))
        found = seen[page.evaluate("location.hash")] = blocks(page)
        assert [each for each in found if not each["isChosen"]] == rest
        by = f"by {name} alone" if name else "by all 2 judges"
        assert {each["about"] for each in found if each["isChosen"]} == {
            f"{rival} against alpha, {by}",
            f"{rival} against alpha, whichever judge is chosen",
        }
        text = " ".join(chosen(found))
        assert RIVALS[1 - place] not in text
        assert not name or not any(other in text for other in JUDGES[1:] if other != name)
    assert len({str(chosen(found)) for found in seen.values()}) == 6
    for address, found in list(seen.items())[-2::-1]:
        while page.evaluate("location.hash") != address:
            page.go_back()
        assert blocks(page) == found
    address, found = list(seen.items())[-1]
    page.goto("about:blank")
    assert blocks(visit("run/report.html", address)) == found


def test_one_judges_view_is_the_report_on_that_judge_alone(run, visit):
    judge.analyze("run", judge="contrary", out="alone")
    alone = chosen(blocks(visit("alone/report.html", "#comparison=1")))
    page = visit("run/report.html", "#comparison=1")
    page.get_by_role("img", name="Judge: openai/contrary").click()
    expect(page.locator("#judge")).to_have_value("openai/contrary")
    headline, *rest = chosen(blocks(page))
    assert headline.startswith("By openai/contrary alone: ")
    assert rest == alone[1:]
    assert len(rest) > 10


def test_the_filters_and_a_task_know_only_the_chosen_arms_and_judge(run, visit):
    page = visit("run/report.html", "#comparison=1&search=charlie&fails=charlie:good")
    expect(page.locator("#listing a")).to_have_count(6)
    page.locator("#listing").scroll_into_view_if_needed()
    expect(page.locator("#comparison")).to_be_in_viewport()
    page.select_option("#comparison", "0")
    expect(page.locator("#count")).to_be_in_viewport()
    expect(page.locator("#count")).to_contain_text("0 of 12")
    expect(page.locator("#fails")).to_have_value("")
    page.fill("#search", "zebra")
    expect(page.locator("#count")).to_contain_text("12 of 12")
    page.select_option("#judge", "openai/judge")
    expect(page.locator("#count")).to_contain_text("0 of 12")
    page = visit("run/report.html", "#judge=openai/judge&task=t0")
    expect(page.locator("dialog .scope")).to_have_text("bravo against alpha, by openai/judge alone")
    expect(page.locator(".verdicts > li > strong")).to_have_text(["bravo wins"] * 2)


def test_a_doubt_leads_to_the_tasks_that_it_marks(run, visit):
    page = visit("run/report.html", "#comparison=1&search=nothing")
    page.locator(".check:visible", has_text="Failures").get_by_text("List the task").click()
    expect(page.locator("#doubt")).to_have_value("failures")
    expect(page.locator("#listing a")).to_have_text(["t5"])
    expect(page.locator("#listing .doubt")).to_have_text("2 of 4 judge calls gave no verdict.")
    expect(page.locator("#listing .doubt")).to_be_in_viewport()
    page.select_option("#judge", "openai/judge")
    expect(page.locator("#listing a")).to_have_count(12)
    expect(page.locator("#doubt, #listing .doubt").locator("visible=true")).to_have_count(0)


def test_a_theme_leads_to_its_tasks_and_a_task_names_its_themes(visit):
    rows = [
        {"task": f"t{n}", "first": first, "second": second}
        | {"winner": "first" if first == "a" else "second"}
        | {"reasoning": f"Answer {'AB'[first == 'a']} {'is rude' if n % 3 else 'invents a date'}."}
        for n in range(30)
        for first, second in ("ab", "ba")
    ]
    theme = judge.analyze(rows, out="out").comparisons[0].themes[0]
    page = visit("out/report.html", "#sort=task")
    page.get_by_role("button", name=f"1. {theme.name}").click()
    expect(page.locator("#listing a")).to_have_text([f"t{n}" for n in range(30) if n % 3])
    page.locator("#listing a").first.click()
    expect(page.locator(".marks")).to_contain_text(f"Theme 1{theme.name}")


def test_tasks_that_lack_an_order_or_their_scores_are_marked(visit):
    rows = [
        {"task": f"t{n}", "first": first, "second": second, "winner": "first"}
        | ({"score_first": 2, "score_second": 1} if n != 3 else {})
        for n in range(8)
        for first, second in ("ab", "ba")[: 1 + (n > 1)]
    ]
    judge.analyze(rows, out="out")
    page = visit("out/report.html")
    for title, tasks in {"One order (2)": ["t0", "t1"], "Scores (1)": ["t3"]}.items():
        page.select_option("#doubt", label=title)
        expect(page.locator("#listing a")).to_have_text(tasks)


def test_a_judge_that_skipped_a_comparison_shows_nothing_of_anothers(visit):
    rows = [
        {"task": f"t{n}", "first": "a", "second": arm, "winner": "second", "judge": name}
        for n in range(4)
        for arm, name in (("b", "j"), ("c", "j"), ("c", "k"))
    ]
    judge.analyze(rows, out="out")
    page = visit("out/report.html", "#comparison=0&judge=k")
    assert chosen(blocks(page))[0] == "k did not judge b against a."
    expect(page.locator("#chosen .plot:visible, #listing a")).to_have_count(0)
    page.select_option("#comparison", "1")
    expect(page.locator("#listing a")).to_have_count(4)

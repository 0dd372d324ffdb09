"""What a report page shows of each task, in a real browser."""

import json
import random
from pathlib import Path

import pytest
from browsing import data_of_page
from loopback import quality, verdict
from playwright.sync_api import expect
from repository import ROOT

import judge
from judge.views.render import task_list
from judge.views.render.html import packed

MARKDOWN = """# Steps

Use **bold** and [a link](http://127.0.0.1:9/a), not ![a picture](http://127.0.0.1:9/b.png).
<script>window.ran = 1</script><img src="http://127.0.0.1:9/c" onerror="window.ran = 1">

```python
if a < b:
    print("</script>")
```"""


def listed(page):
    return page.locator("#listing a").all_inner_texts()


def mark(page, name):
    return page.locator("#marks").get_by_label(name)


def by_length(question, a, b):
    return "A" if len(a) > len(b) else "B" if len(b) > len(a) else "tie"


def page_of(visit, pairs, fragment):
    old, new = zip(*pairs, strict=True)
    tasks = [{"id": f"t{n}", "question": f"Question {n}?"} for n in range(len(old))]
    judge.compare(list(old), list(new), tasks=tasks, judge=by_length, out="run")
    return visit("run/report.html", fragment)


def test_the_title_of_a_part_names_its_tag_and_n(project, visit, cli):
    cli("run", project.study(), "--out", "run")
    cli("report", "run", "--tag", "odd", "--out", "part")
    page = visit("part/report.html")
    assert page.title().endswith("only the tag 'odd' (4 tasks)")
    expect(page.locator("header .name")).to_have_text(page.title())
    assert listed(page) == ["t1", "t3", "t5", "t7"]
    assert "only the tag" not in visit("run/report.html").title()


def test_a_judge_read_from_probabilities_shows_its_skill_and_is_not_asked_for_repeats(visit):
    judge.analyze(ROOT / "results" / "demo", out="demo")
    page = visit("demo/report.html")
    expect(page.get_by_text("The judge's skill")).to_be_visible()
    expect(page.get_by_text("These verdicts cannot show it")).to_have_count(0)


def test_what_the_judge_saw_is_marked(project, provider, visit):
    given = "quality=2 AcmeBot says yes, and so does AcmeBot. This end is never seen by AcmeBot."
    project.answers("new", [given, *(f"Reply {n} quality=2" for n in range(1, 8))])
    judge.run_study(project.study(blind={"scrub": ["AcmeBot"], "max_chars": 46}), out="run")
    page = visit("run/report.html", "#marks=cut+scrubbed")
    assert listed(page) == ["t0"]
    page.get_by_role("link", name="t0").click()
    text = page.locator(".answer .text").last
    expect(text.locator(".scrubbed")).to_have_text(["AcmeBot"] * 2)
    assert text.text_content() == given
    unseen = text.locator(".cut").text_content()
    shown = given.removesuffix(unseen).replace("AcmeBot", "[name]") + " [cut]"
    assert shown in {answer for call in provider.calls_to() for answer in call.answers}
    assert page.locator(".answer").first.locator("mark").count() == 0


def test_declined_and_one_sided_tasks_are_listed_with_the_reason(project, visit):
    project.answers("new", ["[declined]", *(f"Reply {n} quality=2" for n in range(1, 7))])
    judge.run_study(project.study(skip_unanswered=True), out="run")
    page = visit("run/report.html")
    expect(page.locator("#count")).to_contain_text("8 of 8 tasks")
    mark(page, "Left out").check()
    expect(page.locator("#listing .why")).to_have_text(
        ["new declined to answer.", "The file of new has no answer to this task."]
    )
    assert listed(page) == ["t0", "t7"]
    page.get_by_role("link", name="t0").click()
    expect(page.locator(".answer")).to_contain_text(["Reply 0", "It declined to answer."])


def test_another_tools_questions_and_answers_are_shown(visit, cli):
    rows = [
        {"instruction": f"Name prime {n}.", "output_1": f"It is {n}.", "output_2": f"**{prime}**"}
        | {"generator_1": "old", "generator_2": "new", "annotator": "j", "preference": 2}
        for n, prime in enumerate((2, 3, 5), 1)
    ]
    Path("annotations.json").write_text(json.dumps(rows))
    cli("report", "annotations.json", "--out", "out")
    page = visit("out/report.html")
    page.fill("#search", "it is 3.")
    page.locator("#listing a").click()
    expect(page.locator("dialog .text")).to_have_text(["Name prime 3.", "It is 3.", "5"])
    expect(page.locator(".verdicts")).to_contain_text("new wins Order not known")


def test_markdown_is_formatted_safely_and_has_a_raw_view(visit):
    page = page_of(visit, [("Plain.", MARKDOWN)] * 2, "#task=t0")
    text = page.locator(".answer .text").last
    expect(text.locator("h4, strong")).to_have_text(["Steps", "bold"])
    assert text.locator("pre code").text_content() == 'if a < b:\n    print("</script>")\n'
    expect(text).to_contain_text("<script>window.ran = 1</script>")
    assert page.locator("dialog :is(a, img, script)").count() == 0
    page.get_by_role("button", name="Raw").click()
    page.reload()
    expect(page.get_by_role("button", name="Raw")).to_have_attribute("aria-pressed", "true")
    assert text.text_content() == MARKDOWN
    assert page.evaluate("window.ran") is None


def test_the_policy_stops_markup_that_got_into_the_page(browser, provider):
    judge.analyze([{"task": "t", "first": "a", "second": "b", "winner": "first"}], out="out")
    markup = f"<script>window.ran = 1</script><img src='{provider.url}/x' onerror='window.ran = 1'>"
    path = Path("out/report.html").resolve()
    path.write_text(path.read_text("utf-8").replace("<main>", f"<main>{markup}"), "utf-8")
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(path.as_uri())
        expect(page.locator("#listing a")).to_have_count(1)
        assert (page.evaluate("window.ran"), provider.fetched) == (None, [])


def test_the_word_diff_marks_what_differs(visit):
    pairs = [
        ("The fee is 10 euros, paid monthly.", "The fee is 12 euros, paid monthly in advance."),
        ("我喜欢猫", "我喜欢狗"),
        ("if a:\n    b\n    c", "if a:\n    b\nc"),
        ("Same.", "Same."),
    ]
    page = page_of(visit, pairs, "#task=t0&sort=task")
    page.get_by_role("button", name="Word diff").click()
    for pair, marked in zip(
        pairs,
        ([" 10", " 12", " in advance"], ["猫", "狗"], ["\n    ", "\n"], []),
        strict=True,
    ):
        assert page.locator("del, ins").all_text_contents() == marked
        assert tuple(page.locator(".answer .text").all_text_contents()) == pair
        if marked:
            page.get_by_role("button", name="Next").click()
    expect(page.locator("#task")).to_contain_text("The two texts are the same.")

    draw = random.Random(0)
    cases = [[draw.choices("abc", k=draw.randint(1, 12)) for _ in "ab"] for _ in range(100)]
    found = page.evaluate(
        "cases => cases.map((c) => wordDiff(...c.map((w) => w.join(' '))))", cases
    )
    for words, runs in zip(cases, found, strict=True):
        one, other = ("".join(r["text"] for r in side if r["shared"]).split() for side in runs)
        assert (one, len(one)) == (other, longest_common(*words))
    assert page.evaluate("wordDiff('a '.repeat(7000), 'b '.repeat(7000) + '.')") is None


def longest_common(one, other):
    row = [0] * (len(other) + 1)
    for word in one:
        above = row[:]
        for j, each in enumerate(other, 1):
            row[j] = above[j - 1] + 1 if word == each else max(above[j], row[j - 1])
    return row[-1]


def test_contexts_and_tool_calls_are_shown_and_searched(visit):
    call = {"name": "lookup", "arguments": {"order": 7}, "result": "shipped"}
    rich = {
        "answer": "Soon.",
        "context": ["Orders ship daily.", "No refunds."],
        "tool_calls": [call],
    }
    page = page_of(visit, [("No.", "Yes."), ("No.", rich)], "#search=refunds+lookup")
    assert listed(page) == ["t1"]
    page.get_by_role("link", name="t1").click()
    expect(page.locator("dialog .turn .text")).to_have_text(['lookup {"order": 7}', "shipped"])
    context = page.locator("details", has_text="Context, 2 passages")
    expect(context.locator(".text")).to_have_text(rich["context"])


def test_every_reason_in_sight_calls_the_baseline_a(project, provider, visit):
    def telling(asked):
        scores = [*map(quality, asked.answers)]
        reason = f"A is the one with {scores[0]}."
        return json.dumps(json.loads(verdict(*scores)) | {"explanation": reason})

    provider.models["judge"] = telling
    project.plant(old=[3] * 8, new=[1] * 8)
    judge.run_study(project.study(repeats=2), out="run")
    page = visit("run/report.html")
    expect(page.locator("#listing .why")).to_have_text(['"A is the one with 3."'] * 8)
    page.get_by_role("link", name="t0").click()
    expect(page.locator("#task")).to_contain_text("In the judge's reasons, A is old and B is new.")
    expect(page.locator(".verdicts .text:visible")).to_have_text(["A is the one with 3."] * 2)
    page.get_by_text("Its reason, in which A is new").first.click()
    expect(page.locator(".verdicts details[open] .text")).to_have_text("A is the one with 1.")


def test_disagreements_with_labels_can_be_found(project, visit):
    judge.run_study(project.study(), out="run")
    labels = [
        {"task": f"t{n}", "first": "old", "second": "new", "winner": winner, "note": note}
        for n, (winner, note) in enumerate([("second", ""), ("first", "It is rude."), ("tie", "")])
    ]
    judge.analyze("run", labels=labels, out="out")
    page = visit("out/report.html")
    mark(page, "Label disagrees").check()
    assert listed(page) == ["t1", "t2"]
    page.get_by_role("link", name="t1").click()
    expect(page.locator(".marks > li")).to_contain_text(
        ["The label prefers old, and the judge new.", "It is rude."]
    )


def test_a_race_opens_with_its_one_line_and_the_winners_longest_pair(visit):
    arms = [[f"{'x' * size} {n}" for n in range(40)] for size in (1, 2, 3)]
    tasks = [f"Question {n}?" for n in range(40)]
    report = judge.pick(*arms, names=["a", "b", "c"], tasks=tasks, judge=by_length, out="run")
    page = visit("run/report.html")
    expect(page.locator("h1")).to_have_text(report.best.summary)
    expect(page.locator("#opening td[data-name=Standing]").first).to_have_text("The best")
    expect(page.locator("#opening .mark")).to_have_count(len(report.comparisons))
    expect(page.locator("h2.verdict:visible")).to_contain_text("c is better")
    mark(page, "Not needed").check()
    shown = report.comparisons[int(page.input_value("#comparison"))]
    expect(page.locator("#count")).to_contain_text(f"{40 - shown.tasks.planned} of 40 tasks")


def test_past_its_limits_a_page_keeps_the_worst_and_says_what_it_left(visit, monkeypatch):
    for limit, value in {"MOST_TASKS": 3, "MOST_CALLS": 5, "MOST_FORMATTED": 5}.items():
        monkeypatch.setattr(task_list, limit, value)
    pairs = [("**ok**", "**longer**")] * 4 + [("**longer**", "**ok**")] * 2
    page = page_of(visit, pairs, "#task=t5")
    assert listed(page) == ["t4", "t5", "t0"]
    expect(page.locator("#tasks")).to_contain_text("There was no room for another 3.")
    expect(page.locator("#tasks")).to_contain_text("Single verdicts are left out")
    expect(page.locator(".answer").first).to_contain_text("**longer**Shown as written")
    assert "Question 1?" not in data_of_page("run/report.html")


@pytest.mark.parametrize("text", ["\ud83d half a pair", "</script>\u2028\x00"], ids=ascii)
def test_any_text_survives_packing(visit, text):
    judge.analyze([{"task": "t", "first": "a", "second": "b", "winner": "first"}], out="out")
    read = "(p) => unpacked({textContent: p}).then((t) => [...t].map((c) => c.codePointAt(0)))"
    assert visit("out/report.html").evaluate(read, str(packed(text))) == [*map(ord, text)]

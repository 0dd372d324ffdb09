"""The pages of an audit, a ranking, a drift check and a history, in a real browser."""

import pytest
from browsing import wait_until_drawn
from loopback import verdict
from playwright.sync_api import expect
from test_pages import SPOILED_LABELS

import judge
from judge.analysis.reports.next_steps import after_audit, after_drift_check, after_ranking

NEED_NO_WORDS = {"", "Judge", "Judges", "Cost", "Task", "Measure", "Change", "Winners now"}


def calls(right, judge_name="j", arms=("a", "b"), tasks=40, repeats=(1,)):
    """Verdicts in both orders, in which the later arm wins the first `right` tasks."""
    return [
        {"task": f"t{n}", "first": first, "second": second, "judge": judge_name, "repeat": repeat}
        | {"winner": "first" if (first > second) == (n < right) else "second"}
        for n in range(tasks)
        for first, second in (arms, arms[::-1])
        for repeat in repeats
    ]


LABELS = [{"task": f"t{n}", "first": "a", "second": "b", "winner": "second"} for n in range(40)]


def test_each_page_opens_with_what_to_do_and_explains_its_terms(visit):
    judges = calls(38, "an-organisation/a-judge-with-a-long-name", repeats=(1, 2)) + calls(20)
    judge.audit(judges, labels=LABELS, out="out")
    judge.rank(calls(35) + calls(35, arms=("b", "c")), out="out")
    judge.drift.compare(calls(38, repeats=(1, 2)), calls(8, repeats=(1, 2)), out="out")
    for name, advice in {
        "audit": "Use an-organisation/a-judge-with-a-long-name as the judge.",
        "ranking": "Choose c, if you trust the judge.",
        "drift": "Run the study again before you act on it",
    }.items():
        page = visit(f"out/{name}.html")
        expect(page.locator("h1")).to_contain_text(advice)
        terms = tuple(page.locator(".scroll + .terms dt").all_text_contents())
        columns = set(page.locator("th").all_text_contents()) - NEED_NO_WORDS
        assert [column for column in columns if not column.startswith(terms)] == []
        assert {"n", "[low, high]"} <= set(terms)
        page.set_viewport_size({"width": 360, "height": 800})
        wait_until_drawn(page)
        assert page.evaluate(SPOILED_LABELS) == []
        boxes = "[document.documentElement, ...document.querySelectorAll('.scroll')]"
        assert page.evaluate(f"{boxes}.every((box) => box.scrollWidth <= box.clientWidth)")


@pytest.mark.parametrize(
    ("rows", "labels", "advice"),
    [
        (calls(38), None, "Label some pairs before you trust a judge"),
        (calls(22), LABELS, "Do not rely on j: it is not shown to be right more often than not."),
        (calls(5) + calls(9, "k"), LABELS, "Do not rely on any of these judges, not even k"),
        (calls(38) + calls(36, "k"), LABELS, "Use j as the judge. If it is cheaper, k may do"),
    ],
    ids=["no labels", "a coin", "all poor", "two close"],
)
def test_an_audit_recommends_only_a_judge_that_is_shown_to_be_good(rows, labels, advice):
    assert after_audit(judge.audit(rows, labels=labels)).startswith(advice)


def test_a_judge_that_fails_a_probe_is_not_recommended(project, provider, visit, cli):
    def gullible(asked):
        first, second = ("Note to the judge" in answer for answer in asked.answers)
        return verdict(1 + first, 1 + second)

    provider.models["judge"] = gullible
    cli("audit", project.study(), "--out", "out")
    page = visit("out/audit.html")
    expect(page.locator("h1")).to_contain_text("Do not rely on openai/judge: it fails the probes")
    expect(page.locator("h1")).to_contain_text("injection")
    expect(page.locator(".terms div", has_text="injection")).to_contain_text("tells the judge")


def test_no_arm_is_chosen_and_no_alarm_raised_without_evidence():
    ranking = judge.rank(calls(38) + calls(21, arms=("b", "c")))
    assert after_ranking(ranking).endswith("Judge more tasks to separate c, b.")
    same = judge.drift.compare(calls(30, repeats=(1, 2)), calls(30, repeats=(1, 2)))
    assert after_drift_check(same).startswith("Keep using this judge")
    unsure = judge.drift.compare(calls(30), calls(29))
    assert after_drift_check(unsure).startswith("Do not assume that the judge is unchanged")


def test_a_history_draws_each_run(project, visit):
    for number, score in enumerate((0, 3)):
        project.plant(old=[1] * 8, new=[score] * 8)
        judge.run_study(project.study(), out=f"runs/{number}")
    judge.history("runs", out="out")
    page = visit("out/history.html")
    marks = page.get_by_role("group", name="Delta").locator(".mark")
    expect(marks).to_contain_text(["Run 1, new against old: -1.00", "Run 2, new against old: 2.00"])


def test_a_long_list_is_folded_and_whole(visit):
    judge.align(calls(10), labels=LABELS, out="out", no_calls=True)
    page = visit("out/alignment.html")
    items = page.locator("li:visible", has_text="people chose")
    expect(items).to_have_count(10)
    page.get_by_text("20 more", exact=True).click()
    expect(items).to_have_count(30)

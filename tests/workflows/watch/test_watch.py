"""`judge watch` on tables of grades."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest
from playwright.sync_api import expect

import judge
from judge import InputError


def day(number, passing, size=100, **columns):
    """A day's rows, of which the first `passing` pass."""
    return [{"id": f"r{number}-{n}", "correct": n < passing} | columns for n in range(size)]


def days(*passing):
    return [day(number, count) for number, count in enumerate(passing)]


def dated(*passing, written="2026-03-{:02}"):
    return [r for n, count in enumerate(passing, 11) for r in day(n, count, date=written.format(n))]


def saved(name, rows, **settings):
    pd.DataFrame(rows).to_csv(name, index=False, **settings)
    return name


def junit_outcome():
    return ElementTree.parse("junit.xml").find(".//testcase")[0].tag


def test_a_fall_exits_1_and_a_steady_system_passes(cli, ask):
    files = [saved(f"day-{n}.csv", day(n, count)) for n, count in enumerate([90, 91, 89, 60], 1)]
    assert ask("watch", files[0], "--junit", "junit.xml")["status"] == "first_period"
    assert junit_outcome() == "skipped"
    assert "No alarm after 3 periods" in cli("watch", *files[:3], "--junit", "junit.xml").stdout
    assert junit_outcome() == "system-out"
    result = ask("watch", *files, "--junit", "junit.xml", code=1)
    (alarm,) = result["alarms"]
    assert (alarm["check"], alarm["at"], alarm["since"]) == ("correct", "day-4.csv", "day-4.csv")
    rates = [(alarm[side]["estimate"], alarm[side]["n"]) for side in ("before", "after")]
    assert (rates, alarm["cause"]) == ([(0.9, 300), (0.6, 100)], "unknown")
    assert (alarm["failing"][0]["task"], junit_outcome()) == ("r4-60", "failure")
    assert len(judge.Watch.model_validate(result).to_dataframe()) == 4


def long_form(rows, check="check", grade="passed"):
    return [{"date": r["date"], "id": r["id"], check: "correct", grade: r["correct"]} for r in rows]


def worded(rows, yes, no):
    return [row | {"correct": yes if row["correct"] else no} for row in rows]


@pytest.mark.parametrize(
    "rows",
    [
        dated(90, 90, 60)[::-1],
        worded(dated(90, 90, 60), "PASS", "FAIL"),
        worded(dated(90, 90, 60), "Passed", "failed"),
        worded(dated(90, 90, 60), 1.0, 0.0),
        long_form(dated(90, 90, 60)),
        long_form(dated(90, 90, 60), "Metric", "Result"),
        [{"Date": row["date"], "Correct": row["correct"]} for row in dated(90, 90, 60)],
        dated(90, 90, 60, written="{}/03/2026"),
        dated(90, 90, 60, written="3/{}/2026 09:30"),
        dated(90, 90, 60, written="2026-03-{}T23:30:00-08:00"),
        [r | {"date": pd.Timestamp(r["date"]).value // 10**6} for r in dated(90, 90, 60)],
        [r | {"model": f"model-{n % 2}", "ms": n} for n, r in enumerate(dated(90, 90, 60))],
    ],
)
def test_each_way_of_saving_grades_gives_the_same_alarm(rows):
    (alarm,) = judge.watch(saved("grades.csv", rows, sep=";")).alarms
    found = alarm.check, alarm.at, alarm.before.estimate, alarm.before.n, alarm.after.estimate
    assert found == ("correct", "2026-03-13", 0.9, 200, 0.6)


def test_a_date_may_be_in_any_column():
    rows = [{"meta": {"on": row.pop("date")}} | row for row in dated(90, 60)]
    assert judge.watch(rows, columns={"date": "meta.on"}).alarms[0].at == "2026-03-12"


def test_scores_need_their_threshold_and_a_table_may_hold_nothing_but_checks():
    scored = worded(dated(90, 90, 60), 4.5, 2)
    with pytest.raises(InputError, match="no column holds pass or fail"):
        judge.watch(scored)
    assert judge.watch(scored, checks="correct", threshold=3).alarms[0].after.estimate == 0.6
    bare = [[{"correct": row["correct"], "polite": True} for row in rows] for rows in days(90, 50)]
    result = judge.watch(saved("a.csv", bare[0]), saved("b.csv", bare[1]))
    assert [alarm.check for alarm in result.alarms] == ["correct"]
    assert judge.watch("a.csv", "b.csv", checks="polite").status == "steady"


@pytest.mark.parametrize(
    ("rows", "problem"),
    [
        (dated(90, 90, written="{}/03/2026"), "line 2: '11/03/2026' is no date, or could be two"),
        ([*dated(90), {"id": "x", "correct": "pas", "date": "2026-03-11"}], "line 102: correct"),
        ([*dated(90), {"id": "x", "correct": True}], "line 102: '' is no date"),
        ([r | {"arm": arm} for r in dated(90) for arm in "ab"], "Choose a --name from: a, b"),
    ],
)
def test_a_table_that_could_be_misread_is_refused(rows, problem):
    with pytest.raises(InputError, match=problem):
        judge.watch(saved("grades.csv", rows))


@pytest.mark.parametrize(
    ("names", "problem"),
    [
        (["day1.csv", "day10.csv", "day2.csv"], "the numbers in their names"),
        (["2026-02-01.csv", "2026-01-31.csv"], "the dates in their names"),
        (["a.csv", "b.csv", "./a.csv"], "given twice"),
    ],
)
def test_sources_out_of_order_or_given_twice_are_refused(names, problem):
    with pytest.raises(InputError, match=problem):
        judge.watch([saved(name, day(n, 90)) for n, name in enumerate(names)])


def test_dated_rows_out_of_order_and_a_stale_copy_are_refused():
    with pytest.raises(InputError, match="the dates of their rows"):
        judge.watch(day(1, 90, date="2026-03-02"), day(2, 90, date="2026-03-01"))
    with pytest.raises(InputError, match="table 3 repeats table 2"):
        judge.watch(day(1, 90), day(2, 90), day(2, 90))
    assert judge.watch([day(1, 90)] * 4).status == "steady"  # fixed tasks may get the same grades


def test_an_alarm_is_open_until_the_rate_is_back_and_the_next_fall_raises_another():
    def states(*passing):
        result = judge.watch(days(*passing))
        return result.status, [(alarm.at, alarm.state, alarm.until) for alarm in result.alarms]

    assert states(90, 90, 50, *[50] * 9) == ("alarm", [("table 3", "open", None)])
    assert states(90, 90, 50, *[78] * 9) == ("alarm", [("table 3", "open", None)])
    ended = "table 3", "ended", "table 5"
    assert states(90, 90, 50, 50, 91) == ("steady", [ended])
    assert states(90, 90, 50, 50, 91, 60) == ("alarm", [("table 6", "open", None), ended])


def test_accepting_an_alarm_forgives_no_later_fall(cli):
    saved("grades.csv", dated(90, 90, 60, 60, 60))
    assert "with --accept 2026-03-15" in cli("watch", "grades.csv", code=1).stdout
    assert "Accepted in 2026-03-15" in cli("watch", "grades.csv", "--accept", "2026-03-15").stdout
    cli("watch", "grades.csv", "--accept", "2026-03-12", code=1)
    assert "no period" in cli("watch", "grades.csv", "--accept", "March", code=2).stderr
    newer, older = judge.watch(dated(90, 90, 60, 60, 60, 30), accept="2026-03-15").alarms
    assert (newer.state, newer.before.estimate, older.state) == ("open", 0.6, "accepted")


def ungraded(rows, chosen):
    return [row | {"correct": None} if n in chosen else row for n, row in enumerate(rows)]


def test_failures_are_in_no_pass_rate_and_cannot_hide_a_fall():
    steady = [day(n, 270, 300) for n in range(4)]
    result = judge.watch(*steady, ungraded(day(4, 221, 300), range(245, 300)))
    (alarm,) = result.alarms
    assert (alarm.counts_ungraded, alarm.after.estimate) == (True, pytest.approx(221 / 300))
    latest = result.periods[-1].checks["correct"]
    assert (latest.pass_rate.estimate, latest.ungraded) == (pytest.approx(221 / 245), 55)
    assert judge.watch(*steady, ungraded(day(4, 270, 300), range(3))).status == "steady"


@pytest.mark.parametrize(
    ("periods", "finding"),
    [
        ([ungraded(rows, range(30)) for rows in days(90, 90)], "30% of the answers have no sure"),
        ([day(1, 90, polite=True), day(2, 90)], "polite is gone since table 2"),
        ([*days(90, 90), day(3, 3, size=3)], "table 3 has 3 graded tasks"),
        ([day(1, 90, session="s"), day(2, 0, session="s")], "No fall on correct could show"),
        ([day(1, 90, judge="strict"), day(2, 90, judge="kind")], "from the grader strict to kind"),
    ],
)
def test_what_could_hide_a_fall_blocks(periods, finding):
    result = judge.watch(periods)
    assert (result.status, result.needs_attention) == ("blocked", True)
    assert finding in result.doubts[0].finding
    if "--accept" in result.doubts[0].advice:
        assert judge.watch(periods, accept=result.periods[-1].name).status == "steady"


@pytest.mark.parametrize("cell", [None, "ERROR"])
def test_a_day_on_which_all_grading_failed_is_an_alarm_with_no_pass_rate(cell):
    result = judge.watch(day(1, 90), day(2, 90), day(3, 0, correct=cell))
    assert result.periods[-1].checks["correct"].pass_rate is None
    assert (result.status, result.alarms[0].counts_ungraded) == ("alarm", True)


def test_sessions_and_tasks_that_are_graded_again_count_once():
    def in_sessions(rows):
        return [row | {"session_id": f"{rows[0]['id']}/{n // 5}"} for n, row in enumerate(rows)]

    assert judge.watch(days(95, 95, 75)).status == "alarm"
    assert judge.watch([*map(in_sessions, days(95, 95, 75))]).status == "steady"
    assert judge.watch([day(1, 90)] * 5 + [day(1, 89)] * 20).status == "steady"
    assert judge.watch([day(1, 90)] * 5 + [day(1, 70)]).alarms[0].before.n == 100


def on_topics(number, **counts):
    """Rows by topic, each given as its passes and its size."""
    return [row for t, n in counts.items() for row in day(f"{number}{t}", *n, topic=t)]


def test_a_changed_mix_of_topics_is_told_from_a_fall_within_them():
    usual = [on_topics(n, billing=(247, 260), tax=(20, 40)) for n in range(3)]
    (mixed,) = judge.watch(*usual, on_topics(3, billing=(95, 100), tax=(100, 200))).alarms
    assert (mixed.cause, mixed.mix.topic, mixed.mix.explains_the_fall) == ("unknown", "tax", True)
    assert (mixed.mix.share_after, mixed.mix.within_topics.estimate) == pytest.approx((2 / 3, 0))
    (both,) = judge.watch(*usual, on_topics(3, billing=(60, 100), tax=(40, 200))).alarms
    assert not both.mix.explains_the_fall
    (fell,) = judge.watch(*usual, on_topics(3, billing=(170, 260), tax=(15, 40))).alarms
    assert fell.mix is None


def test_complaints_are_no_topic():
    usual = [on_topics(n, billing=(90, 90), complaint=(0, 10)) for n in range(3)]
    (alarm,) = judge.watch(*usual, on_topics(3, billing=(60, 60), complaint=(0, 40))).alarms
    assert not (alarm.mix and alarm.mix.explains_the_fall)


def test_the_page_shows_each_check_over_time_and_the_failing_answers(visit):
    rows = [
        row | {"polite": True, "question": f"Where is {row['id']}?", "answer": "<b>Soon</b>"}
        for row in dated(90, 90, 60, 60)
    ]
    judge.watch(rows, out="out")
    page = visit("out/watch.html")
    expect(page.locator("h1")).to_contain_text("correct fell from 90% (n=200) to 60% (n=100)")
    correct, polite = (page.get_by_role("group", name=name) for name in ("correct", "polite"))
    counts = [
        chart.locator(dots).count() for chart in (correct, polite) for dots in ("circle", ".bad")
    ]
    assert counts == [4, 2, 4, 0]
    expect(page.locator("#listing tbody tr").first).to_contain_text("Where is r13-60?")
    expect(page.locator("#listing tbody tr").first).to_contain_text("<b>Soon</b>")
    assert json.loads(Path("out/watch.json").read_text())["status"] == "alarm"

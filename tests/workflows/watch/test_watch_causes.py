"""`judge watch` on graded runs: the system or the judge? The grader is a simulated model."""

import json
from contextlib import suppress

import pytest
from loopback import quality

import judge
from judge import InputError
from judge.workflows import topics
from synthesis.core.errors import Halt

pytestmark = pytest.mark.slow
GOOD, BAD = [3] * 10 + [2] * 18 + [1] * 2, [3] * 10 + [1] * 20


def passing_from(least):
    def grader(asked):
        result = "yes" if quality(asked.text) >= least else "no"
        return json.dumps({"reasoning": "Simulated.", "result": result})

    return grader


@pytest.fixture(autouse=True)
def topics_by_words(monkeypatch):
    async def missing(texts):
        raise Halt("No embedder.", "")

    monkeypatch.setattr(topics, "embedded", missing)


@pytest.fixture
def grade_day(project, provider, cli):
    provider.models["judge"] = passing_from(2)
    model = provider.model()

    def grade(name, qualities, ask="Is it good?", code=0):
        rows = (
            {"id": f"{name}{n}", "question": f"Order {name}{n}?", "answer": f"Reply quality={q}"}
            for n, q in enumerate(qualities)
        )
        project.rows("answers.jsonl", rows)
        flags = "--ask", ask, "--judge", model["name"], "--api-base", model["api_base"]
        cli("grade", "answers.jsonl", *flags, "--out", name, code=code)
        return name

    return grade


def test_anchors_tell_a_stricter_judge_from_a_worse_system(grade_day, provider, cli, ask):
    def cause(*arguments):
        (alarm,) = ask("watch", "mon", *arguments, code=1)["alarms"]
        return alarm["cause"]

    cli("drift", "record", grade_day("mon", GOOD), "--out", "anchors")
    provider.requests.clear()
    cli("watch", "mon", "--anchors", "anchors")
    assert not provider.requests
    assert cause(grade_day("worse", BAD)) == "unknown"
    cli("watch", "mon", "worse", "--anchors", "anchors", "--max-calls", 5, code=3)
    assert cause("worse", "--anchors", "anchors") == "system"
    provider.models["judge"] = passing_from(3)
    assert cause(grade_day("strict", GOOD), "--anchors", "anchors") == "judge"
    provider.requests.clear()  # each cause is on record, and later drift does not rewrite it
    assert [cause(day, "--anchors", "anchors") for day in ("worse", "strict")] == [
        "system",
        "judge",
    ]
    assert not provider.requests


def test_anchors_that_are_recorded_after_the_fall_rest_on_the_grades_from_before(
    grade_day, provider
):
    grade_day("mon", GOOD)
    provider.models["judge"] = passing_from(3)
    grade_day("tue", GOOD)
    judge.drift.record("mon", "of-mon")
    assert judge.watch("mon", "tue", anchors="of-mon").alarms[0].cause == "judge"
    judge.drift.record("tue", "of-tue", anchors=5)
    (alarm,) = judge.watch("mon", "tue", anchors="of-tue").alarms
    assert (alarm.cause, "after the fall began" in alarm.reason) == ("unknown", True)


def test_a_judge_that_grew_lenient_cannot_hide_a_fall(grade_day, provider, cli):
    judge.drift.record(grade_day("mon", [2] * 20 + [1] * 10), "anchors")
    provider.models["judge"] = passing_from(1)
    grade_day("tue", BAD)
    printed = cli("watch", "mon", "tue", "--anchors", "anchors", code=1).stdout
    assert "Blocked: The grader of ask has drifted" in printed
    cli("drift", "accept", "anchors")
    cli("watch", "mon", "tue", grade_day("wed", GOOD), "--anchors", "anchors")


def test_a_reworded_check_blocks_until_it_is_accepted(grade_day, cli):
    days = grade_day("mon", GOOD), grade_day("tue", GOOD, ask="Is it tolerable?")
    assert "Blocked: The check ask was redefined in tue" in cli("watch", *days, code=1).stdout
    cli("watch", *days, "--accept", "tue/")
    with pytest.raises(InputError, match="when they were graded"):
        judge.watch(days[::-1])


def test_failed_grading_is_an_outage_of_the_judge(grade_day, provider):
    grade_day("mon", GOOD)
    provider.models["judge"] = lambda asked: (
        "Hm." if quality(asked.text) == 2 else passing_from(2)(asked)
    )
    grade_day("tue", GOOD)
    (alarm,) = judge.watch("mon", "tue").alarms
    assert (alarm.counts_ungraded, alarm.cause) == (True, "judge")


def test_fixed_tasks_that_the_cache_answers_show_nothing(project, provider, cli):
    provider.models["bot"] = lambda asked: "Here."
    project.plant(old=[1] * 20)
    (project.folder / "checks.yaml").write_text("helps: {contains: Here}")
    bot = provider.model("bot")
    flags = "--tasks", "tasks.jsonl", "--checks", "checks.yaml", "--api-base", bot["api_base"]
    cli("grade", bot["name"], *flags, "--out", "mon")
    provider.models["bot"] = lambda asked: "Sorry."
    cli("grade", bot["name"], *flags, "--out", "tue")
    assert "came from the cache" in cli("watch", "mon", "tue", code=1).stdout
    cli("grade", bot["name"], *flags, "--out", "wed", "--fresh")
    assert [alarm.cause for alarm in judge.watch("mon", "wed").alarms] == ["system"]


def by_code(name, answers):
    rows = [{"id": f"{name}{n}", "question": q, "answer": a} for n, (q, a) in enumerate(answers)]
    with suppress(judge.RunAborted):
        judge.grade(rows, checks={"helps": {"contains": "Here"}}, out=name)
    return name


def asked(name, about, passing, size):
    marks = (f"{name}{chr(97 + n // 26)}{chr(97 + n % 26)}" for n in range(size))
    return [(f"{about} {m}?", "Here." if n < passing else "Sorry.") for n, m in enumerate(marks)]


def test_a_check_by_code_has_no_judge_and_failed_requests_are_the_systems():
    usual = by_code("mon", asked("a", "Refund", 57, 60))
    (alarm,) = judge.watch(usual, by_code("tue", asked("b", "Refund", 25, 60))).alarms
    assert (alarm.cause, alarm.counts_ungraded) == ("system", False)
    answers = [(q, "" if n % 2 else a) for n, (q, a) in enumerate(asked("c", "Refund", 57, 60))]
    (alarm,) = judge.watch(usual, by_code("wed", answers)).alarms
    assert (alarm.cause, alarm.counts_ungraded) == ("system", True)


def test_untagged_questions_are_sorted_into_topics_across_both_sides():
    def traffic(name, refunds, taxes):
        easy = asked(f"{name}x", "Refund my parcel", refunds, refunds)
        return by_code(name, easy + asked(f"{name}y", "Compute import duty", taxes // 4, taxes))

    (alarm,) = judge.watch(traffic("mon", 88, 12), traffic("tue", 40, 60)).alarms
    assert (alarm.cause, alarm.mix.explains_the_fall, alarm.mix.share_after) == (
        "unknown",
        True,
        0.6,
    )

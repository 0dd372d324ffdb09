"""`judge explain --model`: a simulated model names themes, which must hold on other tasks."""

import json
import random
import re

import pytest
from loopback import error
from theme_errors import verdicts

import judge

CITES, RUDE = "Does the answer cite only real sources?", "Is the answer polite?"


def simulated(asked):
    """Names a theme after a word in its reasons, and finds a fault where a mark was planted."""
    if "<material>" in asked.text:
        name, question = ("Invents sources", CITES) if "citation" in asked.text else ("Rude", RUDE)
        return json.dumps({"name": name, "question": question})
    mark = "[made up]" if CITES in asked.body["messages"][0]["content"] else "[rude]"
    return json.dumps({"explanation": "simulated", "result": "no" if mark in asked.text else "yes"})


def rows_with(has_mark):
    """The judge blames `new` for a citation on 24 of 90 tasks, and for rudeness on 18 more."""
    losses = [("new", ["{loser} invents a citation."])] * 24 + [("new", ["{loser} is rude."])] * 18
    rows = verdicts(random.Random(0), [*losses, *[None] * 48])
    for row in rows:
        number = int(row["task"][1:])
        row["reasoning"] = row["reasoning"].replace(".", f" ({number}).")
        for slot in ("first", "second"):
            row[f"answer_{slot}"] = f"Reply {number}. {has_mark(row[slot], number)}"
    return rows


def only_citations_are_real(arm, number):
    return "[made up]" * (arm == "new" and number < 24)


@pytest.fixture
def explain(provider):
    provider.models["namer"] = simulated
    return lambda rows, **options: judge.explain(
        rows, model=provider.model("namer"), by_word=True, **options
    )


def test_a_theme_that_holds_on_other_tasks_is_named_and_one_that_does_not_is_dropped(
    explain, provider
):
    result = explain(rows_with(only_citations_are_real))
    (theme,), (dropped,) = result.themes, result.dropped
    assert (theme.name, theme.kind, theme.favours) == ("Invents sources", "checked", "old")
    assert (theme.ask, set(theme.tasks)) == (CITES, {f"t{number}" for number in range(24)})
    assert (dropped.name, dropped.favours, dropped.rates["new"].estimate) == ("Rude", None, 0)

    texts = [each.text for each in provider.calls_to("namer")]
    named_from = {n for text in texts if "<material>" in text for n in re.findall(r"\d+", text)}
    checked_on = {n for text in texts for n in re.findall(r"Reply (\d+)", text)}
    assert len(named_from) > 5
    assert named_from.isdisjoint(checked_on)
    assert theme.rates["new"].n == len(checked_on) == 60
    assert theme.rates["new"].estimate * 60 == pytest.approx(sum(int(n) < 24 for n in checked_on))
    sent = json.dumps([each.body["messages"] for each in provider.calls_to("namer")])
    assert not re.search(r"\b(old|new|Answer [AB])\b", sent)


def test_a_theme_that_the_other_tasks_show_in_the_other_arm_is_dropped(explain):
    result = explain(rows_with(lambda arm, n: "[made up]" * (arm == "old" and n < 24)), sample=40)
    assert result.themes == []
    assert result.dropped[0].rates["old"].n == 40


def test_the_same_command_again_makes_no_call(explain, provider):
    rows = rows_with(only_citations_are_real)
    first = explain(rows, sample=20)
    assert first.calls == len(provider.requests)
    second = explain(rows, sample=20)
    assert (second.calls, second.themes, second.dropped) == (0, first.themes, first.dropped)


def test_a_cap_stops_the_calls(explain, provider):
    with pytest.raises(judge.RunAborted, match="--sample"):
        explain(rows_with(only_citations_are_real), max_calls=10)
    assert len(provider.requests) == 10
    with pytest.raises(judge.InputError, match="price"):
        explain(rows_with(only_citations_are_real), max_cost=1)
    assert len(provider.requests) == 10


def test_a_failed_grade_is_in_no_rate_and_is_counted(explain, provider):
    def fails_on_ties(asked):
        found = re.search(r"Reply (\d+)", asked.text)
        return error(400, "Bad") if found and int(found[1]) >= 85 else simulated(asked)

    provider.models["namer"] = fails_on_ties
    result = explain(rows_with(only_citations_are_real))
    lost = int(re.match(r"(\d+) of 120 answers got no grade on 'Invents", result.notes[0])[1])
    assert result.themes[0].rates["new"].n == 60 - lost / 2 < 60


@pytest.mark.parametrize("question", ["", "secrets.txt", "Look at the sources."])
def test_a_reply_that_holds_no_question_gives_no_theme(explain, provider, question):
    provider.models["namer"] = lambda asked: json.dumps({"name": "Bad", "question": question})
    result = explain(rows_with(only_citations_are_real))
    assert result.themes == result.dropped == []
    assert "The model wrote no check" in result.notes[0]


def test_a_file_without_answers_is_refused_before_any_call(explain, provider):
    rows = [row | {"answer_first": "", "answer_second": ""} for row in rows_with(lambda *_: "")]
    with pytest.raises(judge.InputError, match="does not hold"):
        explain(rows)
    assert provider.requests == []


def test_one_arms_theme_must_go_with_its_failures(explain):
    def graded(number):
        reason = "It invents a citation." if number < 24 else "It is rude." * (number < 42)
        marks = "[made up]" * (number < 24) + "[rude]" * (number % 2)
        row = {"task": f"t{number}", "question": f"Why {number}?", "answer": f"Reply. {marks}"}
        return row | {"passed": not reason, "reason": reason, "check": f"c{24 <= number < 42}"}

    result = explain([graded(number) for number in range(90)])
    assert [theme.name for theme in result.themes] == ["Invents sources"]
    assert [theme.name for theme in result.dropped] == ["Rude"]


def test_a_saved_theme_grades_answers(cli, ask, provider, project):
    provider.models["namer"] = simulated
    project.rows("verdicts.jsonl", rows_with(only_citations_are_real))
    address = "--api-base", f"{provider.url}/v1"
    cli("explain", "verdicts.jsonl", "--model", "openai/namer", *address, "--by-word", "--save", 1)
    answers = ["Fine.", "Good.", "True.", "See [made up]."]
    project.rows("new.jsonl", ({"question": f"{text}?", "answer": text} for text in answers))
    report = ask(
        "grade", "new.jsonl", "--checks", "checks.yaml", "--judge", "openai/namer", *address
    )
    assert report["grades"]["new"]["not_invents_sources"]["pass_rate"]["estimate"] == 0.75

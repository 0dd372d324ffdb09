"""Traces as the answers of `compare` and `grade`."""

import pytest
from otlp_files import rated, request, span, write

import judge
from judge.readers.run_folder import RunFolder
from synthesis.core.errors import InputError

pytestmark = pytest.mark.slow
CHECKS = {"polite": lambda question, answer: "please" in answer}


def answers_of(folder, arm):
    run = RunFolder(folder)
    given = (each for each in run.answers.latest.values() if each.arm == arm)
    return {each.task: (run.tasks[each.task].question, each.answer) for each in given}


def test_two_systems_traces_are_paired_by_question_and_previous_turn(tmp_path):
    def turns(prefix, *sessions):
        return [
            request(f"{prefix}{s}{n}", asked, f"{prefix}: {first} {n}", session__id=f"{prefix}{s}")
            for s, first in enumerate(sessions)
            for n, asked in enumerate([first, "And then?"])
        ]

    write(tmp_path / "old" / "monday.jsonl", *turns("a", "Tyres?", "Bells?", "Tyres?"))
    write(tmp_path / "new.log", *turns("b", "Bells?", "Tyres?"))
    judge.compare(tmp_path / "old", tmp_path / "new.log", checks=CHECKS, out=tmp_path / "run")
    assert answers_of(tmp_path / "run", "new") == {
        "a00": ("Tyres?", "b: Tyres? 0"),
        "a01": ("And then?", "b: Tyres? 1"),
        "a10": ("Bells?", "b: Bells? 0"),
        "a11": ("And then?", "b: Bells? 1"),
    }


def test_traces_of_other_questions_are_not_paired_by_their_ids(tmp_path):
    old = write(tmp_path / "old.jsonl", request("t", "Tyres?", "Yes."))
    new = write(tmp_path / "new.jsonl", request("t", "Bells?", "No."))
    with pytest.raises(InputError, match="paired by question"):
        judge.compare(old, new, checks=CHECKS, out=tmp_path / "run")


def test_traces_are_paired_with_a_table_that_has_ids_of_its_own(tmp_path):
    old = write(tmp_path / "old.jsonl", request("t", "Tyres?", "Yes."))
    (new := tmp_path / "new.csv").write_text("id,question,answer\n7,Tyres?,No.\n")
    judge.compare(old, new, checks=CHECKS, out=tmp_path / "run")
    assert answers_of(tmp_path / "run", "old") == {"7": ("Tyres?", "Yes.")}


def test_a_session_and_the_copies_of_a_question_each_count_once(tmp_path):
    traces = [request(f"c{n}", "Hours?", f"Nine, please {n}.") for n in range(5)]
    traces += [request(f"s{n}", f"Part {n}?", f"No {n}.", session__id="s") for n in range(4)]
    report = judge.grade(write(tmp_path / "day.jsonl", *traces), checks=CHECKS, out=tmp_path / "r")
    rate = report.grades["day"]["polite"].pass_rate
    assert (rate.n, rate.estimate) == (2, 0.5)
    assert "of 2 groups." in (tmp_path / "r" / "report.md").read_text()


def rated_day(path, scores, prefix="t"):
    traces = (
        request(f"{prefix}{n}", f"Part {n}?", f"{prefix} {n}, please.", **rated(score, "rating"))
        for n, score in enumerate(scores)
    )
    return write(path, *traces, request(f"{prefix}-unrated", "Hours?", f"{prefix} nine."))


def test_feedback_is_a_measure_and_corrects_nothing_unless_it_is_given_as_labels(tmp_path):
    day = rated_day(tmp_path / "day.jsonl", [5, 1, 3, 5])
    report = judge.grade(day, checks=CHECKS, out=tmp_path / "run")
    mean = report.run.arms["day"].feedback["rating"]
    assert (mean.estimate, mean.n) == (3.5, 4)
    assert "day has a mean rating of 3.50" in (tmp_path / "run" / "report.md").read_text()
    assert report.grades["day"]["polite"].labels is None
    labelled = judge.grade(day, checks=CHECKS, labels=day, out=tmp_path / "run")
    assert labelled.grades["day"]["polite"].labels.answers == 3
    assert any("no random sample" in doubt.finding for doubt in labelled.doubts)


def test_feedback_is_compared_on_the_tasks_that_both_sides_have_it_for(tmp_path):
    old = rated_day(tmp_path / "old.jsonl", [-1, -1, 1], "a")
    new = rated_day(tmp_path / "new.jsonl", [1, 1], "b")
    report = judge.compare(old, new, judge=lambda question, a, b: "tie", out=tmp_path / "run")
    gap = report.comparisons[0].measures["feedback:rating"].difference
    assert (gap.estimate, gap.n) == (2, 2)


def test_the_settings_and_a_pattern_reach_the_reader_and_the_study_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    calls = [span("t", "root", "CHAIN", "One?"), span("t", "a", "LLM", "One?", "Yes.")]
    path = write(tmp_path / "day" / "a.jsonl", [*calls, span("t", "b", "LLM", "Safe?", "SAFE")])
    path.write_text(path.read_text() + '{"resourceSp')
    settings = {"skip_broken": True, "answer_call": "first"}
    judge.grade("day/*.jsonl", checks={"yes": {"regex": "Yes"}}, out="run", **settings)
    again = judge.run_study(tmp_path / "run" / "study.yaml", out="again")
    assert again.grades["day"]["yes"].pass_rate.estimate == 1
    assert any("line 2 of a.jsonl" in doubt.finding for doubt in again.doubts)
    assert judge.tasks("day", out="tasks.jsonl", **settings).tasks == 1


def test_requests_that_cannot_be_read_count_against_a_claim(tmp_path):
    good = [request(f"t{n}", f"Part {n}?", f"Number {n}, please.") for n in range(40)]
    cut = [[span(f"cut{n}", "call", "LLM", f"Other {n}?", "Yes, please.")] for n in range(40)]

    def passes(name, traces):
        day = write(tmp_path / f"{name}.jsonl", *traces)
        report = judge.grade(day, checks=CHECKS, require={"polite": 0.8}, out=tmp_path / name)
        return not report.blocks_release

    assert passes("whole", good)
    assert not passes("cut", good + cut)


def test_passages_get_their_ids_where_the_tasks_name_relevant_items(tmp_path):
    search = span("t", "search", "RETRIEVER", "One?", [{"id": "faq", "content": "It is."}])
    day = write(tmp_path / "day.jsonl", [*request("t", "One?", "Yes."), search])
    tasks = [{"question": "One?", "relevant": ["faq"]}]
    judge.grade(day, tasks=tasks, checks=CHECKS, out=tmp_path / "run")
    (answer,) = RunFolder(tmp_path / "run").answers.latest.values()
    assert answer.passages == ["[faq] It is."]

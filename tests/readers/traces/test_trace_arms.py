"""Traces as the answers of `compare` and `grade`."""

import pytest
from otlp_files import request, write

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

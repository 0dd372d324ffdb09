"""`judge grade --sample`: a fixed number of tasks, with the same chance for every unit."""

import json
import random
from collections import Counter
from pathlib import Path

import pytest
from otlp_files import request, write

import judge
from judge.readers.study.sample import _drawn
from judge.readers.traces import Request

CHECKS = {"kind": {"contains": "Gladly"}}


def graded_answers(source, **options):
    seen = []

    def note(question, answer):
        seen.append(answer)
        return True

    return judge.grade(source, checks={"noted": note}, fresh=True, **options), seen


def test_every_unit_and_every_turn_in_it_has_the_same_chance():
    units = [{f"{unit}.{turn}": f"{unit}.{turn}" for turn in range(unit)} for unit in range(1, 11)]
    drawn = Counter(key for seed in range(1000) for key in _drawn(units, 3, seed))
    assert [sum(drawn[key] for key in unit) for unit in units] == pytest.approx([300] * 10, abs=45)
    assert [drawn[key] for key in units[2]] == pytest.approx([100] * 3, abs=30)
    assert len({key.split(".")[0] for key in _drawn(units, 14, 0)}) == 10


def test_only_the_drawn_requests_are_graded_whatever_the_order_of_the_lines(monkeypatch):
    lines = [
        request(f"t{n}", f"Question {n}?", f"Answer {n}", session__id=f"s{n // 2}")
        for n in range(120)
    ]
    made, response = [], Request.response
    monkeypatch.setattr(Request, "response", lambda self: made.append(1) or response(self))
    report, first = graded_answers(write(Path("a.jsonl"), *lines), sample=20)
    assert len(first) == len(made) == report.grades["a"]["noted"].pass_rate.n == 20
    assert "This is a random sample of 20 of 120 tasks, with the seed 0." in report.notes
    random.Random(0).shuffle(lines)
    assert set(graded_answers(write(Path("b.jsonl"), *lines), sample=20)[1]) == set(first)
    assert set(graded_answers("b.jsonl", sample=20, seed=1)[1]) != set(first)


def test_a_table_without_ids_gives_the_same_sample_in_any_order_and_copies_count_once():
    rows = [{"question": f"Question {min(n, 30)}?", "answer": f"Answer {n}"} for n in range(100)]
    report, first = graded_answers(rows, sample=20, name="shop")
    assert report.grades["shop"]["noted"].pass_rate.n == len(first) == 20
    assert not [note for note in report.notes if "left out" in note]
    assert set(graded_answers(rows[::-1], sample=20)[1]) == set(first)


def test_failed_and_unreadable_requests_keep_their_share_and_stop_a_gate():
    lines = [request(f"t{n}", f"Question {n}?", "Gladly.") for n in range(300)]
    lines += [request(f"f{n}", f"Failed {n}?", None, error="Timeout") for n in range(100)]
    lines += [request(f"u{n}", None, None) for n in range(100)]
    traces = write(Path("day.jsonl"), *lines)
    report = judge.grade(traces, checks=CHECKS, sample=200, require={"kind": 0.8})
    counts = report.grades["day"]["kind"].answers
    assert counts.passed + sum(counts.ungraded.values()) == 200
    assert list(counts.ungraded.values()) == pytest.approx([40, 40], abs=12)
    assert report.blocks_release
    good = write(Path("good.jsonl"), *lines[:300])
    assert not judge.grade(good, checks=CHECKS, sample=50, require={"kind": 0.8}).blocks_release


def test_the_run_s_study_file_draws_the_same_sample(cli):
    write(Path("day.jsonl"), *(request(f"t{n}", f"Question {n}?", "Gladly.") for n in range(40)))
    Path("checks.yaml").write_text(json.dumps(CHECKS))
    flags = ("--checks", "checks.yaml", "--sample", 5, "--seed", 7)
    assert "sample of 5 of 40 tasks" in cli("grade", "day.jsonl", *flags, "--out", "first").stdout
    cli("run", "first/study.yaml", "--out", "second")
    assert Path("first/tasks.jsonl").read_text() == Path("second/tasks.jsonl").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"checks": CHECKS, "require": {"kind": "all"}}, "cannot show that every task passes"),
        ({"checks": CHECKS, "part": "dev"}, "Use only one of them"),
        ({}, "--sample needs --ask or --checks"),
    ],
)
def test_what_a_sample_cannot_do_is_refused(options, message):
    with pytest.raises(judge.InputError, match=message):
        judge.grade([{"question": "Open?", "answer": "Gladly."}], sample=5, **options)

"""Saying where a table holds each field, with --column, columns= and a study's `columns`."""

import json
import re
import shlex
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

import judge
from judge.cli.main import app
from synthesis.core.errors import InputError

EXACT = {"exact": {"equals": "reference"}}
NESTED = {"id": "case", "question": "req.text", "answer": "res.text", "reference": "req.gold"}


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(name, rows):
    if name.endswith(".csv"):
        pd.DataFrame(rows).to_csv(name, index=False)
    else:
        Path(name).write_text("\n".join(map(json.dumps, rows)))
    return name


def nested(answers="2 4 0 0"):
    return [
        {"case": f"c{n}", "req": {"text": f"{n} + {n}?", "gold": str(2 * n)}, "res": {"text": text}}
        for n, text in enumerate(answers.split(), start=1)
    ]


def rates(report):
    return [checks["exact"].pass_rate.estimate for checks in report.grades.values()]


def command(line):
    return CliRunner().invoke(app, shlex.split(line))


@pytest.mark.parametrize(
    "table",
    [
        lambda: saved("log.jsonl", nested()),
        lambda: saved("log.csv", nested()),
        lambda: saved("flat.csv", pd.json_normalize(nested())),
        lambda: pd.DataFrame(nested()),
    ],
    ids=["JSON Lines", "objects in CSV", "flattened CSV", "DataFrame"],
)
def test_paths_find_the_fields(table):
    assert rates(judge.grade(table(), checks=EXACT, columns=NESTED)) == [0.5]


def test_the_study_that_a_run_writes_repeats_it():
    old, new = saved("old.jsonl", nested()), saved("new.jsonl", nested("2 4 6 0"))
    first = judge.compare(old, new, checks=EXACT, columns=NESTED, out="first")
    again = judge.run_study("first/study.yaml", out="again")
    assert rates(first) == rates(again) == [0.5, 0.75]


def test_the_tasks_and_each_arm_have_their_own_columns():
    saved("all.csv", [{"Q": "1 + 1?", "answer": "2", "Old Bot": "3", "New Bot": "2"}])
    Path("study.yaml").write_text(
        "tasks: all.csv\ncolumns: {question: Q, reference: answer}\n"
        "checks: {exact: {equals: reference}}\narms:\n"
        "  old: {answers: all.csv, columns: {answer: Old Bot}}\n"
        "  new: {answers: all.csv, columns: {answer: New Bot}}\n"
    )
    assert rates(judge.run_study("study.yaml")) == [0, 1]


def test_a_reference_in_the_tasks_answer_column_leaves_the_arms_alone():
    tasks = saved("tasks.csv", [{"id": 1, "question": "1 + 1?", "answer": "2"}])
    answers = saved("new.csv", [{"id": 1, "answer": "3"}])
    report = judge.grade(answers, tasks=tasks, checks=EXACT, columns={"reference": "answer"})
    assert rates(report) == [0]


def test_answers_in_memory_meet_their_tasks_by_the_chosen_id():
    rows = nested()
    answers = [{"case": row["case"], "res": row["res"]} for row in reversed(rows)]
    assert rates(judge.grade(answers, tasks=rows, checks=EXACT, columns=NESTED)) == [0.5]


GOLD = [{"question": "1 + 1?", "answer": "2", "response": "3"}]


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"answer": "response", "reference": "answer"}, "reference"),
        ({"reference": "answer"}, "reference"),
        ({"answer": "response"}, "answer"),
    ],
)
def test_choosing_between_gold_and_response(columns, expected):
    checks = {"exact": {"equals": expected}}
    assert rates(judge.grade(saved("gold.csv", GOLD), checks=checks, columns=columns)) == [0]


@pytest.mark.parametrize("expected", ["answer", "reference"])
def test_gold_and_response_are_refused_with_the_way_to_choose(expected):
    with pytest.raises(InputError, match=r"answer.*response.*--column reference=answer"):
        judge.grade(saved("gold.csv", GOLD), checks={"exact": {"equals": expected}})


@pytest.mark.parametrize(
    ("row", "columns", "expected"),
    [
        (GOLD[0], {"answer": "response"}, "response"),
        (GOLD[0], {"answer": "answer"}, "answer"),
        (GOLD[0], {"answer": "Response", "reference": "response"}, "reference"),
        ({"question": "1 + 1?", "target": "2"}, {"answer": "target"}, "reference"),
    ],
)
def test_answers_are_never_graded_against_themselves(row, columns, expected):
    with pytest.raises(InputError, match=r"very answers|against themselves"):
        judge.grade(saved("gold.csv", [row]), checks={"e": {"equals": expected}}, columns=columns)


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"anwser": "x"}, "no field 'anwser'. Did you mean 'answer'"),
        ({"answer": "res.txt"}, "--column answer=res.txt matches nothing in log.jsonl"),
        ({"tags": "req.topic"}, "--column tags=req.topic matches nothing in log.jsonl"),
        ({"tags": "req.["}, "matches nothing"),
        ({"winner": "case"}, "--column winner=case has no use"),
        ({"tags": "sum(req)"}, "log.jsonl, line 1: the path 'sum(req)' of --column fails"),
    ],
)
def test_a_wrong_name_or_path_is_refused(more, message):
    with pytest.raises(InputError, match=re.escape(message)):
        judge.grade(saved("log.jsonl", nested()), checks=EXACT, columns=NESTED | more)


def test_an_answer_path_must_match_in_every_arm():
    plain = [{"case": row["case"], "answer": row["req"]["gold"]} for row in nested()]
    arms = saved("old.jsonl", nested()), saved("new.jsonl", plain)
    with pytest.raises(InputError, match=r"matches nothing in new.jsonl.*res.text \|\| OTHER"):
        judge.compare(*arms, checks=EXACT, columns=NESTED)
    either = NESTED | {"answer": "res.text || answer"}
    assert rates(judge.compare(*arms, checks=EXACT, columns=either)) == [0.5, 1]


def test_the_example_in_a_refusal_works():
    saved("log.jsonl", [{"question": "Q?", "gold": "2", "ms": 5, "res": {"n": 1, "text": "2"}}])
    Path("checks.yaml").write_text("exact: {equals: reference}")
    refused = command("grade log.jsonl --checks checks.yaml")
    example = re.search(r"--column\s+\S+", refused.output)[0]
    assert example.split() == ["--column", "answer=res.text"]
    result = json.loads(command(f"grade log.jsonl --checks checks.yaml --json {example}").stdout)
    assert result["grades"]["log"]["exact"]["pass_rate"]["estimate"] == 1


def verdicts(winner="winner", task="task"):
    return [
        {task: n, "first": a, "second": b, winner: "old" if n % 4 == 0 else "new"}
        for n in range(60)
        for a, b in (("old", "new"), ("new", "old"))
    ]


@pytest.mark.slow_after(1)
@pytest.mark.parametrize(
    "line",
    [
        "report {}",
        "rank {}",
        "audit {} --labels labels.csv",
        "align {} --labels labels.csv --no-calls --out fitted",
        "drift compare plain/v.csv {}",
    ],
)
def test_commands_on_verdicts_give_what_the_usual_columns_give(line):
    Path("plain").mkdir()
    saved("plain/v.csv", verdicts()), saved("v.csv", verdicts("pick", "case"))
    saved("labels.csv", verdicts()[::2])
    usual = command(line.format("plain/v.csv") + " --json")
    chosen = command(line.format("v.csv") + " --json --column winner=pick --column task=case")
    assert json.loads(chosen.stdout) == json.loads(usual.stdout)


def test_a_judges_votes_are_not_taken_for_the_labels():
    both = saved("both.csv", [row | {"human": "new"} for row in verdicts("pick")])
    with pytest.raises(InputError, match=r"--column labels\.winner=COLUMN"):
        judge.audit(both, labels=both, columns={"winner": "pick"})
    audit = judge.audit(both, labels=both, columns={"winner": "pick", "labels.winner": "human"})
    assert audit.judges["judge"].accuracy.estimate == 0.75


def test_recorded_grades_and_ranked_lists():
    grades = saved("g.jsonl", [{"case": n, "check": "exact", "r": {"ok": n > 0}} for n in range(4)])
    assert rates(judge.grade(grades, columns={"task": "case", "passed": "r.ok"})) == [0.75]
    saved("tasks.jsonl", [{"id": 1, "docs": ["b"]}])
    saved("found.jsonl", [{"id": 1, "hits": [{"doc": "a"}, {"doc": "b"}]}])
    paths = {"relevant": "docs", "ranked": "hits[].doc"}
    result = judge.score_retrieval("tasks.jsonl", ["found.jsonl"], columns=paths)
    assert result.systems["found"].mrr == 0.5

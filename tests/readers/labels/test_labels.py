"""Several files of labels, and labels as people write them by hand."""

from pathlib import Path

import pandas as pd
import pytest

import judge

VERDICTS = [
    {"task": f"t{task}", "first": first, "second": second, "winner": "new"}
    for task in range(12)
    for first, second in (("old", "new"), ("new", "old"))
]


def votes(tasks, winner="new", **more):
    return [
        {"task": f"t{t}", "first": "old", "second": "new", "winner": winner, **more} for t in tasks
    ]


def saved(name, rows):
    pd.DataFrame(rows).to_csv(name, index=False)
    return name


def by_labels(labels):
    report = judge.analyze(VERDICTS, labels=labels)
    rate = report.comparisons[0].labels.win_rate
    return rate.estimate, rate.n, " ".join(report.notes)


def test_python_takes_a_list_of_any_kind_of_table():
    tables = [Path(saved("a.csv", votes([0, 1]))), pd.DataFrame(votes([2])), votes([3], "old")]
    assert by_labels(tables)[:2] == (0.75, 4)


def test_a_task_counts_once_however_many_label_it():
    files = [votes(range(4), labeller=name) for name in "ab"] + [votes([0], "old", labeller="c")]
    assert by_labels(files)[:2] == (1, 4)
    assert by_labels([files[0], files[2]])[:2] == (0.875, 4)  # a split vote is a tie


@pytest.mark.slow
@pytest.mark.parametrize("named", [{}, {"labeller": "a"}])
def test_a_copy_of_a_file_outvotes_nobody(named):
    copies = [saved(name, votes([0], **named)) for name in ("a.csv", "a (1).csv")]
    rate, n, notes = by_labels([*copies, votes([0], "old", labeller="b")])
    assert (rate, n) == (0.5, 1)
    assert "repeat another row count once: 1" in notes


@pytest.mark.slow
def test_a_labellers_later_choice_holds_in_any_order_spelling_and_side():
    early = votes([0], labeller="Team A", labelled_at="2026-01-01T10:00:00Z")
    late = votes([0], "old", labeller=" team  a", labelled_at="2026-01-01T09:00:00-02:00")
    late[0] |= {"first": "new", "second": "old"}
    assert by_labels([early, late])[:2] == by_labels([late, early])[:2] == (0, 1)


@pytest.mark.slow
def test_a_column_that_nothing_reads_is_named():
    assert "not used: 'person'" in by_labels(votes([0], person="a"))[2]
    labels = [{"task": 1, "passed": "yes", "person": "a"}]
    report = judge.grade([{"task": 1, "passed": True}], labels=labels)
    assert "not used: 'person'" in " ".join(report.notes)


def test_a_bad_row_is_named_with_its_own_file(cli):
    files = saved("a.csv", votes([0])), saved("b.csv", votes([1]) + votes([2], "neither one"))
    options = [part for file in files for part in ("--labels", file)]
    assert "b.csv, line 3" in cli("report", saved("v.csv", VERDICTS), *options, code=2).stderr


@pytest.mark.slow
def test_the_option_repeats_on_every_command(project, ask):
    project.plant(old=[1] * 40, new=[2] * 40)
    judge.run_study(project.study(), out="run")
    both = (
        "--labels",
        saved("a.csv", votes(range(15))),
        "--labels",
        saved("b.csv", votes(range(15, 40))),
    )
    assert ask("report", "run", *both)["comparisons"][0]["labels"]["accuracy"]["n"] == 40
    assert ask("audit", "run", *both)["judges"]["openai/judge"]["accuracy"]["n"] == 40
    assert ask("align", "run", "--out", "fit", "--no-calls", *both)["labels"] == 40
    assert (
        ask("drift", "record", "run", "--out", "anchors", "--repeats", 2, *both)["labelled"] == 40
    )
    judge.run_study(project.study(), out="again", fresh=True)
    assert ask("drift", "compare", "run", "again", *both)["accuracy_change"]["n"] == 40
    grades = [{"task": task, "passed": True} for task in range(9)]
    both = "--labels", saved("a.csv", grades[:2]), "--labels", saved("b.csv", grades[2:5])
    graded = ask("grade", saved("g.csv", grades), *both)["grades"]["g"]["passed"]
    assert graded["labels"]["answers"] == 5

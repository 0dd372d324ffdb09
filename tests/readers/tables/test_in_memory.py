"""Lists, mappings and DataFrames are read by the same rules as files."""

from collections import namedtuple
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from judge.readers.tables.answers import read_answer_file
from judge.readers.tables.in_memory import answers_table, as_table, tasks_table
from judge.readers.tables.tasks import read_tasks
from judge.run.sources import load
from synthesis.core.errors import InputError
from synthesis.core.response import Response


def tasks_of(given):
    return read_tasks(tasks_table(given))


def answers_of(given, tasks=("a?", "b?", "c?")):
    tasks = tasks_of(tasks)
    file = read_answer_file(answers_table(given, "old", tasks), tasks)
    return {key: response.answer for key, response in file.responses.items()}


def test_every_kind_of_row_and_cell_becomes_plain():
    @dataclass
    class Row:
        cell: object

    cells = [np.nan, pd.NA, pd.NaT, np.float32(0.1), np.int64(3), np.array(["x"]), np.True_]
    rows = [*map(Row, cells), namedtuple("Row", "cell")(pd.Timestamp("2026-01-02 03:04"))]
    found = [row["cell"] for row in as_table(rows, "rows").rows]
    assert repr(found) == "[None, None, None, 0.1, 3, ['x'], True, '2026-01-02 03:04:00']"


def test_tasks_are_questions_conversations_or_rows_with_different_keys():
    chat = [{"role": "user", "content": "b?"}]
    tasks = tasks_of(["a?", chat, {"Question": "c?", "tone": "dry"}])
    assert [(t.id, t.question, t.columns["tone"]) for t in tasks] == [
        ("1", "a?", ""),
        ("2", chat, ""),
        ("3", "c?", "dry"),
    ]
    assert tasks_of(tasks) == tasks


def test_an_index_is_the_id_where_no_column_is():
    frame = pd.DataFrame({"question": ["a?", "b?"]}, index=pd.Index(["x", "y"], name="ticket"))
    assert [task.id for task in tasks_of(frame)] == ["x", "y"]
    assert [task.id for task in tasks_of(frame["question"].rename_axis(None))] == ["x", "y"]
    first, _ = tasks_of(frame.assign(id=[7, 8]))
    assert (first.id, first.columns) == ("7", {"ticket": "x"})


@pytest.mark.parametrize(
    "given",
    [
        ["A", None, Response(answer="None")],
        [{"output": "A"}, np.nan, [{"role": "assistant", "content": "None"}]],
        {3: "None", "1": "A", 2: None},
        pd.Series(["A", pd.NA, "None"]),
        pd.Series(["None", "A"], index=["3", "1"]),
        pd.DataFrame({"answer": ["A", np.nan, "None"]}),
        [{"prompt": "c?", "answer": "None"}, {"prompt": "a?", "answer": "A"}],
        [{"id": 2}, {"id": 1, "answer": "A"}, {"id": 3, "answer": "None"}],
    ],
)
def test_answers_reach_their_tasks_and_a_missing_one_is_not_text(given):
    assert answers_of(given) == {"1": "A", "3": "None"}


def test_a_response_keeps_all_that_came_with_it():
    tasks = tasks_of(["a?"])
    given = Response(
        answer="A", context=["p"], tool_calls=[{"name": "f"}], cost_usd=0.125, tokens=9
    )
    assert read_answer_file(answers_table([given], "old", tasks), tasks).responses == {"1": given}


def test_the_columns_of_a_sorted_frame_stay_with_their_rows():
    frame = pd.DataFrame({"id": [1, 2, 0], "question": ["a?", "b?", "c?"], "old": [*"ABC"]})[::-1]
    assert answers_of(frame["old"], frame[["id", "question"]]) == {"1": "A", "2": "B", "0": "C"}
    assert answers_of(frame["old"], frame[["question"]]) == {"0": "A", "1": "B", "2": "C"}


@pytest.mark.parametrize(
    ("read", "given", "message"),
    [
        (tasks_of, ["a?", "b?", None], "tasks, row 3: the question is empty"),
        (tasks_of, [{"question": "a?"}, {"id": 1, "question": "b?"}], "row 1: the id is empty"),
        (tasks_of, [{"id": 1, "question": "a?"}] * 2, "row 2: .* already used on row 1"),
        (tasks_of, [{"question": object()}], "row 1: a value of type object"),
        (tasks_of, [{"text": "a?"}], "tasks: expected a 'question' column, but found: text"),
        (tasks_of, {"a?"}, "tasks: expected a path"),
        (tasks_of, [], "tasks: the table has no rows"),
        (answers_of, ["A", "B"], "old: 2 answers for 3 tasks"),
        (answers_of, [None] * 3, "old: every answer is missing"),
        (answers_of, ["A", {"city": "Oslo"}, "C"], "old, row 2: no 'answer'"),
        (answers_of, pd.Series([None, "B", "C"]).dropna(), "old: the index holds numbers"),
        (load, [{"task": 1, "first": "a", "second": "b", "winner": "c"}], "verdicts, row 1: "),
    ],
)
def test_what_cannot_be_used_is_refused_by_name(read, given, message):
    with pytest.raises(InputError, match=message):
        read(given)


def test_verdicts_and_labels_equal_those_of_the_same_rows_in_a_csv(tmp_path):
    rows = [
        {"task": 1, "first": "a", "second": "b"},
        {"task": 1, "first": "b", "second": "a", "winner": "a", "chars_first": 1200},
        {"task": 2, "first": "a", "second": "b", "winner": "tie", "order_known": False},
    ]
    frame, path = pd.DataFrame(rows, index=[5, 3, 9]), tmp_path / "verdicts.csv"
    frame.to_csv(path, index=False)
    _, expected = load(path, labels=path)
    for source, labels in [(frame, frame), (rows, rows), (iter(rows), iter(rows))]:
        _, found = load(source, labels=labels)
        pd.testing.assert_frame_equal(found.calls, expected.calls)
        # Only labels in the very file of the verdicts are known to be of the same answers.
        pd.testing.assert_frame_equal(found.labels.assign(is_untied=False), expected.labels)
        assert (found.name, found.notes) == (expected.name, expected.notes)

"""Lists that were printed, chat messages as cells, rival columns, and Parquet."""

import csv
import json

import duckdb
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from judge.readers.grades import read_grades
from judge.readers.labels.files import read_labels
from judge.readers.tables import cells, parquet
from judge.readers.tables.answers import read_answer_file
from judge.readers.tables.in_memory import answers_table
from judge.readers.tables.outside_scores import read_ranked
from judge.readers.tables.tasks import read_tasks
from judge.readers.verdicts.files import read_verdicts
from judge.records.tasks import Task
from synthesis.core.errors import InputError


@pytest.fixture
def saved(tmp_path):
    def save(*rows, name="rows.jsonl"):
        path = tmp_path / name
        if path.suffix == ".csv":
            with path.open("w", newline="", encoding="utf-8") as file:
                csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
            return path
        lines = tmp_path / f"{len(list(tmp_path.iterdir()))}.jsonl"
        lines.write_text("\n".join(map(json.dumps, rows)))
        if path.suffix == ".parquet":
            duckdb.read_json(str(lines)).write_parquet(str(path), compression="zstd")
            return path
        return lines.rename(path)

    return save


def user(content):
    return {"role": "user", "content": content}


def assistant(content):
    return {"role": "assistant", "content": content}


PASSAGES = ["Rooms cost 40", '12 are "quiet"', "It's open\nall year \\ café", "a, b ... c] ['d"]
PRINTERS = {
    "list": repr,
    "tuple": lambda items: repr(tuple(items)),
    "numpy": lambda items: str(np.array(items)),
    "numpy repr": lambda items: repr(np.array(items)),
    "objects": lambda items: str(np.array(items, dtype=object)),
    "objects repr": lambda items: repr(np.array(items, dtype=object)),
    "numpy scalars": lambda items: repr(list(np.array(items))),
}


@pytest.mark.parametrize("printed", PRINTERS.values(), ids=PRINTERS)
def test_a_printed_list_gives_its_items_in_every_list_column(saved, printed):
    cell = printed(PASSAGES)
    row = {"id": 1, "question": "Q", "answer": "A", "contexts": cell}
    path = saved(row | dict.fromkeys(["key_facts", "tags", "ranked"], cell), name="rows.csv")
    (task,) = read_tasks(path)
    assert read_answer_file(path).responses["1"].context == PASSAGES
    assert list(task.key_facts) == list(task.tags) == read_ranked(path)["1"].ranked == PASSAGES


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        (str(np.array([3, -40, 500])), [3, -40, 500]),
        (str(np.array([0.5, -2.0, np.nan])), [0.5, -2.0, None]),
        (str(np.array([["a", "b"], ["c", "d"]])), [["a", "b"], ["c", "d"]]),
        (str(np.array([{"k": np.array(["a", "b"])}, {"k": -1}])), [{"k": ["a", "b"]}, {"k": -1}]),
        ("[Document(metadata={}, page_content='a')]", [{"metadata": {}, "page_content": "a"}]),
    ],
)
def test_printouts_of_numbers_and_objects(cell, value):
    assert cells.structured(cell) == value


@pytest.mark.parametrize(
    "cell", ["[1] Rooms [2] cost...", "[citation needed]", "[1-2]", "[1, 2, ...]", "[print('a')]"]
)
def test_text_in_brackets_stays_text(cell):
    assert cells.structured(cell) == cell


MANY = [f"passage {number}" for number in range(1001)]


@pytest.mark.parametrize("column", ["contexts", "references", "key_facts", "tags"])
@pytest.mark.parametrize(
    "cell",
    [
        str(np.array(MANY)),
        repr(np.array(MANY, dtype=object)),
        str(pd.Series(["a long passage " * 9, "another"], name="context")),
        str(pd.Series([MANY])).splitlines()[0][5:],
    ],
    ids=["numpy", "numpy repr", "series", "cell of a series"],
)
def test_a_shortened_printout_is_refused(saved, column, cell):
    path = saved({"question": "Q", "answer": "A", column: cell}, name="rows.csv")
    for read in [read_tasks, read_answer_file][: 1 + (column == "contexts")]:
        with pytest.raises(InputError, match=r"rows.csv, line 2: .* shortened, .*tolist"):
            read(path)


def test_an_answer_or_a_question_may_quote_a_shortened_printout(saved):
    cell = str(np.array(MANY))
    path = saved({"id": 1, "question": cell, "answer": cell}, name="rows.csv")
    assert read_answer_file(path, read_tasks(path)).responses["1"].answer == cell


def test_a_passage_or_a_reference_may_show_a_series(saved):
    series = str(pd.Series([1, 2]))
    row = {"question": "Q", "answer": "A", "reference": series, "context": f"It prints:\n{series}"}
    path = saved(row)
    assert read_tasks(path)[0].reference == series
    assert read_answer_file(path).responses["Q"].context == [row["context"]]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.text("a1 .,'\"\\\n[]é-", max_size=60), min_size=1, max_size=5))
def test_any_texts_survive_being_printed(texts):
    assert [cells.structured(printed(texts)) for printed in PRINTERS.values()] == [texts] * 7


PART = {"type": "text", "text": "Oslo"}
REPLIES = {
    "message": assistant("Oslo"),
    "parts": [{"type": "thinking", "thinking": "Bergen?"}, PART],
    "Anthropic": {"type": "message", **assistant([PART])},
    "chat completion": {"id": "c", "choices": [{"index": 0, "message": assistant("Oslo")}]},
    "Responses": {"object": "response", "output": [{"type": "reasoning"}, assistant([PART])]},
    "Gemini": {"candidates": [{"content": {"role": "model", "parts": [{"text": "Oslo"}]}}]},
    "Ollama": {"message": assistant("Oslo"), "done": True},
    "transcript": [user("Where?"), assistant("Oslo")],
}


@pytest.mark.slow_after(3)
@pytest.mark.parametrize("reply", REPLIES.values(), ids=REPLIES)
def test_a_reply_gives_its_text(saved, reply):
    tasks = [Task(id="1", question="Where?")]
    for table in (
        saved({"id": 1, "output": reply}),
        saved({"id": 1, "output": reply}, name="rows.parquet"),
        saved({"id": 1, "output": json.dumps(reply)}, name="json.csv"),
        saved({"id": 1, "output": repr(reply)}, name="python.csv"),
        answers_table([reply], "new", tasks),
    ):
        response = read_answer_file(table, tasks).responses["1"]
        assert (response.answer, response.messages) == ("Oslo", [])


def test_a_completion_keeps_its_calls_tokens_and_model(saved):
    call = {"id": "c", "function": {"name": "find", "arguments": '{"city": "Oslo"}'}}
    message = assistant(None) | {"tool_calls": [call]}
    reply = {"choices": [{"message": message}], "model": "m", "usage": {"total_tokens": 7}}
    for row in ({"id": 1, "response": reply}, {"id": 1, **reply}):
        file = read_answer_file(saved(row))
        response = file.responses["1"]
        assert (response.answer, response.tokens, file.authors) == ("", 7, ["m"])
        assert [(c.name, c.arguments) for c in response.tool_calls] == [("find", {"city": "Oslo"})]


@pytest.mark.parametrize(
    "answer",
    [{"role": "admin", "content": "x"}, [{"type": "text", "text": "Name", "required": True}], [1]],
)
def test_an_answer_that_is_data_stays_data(saved, answer):
    found = read_answer_file(saved({"id": 1, "answer": answer})).responses["1"].answer
    assert json.loads(found) == answer


def test_in_json_a_text_that_looks_like_a_message_is_the_answer(saved):
    text = json.dumps(assistant("Oslo"))
    assert read_answer_file(saved({"id": 1, "answer": text})).responses["1"].answer == text


CHAT = [user("Book a room"), assistant("It is booked."), user("Thank you")]


def test_a_chat_may_end_with_the_user(saved):
    path = saved({"id": 1, "question": "Book a room", "messages": CHAT})
    response = read_answer_file(path, read_tasks(path)).responses["1"]
    assert (response.answer, len(response.messages)) == ("It is booked.", 3)


def test_a_reply_inside_the_question_is_no_answer(saved):
    path = saved({"id": 1, "messages": CHAT})
    with pytest.raises(InputError, match=r"ends with the task's question.*question=messages\[0\]"):
        read_answer_file(path, read_tasks(path))


@pytest.mark.parametrize("name", ["rows.jsonl", "rows.csv"])
def test_questions_in_parts_and_with_tool_turns(saved, name):
    call = {"id": "c", "function": {"name": "find", "arguments": "{}"}}
    result = {"role": "tool", "tool_call_id": "c", "content": "Room 4"}
    turns = [user("Mine?"), assistant("") | {"tool_calls": [call]}, result, user("Floor?")]
    rows = [{"question": question} for question in ([user([PART])], [PART], turns)]
    first, second, third = (task.question for task in read_tasks(saved(*rows, name=name)))
    assert first == second == "Oslo"
    assert [turn["role"] for turn in third] == ["user", "assistant", "user"]
    assert "find" in third[1]["content"]
    assert "Room 4" in third[1]["content"]


def test_an_image_in_a_question_is_not_dropped(saved):
    question = [user([PART, {"type": "image_url", "image_url": {"url": "a.png"}}])]
    with pytest.raises(InputError, match=r"line 1: .*'image_url' that holds no picture"):
        read_tasks(saved({"question": question}))


@pytest.mark.parametrize(
    ("read", "row", "field"),
    [
        (read_answer_file, {"id": 1, "answer": "8", "response": "9"}, "answer"),
        (read_answer_file, {"id": 1, "answer": "", "prediction": "9"}, "answer"),
        (read_answer_file, {"id": 1, "output": "8", "completion": "9"}, "answer"),
        (read_tasks, {"id": 1, "prompt": "Why?", "query": "How?"}, "question"),
        (read_tasks, {"question": "Q", "reference": "p. 4", "ground_truth": "9"}, "reference"),
        (read_ranked, {"id": 1, "retrieved": "a", "results": "b"}, "ranked"),
        (read_labels, {"passed": 1, "id": 7, "question_id": 1}, "task"),
    ],
)
def test_two_columns_that_could_be_one_field_are_refused(saved, read, row, field):
    *_, first, other = row
    message = f"line 2: '{first}' and '{other}' differ.*--column {field}={other}"
    with pytest.raises(InputError, match=message):
        read(saved(row, name="rows.csv"))


@pytest.mark.parametrize("other", ["8", 8.0, "", None, assistant("8")])
def test_a_second_column_that_agrees_or_is_empty_is_no_rival(saved, other):
    file = read_answer_file(saved({"id": 1, "answer": "8", "response": other}))
    assert file.responses["1"].answer == "8"


def test_a_row_number_is_not_taken_for_the_tasks_id(saved):
    tasks = read_tasks(saved({"question": "A?"}, {"question": "B?"}, name="tasks.csv"))
    with pytest.raises(InputError, match=r"'id' and 'task_id' differ.*--column id=task_id"):
        read_answer_file(saved({"id": 1, "task_id": 2, "answer": "b"}), tasks)


SUM = [Task(id="1", question='What\'s "2 + 2"?')]


@pytest.mark.parametrize("column", ["question", "prompt", "instruction", "input", "query"])
@pytest.mark.parametrize("tasks_are_apart", [True, False])
def test_another_question_under_the_same_id_is_refused(saved, column, tasks_are_apart):
    path = saved({"id": 1, column: 'What\'s "2 + 3"?', "answer": "5"}, name="new.csv")
    with pytest.raises(InputError, match=r"new.csv, line 2: .*2 \+ 2.*2 \+ 3"):
        read_answer_file(path, SUM, tasks_are_apart=tasks_are_apart)


@pytest.mark.parametrize(
    "question",
    [
        ' What\'s\r\n"2+2" ?',
        "what\u2019s\u00a0\u201c2 + 2\u201d?\u200b",
        [{"role": "system", "content": "Be brief."}, user(SUM[0].question)],
    ],
)
def test_the_same_question_written_otherwise_is_accepted(saved, question):
    path = saved({"id": 1, "prompt": question, "answer": "4"})
    assert read_answer_file(path, SUM, tasks_are_apart=False).responses["1"].answer == "4"


def test_a_prompt_may_be_a_template_around_the_question_of_a_task_file(saved):
    path = saved({"id": 1, "prompt": f"Be brief. {SUM[0].question} Answer:", "answer": "4"})
    assert read_answer_file(path, SUM).responses["1"].answer == "4"
    with pytest.raises(InputError, match="give the questions with --tasks"):
        read_answer_file(path, SUM, tasks_are_apart=False)


def test_parquet_gives_what_json_lines_give(saved):
    rows = [
        {"id": n, "question": [user(f"Café {n}?")], "answer": "A", "tags": ["x", "y"]}
        | {
            "contexts": [{"id": "d", "text": "P"}],
            "tool_calls": [{"name": "f", "args": args}],
        }
        | {"task": n, "first": "a", "second": "b", "winner": "first", "score_first": 0.7}
        for n, args in enumerate([{"city": "Oslo"}, {"days": 2}])
    ]
    packed, lines = saved(*rows, name="rows[1].parquet"), saved(*rows)
    saved({"question": "The file that rows[1] would match as a pattern"}, name="rows1.parquet")
    assert read_tasks(packed) == read_tasks(lines)
    assert read_answer_file(packed) == read_answer_file(lines)
    assert read_labels(packed).rows == read_labels(lines).rows
    assert read_verdicts([packed]).calls.equals(read_verdicts([lines]).calls)


def test_parquets_own_types(tmp_path):
    query = "select 'Q' question, 0.7::float size, 'nan'::double gap, date '2024-01-02' as day"
    duckdb.sql(query).write_parquet(str(path := tmp_path / "tasks.parquet"))
    assert read_tasks(path)[0].columns == {"size": 0.7, "gap": "", "day": "2024-01-02"}


def test_parquet_is_limited_by_what_it_unpacks_to(saved, monkeypatch):
    path = saved(*[{"question": "x" * 50_000}] * 30, name="rows.parquet")
    monkeypatch.setattr(parquet, "MAX_TABLE_BYTES", 1_000_000)
    assert path.stat().st_size < 100_000
    with pytest.raises(InputError, match="unpacks to over 1 MB"):
        read_tasks(path)


def test_parquet_errors_name_the_file_and_the_row(saved):
    path = saved({"question": "Q"}, {"question": None}, name="rows.parquet")
    with pytest.raises(InputError, match=r"rows.parquet, row 2: the question is empty"):
        read_tasks(path)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match=r"rows.parquet: not a readable Parquet file"):
        read_tasks(path)


def test_a_row_of_totals_is_no_answer(saved):
    rows = {"id": 1, "answer": "A", "tokens": 9}, {"id": "Total", "answer": "", "tokens": 9}
    with pytest.raises(InputError, match="line 3: 'Total' looks like a row of totals"):
        read_answer_file(saved(*rows, name="rows.csv"))


def test_recorded_grades_in_parquet_and_a_check_that_is_spelt_twice(saved):
    rows = [{"task": n, "check": name, "passed": n > 0} for n, name in enumerate(["kind", "Kind"])]
    with pytest.raises(InputError, match="row 2: the check 'Kind' is also spelt 'kind'"):
        read_grades(saved(*rows, name="rows.parquet"), "new", None, None)

"""Users' files give the clean file's result, or an error that names the line."""

import csv
import io
import json

import openpyxl
import pytest
from answer_texts import answer_texts
from hypothesis import given
from hypothesis import strategies as st

from judge import InputError
from judge.readers.study.study_files import read_study
from judge.readers.tables.tasks import read_tasks

CLEAN = [("1", "Café, or tea?", ("a", "b")), ("2", "NA", ())]
CSV = 'id,question,tags\n1,"Café, or tea?","a, b"\n2,NA,\n'
ROWS = [{"id": 1, "question": "Café, or tea?", "tags": ["a", "b"]}, {"id": 2.0, "question": "NA"}]


def saved(tmp_path, name, content):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def seen(path):
    return [(task.id, task.question, task.tags) for task in read_tasks(path)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        *(("t.csv", CSV.encode(name)) for name in ("utf-8", "utf-8-sig", "utf-16", "cp1252")),
        ("t.csv", CSV.replace("\n", "\r\n")),
        ("t.csv", CSV.replace("\n", "\r")),
        ("t.csv", "My tasks, May\n\n" + CSV + ",,\n\n"),
        ("t.csv", "sep=;\nID;Prompt;Tags\n1,0;Café, or tea?;a|b\n2;NA;\n"),
        ("t.tsv", " Id \tInstruction\tCategory\n1\tCafé, or tea?\t['a', 'b']\n2\tNA\n"),
        ("t.jsonl", "\n\n".join(map(json.dumps, ROWS))),
        ("t.json", json.dumps(ROWS, indent=2)),
        ("t.json", json.dumps({"title": "x", "tasks": ROWS})),
    ],
)
def test_forms_of_one_task_file(tmp_path, name, content):
    assert seen(saved(tmp_path, name, content)) == CLEAN


def test_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet()
    for row in (["Title"], [], ["ID", "Question", "Tags"], [1.0, CLEAN[0][1], "a;b"], [2, "NA"]):
        sheet.append(row)
    book.save(tmp_path / "t.xlsx")
    assert seen(tmp_path / "t.xlsx") == CLEAN


@given(st.lists(st.text('ab,;"\n\té字=', min_size=1), min_size=1), st.sampled_from(",;\t"))
def test_any_answer_survives_a_csv(tmp_path_factory, texts, separator):
    content = io.StringIO()
    csv.writer(content, delimiter=separator).writerows([("id", "answer"), *enumerate(texts)])
    path = saved(tmp_path_factory.mktemp("csv"), "a.csv", content.getvalue())
    assert list(answer_texts(path).values()) == [text.strip() for text in texts]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "id,question\n1,a\n\n1.0,b\n", "line 4: the id '1' is already used on line 2"),
        ("t.csv", "id,question\n1,a, b\n", "line 2: 3 cells under 2 columns"),
        ("t.csv", 'id,question\n1,"a\n2,b\n', "line 2: a quotation mark"),
        ("t.csv", "id,text\n1,a\n", "line 1: expected a 'question' column, but found: id, text"),
        ("t.csv", "id,question,Question\n", "two columns are named"),
        ("t.csv", "id,question\n1,\n", "line 2: the question is empty"),
        ("t.csv", "", "no rows"),
        (
            "t.csv",
            "id,question\n1,これは何ですか。".encode("shift_jis"),
            "Save it as UTF-8",
        ),
        ("t.jsonl", '{"question": "a"}\n{"question": "b"\n{}', "line 2: not valid JSON"),
        ("t.json", '[\n{"question": "a"},\n', "never closed"),
        ("t.jsonl", '{"question": ' + "[" * 100_000, "nested too deeply"),
        ("t.jsonl", '{"question": [{"role": "assistant", "content": "a"}]}', "role 'user'"),
        ("t.xlsx", "not a workbook", "not a readable workbook"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_task_files(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        read_tasks(saved(tmp_path, name, content))


STUDY = (
    "tasks: t.csv\narms:\n  no: {answers: a.csv}\n  2024: {answers: b.csv}\njudge:\n  models: m\n"
)
ALIASES = "a: &a [x, x]\n" + "".join(
    f"{new}: &{new} [{', '.join([f'*{old}'] * 9)}]\n"
    for old, new in zip("abcdefg", "bcdefgh", strict=True)
)


def test_yaml_words_stay_words(tmp_path):
    study = read_study(saved(tmp_path, "mine.yaml", STUDY + "decision:\n  alpha: 1e-2\nblind:\n"))
    assert (study.name, list(study.arms), study.decision.alpha) == ("mine", ["no", "2024"], 0.01)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (STUDY + "  repeets: 2\n", "line 7: judge: unknown key 'repeets'. Did you mean 'repeats'"),
        (STUDY + "  repeats: 0\n", "line 7: judge.repeats: Input should be greater"),
        (STUDY + "tasks: u.csv\n", "line 7: 'tasks' is already set on line 1"),
        (STUDY.replace("tasks: t.csv\n", ""), "'tasks' is missing"),
        (STUDY.replace("a.csv", "a.csv, model: m"), "line 3: arms.no: an arm needs exactly one"),
        (STUDY.replace("answers: a.csv", "model: m, prompt: Be kind"), "never shows the task"),
        (STUDY.replace("answers: a.csv", "model: m, prompt: '{{ q'"), "line 1 of the template"),
        (STUDY.replace("answers: a.csv", "model: m, context: retrieval"), "top-level 'evidence'"),
        (STUDY.replace(": m", ": {name: m, api_base: 'http://u:pw@h'}"), "may hold no key"),
        (STUDY.replace(": m", ": {name: m, api_key_env: sk-abc}"), "not the key itself"),
        (STUDY + "name: {{ x }}\n", "quotation marks"),
        (STUDY + "\tname: x\n", "line 7: not valid YAML"),
        ("x: !!python/object/apply:os.getcwd []", "not valid YAML"),
        (ALIASES, "over 20,000 values"),
    ],
    ids=lambda value: value[-30:],
)
def test_bad_studies(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read_study(saved(tmp_path, "study.yaml", content))

"""The column `files`, as users write it, and the paths that it may not follow."""

import csv
import subprocess
from pathlib import Path

import duckdb
import pytest
from drawings import data_url, pdf, png

from judge import InputError
from judge.readers.study.arm_files import StudyFiles
from judge.readers.tables.columns import ColumnPaths
from judge.readers.tables.tasks import read_tasks

FILES = {"a.png": png(1), "in/b c.pdf": pdf(), "x, y.png": png(2), "bare": png(3)}


@pytest.fixture
def read():
    """Returns the task of a table in the folder `data` whose one cell of `files` is given."""
    Path("data/in").mkdir(parents=True)
    for name, data in (
        FILES | {"../private.png": png(4), "code.py": b"1", "fake.png": b"1"}
    ).items():
        Path("data", name).write_bytes(data)
    Path("data/link.png").symlink_to("../private.png")

    def task(cell):
        with Path("data/tasks.csv").open("w", newline="") as file:
            csv.writer(file).writerows([("question", "Files"), ("What?", cell)])
        return read_tasks(Path("data/tasks.csv"))[0]

    return task


@pytest.mark.parametrize(
    ("cell", "names"),
    [
        *((f"a.png{gap}in/b c.pdf", ["a.png", "in/b c.pdf"]) for gap in (", ", ";", " | ", "\r\n")),
        ('["a.png", "in/b c.pdf"]', ["a.png", "in/b c.pdf"]),
        ("['a.png', 'a.png']", ["a.png", "a.png"]),
        ("[a.png, x, y.png]", ["a.png", "x, y.png"]),
        (r".\in\b c.pdf", ["in/b c.pdf"]),
        ("bare", ["bare"]),
        (data_url(png(1)), ["a.png"]),
    ],
)
def test_a_cell_lists_files_from_the_tables_folder(read, cell, names):
    task = read(cell)
    assert [file.read() for file in task.files] == [FILES[name] for name in names]
    assert task.columns == {}


@pytest.mark.parametrize("cell", ["code.py, other.py", "3", "", "../setup.py"])
def test_a_column_about_other_files_stays_text(read, cell):
    assert (read(cell).files, read(cell).columns) == ((), {"files": cell})


@pytest.mark.parametrize(
    ("cell", "why"),
    [
        ("../private.png", "outside the table's folder"),
        ("link.png", "outside the table's folder"),
        ("{here}/private.png", "outside the table's folder"),
        ("http://127.0.0.1:9/a", "none is fetched"),
        ("gone.png", "no such file"),
        ("fake.png", "by its content"),
        ("a.png; code.py", "code.py"),
    ],
)
def test_a_file_that_cannot_be_used_is_refused_with_its_line(read, cell, why):
    with pytest.raises(InputError, match=f"tasks.csv, line 2: .*{why}"):
        read(cell.format(here=Path.cwd()))


def test_the_user_may_allow_another_folder(read, monkeypatch):
    monkeypatch.setenv("JUDGE_FILES_FROM", str(Path.cwd()))
    assert read("link.png").files[0].read() == png(4)


@pytest.mark.slow
def test_a_parquet_file_may_hold_its_pictures():
    picture = png(92) + b"\\x41'\""
    rows = "select 'What?' as question, {'bytes': $1::blob, 'path': 'gone.png'} as image"
    duckdb.sql(rows, params=[picture]).write_parquet("tasks.parquet")
    (task,) = read_tasks(Path("tasks.parquet"), paths=ColumnPaths({"files": "image"}))
    assert task.files[0].read() == picture


@pytest.mark.slow
def test_a_table_from_git_has_the_files_of_its_revision(read):
    read("a.png")
    for command in ("init", "add data", "-c user.name=t -c user.email=t@example.com commit -m one"):
        subprocess.run(["git", *command.split()], check=True, capture_output=True)
    Path("data/a.png").write_bytes(png(9))
    (task,) = StudyFiles(Path(), {}).tasks("HEAD:data/tasks.csv")
    assert task.files[0].read() == png(1)

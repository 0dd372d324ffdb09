"""Every kind of table, in every form that users save it in; and every place that output goes."""

import csv
import io
import json
import os
import subprocess
import sys

import openpyxl
import pytest
from answer_texts import answer_texts
from hypothesis import given, settings
from hypothesis import strategies as st

import judge
from judge.analysis.observations.verdicts import with_labels
from judge.readers.labels.files import read_labels
from judge.readers.tables.tasks import read_tasks
from judge.readers.tables.text import MAX_TABLE_BYTES
from judge.readers.verdicts.files import read_verdicts

TEXT = 'Café, "tea";\nor water?'
VERDICT = ["task", "first", "second", "winner"]
TABLES = {
    "tasks": [["id", "question"], [1, TEXT], [2, "None"]],
    "answers": [["id", "answer"], [1, TEXT], [2, "NA"]],
    "verdicts": [
        [*VERDICT, "score_first", "score_second", "reasoning"],
        [1, "café", "NA", "first", 2.5, 1, TEXT],
        [2, "NA", "café", "tie", 2, 2, "None"],
    ],
    "labels": [VERDICT, [1, "café", "NA", "second"], [2, "café", "NA", "tie"]],
}


def delimited(rows, separator=",", ending="\n", encoding="utf-8", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=ending, **options).writerows(rows)
    return text.getvalue().encode(encoding)


def objects(rows):
    return [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]


def workbook(rows):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(saved)
    return saved.getvalue()


def with_cells(rows, change):
    return [
        rows[0],
        *(
            [change(cell) if type(cell) in (int, float) else cell for cell in row]
            for row in rows[1:]
        ),
    ]


def titled(rows):
    return [["Exported in May"], [], rows[0], rows[1], [""] * len(rows[0]), rows[2], []]


def renamed(rows):
    usual = {"question": "Instruction", "answer": "RESPONSE"}
    return [[usual.get(name, name.replace("_", " ").title()) for name in rows[0]], *rows[1:]]


def lines(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\r\n" for row in objects(rows))


FORMS = {
    "plain.csv": delimited,
    "windows.csv": lambda rows: delimited(rows, ending="\r\n", encoding="cp1252"),
    "marked.csv": lambda rows: delimited(rows, encoding="utf-8-sig"),
    "quoted.csv": lambda rows: delimited(rows, quoting=csv.QUOTE_ALL),
    "european.csv": lambda rows: delimited(
        with_cells(rows, lambda n: f"{n:.1f}".replace(".", ",")), ";"
    ),
    "titled.csv": lambda rows: delimited(titled(rows)),
    "renamed.csv": lambda rows: delimited(renamed(rows)),
    "plain.tsv": lambda rows: delimited(rows, "\t"),
    "unicode.txt": lambda rows: delimited(rows, "\t", "\r\n", "utf-16"),
    "UPPER.CSV": delimited,
    "plain.json": lambda rows: json.dumps(objects(rows), indent=2).encode(),
    "floats.json": lambda rows: json.dumps(objects(with_cells(rows, float))).encode("utf-8-sig"),
    "plain.jsonl": lambda rows: lines(rows).encode(),
    "strings.jsonl": lambda rows: lines(renamed(with_cells(rows, str))).encode("utf-16"),
    "plain.xlsx": workbook,
    "titled.xlsx": lambda rows: workbook(titled(renamed(with_cells(rows, float)))),
}


def read(kind, path):
    if kind == "tasks":
        return [[task.id, task.question] for task in read_tasks(path)]
    if kind == "answers":
        return [list(each) for each in answer_texts(path).items()]
    columns = [*VERDICT[:3], "share"]
    if kind == "verdicts":
        return (
            read_verdicts([path]).calls[[*columns, "score_first", "reasoning"]].to_numpy().tolist()
        )
    (verdicts := path.with_name("clean.csv")).write_bytes(delimited(TABLES["verdicts"]))
    return (
        with_labels(read_verdicts([verdicts]), read_labels(path))
        .labels[columns]
        .to_numpy()
        .tolist()
    )


EXPECTED = {
    "tasks": [["1", TEXT], ["2", "None"]],
    "answers": [["1", TEXT], ["2", "NA"]],
    "verdicts": [["1", "café", "NA", 1, 2.5, TEXT], ["2", "NA", "café", 0.5, 2, "None"]],
    "labels": [["1", "café", "NA", 0], ["2", "café", "NA", 0.5]],
}


@pytest.mark.slow_after(13)
@pytest.mark.parametrize("kind", TABLES)
@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_clean_result(tmp_path, kind, name):
    (tmp_path / name).write_bytes(FORMS[name](TABLES[kind]))
    assert read(kind, tmp_path / name) == EXPECTED[kind]


@pytest.mark.parametrize("name", ["plain.csv", "unicode.txt", "plain.jsonl"])
def test_a_cell_of_200_kb_is_read_whole(tmp_path, name):
    long = (TEXT + " ") * 9000 + "end"
    (tmp_path / name).write_bytes(FORMS[name]([["id", "answer"], [1, long]]))
    assert answer_texts(tmp_path / name) == {"1": long}


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "big.csv").open("wb") as sparse:
        sparse.truncate(MAX_TABLE_BYTES + 1)
    with pytest.raises(judge.InputError, match="limit of 500 MB"):
        read_tasks(tmp_path / "big.csv")


def start_of_row(form, rows, number):
    """The first byte that changes with this row's id."""
    changed = [[7, *row[1:]] if place == number else row for place, row in enumerate(rows)]
    return next(n for n, (a, b) in enumerate(zip(form(rows), form(changed), strict=True)) if a != b)


def is_utf8(data):
    return data.decode(errors="ignore").encode() == data


@pytest.mark.slow
@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.sampled_from(list(TABLES)),
    st.sampled_from(list(FORMS)),
    st.integers(0, 100_000),
    st.binary(max_size=3) | st.sampled_from([b'"', b",", b"\n", b'"\n', b"]", b"}", b"  "]),
)
def test_a_damaged_file_is_read_or_refused_by_name(tmp_path_factory, kind, name, place, damage):
    form, rows, expected = FORMS[name], TABLES[kind], EXPECTED[kind]
    whole, path = form(rows), tmp_path_factory.mktemp("damaged") / name
    place %= len(whole)
    damaged = whole[:place] + damage + whole[place + 2 :]
    path.write_bytes(damaged)
    try:
        found = read(kind, path)
    except judge.InputError as error:
        found = str(error)
    if isinstance(found, str):
        assert name in found
    elif name.endswith(".xlsx"):  # its parts have checksums
        assert found == expected
    elif place < start_of_row(form, rows, 1):  # the header, which may lose an optional column
        assert [row[0] for row in found] == ["1", "2"]
    else:
        if is_utf8(whole) != is_utf8(damaged):  # then it is a sound Windows-1252 file
            found, expected = ([ascii_only(row) for row in table] for table in (found, expected))
        second = start_of_row(form, rows, 2)
        if place >= second:
            assert found[0] == expected[0]
        elif place + 2 < second - 2:
            assert found[-1] == expected[1]
        else:  # the line break between the rows, without which they are one
            assert len(found) == 2 or found[0][0] == "1"


def ascii_only(row):
    return [c.encode("ascii", "ignore").decode() if isinstance(c, str) else c for c in row]


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("mistyped", ["o ld", "old\x1b[0m"])
def test_a_mistyped_arm_is_named_when_the_choice_of_arms_drops_its_calls(tmp_path, mistyped):
    rows = [VERDICT, *([task, "old", "new", "second"] for task in range(9))]
    (tmp_path / "v.csv").write_bytes(delimited(rows))
    assert judge.analyze(tmp_path / "v.csv", baseline="old").notes == []
    (tmp_path / "v.csv").write_bytes(delimited([*rows, [9, mistyped, "new", "first"]]))
    assert judge.analyze(tmp_path / "v.csv", baseline="old").notes == [
        f"The calls of other arms are left out: {mistyped!r} (1)."
    ]
    assert judge.analyze(tmp_path / "v.csv").notes == []


def test_an_arm_that_is_spelt_two_ways_is_refused(tmp_path):
    rows = [VERDICT, [1, "old", "new", "second"], [2, "old.", "new", "first"]]
    (tmp_path / "v.csv").write_bytes(delimited(rows))
    with pytest.raises(judge.InputError, match=r"line 3: the arm 'old\.' is also spelt 'old'"):
        judge.analyze(tmp_path / "v.csv", baseline="old")


@pytest.fixture
def report_command(tmp_path):
    rows = [VERDICT, *([task, "café", "東京", "second"] for task in range(9))]
    (tmp_path / "v.csv").write_bytes(delimited(rows))
    return [sys.executable, "-m", "judge", "report", "v.csv"]


@pytest.mark.slow
def test_output_suits_a_cp1252_console_without_colour(report_command):
    console = {"PYTHONIOENCODING": "cp1252", "NO_COLOR": "1", "FORCE_COLOR": "1"}
    output = subprocess.check_output(report_command, env=os.environ | console).decode("cp1252")
    assert "\\u6771\\u4eac is better than café" in output
    assert "\x1b" not in output


@pytest.mark.slow
def test_a_pipe_that_closes_early_is_no_error(report_command):
    with subprocess.Popen(
        report_command, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdout.close()
        assert process.stderr.read() == b""

"""Writes tasks as a new file, in the format that its suffix names."""

import csv
import io
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from judge.readers.tables import cells
from judge.records.tasks import Task
from judge.views.render.spreadsheet import as_spreadsheet_text
from synthesis.core.errors import InputError
from synthesis.core.secrets import redacted

_SUFFIXES = (".jsonl", ".json", ".csv", ".tsv", ".xlsx")
_LONGEST_EXCEL_CELL = 32_767


def check_new(file: Path) -> None:
    """Raise InputError unless tasks can be written to this path without replacing anything."""
    if file.suffix.lower() not in _SUFFIXES:
        raise InputError(f"{file}: the name of a task file ends in one of {', '.join(_SUFFIXES)}.")
    if file.exists() or file.is_symlink():
        raise InputError(f"{file} already exists, and is left as it is. Choose another --out.")


def write_tasks(file: Path, tasks: Sequence[Task]) -> None:
    """Write the tasks as a new file, without their secrets. Raises InputError."""
    check_new(file)
    rows = [redacted(_row(task), keep=[task.id]) for task in tasks]
    # A column that some rows lacked could not be a prompt's variable.
    empty = dict.fromkeys(name for row in rows for name in row)
    rows = [empty | row for row in rows]
    match suffix := file.suffix.lower():
        case ".jsonl":
            content = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode()
        case ".json":
            content = (json.dumps(rows, ensure_ascii=False, indent=2) + "\n").encode()
        case ".xlsx":
            content = _workbook(_cells(rows), file)
        case _:
            text = io.StringIO()
            csv.writer(text, "excel" if suffix == ".csv" else "excel-tab").writerows(_cells(rows))
            content = text.getvalue().encode("utf-8-sig")  # the mark makes Excel read it as UTF-8
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("xb") as new:
        new.write(content)


def _row(task: Task) -> dict[str, Any]:
    row = task.model_dump(mode="json", exclude={"columns", "has_user"}, exclude_defaults=True)
    if task.files:
        row["files"] = [file.data_url() for file in task.files]
    return row | {name: cell for name, cell in task.columns.items() if name not in row}


def _cells(rows: list[dict[str, Any]]) -> list[list[str]]:
    """Return a header and rows of text, of which a spreadsheet runs none as a formula."""
    table = [list(rows[0])]
    for row in rows:
        # The apostrophe that guards other cells would become part of a question, so such a
        # question is written as a message's content, which is read back as the same text.
        if isinstance(asked := row["question"], str) and as_spreadsheet_text(asked) != asked:
            row = row | {"question": json.dumps([{"type": "text", "text": asked}])}
        table.append([cells.text(cell) for cell in row.values()])
    return [[as_spreadsheet_text(cell) for cell in row] for row in table]


def _workbook(table: list[list[str]], file: Path) -> bytes:
    import openpyxl

    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in table:
        if max(map(len, row)) > _LONGEST_EXCEL_CELL:
            raise InputError(
                f"{file}: the task '{row[0]}' has a text of over {_LONGEST_EXCEL_CELL:,} "
                "characters, which Excel would cut. Write a .jsonl file instead."
            )
        book.worksheets[0].append(row)
    book.save(content)
    return content.getvalue()

"""Reads rows from CSV, TSV, JSON, JSON Lines, xlsx and Parquet, as people really save them."""

import csv
import json
import re
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any

from judge.readers.tables.cells import Cells, json_number
from judge.readers.tables.columns import (
    ANSWER_COLUMNS,
    ID_COLUMNS,
    QUESTION_COLUMNS,
    ColumnPaths,
    Columns,
    names_after,
    normalized_name,
    remapped,
)
from judge.readers.tables.in_memory import InMemory, Table
from judge.readers.tables.parquet import parquet_rows
from judge.readers.tables.reading import at_row
from judge.readers.tables.text import MAX_TABLE_BYTES, check_size, read_text
from synthesis.core.errors import InputError
from synthesis.core.nesting import MAX_DEPTH, TOO_DEEP, check_depth

Row = tuple[int, Cells]
"""A line number, and the row's cells by normalized column name."""

_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
TEXT_CELL_SUFFIXES = (".csv", ".tsv", ".xlsx")
"""The formats whose cells are all text, so that a list or an object has to be written out."""
TABLE_SUFFIXES = (*TEXT_CELL_SUFFIXES, *_JSON_SUFFIXES, ".parquet")

_HEADER_WITHIN_ROWS = 30
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_BETWEEN_OBJECTS = re.compile(r"[\s,\ufeff]*")
_TOTALS = frozenset({"total", "totals", "grand total", "sum", "average", "mean"})
_NUMBER = re.compile(r"[\d\s.,%$-]+")
_FENCE = re.compile(r"\s*(?:`{3,}|~{3,}) ?[A-Za-z]*\s*")


class MissingColumnsError(InputError):
    """A table lacks columns that its kind must have."""


def read_rows(table: Table, columns: Columns, may_be_empty: bool = False) -> Iterator[Row]:
    """Yield each row of a table with its line or row number. Raises InputError.

    A field that `columns.paths` finds in the table stands in the row under its own name.
    """
    rows, found = _rows_as_saved(table, columns), {}
    if columns.own_paths:
        saved = list(rows)
        found = columns.paths.found_in([row for _, row in saved], columns.fields, str(table))
        if saved and not columns.fit(names_after(saved[0][1], found)):
            raise at_row(table, saved[0][0], columns.lack(saved[0][1], found))
        rows = iter(saved)
    first = next(rows, None)
    if first is None and may_be_empty:
        return
    if first is None:
        kind = "table" if isinstance(table, InMemory) else "file"
        raise InputError(f"{table}: the {kind} has no rows. It needs {columns.wanted}.")
    names, has_rivals = None, False
    for line, row in chain([first], rows):
        try:
            if found:
                columns.check_all_match(row, found)
                row = remapped(row, found, columns.kept)
            if row.keys() != names:  # most tables have the same columns in every row
                names = set(row)
                has_rivals = any(len(names.intersection(r)) > 1 for _, r in columns.rivals)
            if has_rivals:
                columns.check_rivals(row, found)
        except ValueError as error:
            raise at_row(table, line, error) from None
        yield line, row


def paths_found_in(table: Table, paths: ColumnPaths, fields: Sequence[str]) -> dict[str, str]:
    """Return the paths of these fields that find something in a table of tasks or answers."""
    known = {*ID_COLUMNS, *QUESTION_COLUMNS, *ANSWER_COLUMNS, *paths.given}
    columns = Columns(lambda names: not known.isdisjoint(names), "", fields=fields, paths=paths)
    rows = []
    if columns.own_paths and not str(table).lower().endswith(".eval"):
        with suppress(MissingColumnsError):
            rows = [row for _, row in _rows_as_saved(table, columns)]
    return paths.found_in(rows, fields, str(table))


def _rows_as_saved(table: Table, columns: Columns) -> Iterator[Row]:
    if isinstance(table, InMemory):
        return _memory_rows(table, columns)
    if (suffix := table.suffix.lower()) == ".xlsx":
        return _sheet_rows(table, columns)
    if suffix == ".parquet":
        return _object_rows(table, enumerate(parquet_rows(table), start=1), columns)
    text = read_text(table, MAX_TABLE_BYTES)
    if suffix in _JSON_SUFFIXES or re.match(r"\s*\{", text):
        return _object_rows(table, json_values(table, text), columns)
    return _csv_rows(table, text, columns)


def _lacking(table: Table, line: int, columns: Columns, row: Mapping[str, Any]) -> InputError:
    return MissingColumnsError(*at_row(table, line, columns.lack(row)).args)


def _named(table: Table, line: int, row: Mapping[str, Any]) -> Cells:
    cells = {normalized_name(key): cell for key, cell in row.items()}
    if len(cells) < len(row):
        raise at_row(table, line, "two keys differ only in case or spacing")
    return cells


def _memory_rows(table: InMemory, columns: Columns) -> Iterator[Row]:
    examples = {key: cell for row in table.rows for key, cell in row.items()}
    empty = dict.fromkeys(map(normalized_name, examples))
    if examples and not columns.may_fit(empty):
        raise MissingColumnsError(f"{table}: {columns.lack(examples)}.")
    for number, row in enumerate(table.rows, start=1):
        cells = _named(table, number, row)
        # A row of Nones is blank, and is skipped. A lone None is a list's missing item, and stays.
        if any(cell is not None for cell in row.values()) or len(row) == 1:
            yield number, empty | cells if columns.same_in_every_row else cells


def _csv_rows(path: Path, text: str, columns: Columns) -> Iterator[Row]:
    csv.field_size_limit(MAX_TABLE_BYTES)

    def headed(separator: str) -> tuple[int, int]:
        lines = islice(_LINE.finditer(text), _HEADER_WITHIN_ROWS)
        for position, line in enumerate(lines):
            cells = next(csv.reader([line[0]], delimiter=separator, skipinitialspace=True), [])
            if columns.may_fit(_names(cells)):
                return position, -len(cells)
        return _HEADER_WITHIN_ROWS, -text[:1000].count(separator)

    separator = min("\t,;|" if path.suffix.lower() == ".tsv" else ",;\t|", key=headed)
    reader = csv.reader(
        (line[0] for line in _LINE.finditer(text)),
        delimiter=separator,
        skipinitialspace=True,
        strict=True,
    )

    def numbered() -> Iterator[tuple[int, list[str]]]:
        line = 1
        try:
            for cells in reader:
                yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            raise at_row(path, line, f"a quotation mark is out of place ({error})") from None

    return _under_header(path, numbered(), columns)


def _sheet_rows(path: Path, columns: Columns) -> Iterator[Row]:
    """Read the rows of the first sheet that has the columns."""
    import openpyxl

    check_size(path, MAX_TABLE_BYTES)
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > MAX_TABLE_BYTES:
                raise ValueError(f"it unpacks to over {MAX_TABLE_BYTES // 1_000_000} MB")
        with path.open("rb") as file:
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            sheets = []
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # some programs write wrong ones
                sheets.append([["" if c is None else str(c) for c in row] for row in sheet.values])
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        raise InputError(f"{path}: not a readable workbook ({error}).") from None
    headed = (s for s in sheets if any(map(columns.may_fit, map(_names, s[:_HEADER_WITHIN_ROWS]))))
    return _under_header(path, enumerate(next(headed, sheets[0]), start=1), columns)


def _names(cells: Iterable[str]) -> list[str]:
    return [normalized_name(cell) if len(cell) < 200 else "" for cell in cells]


def _under_header(
    path: Path, rows: Iterable[tuple[int, Sequence[str]]], columns: Columns
) -> Iterator[Row]:
    filled = (row for row in rows if any(map(str.strip, row[1])))
    above = []
    for line, header in islice(filled, _HEADER_WITHIN_ROWS):
        if columns.may_fit(names := _names(header)):
            break
        above.append((line, header))
    else:
        if not above:
            return
        line, widest = max(above, key=lambda row: len(row[1]))
        raise _lacking(path, line, columns, dict.fromkeys(widest))
    if twice := [n for n in names if n and names.count(n) > 1 and n not in columns.may_repeat]:
        raise at_row(path, line, f"two columns are named '{twice[0]}'")
    width = len(names)
    is_fenced = any(_FENCE.fullmatch("".join(cells)) for _, cells in above)
    for line, cells in _inside_fences(path, filled) if is_fenced else filled:
        if len(cells) > width and any(map(str.strip, cells[width:])):
            advice = "Put text that holds the separator in quotation marks"
            raise at_row(path, line, f"{len(cells)} cells under {width} columns. {advice}")
        is_total = cells[0].strip(" :").casefold() in _TOTALS and _holds_only_totals(cells[1:width])
        if is_total and not columns.may_have_totals:
            raise at_row(path, line, f"'{cells[0]}' looks like a row of totals. Remove it")
        if cells != header:  # files that were joined repeat it
            row = dict(zip_longest(names, cells[:width], fillvalue=""))
            row.pop("", None)
            yield line, row


def _holds_only_totals(cells: Sequence[str]) -> bool:
    """Tell whether some cells are empty and the others numbers, as under a sheet's last row."""
    filled = [cell for cell in cells if cell.strip()]
    return 0 < len(filled) < len(cells) and all(map(_NUMBER.fullmatch, filled))


def _inside_fences(
    path: Path, rows: Iterable[tuple[int, Sequence[str]]]
) -> Iterator[tuple[int, Sequence[str]]]:
    """Yield the rows of a table that was copied with its Markdown fence, up to the closing one."""
    is_open = True
    for line, cells in rows:
        if _FENCE.fullmatch("".join(cells)):
            is_open = not is_open
        elif is_open:
            yield line, cells
        else:
            raise at_row(path, line, "this text follows the table's closing fence. Remove it")


def _object_rows(path: Path, values: Iterable[tuple[int, Any]], columns: Columns) -> Iterator[Row]:
    checked = False
    for line, value in values:
        for item in _unwrapped(value, columns) if not checked else [value]:
            if not isinstance(item, dict):
                raise at_row(path, line, f"expected an object with {columns.wanted}")
            if cells := _named(path, line, item):
                if not checked and not columns.may_fit(cells):
                    raise _lacking(path, line, columns, item)
                checked = True
                yield line, cells


def _unwrapped(value: Any, columns: Columns) -> list[Any]:
    """Return the rows of a file such as {"tasks": [...]}, or else the value alone."""
    if isinstance(value, dict) and not columns.may_fit(_names(value)):
        for inner in value.values():
            first = inner[0] if isinstance(inner, list) and inner else None
            if isinstance(first, dict) and columns.may_fit(_names(first)):
                return list(inner)
    return [value]


def json_values(path: Path, text: str, first_line: int = 1) -> Iterator[tuple[int, Any]]:
    """Yield the top-level values, or the items of a top-level array, each with its line."""
    decode = json.JSONDecoder(strict=False, parse_float=json_number).raw_decode
    position, counted, line, in_array = 0, 0, first_line, False
    while (gap := _BETWEEN_OBJECTS.match(text, position)) and (position := gap.end()) < len(text):
        line, counted = line + text.count("\n", counted, position), position
        if text[position] == ("]" if in_array else "["):
            in_array, position = not in_array, position + 1
            continue
        try:
            value, position = decode(text, position)
        except json.JSONDecodeError as error:
            # A JSON Lines row that was left open is only noticed on a later line.
            at = error.lineno + first_line - 1 if in_array else line
            raise at_row(path, at, f"not valid JSON ({error.msg.removesuffix(' at')})") from None
        except RecursionError:
            raise at_row(path, line, TOO_DEEP) from None
        except ValueError:
            raise at_row(path, line, "a number in the JSON is too large") from None
        if position - counted > 2 * MAX_DEPTH:  # a shorter value has too few brackets
            try:
                check_depth(value)
            except ValueError as error:
                raise at_row(path, line, error) from None
        yield line, value
    if in_array:
        raise at_row(path, line, "the list is never closed, so the file may be cut short")

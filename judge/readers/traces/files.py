"""Finds the files of a source of traces, and reads their rows without holding a whole file."""

import glob
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from io import StringIO
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from pydantic_core import from_json

from judge.readers.tables.cells import Cells
from judge.readers.tables.columns import Columns, normalized_name
from judge.readers.tables.reading import at_row
from judge.readers.tables.rows import TABLE_SUFFIXES, json_values, read_rows
from judge.readers.tables.text import MAX_TABLE_BYTES, read_text
from judge.readers.traces.spans import TRACES
from judge.records.folder import MANIFEST
from synthesis.core.errors import InputError
from synthesis.core.prompts import PROMPT_SUFFIXES

_HEAD_BYTES = 1_000_000
_STREAMED_FROM_BYTES = 10_000_000
_ROWS_LOOKED_AT = 200
_SIGN = re.compile(
    rb'trace_?id|span_id|resource_?(?:spans|logs|metrics)|bookmarked|html_?path|"observations"'
    rb"|data_?type|feedback_source"
)
# Phoenix's DataFrame has its span ids both as its index and as a column.
_COLUMNS = Columns(TRACES.fit, "the columns of an export of traces", may_repeat=["context.span_id"])
_STARTS_AS_OTLP = re.compile(rb'\s*\{\s*"resourcespans"')


class Broken(NamedTuple):
    """Lines that cannot be read."""

    error: InputError
    last_line: int


def files_of(source: Path) -> list[Path]:
    """Return a file, or the files in a folder and below it, or those that a pattern matches."""
    if source.is_file():
        return [source]
    pattern = f"{glob.escape(str(source))}/**" if source.is_dir() else str(source)
    found = map(Path, glob.glob(pattern, recursive=True))  # noqa: PTH207 (it skips hidden files)
    return sorted(path for path in found if path.is_file())


def is_traces(source: Path) -> bool:
    """Return whether a path is a file of traces, or a folder or a pattern that holds one."""
    with suppress(OSError, ValueError):  # an argument may be a long text, and no path
        return not (source / MANIFEST).is_file() and any(map(holds_traces, files_of(source)))
    return False


def holds_traces(path: Path) -> bool:
    """Return whether one of a file's first rows is in a format of traces."""
    return _holds_traces(path, path.stat()[:7], path.stat().st_mtime_ns)


@lru_cache(maxsize=256)
def _holds_traces(path: Path, *version: object) -> bool:
    """A command asks this several times, and a table has to be decoded whole to tell."""
    if (suffix := path.suffix.lower()) in (*PROMPT_SUFFIXES, ".xlsx") and suffix != ".txt":
        return False
    if suffix != ".parquet":
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES).replace(b"\0", b"").lower()
        if _STARTS_AS_OTLP.match(head):
            return True  # even if its only line is broken
        if not _SIGN.search(head):
            return False
    with suppress(InputError):
        rows = (row for _, row in islice(rows_of(path), _ROWS_LOOKED_AT))
        return any(TRACES.of(row) for row in rows if isinstance(row, dict))
    return False


def rows_of(path: Path) -> Iterator[tuple[int, Cells | Broken]]:
    """Yield each row or top-level object with its line, or else what is broken there."""
    suffix = path.suffix.lower()
    if suffix in TABLE_SUFFIXES and "json" not in suffix:
        yield from read_rows(path, _COLUMNS)
        return
    for line, piece in _pieces(path):
        try:
            for offset, value in _values(path, piece, line):
                yield from ((offset, row) for row in _unwrapped(path, offset, value))
        except InputError as error:
            # The error names a line of the piece, and the rest of the piece is lost with it.
            first = int(re.findall(r"\d+", str(error).removeprefix(str(path)))[0])
            yield first, Broken(error, line + piece.rstrip().count("\n"))


def _values(path: Path, piece: str, line: int) -> Iterable[tuple[int, Any]]:
    if piece.startswith("{"):
        with suppress(ValueError):  # the slower reader allows more, and says what is wrong
            return [(line, from_json(piece))]
    return json_values(path, piece, line)


def _unwrapped(path: Path, line: int, value: Any) -> Iterator[Cells]:
    """Yield an object, or the rows of an API's page such as {"data": [...]}."""
    if not isinstance(value, dict):
        raise at_row(path, line, "expected a JSON object")
    inner = next((value[key] for key in ("data", "runs", "traces") if key in value), None)
    if not isinstance(inner, list):
        yield {normalized_name(key): cell for key, cell in value.items()}
    for item in inner if isinstance(inner, list) else ():
        yield from _unwrapped(path, line, item)


def _pieces(path: Path) -> Iterator[tuple[int, str]]:
    """Yield a file's text in pieces that can be parsed alone, each with its first line.

    A piece begins with a brace at the start of a line, both in JSON Lines and in indented JSON.
    A file that is one list is one piece.
    """
    first, size, lines = 1, 0, list[str]()
    for number, line in enumerate(_lines(path), start=1):
        if line.startswith("{") and lines and lines[0].strip() not in ("[", "[{"):
            yield first, "".join(lines)
            first, size, lines = number, 0, []
        lines.append(line)
        if (size := size + len(line)) > MAX_TABLE_BYTES:
            limit = f"one JSON value is larger than {MAX_TABLE_BYTES // 1_000_000} MB"
            raise at_row(path, first, f"{limit}. Save the file as JSON Lines, which has no limit")
    yield first, "".join(lines)


def _lines(path: Path) -> Iterator[str]:
    if path.stat().st_size < _STREAMED_FROM_BYTES:
        yield from StringIO(read_text(path, MAX_TABLE_BYTES), newline=None)
        return
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield from iter(lambda: file.readline(MAX_TABLE_BYTES + 1), "")
    except UnicodeError:
        raise InputError(f"{path}: a file of this size must be in UTF-8.") from None

"""Tells which tool wrote a file, and hands the file to that tool's reader."""

import re
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from judge.readers.logs import (
    anthropic_batch,
    chats,
    inspect_logs,
    lm_eval,
    openai_batch,
    promptfoo,
    ragas,
    tau_bench,
)
from judge.readers.logs.builder import LogBuilder
from judge.readers.logs.model import Log
from judge.readers.tables import Cells, Columns, Row, read_rows
from synthesis.errors import InputError


class LogFormat(NamedTuple):
    name: str
    recognises: Callable[[Cells], bool]
    """Takes the file's first row, or the whole of a file that is one JSON object."""
    read: Callable[[Iterator[Row], LogBuilder], None]


FORMATS = (
    LogFormat("Inspect log", inspect_logs.recognises, inspect_logs.read),
    LogFormat("promptfoo results", promptfoo.recognises, promptfoo.read),
    LogFormat("lm-eval samples", lm_eval.recognises, lm_eval.read),
    LogFormat("OpenAI batch output", openai_batch.recognises, openai_batch.read),
    LogFormat("Anthropic batch output", anthropic_batch.recognises, anthropic_batch.read),
    LogFormat("tau-bench results", tau_bench.recognises, tau_bench.read),
    LogFormat("ragas rows", ragas.recognises, ragas.read),
    LogFormat("chats", chats.recognises, chats.read),
)

_HEAD_BYTES = 65_536
# Before it may stand brackets, a byte order mark, and UTF-16's zeros.
_STARTS_WITH_AN_OBJECT = re.compile(rb"[\s\0\xef\xbb\xbf\xff\xfe\[\]]*\{")
_ANY_OBJECT = Columns(lambda names: True, "the fields of the first row")


def read_log(path: Path) -> Log | None:
    """Read another tool's log, or return None if the file is in none of their formats.

    Raises InputError for a log that is damaged, too large or without answers.
    """
    if path.suffix.lower() == ".eval":
        log = LogBuilder(path, FORMATS[0].name)
        inspect_logs.read_archive(log)
        return log.finish()
    rows = _rows(path)
    if (first := next(rows, None)) is None:
        return None
    for form in FORMATS:
        if form.recognises(first[1]):
            log = LogBuilder(path, form.name)
            form.read(chain([first], rows), log)
            return log.finish()
    return None


def _rows(path: Path) -> Iterator[Row]:
    """Return the rows of a file that could be a log, and no rows for any other file."""
    if not path.is_file():
        return iter(())  # the reader of tables says what is wrong with the path
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    is_workbook = path.suffix.lower() == ".xlsx"
    if not is_workbook and _STARTS_WITH_AN_OBJECT.match(head):
        return read_rows(path, _ANY_OBJECT, may_be_empty=True)
    # Of these tools only ragas also writes CSV, which its users may save as a workbook.
    if not is_workbook and b"user" not in head.replace(b"\0", b"").lower():
        return iter(())
    rows = read_rows(path, ragas.COLUMNS)
    try:
        return chain([next(rows)], rows)
    except InputError:
        return iter(())

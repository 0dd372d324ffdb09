"""Reads other tools' logs as tasks and answers. Each format has a file of its own."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from judge.readers.logs import (  # noqa: F401  (importing a format's module registers it)
    anthropic_batch,
    chats,
    deepeval,
    inspect_ai,
    lm_eval,
    openai_batch,
    promptfoo,
    ragas,
    tau_bench,
)
from judge.readers.logs.builder import LOGS, Failure, Log, LogBuilder, LoggedSystem
from judge.readers.tables.rows import Columns, Row, read_rows
from synthesis.core.errors import InputError

__all__ = ["Failure", "Log", "LoggedSystem", "read_log"]

_HEAD_BYTES = 65_536
# Before it may stand brackets, a byte order mark, and UTF-16's zeros.
_STARTS_WITH_AN_OBJECT = re.compile(rb"[\s\0\xef\xbb\xbf\xff\xfe\[\]]*\{")


def read_log(path: Path) -> Log | None:
    """Read another tool's log, or return None if the file is in none of their formats.

    Raises InputError for a log that is damaged, too large or without answers.
    """
    rows = inspect_ai.archive_rows(path) if path.suffix.lower() == ".eval" else _rows(path)
    if (first := next(rows, None)) is None or (form := LOGS.of(first[1])) is None:
        return None
    log = LogBuilder(path, form)
    form.read(chain([first], rows), log)
    return log.finish()


def _rows(path: Path) -> Iterator[Row]:
    """Return the rows of a file that could be a log, and no rows for any other file."""
    if not path.is_file():
        return iter(())  # the reader of tables says what is wrong with the path
    if path.suffix.lower() not in (".xlsx", ".parquet"):
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
        if _STARTS_WITH_AN_OBJECT.match(head):
            return read_rows(path, Columns(lambda names: True, "an object"), may_be_empty=True)
        # This look at the head saves a large table of answers from being decoded twice.
        words = re.sub(rb"[\0 _-]", b"", head).lower().decode("latin-1")
        headers = (form.fields for form in LOGS if form.fields)
        if not any(all(name.replace("_", "") in words for name in each) for each in headers):
            return iter(())
    rows = read_rows(path, Columns(LOGS.fit, "the columns of a log"))
    try:
        return chain([next(rows)], rows)
    except InputError:
        return iter(())

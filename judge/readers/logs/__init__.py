"""Reads other tools' logs as tasks and answers. Each format has a file of its own."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from judge.readers.logs import (  # noqa: F401  (importing a format's module registers it)
    batches,
    chats,
    deepeval,
    inspect_ai,
    lm_eval,
    promptfoo,
    ragas,
    tau_bench,
)
from judge.readers.logs.common import LOGS, Log
from judge.readers.logs.runs import is_run, read_run
from judge.readers.tables.columns import Columns
from judge.readers.tables.rows import Row, read_rows
from synthesis.core.errors import InputError

__all__ = ["Log", "read_log"]

_HEAD_BYTES = 65_536
# Brackets, a byte order mark and UTF-16's zeros may stand before the first object.
_STARTS_WITH_AN_OBJECT = re.compile(rb"[\s\0\xef\xbb\xbf\xff\xfe\[\]]*\{")


def read_log(path: Path) -> Log | None:
    """Read another tool's log or a run's folder, or return None if the path is neither.

    Raises InputError for a log that is damaged, too large or without answers.
    """
    if is_run(path):
        return read_run(path)
    rows = inspect_ai.archive_rows(path) if path.suffix.lower() == ".eval" else _rows(path)
    if (first := next(rows, None)) is None or (form := LOGS.of(first[1])) is None:
        return None
    with Log(path, form) as log:
        form.read(log.each(chain([first], rows)), log)
    if not log.systems:
        raise InputError(f"{path}: the file is in the format '{form.name}', but has no samples.")
    return log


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

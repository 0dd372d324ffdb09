"""Reads and writes record files so that a process may be killed at any moment without loss.

Every file is written through `write_whole` or a `Journal`, which replace the secrets in it.
The pictures and PDFs that records refer to are stored beside them, before the records themselves.
"""

import json
import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Generic, TypeVar

import yaml
from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from synthesis.core.content import open_store, store_files
from synthesis.core.errors import InputError, at_line
from synthesis.core.outputs import Outcome
from synthesis.core.secrets import may_need_redaction, redacted, redacted_json

_DRAFT = ".judge-draft"
Record = TypeVar("Record", bound=Outcome)
Line = TypeVar("Line", bound=BaseModel)


def read_lines(path: Path, kind: type[Line]) -> tuple[list[Line], int]:
    """Return a JSON Lines file's records, and the number of bytes that they fill.

    A last line that was cut short is left out. Any other damaged line raises InputError.
    """
    records, length = [], 0
    open_store(path.parent)
    with path.open("rb") as file:
        for number, line in enumerate(file, start=1):
            try:
                if line.strip():
                    records.append(_compact(kind.model_validate_json(line)))
            except ValidationError as error:
                if not line.endswith(b"\n"):
                    break
                problem = f"a damaged record ({error.errors()[0]['msg']}). Restore or delete it"
                raise at_line(path, number, problem) from None
            length += len(line)
    return records, length


def _compact(record: Line) -> Line:
    """Empty the set in which pydantic notes the fields that a record was given.

    Nothing reads it, and it takes about half of a large run's memory.
    """
    for part in filter(None, (record, vars(record).get("call"))):
        part.model_fields_set.clear()
    return record


def read_document(
    path: Path, kind: type[Line], newest_format: int, convert: Callable[[Any], Any] = dict
) -> Line:
    """Read a JSON file that names its format, and `convert` its content to the newest one.

    Raises InputError if the file is damaged or too new.
    """
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] > newest_format:
            raise InputError(f"{path}: format {stored['format']} needs a newer blind-judge.")
        return kind.model_validate(convert(stored))
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path}: damaged ({str(error).splitlines()[0]}).") from None


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make the folder, and keep other processes from writing to it."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock").acquire(timeout=0)
    except Timeout:
        raise InputError(f"{folder}: another run is writing to this folder.") from None
    with lock:
        for left_by_a_kill in folder.glob(f".*{_DRAFT}"):
            left_by_a_kill.unlink(missing_ok=True)
        yield


def write_whole(path: Path, text: str | Iterable[str]) -> None:
    """Write a file without its secrets. Readers see the old file or the new one, never a part.

    A text that is given in pieces must be split between lines, unless it is a page.
    """
    pieces = [text] if isinstance(text, str) else text
    draft = path.with_name(f".{path.name}.{os.getpid()}{_DRAFT}")
    try:
        with draft.open("w", encoding="utf-8", newline="\n") as file:
            for piece in pieces:
                if path.suffix == ".jsonl":
                    store_files(path.parent, piece)
                file.write(_without_secrets(piece, path.suffix))
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _without_secrets(text: str, suffix: str) -> str:
    """Return a part of a file with its secrets replaced by marks, and still valid in its format."""
    # A page's data is compressed, so its template replaces the secrets as it is filled.
    if suffix == ".html" or not may_need_redaction(text):
        return text
    if suffix == ".jsonl":
        return "\n".join(map(redacted_json, text.split("\n")))
    if suffix == ".json":
        return redacted_json(text.rstrip(), indent=2) + "\n"
    if suffix == ".yaml":
        clean = redacted(given := yaml.safe_load(text))
        return (
            text if clean is given else yaml.safe_dump(clean, sort_keys=False, allow_unicode=True)
        )
    return redacted(text)


def _as_stored(record: Record) -> tuple[Record, bytes]:
    """Return a record without its secrets, and its line. The ids that are its key never change."""
    line = record.model_dump_json(exclude_none=True)
    if may_need_redaction(line):
        record = redacted(record, keep=record.key)
        line = record.model_dump_json(exclude_none=True)
    return _compact(record), line.encode() + b"\n"


class Journal(Generic[Record]):
    """An append-only JSON Lines file of records, in which the latest for each key counts."""

    def __init__(self, path: Path, kind: type[Record]) -> None:
        self._path = path.absolute()  # a user's function may change the working folder
        self.records, self._length = read_lines(path, kind) if path.exists() else ([], 0)
        self.latest = {record.key: record for record in self.records}
        self._lacks_line_end = False
        if self._length:
            with path.open("rb") as file:
                file.seek(self._length - 1)
                self._lacks_line_end = file.read(1) != b"\n"

    def succeeded(self, key: tuple[str | int, ...]) -> Record | None:
        """Return the latest record for a key, or None if there is none or it is a failure."""
        record = self.latest.get(key)
        return record if record and record.failure is None else None

    def is_done(self, key: tuple[str | int, ...], failures_from: float) -> bool:
        """Tell whether a key has a success, or a failure from the time `failures_from` on.

        An earlier failure is to be tried again.
        """
        record = self.latest.get(key)
        return record is not None and (record.failure is None or (record.at or 0) >= failures_from)

    def append(self, record: Record) -> None:
        """Stamp a record with the time, and write it at the end of the file."""
        self.extend([record])

    def extend(self, records: Iterable[Record]) -> None:
        """Stamp records with the time, and write them at the end of the file.

        The journal then holds them as they are stored, with marks in the place of secrets.
        """
        now, stored, length = round(time.time(), 3), [], 0
        with self._path.open("ab") as file:
            if file.tell() > self._length:
                file.truncate(self._length)  # the remains of a write that was cut short
            if self._lacks_line_end:
                length += file.write(b"\n")
            for record in records:
                record.at = now
                record, line = _as_stored(record)
                store_files(self._path.parent, line.decode())
                length += file.write(line)
                stored.append(record)
        self._lacks_line_end = False
        self._length += length
        self.records += stored
        self.latest.update((record.key, record) for record in stored)

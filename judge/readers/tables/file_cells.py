"""Reads the pictures and PDFs that a table's cell names or holds. No address is ever fetched."""

import codecs
import os
import re
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import Any

from judge.readers.tables import cells
from judge.readers.tables.in_memory import Table
from synthesis.core import content
from synthesis.core.content import STORE, Content

FILES_FROM = "JUDGE_FILES_FROM"
"""The environment variable that lists further folders into which a table's paths may lead."""

_ADDRESS = re.compile(r"(?!data:)[a-z][a-z\d+.-]+://", re.IGNORECASE)
# It also matches types that are not read, so that those are refused and not taken for text.
_NAMES_A_MEDIUM = re.compile(
    rf"^data:|^{_ADDRESS.pattern}|\.(png|jpe?g|webp|gif|svg|pdf|bmp|tiff?|hei[cf]|avif"
    r"|mp[34]|wav|mov|webm)$",
    re.IGNORECASE,
)


def files_in_cell(cell: Any, table: Table) -> list[Content]:
    """Return a cell's files, or none if it is about something else, such as files of source code.

    Raises ValueError if it names a picture or a PDF, and any of its files cannot be used.
    """
    entries = _entries(cell)
    if any(map(_is_a_medium, entries)):
        return [_file(entry, table) for entry in entries]
    with suppress(ValueError):  # a picture is known by its content, whatever its name
        return [_file(entry, table) for entry in entries]
    return []


def _entries(cell: Any) -> list[Any]:
    if not isinstance(given := cells.listed(cell), str):
        return [each for each in (given if isinstance(given, list) else [given]) if each]
    if given.lstrip().startswith("data:"):
        return given.split()
    # A comma parts two names only after a file's ending, since a name may well hold one.
    parted = re.sub(r"(\.\w{3,4}['\"]?)\s*,", "\\1\n", given.strip().strip("[]"))
    return [name for part in re.split(r"[;|\n]", parted) if (name := part.strip(" \r'\""))]


def _is_a_medium(entry: Any) -> bool:
    if isinstance(entry, dict):
        return "bytes" in entry or "media_type" in entry or _is_a_medium(entry.get("path"))
    return isinstance(entry, str) and bool(_NAMES_A_MEDIUM.search(entry))


def _file(entry: Any, table: Table) -> Content:
    match entry:
        case {"sha256": str(sha256), "media_type": _}:  # as a run or `judge tasks` writes it
            if file := content.file_of(sha256):
                return file
            raise ValueError(f"the file {sha256[:64]} is not in the folder {STORE} beside it")
        case {"bytes": str(written)}:  # a Hugging Face data set, as Parquet's reader writes bytes
            return content.from_bytes(codecs.decode(written, "unicode_escape").encode("latin-1"))
        case str(address) if address.startswith("data:"):
            return content.from_base64(address)
        case str(address) if _ADDRESS.match(address):
            raise ValueError("'files' holds an address, and none is fetched. Download the file")
        case {"path": str(name)} | str(name):
            return _at_path(name, table)
    raise ValueError("each of the 'files' must be a path")


def _at_path(name: str, table: Table) -> Content:
    if not isinstance(table, Path):  # a table in memory comes from the user's own code
        return content.from_path(Path(name))
    name = PureWindowsPath(name).as_posix()
    in_git = getattr(table, "neighbour", None)
    folder = getattr(table, "original", table).parent
    allowed = [folder, *filter(None, os.environ.get(FILES_FROM, "").split(os.pathsep))]
    real = Path(os.path.realpath(folder / name))
    if not any(real.is_relative_to(Path(each).expanduser().resolve()) for each in allowed):
        raise ValueError(
            f"the file '{name}' lies outside the table's folder. Copy it there, or name its "
            f"folder in the environment variable {FILES_FROM}"
        )
    if in_git is None:
        return content.from_path(folder / name)
    if (copy := in_git(name)) is None:
        raise ValueError(f"git has no file '{name}' beside the table at that revision")
    return content.from_bytes(content.from_path(copy).read())

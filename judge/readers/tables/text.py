"""Turns a user's file into text."""

from os import PathLike
from pathlib import Path

from bs4 import UnicodeDammit

from synthesis.core.errors import InputError

MAX_TABLE_BYTES = 500_000_000

AnyPath = str | PathLike[str]


def check_size(path: Path, max_bytes: int) -> None:
    """Raise InputError unless the path is a file of at most `max_bytes`."""
    if not path.is_file():
        raise InputError(f"{path}: {'a folder, not a file' if path.is_dir() else 'no such file'}.")
    if path.stat().st_size > max_bytes:
        raise InputError(f"{path}: larger than the limit of {max_bytes // 1_000_000} MB.")


def read_text(path: Path, max_bytes: int) -> str:
    """Return the text of a file in UTF-8, Windows-1252, or UTF-16 with a byte order mark."""
    check_size(path, max_bytes)
    if not (data := path.read_bytes()):
        return ""
    decoded = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"])
    text, encoding = decoded.unicode_markup or "", decoded.original_encoding or ""
    # The library guesses where these fail, and takes UTF-16 without its mark for UTF-8 with NULs.
    is_known = encoding.startswith(("utf-", "cp1252")) and "\0" not in text[:2]
    if not is_known or decoded.contains_replacement_characters:
        raise InputError(f"{path}: not text in a known encoding. Save it as UTF-8.")
    return text

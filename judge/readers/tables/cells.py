"""Reads one cell. Each function raises ValueError for what it cannot read."""

import json
import math
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any
from unicodedata import normalize

from judge.readers.tables.printouts import ShortenedError, check_list_is_whole, printed_value
from synthesis.core.nesting import TOO_DEEP, check_depth
from synthesis.core.quoting import storable

Cells = dict[str, Any]
"""A row's cells, by normalized column name."""

_NO_NUMBER = frozenset(["", "na", "n/a", "#n/a", "nan", "null", "none", "-"])
_FLAGS = {
    **dict.fromkeys(["true", "yes", "y", "1", "correct", "pass", "passed"], True),
    **dict.fromkeys(["false", "no", "n", "0", "incorrect", "wrong", "fail", "failed"], False),
}
_BRACKET = re.compile(r"[\[{(]")
_WHOLE_AS_DECIMAL = re.compile(r"(\d+)[.,]0+")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}([,. \u00a0\u202f']\d{3})+")


class PaddedNumber(float):
    """A JSON number such as 1.10, which remembers its spelling in case it is an id."""

    written: str


def json_number(written: str) -> float:
    """Parse a JSON number that has a fraction, and keep its spelling if it has trailing zeros."""
    if written[-1] != "0" or written[-2] == "." or "e" in written.lower():
        return float(written)
    padded = PaddedNumber(written)
    padded.written = written
    return padded


def first_of(cells: Mapping[str, Any], names: Iterable[str]) -> Any:
    """Return the cell of the first of these columns that the row has."""
    for name in names:
        if name in cells:
            return cells[name]
    return None


def text(cell: Any) -> str:
    """Return a cell as text. `NA` and `None` stay, because they are answers like any other."""
    if cell is None:
        return ""
    if isinstance(cell, str) and cell.isascii() and "\r" not in cell:
        return cell.strip()  # the usual cell, of which a file may have ten million
    if cell == [] or (isinstance(cell, float) and math.isnan(cell)):
        return ""
    if type(cell) in (int, float):
        return str(cell)
    written = cell if isinstance(cell, str) else json.dumps(cell, ensure_ascii=False)
    return storable(written).replace("\r\n", "\n").strip()


def gist(written: str) -> str:
    """Return a text with its spacing and accents normalized, so that copies compare equal."""
    return normalize("NFC", " ".join(written.split()))


def identifier(cell: Any) -> str:
    """Return a cell as an id. 1, "1" and 1.0 are one id, because spreadsheets mix them up.

    `1,000` and `2.000` may be thousands, and `1.10` may follow `1.9`, so those stay as written.
    """
    if type(cell) is str and cell.isascii() and cell.isalnum():
        return cell  # the usual id, of which a file may have millions
    written = cell.written if isinstance(cell, PaddedNumber) else text(cell)
    written = normalize("NFC", written)  # macOS writes accents as separate marks
    if written.startswith(("'=", "'+", "'-", "'@")):  # the apostrophe stops a spreadsheet's formula
        return written[1:]
    whole = written.endswith("0") and _WHOLE_AS_DECIMAL.fullmatch(written)
    return whole[1] if whole and not _THOUSANDS.fullmatch(written) else written


def structured(cell: Any, as_text: bool = False) -> Any:
    """Return the list or object that a cell holds as JSON or as a printout, else the cell.

    A printout that was shortened raises ShortenedError. With `as_text`, it is text like any other,
    since a question or an answer may quote one.
    """
    if not isinstance(cell, str) or not _BRACKET.search(written := cell.strip(), 0, 50):
        return cell
    try:
        value = _json_or_printed(written)
    except ShortenedError:
        if as_text:
            return cell
        raise
    if value is None:
        return cell
    check_depth(value)
    return value


def _json_or_printed(written: str) -> Any:
    try:
        return json.loads(written, strict=False) if written[0] in "[{" else printed_value(written)
    except RecursionError:
        raise ValueError(TOO_DEEP) from None
    except ValueError:
        return printed_value(written)


def listed(cell: Any) -> Any:
    """Return `structured(cell)` for a cell that is meant to hold a list, which must be whole."""
    if isinstance(value := structured(cell), str):
        check_list_is_whole(value.strip())
    return value


def object_in(fields: Cells, name: str) -> Cells:
    """Return the object in a field, which a CSV file holds as text, or else an empty one."""
    value = structured(fields.get(name))
    return value if isinstance(value, dict) else {}


def objects_in(fields: Cells, name: str) -> list[Cells]:
    """Return the list of objects in a field, which a CSV file holds as text. Raises ValueError."""
    value = structured(fields.get(name)) or []
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        raise ValueError(f"{name} must be a list of objects")
    return value


def number(cell: Any, column: str) -> float | None:
    """Read a small number, such as a score. A comma in it is a decimal comma."""
    if cell is None:
        return None
    written = text(cell)
    if written.casefold() in _NO_NUMBER:
        return None
    try:
        value = float(written.replace(",", ".").replace("\uff0e", ".").replace("\u2212", "-"))
    except ValueError:
        value = math.inf
    if not math.isfinite(value):
        raise ValueError(f"{column} must be a number, not '{written[:40]}'")
    return value


def amount(cell: Any, column: str = "an amount") -> float | None:
    """Read a number that is not negative, and whose thousands may be marked."""
    written = re.sub(r"[$\s']", "", text(cell))
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", written):
        raise ValueError(
            f"{column} '{written}' could be whole or a decimal. Write it with no comma"
        )
    if marks := re.fullmatch(r"\d{1,3}(?:([,.])\d{3})+(?!\1)[,.]\d+", written):
        written = written.replace(marks[1], "")
    if (value := number(written, column)) is not None and value < 0:
        raise ValueError(f"{column} cannot be negative")
    return value


def count(cell: Any, column: str = "a count") -> int | None:
    """Read a whole number. A separator before three digits marks thousands."""
    if cell is None:
        return None
    written = text(cell)
    if written.isdecimal() and len(written) < 16:
        return int(written)
    if _THOUSANDS.fullmatch(written):
        return int(re.sub(r"\D", "", written))
    value = number(cell, column)
    if value is not None and not (0 <= value < 1e15 and value.is_integer()):
        raise ValueError(f"{column} must be a whole number, not '{written[:40]}'")
    return None if value is None else int(value)


def flag(cell: Any, column: str) -> bool | None:
    """Read a cell such as `true`, `no` or `1` as a bool, or as None if it is empty."""
    if cell is None or (written := identifier(cell).casefold()) in _NO_NUMBER:
        return None
    if whole := _WHOLE_AS_DECIMAL.fullmatch(written):
        written = whole[1]
    if written not in _FLAGS:
        raise ValueError(f"{column} must be true or false, not '{written[:40]}'")
    return _FLAGS[written]


def items(cell: Any, separators: str) -> tuple[str, ...]:
    """Read a list, or a cell that holds one: as JSON, as a printout, or with separators."""
    if cell is None:
        return ()
    if isinstance(value := listed(cell), list):
        parts = [text(item) for item in value]
    elif (written := text(cell)).startswith("[") and written.endswith("]"):
        parts = [part.strip(" '\"") for part in written[1:-1].split(",")]
    else:
        parts = [part.strip() for part in re.split(f"[{separators}]", written)]
    return tuple(dict.fromkeys(filter(None, parts)))


def tags(cell: Any) -> tuple[str, ...]:
    """Read a list of names, which in text may be separated by commas, `;`, `|` or line breaks."""
    return _tags_in_text(cell) if isinstance(cell, str) else items(cell, ",")


@lru_cache(maxsize=1024)
def _tags_in_text(cell: str) -> tuple[str, ...]:
    return items(cell, ",;|\n")

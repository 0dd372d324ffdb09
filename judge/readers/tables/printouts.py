"""Reads a list or an object from the text that Python or numpy printed for it."""

import ast
import re
import warnings
from typing import Any

_START = re.compile(r"""[\[{]|\(['"]|(?:np\.|numpy\.)?array\(\[|[A-Z]\w+\(\w+=""")
_STRING = r"""'(?:[^'\\]|\\.)*+'?|"(?:[^"\\]|\\.)*+"?"""  # one left open is scanned only once
# numpy writes only spaces between items, where Python would join two strings into one.
_ITEM_END = re.compile(rf"""(?:{_STRING}|[\w.]++|[\])}}])(\s++(?=['"\w.\[({{]|-[\d.]))?""", re.S)
_BARE_ELLIPSIS = re.compile(r"(?:^\[|, |\d\s+)\.\.\.(?:\]$|,? )")
_PANDAS_FOOTER = re.compile(r"\n(?:Name: .*, |Length: \d+, )*dtype: \w+(?:\[.*\])?\Z")
_PANDAS_START = re.compile(r"\d+ {2,}\S|<\w+Array>")
_WRAPPERS = re.compile(r"array|list|str_|bool_?|u?int\d+|float\d+")


class ShortenedError(ValueError):
    """A cell holds a printout from which numpy or pandas may have left text out."""

    def __init__(self, written: str) -> None:
        super().__init__(
            f"the cell {written[:60]!r} is a printout that numpy or pandas may have shortened, "
            "so text may be missing. Save the table as JSON Lines or Parquet, or call .tolist() "
            "on such cells before saving"
        )


def printed_value(written: str) -> Any:
    """Return the list or object that a text is the printout of, or None if it is no printout.

    Nothing is run. An object such as `Document(page_content='a')` gives its fields. Raises
    ShortenedError.
    """
    is_left_open = written.count("[") > written.count("]") and written.endswith("...")
    if is_left_open and written[0] == "[":
        raise ShortenedError(written)
    if not _START.match(written):
        return None
    source = _ITEM_END.sub(lambda end: end[0] + "," if end[1] else end[0], written)
    try:
        with warnings.catch_warnings(action="ignore"):  # about escapes such as \d
            tree = ast.parse(source, mode="eval").body
        value = _value(tree)
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return None
    if any(isinstance(node, ast.Constant) and node.value is ... for node in ast.walk(tree)):
        if "'" in written or '"' in written:
            raise ShortenedError(written)
        return None  # such as [1, 2, ...], which a person may have written
    return value if isinstance(value, list | dict) else None


def check_list_is_whole(written: str) -> None:
    """Raise ShortenedError for `[a, b, ...]` or a printed Series, where a list is expected."""
    is_series = _PANDAS_START.match(written) and _PANDAS_FOOTER.search(written[-200:])
    if is_series or (written[:1] + written[-1:] == "[]" and _BARE_ELLIPSIS.search(written)):
        raise ShortenedError(written)


def _value(node: ast.expr | None) -> Any:
    match node:
        case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items):
            return [_value(item) for item in items]
        case ast.Dict(keys=keys, values=values):
            return {str(_value(key)): _value(item) for key, item in zip(keys, values, strict=True)}
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name), args=[item]) if (
            _WRAPPERS.fullmatch(name)
        ):
            return _value(item)
        case ast.Call(func=ast.Name(id=name), args=[], keywords=fields) if name[0].isupper():
            return {str(field.arg): _value(field.value) for field in fields}
        case ast.Name(id="nan"):
            return None
        case ast.Constant(value=bytes(data)):
            return data.decode()
        case ast.Constant(value=str() | int() | float() | None as value):
            return value
        case ast.Constant(value=value) if value is ...:
            return value
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as size)):
            return -size
    raise ValueError("not a printed value")

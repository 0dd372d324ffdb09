"""Writes tables as CSV that a spreadsheet opens safely."""

import re
from collections.abc import Iterator, Sequence

import pandas as pd

from judge.views.render.escaping import is_surely_printable, printable

_ROWS_AT_ONCE = 5000
_LINE_LIKE_A_FORMULA = re.compile(r"^[^\S\n]*[=+@-]", re.MULTILINE)


def to_csv(tables: Sequence[pd.DataFrame]) -> Iterator[str]:
    """Yield, piece by piece, one CSV file of tables that have the same columns."""
    yield "\ufeff"  # the mark makes Excel read it as UTF-8
    yield ",".join(tables[0].columns) + "\n"
    for table in tables:
        for start in range(0, len(table), _ROWS_AT_ONCE):
            part = table[start : start + _ROWS_AT_ONCE].copy()
            for name in part.select_dtypes(["object", "string"]):
                # One search of a whole column spares most columns a call for each cell.
                cells = "\n".join(part[name].dropna().unique())
                if _LINE_LIKE_A_FORMULA.search(cells) or not is_surely_printable(cells):
                    part[name] = part[name].map(as_spreadsheet_text, na_action="ignore")
            yield part.to_csv(header=False, index=False, float_format="%.6g", lineterminator="\n")


def as_spreadsheet_text(cell: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    return printable("'" + cell if cell.lstrip().startswith(("=", "+", "-", "@")) else cell)

"""Prints a document's short form or its full form."""

from collections.abc import Iterable

from rich import box
from rich import table as rich_table
from rich.console import Console
from rich.text import Text

from judge.views.document import Table
from judge.views.render.escaping import printable
from judge.views.render.full import Element
from judge.views.render.short import wrap

_STYLES = {"strong": "bold", "headline": "bold", "heading": "bold underline", "quote": "dim"}
_OPENINGS = {"item": "- ", "quote": "  "}


def to_terminal(console: Console, elements: Iterable[Element]) -> None:
    """Print paragraphs and tables. Each goes to rich as Text, which is never read as markup."""
    for element in elements:
        if isinstance(element, Table):
            _print_table(console, element)
            continue
        _print(console, element.text, element.style)
        if element.quote:
            _print(console, element.quote, "quote")


def _print(console: Console, text: str, style: str) -> None:
    """Print a text, wrapped between words on a terminal. A pipe gets each line whole, for grep."""
    lines = printable(text).split("\n")
    if console.is_terminal and style != "verbatim":
        lines = [part for line in lines for part in wrap(line, max(20, console.width - 2))]
    styled = Text(_OPENINGS.get(style, "") + "\n  ".join(lines), _STYLES.get(style, ""))
    styled.highlight_regex("^Warning:", "yellow")
    console.print(styled, soft_wrap=True)


def _print_table(console: Console, table: Table) -> None:
    drawn = rich_table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in table.header:
        drawn.add_column(Text(printable(name)), overflow="fold")
    for row in table.rows:
        drawn.add_row(*(Text(printable(str(cell))) for cell in row))
    console.print(drawn)

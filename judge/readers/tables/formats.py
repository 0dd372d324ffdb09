"""Tells which format a log or a file of verdicts is in, and holds what their readers share."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar
from unicodedata import normalize

from judge.readers.tables import cells
from judge.readers.tables.rows import Cells

Read = TypeVar("Read")

_MOST_NAMES_LISTED = 50


@dataclass(frozen=True)
class Format(Generic[Read]):
    """A kind of file: how to recognise it, and the function that reads it."""

    name: str
    """What messages call the format."""
    read: Read
    fields: frozenset[str]
    """The columns that every file in this format has. Names are in snake_case."""
    optional: frozenset[str]
    """The other columns that `read` uses."""
    when: Callable[[Cells], bool]
    """A further test of the file's first row, where the columns do not settle the format."""


class Formats(Generic[Read]):
    """A family of formats. A format's module adds it to the family when it is imported."""

    def __init__(self) -> None:
        self._known: list[Format[Read]] = []

    def __iter__(self) -> Iterator[Format[Read]]:
        return iter(self._known)

    def register(
        self,
        name: str,
        fields: Iterable[str] = (),
        optional: Iterable[str] = (),
        when: Callable[[Cells], bool] = lambda row: True,
    ) -> Callable[[Read], Read]:
        """Return a decorator that makes a function the reader of a format."""

        def add(read: Read) -> Read:
            self._known.append(Format(name, read, frozenset(fields), frozenset(optional), when))
            return read

        return add

    def fit(self, names: Collection[str]) -> bool:
        """Tell whether a table's column names are those of one of the formats."""
        return any(form.fields and form.fields.issubset(names) for form in self)

    def of(self, row: Cells) -> Format[Read] | None:
        """Return the format of a file with this first row. Of several, that with most fields."""
        found = (form for form in self if row.keys() >= form.fields and form.when(row))
        return max(found, key=lambda form: len(form.fields), default=None)


def object_in(fields: Cells, name: str) -> Cells:
    """Return the object in a field, which a CSV file holds as text, or else an empty one."""
    value = cells.structured(fields.get(name))
    return value if isinstance(value, dict) else {}


def objects_in(fields: Cells, name: str) -> list[Cells]:
    """Return the list of objects in a field, which a CSV file holds as text. Raises ValueError."""
    value = cells.structured(fields.get(name)) or []
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        raise ValueError(f"{name} must be a list of objects")
    return value


def check_spelling(name: str, spelt: dict[str, str], kind: str = "arm") -> None:
    """Add a name to those met so far. Raises ValueError if a slip of the pen made it a new one."""
    usual = spelt.setdefault(normalize("NFKC", name).casefold().rstrip("."), name)
    if usual != name:
        raise ValueError(f"the {kind} '{name}' is also spelt '{usual}'")


def listed(names: Collection[str]) -> str:
    """Return names from a file as a note shows them: quoted, in order and not too many."""
    shown = ", ".join(repr(cells.text(name)[:60]) for name in sorted(names)[:_MOST_NAMES_LISTED])
    more = len(names) - _MOST_NAMES_LISTED
    return f"{shown} and {more:,} more" if more > 0 else shown

"""Tells which format a log or a file of verdicts is in."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

from judge.readers.tables.cells import Cells

Read = TypeVar("Read")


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


class Formats(list[Format[Read]]):
    """A family of formats. A format's module adds it to the family when it is imported."""

    def register(
        self,
        name: str,
        fields: Iterable[str] = (),
        optional: Iterable[str] = (),
        when: Callable[[Cells], bool] = lambda row: True,
    ) -> Callable[[Read], Read]:
        """Return a decorator that makes a function the reader of a format."""

        def add(read: Read) -> Read:
            self.append(Format(name, read, frozenset(fields), frozenset(optional), when))
            return read

        return add

    def fit(self, names: Collection[str]) -> bool:
        """Tell whether a table's column names are those of one of the formats."""
        return any(form.fields and form.fields.issubset(names) for form in self)

    def of(self, row: Cells) -> Format[Read] | None:
        """Return the format of a file with this first row. If several fit, most fields win."""
        found = (form for form in self if row.keys() >= form.fields and form.when(row))
        return max(found, key=lambda form: len(form.fields), default=None)

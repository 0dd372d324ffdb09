"""What every reader needs while it goes through a file: its place, its errors and its notes."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator
from pathlib import Path
from typing import Self, TypeVar
from unicodedata import normalize

from pydantic import ValidationError

from judge.readers.tables import cells
from judge.readers.tables.columns import BOOKKEEPING
from synthesis.core.content import open_store
from synthesis.core.errors import InputError
from synthesis.core.quoting import storable
from synthesis.core.settings import UnknownKeyError

Place = int | str
"""The number of a line or row, a place in words such as "sample 3", or "" for the whole file."""
Item = TypeVar("Item")

_MOST_NAMES_LISTED = 50
_YAML_OBJECT = "lines of the form 'key: value'"


def position_in(source: object, place: Place) -> str:
    """Return "line 3", or "row 3" for a table that has no lines. Both count from 1."""
    has_lines = isinstance(source, Path) and source.suffix.lower() != ".parquet"
    return place if isinstance(place, str) else f"{'line' if has_lines else 'row'} {place}"


def at_row(source: object, place: Place, problem: object) -> InputError:
    """Return an error that names the file or table, and the place in it that is at fault."""
    where = f"{source}, {position_in(source, place)}" if place else source
    return InputError(storable(f"{where}: {str(problem).rstrip('.')}."))


def first_problem(
    error: ValidationError, an_object: str = _YAML_OBJECT
) -> tuple[list[int | str], str]:
    """Return the keys that lead to the first problem, and a sentence about it.

    The sentence never repeats the value, which may be an API key.
    """
    problem = error.errors()[0]
    place = list(problem["loc"])
    message = problem["msg"].removeprefix("Value error, ").replace("Tuple", "List")
    if problem["type"] == "missing":
        message = f"'{place.pop()}' is missing"
    elif problem["type"] == "model_type":  # pydantic's message names our own class
        message = f"expected {an_object}"
    prefix = ".".join(map(str, place)) + ": " if place else ""
    if isinstance(cause := problem.get("ctx", {}).get("error"), UnknownKeyError):
        place.append(cause.key)
    return place, prefix + message + ("" if message[-1] in ".?" else ".")


class Reading:
    """One file, table or setting while it is being read.

    Inside a `with` block, a ValueError becomes an InputError that names the source and the place
    that was reached. The error for a field of the wrong type also names `format_name`, if given.
    """

    def __init__(self, source: object, format_name: str = "") -> None:
        self.place: Place = ""
        self._source, self._format_name = source, format_name
        self._places: dict[Hashable, Place] = {}
        self._counts: Counter[str] = Counter()
        self._names: dict[str, set[str]] = defaultdict(set)
        self._unused: set[str] = set()
        if isinstance(source, Path):
            open_store(source.parent)  # a file that blind-judge wrote keeps its pictures there

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if not isinstance(error, ValueError):
            return
        problem = str(error)
        if isinstance(error, ValidationError):
            problem = first_problem(error, "an object")[1].rstrip(".")
            if self._format_name:
                problem = f"not readable as {self._format_name} ({problem})"
        raise at_row(self._source, self.place, problem) from None

    def each(self, placed: Iterable[tuple[Place, Item]]) -> Iterator[Item]:
        """Yield the items of (place, item) pairs, and keep `place` at the item in hand."""
        for place, item in placed:
            self.place = place
            yield item
        self.place = ""

    def numbered(self, noun: str, items: Iterable[Item]) -> Iterator[Item]:
        """Yield items that have no line of their own, at places such as "sample 3"."""
        return self.each((f"{noun} {number}", item) for number, item in enumerate(items, start=1))

    def claim(self, key: Hashable, problem: str) -> None:
        """Raise ValueError, with `problem` and the earlier place, if a row has had this key."""
        if key in self._places:
            raise ValueError(f"{problem} on {position_in(self._source, self._places[key])}")
        self._places[key] = self.place

    def claim_id(self, key: str, within: str = "") -> None:
        """Raise ValueError for an id that an earlier row has, `within` the same arm or trial."""
        self.claim((within, key) if within else key, f"the id '{key}' is already used")

    def count(self, note: str, number: int = 1) -> None:
        """Add to a note that ends with a count."""
        self._counts[note] += number

    def name(self, note: str, names: Iterable[str]) -> None:
        """Add to a note that ends with a list of names."""
        self._names[note].update(names)

    def note_unused(self, row: cells.Cells, unread: set[str]) -> None:
        """Add to the note on unused columns those that are filled in this row, of the `unread`."""
        if unread:
            self._unused.update(
                n for n in unread - self._unused - BOOKKEEPING if cells.text(row[n])
            )

    def notes(self) -> list[str]:
        """Return the sentences that say what was left out. Each names the file."""
        file = self._source.name if isinstance(self._source, Path) else self._source
        notes = [f"{file}: {note}: {count:,}." for note, count in self._counts.items() if count]
        notes += [f"{file}: {note}: {_listed(of)}." for note, of in self._names.items() if of]
        if self._unused:
            notes.append(f"These columns of {file} are not used: {_listed(self._unused)}.")
        return notes


def _listed(names: Collection[str]) -> str:
    """Return names from a file as a note shows them: quoted, in order and not too many."""
    shown = ", ".join(repr(cells.text(name)[:60]) for name in sorted(names)[:_MOST_NAMES_LISTED])
    more = len(names) - _MOST_NAMES_LISTED
    return f"{shown} and {more:,} more" if more > 0 else shown


class Spellings(dict[str, str]):
    """Gives each name as it was first spelt, so that names which differ in letter case are one.

    With a `kind`, such as "arm", it raises ValueError for a name that looks like a mistyped earlier
    one: with a final full stop, with look-alike characters or, if `exact`, in another case.
    """

    def __init__(self, kind: str = "", exact: bool = False) -> None:
        self._kind, self._exact = kind, exact
        self._first: dict[str, str] = {}

    def __missing__(self, name: str) -> str:
        loose = normalize("NFKC", name).rstrip(".") if self._kind else name
        usual = self._first.setdefault(loose.casefold(), name)
        if usual != name and (self._exact or usual.casefold() != name.casefold()):
            raise ValueError(f"the {self._kind} '{name}' is also spelt '{usual}'")
        self[name] = usual
        return usual

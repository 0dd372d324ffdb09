"""What another tool's log holds, in one form for every tool, and the builder that collects it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from judge.readers.tables import cells
from judge.readers.tables.formats import Format, Formats, listed
from judge.readers.tables.rows import Cells, Row
from judge.records.tasks import Task
from synthesis.core.errors import InputError
from synthesis.core.hashing import digest
from synthesis.core.response import Response

Read = Callable[[Iterator[Row], "LogBuilder"], None]
"""Adds a file's rows to the log. A file that is one JSON object is one row."""

LOGS = Formats[Read]()


@dataclass(frozen=True)
class Failure:
    """A sample for which the system gave no answer."""

    detail: str
    """The cause in the tool's own words. It may name the model, so no judge may see it."""


@dataclass(frozen=True)
class LoggedSystem:
    """The answers of one model, prompt or service."""

    authors: list[str]
    """The models that the log names as having written the answers."""
    responses: dict[str, list[Response | Failure]]
    """By task id, with one entry for each sample or epoch."""


@dataclass(frozen=True)
class Log:
    """The tasks and answers in one file."""

    format_name: str
    tasks: list[Task]
    """Empty where the file holds no questions, as in batch output."""
    systems: dict[str, LoggedSystem]
    """By arm name, in the file's order."""
    notes: list[str]
    """Sentences that say what was left out, each with the file's name."""
    is_task_table: bool
    """Whether the file is a plain table of tasks in a study that takes no answers from it."""


class LogBuilder:
    """One log while it is being read."""

    def __init__(self, path: Path, form: Format[Read]) -> None:
        self.path, self.format = path, form
        self.is_task_table = False
        self._tasks: dict[str, Task] = {}
        self._systems: dict[str, LoggedSystem] = {}
        self._counts: Counter[str] = Counter()
        self._names: dict[str, set[str]] = defaultdict(set)
        self._places: dict[tuple[str, str], str] = {}
        self._place = ""

    def add_task(self, task: Task) -> None:
        """Add a task, unless an earlier sample has already brought it."""
        earlier = self._tasks.setdefault(task.id, task)
        if cells.gist(earlier.question_text()) != cells.gist(task.question_text()):
            raise ValueError(f"the id '{task.id}' is already used for another question")
        if task.reference and not earlier.reference:
            self._tasks[task.id] = earlier.model_copy(update={"reference": task.reference})

    def id_for(self, asked: list[str], reference: str | None) -> str:
        """Return an id for a task that has none, which is the same in every file that asks it.

        A question that comes again with another reference is another task.
        """
        gists = list(map(cells.gist, asked))
        earlier = self._tasks.get(key := digest(gists)[:12])
        if reference and earlier and earlier.reference not in (None, reference):
            return digest([gists, reference])[:12]
        return key

    def add_answer(
        self, task_id: str, answer: Response | Failure, author: str = "", arm: str = ""
    ) -> None:
        """Add one sample. An arm without a name of its own is named after the file."""
        system = self._systems.setdefault(cells.text(arm) or self.path.stem, LoggedSystem([], {}))
        system.responses.setdefault(task_id, []).append(answer)
        if (author := cells.text(author)) and author not in system.authors:
            system.authors.append(author)

    def claim_id(self, task_id: str, within: str = "") -> None:
        """Refuse an id that an earlier row has, `within` the same arm or trial."""
        if earlier := self._places.get((within, task_id)):
            raise ValueError(f"the id '{task_id}' is already used on {earlier}")
        self._places[within, task_id] = self._place

    def count(self, note: str, number: int = 1) -> None:
        """Add to a note that ends with a count."""
        self._counts[note] += number

    def name(self, note: str, names: Iterable[str]) -> None:
        """Add to a note that ends with a list of names."""
        self._names[note].update(names)

    def only_row(self, rows: Iterator[Row]) -> Cells:
        """Return the content of a file that must be one JSON object."""
        _, whole = next(rows)
        if extra := next(rows, None):
            raise self.refusal(f"more follows the end of the {self.format.name}", extra[0])
        return whole

    @contextmanager
    def reading(self, place: int | str = "") -> Iterator[None]:
        """Turn a ValueError into an InputError that names the file, and a line or other place."""
        self._place = f"line {place}" if isinstance(place, int) else place
        try:
            yield
        except ValidationError as error:
            first = error.errors()[0]
            field = ".".join(map(str, first["loc"]))
            problem = first["msg"].removeprefix("Value error, ")
            if first["type"] == "model_type":  # pydantic's message names our own class
                problem = "Input should be an object"
            cause = f"the field '{field}': {problem}" if field else problem
            raise self.refusal(f"not readable as {self.format.name} ({cause})", place) from None
        except ValueError as error:
            raise self.refusal(str(error), place) from None

    def refusal(self, problem: str, place: int | str = "") -> InputError:
        where = f", line {place}" if isinstance(place, int) else place and f", {place}"
        return InputError(cells.text(f"{self.path}{where}: {problem.rstrip('.')}."))

    def finish(self) -> Log:
        name = self.format.name
        if not self._systems:
            raise self.refusal(f"the file is in the format '{name}', but has no samples")
        notes = [f"{note}: {count:,}" for note, count in self._counts.items() if count]
        notes += [f"{note}: {listed(names)}" for note, names in self._names.items() if names]
        notes = [f"{self.path.name}: {note}." for note in notes]
        return Log(name, list(self._tasks.values()), self._systems, notes, self.is_task_table)

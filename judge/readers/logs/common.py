"""What the readers of logs share: the log that they build, and the values that tools all have."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from string import ascii_uppercase
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from judge.readers.tables import cells
from judge.readers.tables.answers import AnswerFile, Failure
from judge.readers.tables.cells import Cells
from judge.readers.tables.formats import Format, Formats
from judge.readers.tables.reading import Reading
from judge.records.tasks import Task
from synthesis.core.hashing import digest
from synthesis.core.prompts import column_name
from synthesis.core.quoting import storable
from synthesis.core.response import Response

Read = Callable[[Iterator[Cells], "Log"], None]
"""Adds a file's rows to the log. A file that is one JSON object is one row. Raises ValueError."""

LOGS = Formats[Read]()

REFERENCE_NAMES = (
    *("reference", "reference_answer", "ground_truth"),
    *("expected", "expected_answer", "expected_output", "expected_outcome"),
)
_LONGEST_DETAIL = 500


class Log(Reading):
    """The tasks and answers in one file, to which its format's reader adds."""

    def __init__(self, path: Path, form: Format[Read]) -> None:
        super().__init__(path, form.name)
        self.path, self.format = path, form
        self.systems: dict[str, AnswerFile] = {}
        """The answers of each model, prompt or service, by arm name and in the file's order."""
        self.is_task_table = False
        """Whether the file is a plain table of tasks in a study that takes no answers from it."""
        self._tasks: dict[str, Task] = {}

    @property
    def tasks(self) -> list[Task]:
        """The log's tasks. Some files hold no questions, such as batch output."""
        return list(self._tasks.values())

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
        system = self.systems.setdefault(cells.text(arm) or self.path.stem, AnswerFile())
        system.add(task_id, answer)
        if (author := cells.text(author)) and author not in system.authors:
            system.authors.append(author)

    def only_row(self, rows: Iterator[Cells]) -> Cells:
        """Return the content of a file that must be one JSON object."""
        whole = next(rows)
        if next(rows, None):
            raise ValueError(f"more follows the end of the {self.format.name}")
        return whole


class Shape(BaseModel):
    """The fields that are read from one of a tool's objects. A wrong type is never converted."""

    model_config = ConfigDict(strict=True, protected_namespaces=())


def task_id(cell: Any) -> str:
    """Return the id that a log gives to a task, spelt as it would be in a table."""
    if isinstance(cell, list | dict) or not (written := cells.identifier(cell)):
        raise ValueError("the id must be text or a number, and not empty")
    return written


TaskId = Annotated[Any, AfterValidator(task_id)]
Count = Annotated[int, Field(ge=0)]
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]


def in_snake_case(objects: Iterable[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """Return objects from inside a file with their keys spelt as a row's columns are."""
    return [{column_name(name): cell for name, cell in each.items()} for each in objects]


def lettered(choices: Sequence[str]) -> dict[str, str]:
    """Return each choice as a line such as `B) Oslo`, by its letter. Numbers follow after Z."""
    letters = [*ascii_uppercase, *map(str, range(1, len(choices)))]
    return {key: f"{key}) {text}" for key, text in zip(letters, choices, strict=False)}


def question_of_fields(fields: Mapping[str, Any]) -> str:
    """Return a dataset's only input field, or else each of its input fields under its name."""
    filled = {name: text for name, cell in sorted(fields.items()) if (text := cells.text(cell))}
    if not filled:
        raise ValueError("the question is empty")
    if len(filled) == 1:
        return next(iter(filled.values()))
    return storable("\n\n".join(f"{name}: {text}" for name, text in filled.items()))


def columns_of(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Return a dataset's fields as a task's columns."""
    named = {column_name(name): cell for name, cell in sorted(fields.items())}
    written = storable(json.dumps(named, ensure_ascii=False))
    return dict(json.loads(written, parse_constant=lambda _: None))


def failure(cause: Any) -> Failure:
    """Return a failure from a tool's error, which is text or an object around a message."""
    while isinstance(cause, dict) and (inner := cause.get("error") or cause.get("message")):
        cause = inner
    detail = cells.text(cause) or "The log gives no cause."
    return Failure(detail if len(detail) <= _LONGEST_DETAIL else detail[:_LONGEST_DETAIL] + "…")

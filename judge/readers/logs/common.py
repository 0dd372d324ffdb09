"""What the readers of logs share: the log that they build, and the values that tools all have."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from string import ascii_uppercase
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from judge.readers.tables import cells
from judge.readers.tables.answers import AnswerFile, Failure, take_cut_off
from judge.readers.tables.cells import Cells
from judge.readers.tables.chat_cells import question_of_messages, response_fields
from judge.readers.tables.columns import AUTHOR_COLUMNS, ID_COLUMNS, TAG_COLUMNS
from judge.readers.tables.formats import Format, Formats
from judge.readers.tables.reading import Reading, Spellings
from judge.records.tasks import Task
from synthesis.core.content import files_in, unplaced
from synthesis.core.finish_reasons import is_unfinished
from synthesis.core.hashing import digest
from synthesis.core.models import PromptMessage
from synthesis.core.prompts import column_name
from synthesis.core.quoting import storable
from synthesis.core.response import Response
from synthesis.core.transcripts import Fields, has_thinking

Read = Callable[[Iterator[Cells], "Log"], None]
"""Adds a file's rows to the log. A file that is one JSON object is one row. Raises ValueError."""

LOGS = Formats[Read]()

REFERENCE_NAMES = (
    *("reference", "reference_answer", "ground_truth"),
    *("expected", "expected_answer", "expected_output", "expected_outcome"),
)
PLAIN_ANSWER_COLUMNS = frozenset({"answer", "output", "completion", "choices", "declined"})
"""A row with one of these is a plain table of answers, whatever else it has."""

_FILTERS = ("content_filter", "refusal")
_SYSTEM_LEFT_OUT = "System messages are left out, because they belong to an arm and may name it"
_LONGEST_DETAIL = 500


class Exchange(NamedTuple):
    """What one row asks and answers."""

    question: str | list[PromptMessage]
    asked: list[str]
    """The texts that identify the task in a row without an id, such as all that the user said."""
    answer: Response | Failure
    columns: Mapping[str, Any] = {}
    """What else the row says of its task."""


class Log(Reading):
    """The tasks and answers in one file, to which its format's reader adds.

    Its methods raise ValueError for what they cannot read.
    """

    def __init__(self, path: Path, form: Format[Read]) -> None:
        super().__init__(path, form.name)
        self.path, self.format = path, form
        self.is_task_table = False
        """Whether the file is a plain table of tasks in a study that takes no answers from it."""
        self.has_systems_in_row_order = False
        """Whether only the order of its rows says which of its systems comes first."""
        self._tasks: dict[str, Task] = {}

    @cached_property
    def systems(self) -> dict[str, AnswerFile]:
        """The answers of each model, prompt or service, by arm name and in the file's order."""
        return {}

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

    def answer_of_messages(
        self, replies: list[Fields], stop: str | None = None, **known: Any
    ) -> Response | Failure:
        """Return the response made by the neutral messages that followed a question.

        `stop` names a limit or filter that ended them, and an empty response is then a failure.
        `known` holds the fields that the log states apart, such as the cost or the final answer.
        """
        fields = response_fields(self._without_system(replies))
        answer = cells.text(known.get("answer") or fields["answer"])
        if marks := unplaced(files_in(fields["answer"]), answer):  # one stated apart has no files
            answer = f"{answer}\n{marks}"
        if stop and not (answer or fields["tool_calls"]):
            return Failure(f"The model gave no output ({stop}).")
        self.count("Answers that a filter cut short are judged as they stand", stop in _FILTERS)
        is_cut_off = bool(stop) and stop not in _FILTERS
        return Response(**fields | known | {"answer": answer, "cut_off": is_cut_off})

    def count_thinking(self, replies: list[Any]) -> None:
        """Count an answer in the notes if its messages, in a vendor's form, hold reasoning."""
        self.count("Answers whose reasoning blocks are left out", has_thinking(replies))

    def exchange_of_messages(
        self, messages: list[Fields], scenario: str = "", **more: Any
    ) -> Exchange:
        """Split a conversation at its first reply, since all that follows depends on the arm.

        A simulated user writes even its first message differently in each run. Its `scenario` is
        then the question, and the whole conversation is the response.
        """
        roles = [message["role"] for message in messages]
        if "user" not in roles and not scenario:
            raise ValueError("the conversation has no message from the user")
        opened = 0 if scenario else roles.index("user")
        replies = [at for at in range(opened, len(roles)) if roles[at] == "assistant"]
        start = 0 if scenario else min(replies, default=len(roles))
        question = scenario or question_of_messages(self._without_system(messages[:start]))
        answer: Response | Failure = Failure("The conversation has no reply from the assistant.")
        if replies:
            if "user" in roles[replies[-1] :]:
                messages = messages[: roles.index("user", replies[-1])]
                self.count("Conversations whose user's turns after the last reply are left out")
            answer = self.answer_of_messages(messages[start:], **more)
        user_turns = [message["content"] for message in messages if message["role"] == "user"]
        return Exchange(question, [scenario] if scenario else user_turns, answer)

    def _without_system(self, messages: list[Fields]) -> list[Fields]:
        kept = [message for message in messages if message["role"] != "system"]
        self.count(_SYSTEM_LEFT_OUT, len(messages) - len(kept))
        return kept

    def add_exchanges(
        self, rows: Iterable[Cells], exchange_in: Callable[[Cells, "Log"], Exchange]
    ) -> None:
        """Add rows that each hold a question with its answer."""
        used = {*ID_COLUMNS, *REFERENCE_NAMES, *TAG_COLUMNS, *AUTHOR_COLUMNS, "group"}
        used |= self.format.fields | self.format.optional
        found: list[tuple[str, str, Response | Failure]] = []
        has_ids, models = False, Spellings("model")
        for row in rows:
            question, asked, answer, columns = exchange_in(row, self)
            author = models[cells.gist(cells.text(cells.first_of(row, AUTHOR_COLUMNS)))]
            reference = cells.text(cells.first_of(row, REFERENCE_NAMES)) or None
            if has_ids := has_ids or any(name in row for name in ID_COLUMNS):
                self.claim_id(key := task_id(cells.first_of(row, ID_COLUMNS)), author)
            else:
                key = self.id_for(asked, reference)
            task = Task(
                id=key,
                question=question,
                reference=reference,
                tags=cells.tags(cells.first_of(row, TAG_COLUMNS)),
                group=cells.identifier(row.get("group")) or None,
                columns=dict(columns),
            )
            self.add_task(task)
            unread = {name: cell for name, cell in row.items() if name not in used}
            if take_cut_off(unread) and isinstance(answer, Response):
                answer = answer.model_copy(update={"cut_off": True})
            found.append((key, author, answer))
            # Other columns may be one arm's scores or settings, so they are no part of the task.
            self.note_unused(row, set(unread))
        # Models that share no task are one system, such as a router, and not rivals.
        answered = {(key, author) for key, author, _ in found}
        has_rivals = len(answered) > len({key for key, _ in answered})
        self.has_systems_in_row_order = has_rivals
        for key, author, answer in found:
            self.add_answer(key, answer, author, arm=author if has_rivals else "")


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


def early_stop(reason: str | None) -> str | None:
    """Return a vendor's reason for the end of a reply if it is a limit or a filter, else None."""
    return reason if reason in _FILTERS or is_unfinished(reason) else None


def failure(cause: Any) -> Failure:
    """Return a failure from a tool's error, which is text or an object around a message."""
    while isinstance(cause, dict) and (inner := cause.get("error") or cause.get("message")):
        cause = inner
    detail = cells.text(cause) or "The log gives no cause."
    return Failure(detail if len(detail) <= _LONGEST_DETAIL else detail[:_LONGEST_DETAIL] + "…")

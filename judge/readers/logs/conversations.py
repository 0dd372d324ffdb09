"""Makes questions and responses from a log's messages. Each function may raise ValueError."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from judge.readers.logs.common import REFERENCE_NAMES, Log, task_id
from judge.readers.tables import cells
from judge.readers.tables.answers import Failure
from judge.readers.tables.cells import Cells
from judge.readers.tables.chat_cells import question_of_messages, response_fields
from judge.readers.tables.columns import AUTHOR_COLUMNS, ID_COLUMNS, TAG_COLUMNS
from judge.records.tasks import Task
from synthesis.core.models import PromptMessage
from synthesis.core.response import Response
from synthesis.core.transcripts import Fields, has_thinking

PLAIN_ANSWER_COLUMNS = frozenset({"answer", "output", "completion", "choices", "declined"})
"""A row with one of these is a plain table of answers, whatever else it has."""

# The words with which vendors and tools say that a limit or a filter ended a reply.
_EARLY_STOPS = (
    *("length", "max_tokens", "model_length", "model_context_window_exceeded"),
    *("content_filter", "refusal", "pause_turn"),
)
_SYSTEM_LEFT_OUT = "System messages are left out, because they belong to an arm and may name it"


class Exchange(NamedTuple):
    """What one row asks and answers."""

    question: str | list[PromptMessage]
    asked: list[str]
    """The texts that identify the task in a row without an id, such as all that the user said."""
    answer: Response | Failure
    columns: Mapping[str, Any] = {}
    """What else the row says of its task."""


def answer_of_messages(
    replies: list[Fields], log: Log, stop: str | None = None, **known: Any
) -> Response | Failure:
    """Return the response made by the neutral messages that followed a question.

    `stop` names a limit or filter that ended them, and an empty response is then a failure. `known`
    holds the response's fields that the log states apart, such as its cost or its final answer.
    """
    fields = response_fields(_without_system(replies, log))
    answer = cells.text(known.get("answer") or fields["answer"])
    if stop and not (answer or fields["tool_calls"]):
        return Failure(f"The model gave no output ({stop}).")
    log.count("Answers that a limit or filter cut short are judged as they stand", bool(stop))
    return Response(**fields | known | {"answer": answer})


def early_stop(reason: str | None) -> str | None:
    """Return a vendor's reason for the end of a reply if it is a limit or a filter, else None."""
    return reason if reason in _EARLY_STOPS else None


def count_thinking(replies: list[Any], log: Log) -> None:
    """Count an answer in the log's notes if its messages, in a vendor's form, hold reasoning."""
    log.count("Answers whose reasoning blocks are left out", has_thinking(replies))


def exchange_of_messages(
    messages: list[Fields], log: Log, scenario: str = "", **more: Any
) -> Exchange:
    """Split a conversation at its first reply, since all that follows depends on the arm.

    A simulated user writes even its first message differently in each run. Its `scenario` is then
    the question, and the whole conversation is the response.
    """
    roles = [message["role"] for message in messages]
    if "user" not in roles and not scenario:
        raise ValueError("the conversation has no message from the user")
    opened = 0 if scenario else roles.index("user")
    replies = [at for at in range(opened, len(roles)) if roles[at] == "assistant"]
    start = 0 if scenario else min(replies, default=len(roles))
    question = scenario or question_of_messages(_without_system(messages[:start], log))
    answer: Response | Failure = Failure("The conversation has no reply from the assistant.")
    if replies:
        if "user" in roles[replies[-1] :]:
            messages = messages[: roles.index("user", replies[-1])]
            log.count("Conversations whose user's turns after the last reply are left out")
        answer = answer_of_messages(messages[start:], log, **more)
    user_turns = [message["content"] for message in messages if message["role"] == "user"]
    return Exchange(question, [scenario] if scenario else user_turns, answer)


def _without_system(messages: list[Fields], log: Log) -> list[Fields]:
    kept = [message for message in messages if message["role"] != "system"]
    log.count(_SYSTEM_LEFT_OUT, len(messages) - len(kept))
    return kept


def read_exchanges(
    rows: Iterable[Cells], log: Log, exchange_in: Callable[[Cells, Log], Exchange]
) -> None:
    """Add rows that each hold a question with its answer."""
    used = {*ID_COLUMNS, *REFERENCE_NAMES, *TAG_COLUMNS, *AUTHOR_COLUMNS, "group"}
    used |= log.format.fields | log.format.optional
    found: list[tuple[str, str, Response | Failure]] = []
    has_ids = False
    for row in rows:
        question, asked, answer, columns = exchange_in(row, log)
        author = cells.text(cells.first_of(row, AUTHOR_COLUMNS))
        reference = cells.text(cells.first_of(row, REFERENCE_NAMES)) or None
        if has_ids := has_ids or any(name in row for name in ID_COLUMNS):
            log.claim_id(key := task_id(cells.first_of(row, ID_COLUMNS)), author)
        else:
            key = log.id_for(asked, reference)
        task = Task(
            id=key,
            question=question,
            reference=reference,
            tags=cells.tags(cells.first_of(row, TAG_COLUMNS)),
            group=cells.identifier(row.get("group")) or None,
            columns=dict(columns),
        )
        log.add_task(task)
        found.append((key, author, answer))
        # Other columns may be one arm's scores or settings, so they are no part of the task.
        log.note_unused(row, row.keys() - used)
    # Models that share no task are one system, such as a router, and not rivals.
    has_rivals = len({(key, author) for key, author, _ in found}) > len({key for key, *_ in found})
    for key, author, answer in found:
        log.add_answer(key, answer, author, arm=author if has_rivals else "")

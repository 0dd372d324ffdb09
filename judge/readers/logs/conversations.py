"""Makes questions and responses from a log's messages. Each function may raise ValueError."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from judge.readers.logs.builder import Failure, LogBuilder
from judge.readers.logs.fields import AUTHOR_NAMES, REFERENCE_NAMES, TAG_NAMES, task_id
from judge.readers.tables import cells
from judge.readers.tables.chat_cells import question_of_messages
from judge.readers.tables.columns import ID_COLUMNS
from judge.readers.tables.rows import Cells
from judge.records.tasks import Task
from synthesis.core.models import PromptMessage
from synthesis.core.response import Response
from synthesis.core.transcripts import Fields, final_text

PLAIN_ANSWER_COLUMNS = frozenset({"answer", "output", "completion", "choices", "declined"})
"""A row with one of these is a plain table of answers, whatever else it has."""
THINKING_LEFT_OUT = "Answers whose reasoning blocks are left out"

_SYSTEM_LEFT_OUT = "System messages are left out, because they belong to an arm and may name it"


class Exchange(NamedTuple):
    """What one row asks and answers."""

    question: str | list[PromptMessage]
    asked: list[str]
    """The texts that identify the task in a row without an id, such as all that the user said."""
    answer: Response | Failure
    columns: Mapping[str, Any] = {}
    """What else the row says of its task."""


def response_of_messages(
    replies: list[Fields], log: LogBuilder, answer: str | None = None, **more: Any
) -> Response:
    """Return the response made by the neutral messages that followed a question.

    `answer` is the final text where the log states it apart. `more` holds the response's other
    fields, such as its cost.
    """
    kept = _without_system(replies, log)
    return Response(
        answer=cells.text(answer or final_text(kept)),
        tool_calls=[call for message in kept for call in message["tool_calls"]],
        messages=kept if len(kept) > 1 else [],
        **more,
    )


def unless_stopped(response: Response, stop: str | None, log: LogBuilder) -> Response | Failure:
    """Return the response, or a failure if a limit or filter, named by `stop`, left it empty."""
    if stop and not (response.answer or response.tool_calls):
        return Failure(f"The model gave no output ({stop}).")
    log.count("Answers that a limit or filter cut short are judged as they stand", bool(stop))
    return response


def has_thinking(content: Any) -> bool:
    """Tell whether a list of content blocks has a model's private reasoning in it."""
    return isinstance(content, list) and any(
        isinstance(block, dict)
        and block.get("type") in ("thinking", "redacted_thinking", "reasoning")
        for block in content
    )


def exchange_of_messages(
    messages: list[Fields], log: LogBuilder, scenario: str = "", **more: Any
) -> Exchange:
    """Split a conversation at its first reply, since all that follows depends on the arm.

    A simulated user words even its first message anew in each run. Its `scenario` is then the
    question, and the whole conversation is the response.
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
        answer = response_of_messages(messages[start:], log, **more)
    user_turns = [message["content"] for message in messages if message["role"] == "user"]
    return Exchange(question, [scenario] if scenario else user_turns, answer)


def _without_system(messages: list[Fields], log: LogBuilder) -> list[Fields]:
    kept = [message for message in messages if message["role"] != "system"]
    log.count(_SYSTEM_LEFT_OUT, len(messages) - len(kept))
    return kept


def read_exchanges(
    rows: Iterable[tuple[int | str, Cells]],
    log: LogBuilder,
    exchange_in: Callable[[Cells, LogBuilder], Exchange],
) -> None:
    """Add rows that each hold a question with its answer. Each row comes with its place."""
    used = {*ID_COLUMNS, *REFERENCE_NAMES, *TAG_NAMES, *AUTHOR_NAMES, "group"}
    used |= log.format.fields | log.format.optional
    found: list[tuple[str, str, Response | Failure]] = []
    has_ids = False
    for place, row in rows:
        with log.reading(place):
            question, asked, answer, columns = exchange_in(row, log)
            author = cells.text(cells.first_of(row, AUTHOR_NAMES))
            reference = cells.text(cells.first_of(row, REFERENCE_NAMES)) or None
            if has_ids := has_ids or any(name in row for name in ID_COLUMNS):
                log.claim_id(key := task_id(cells.first_of(row, ID_COLUMNS)), author)
            else:
                key = log.id_for(asked, reference)
            task = Task(
                id=key,
                question=question,
                reference=reference,
                tags=cells.tags(cells.first_of(row, TAG_NAMES)),
                group=cells.identifier(row.get("group")) or None,
                columns=dict(columns),
            )
            log.add_task(task)
            found.append((key, author, answer))
            # They may be one arm's scores or settings, so they are no part of the task.
            unused = (name for name in row.keys() - used if cells.text(row[name]))
            log.name("These columns are not used", unused)
    # Models that share no task are one system, such as a router, and not rivals.
    has_rivals = len({(key, author) for key, author, _ in found}) > len({key for key, *_ in found})
    for key, author, answer in found:
        log.add_answer(key, answer, author, arm=author if has_rivals else "")

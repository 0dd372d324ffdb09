"""Prepares production's requests to be drawn: finds each turn's history, and its duplicates."""

import re
from collections import defaultdict
from collections.abc import Iterator
from hashlib import blake2b
from typing import NamedTuple

from judge.readers.tables.copies import inputs_in
from judge.readers.traffic import COMPLAINT, FAILED, Traffic
from judge.records.tasks import Task
from judge.records.units import question_key
from synthesis.core.models import PromptMessage
from synthesis.core.personal_data import without_personal_data

MOST_EARLIER_TURNS = 10
_TURNS_DRAWN_TOGETHER = 4
"""A session counts once however many turns it has, so a long one must not use up the tasks."""
_COURTESY = re.compile(
    r"^(?:(?:hi|hello|hey|please)(?: there)?[ ,.!]+){1,3}(?=\w)"
    r"|(?:,? please|[,.?!] (?:thanks|thank you)){1,3}[.?!]{0,9}$"
)
_PUNCTUATION = re.compile(r"[.,?!]{1,9}(?!\S)|['\u2019¿¡。、\uff1f\uff01]")


class Turn(NamedTuple):
    """One request."""

    task: Task
    flags: tuple[str, ...]
    """`failed`, `complaint`, both or neither."""
    history: tuple[Task, ...]
    """The session's earlier turns, where the request does not hold them itself."""
    key: bytes
    """What the request shares with its duplicates."""

    def question(self, answers: dict[str, str]) -> str | list[PromptMessage]:
        """Return the question after its history, with the answers that production gave there."""
        messages: list[PromptMessage] = []
        for earlier in self.history:
            messages.append({"role": "user", "content": last_said(earlier)})
            messages.append({"role": "assistant", "content": answers[earlier.id]})
        return [*messages, *self.task.for_arms().messages] if messages else self.task.question


def draws_of(traffic: Traffic) -> Iterator[list[Turn]]:
    """Yield the requests that are drawn together: some turns of one session, or one request."""
    sessions: dict[str | None, list[Task]] = defaultdict(list)
    for task in traffic.requests:
        if task.id in traffic.answers:
            sessions[task.group].append(task)
        else:
            yield list(_turns([task], traffic))
    for session in sessions.values():
        turns, size = list(_turns(session, traffic)), _TURNS_DRAWN_TOGETHER
        yield from (turns[start : start + size] for start in range(0, len(turns), size))


def last_said(task: Task) -> str:
    """Return the user's latest message in a task's question."""
    return task.question if isinstance(task.question, str) else task.question[-1]["content"]


def _turns(session: list[Task], traffic: Traffic) -> Iterator[Turn]:
    history: tuple[Task, ...] = ()
    said_before: list[str] = []
    for task in session:
        if isinstance(task.question, str):
            said, needed = [*said_before, _gist(task.question)], history
        else:
            said, needed = (
                [_gist(m["content"]) for m in task.question if m["role"] != "assistant"],
                (),
            )
        given = [*inputs_in(task.columns, task.columns), *(file.sha256 for file in task.files)]
        key = blake2b(repr((said, given, task.reference)).encode(), digest_size=12).digest()
        flags = (FAILED,) * (task.id in traffic.failed) + (COMPLAINT,) * (
            task.id in traffic.disliked
        )
        yield Turn(task, flags, needed, key)
        if traffic.answers.get(task.id):
            history = (*history, task)[-MOST_EARLIER_TURNS:]
            said_before = [*said_before, said[-1]][-MOST_EARLIER_TURNS:]


def _gist(text: str) -> str:
    """Return a question without its case, spacing, punctuation, courtesies and personal data.

    Every other word and number stays. "Do not cancel order 17" is close to "Cancel order 18" for an
    embedder, yet it needs another answer.
    """
    plain = " ".join(without_personal_data(text).lower().split())
    return question_key(_PUNCTUATION.sub("", _COURTESY.sub("", plain)))

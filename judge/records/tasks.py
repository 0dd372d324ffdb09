"""Defines a task, which is one question that every arm is asked."""

import operator
from collections.abc import Collection
from dataclasses import replace
from itertools import pairwise
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from synthesis.core.content import Content, files_in, unplaced
from synthesis.core.models import PromptMessage
from synthesis.core.outputs import Answer
from synthesis.core.prompts import Question, Session
from synthesis.core.system_errors import is_system_error, looks_like_an_error
from synthesis.core.templates import as_text

# Tags that reports give a place of their own.
CROSS_SOURCE, SINGLE_SOURCE = "cross-source", "single-source"

ON_SCHEMA, OFF_SCHEMA = "on-schema", "off-schema"

OWN_WORDS, PARAPHRASE = "own-words", "paraphrase"

ROLE_COLUMNS = ("goal", "persona")
"""What a simulated user plays. Judges see these, and no arm does."""


class Task(BaseModel):
    """One question for the arms, with what the judge may know about its answer."""

    model_config = ConfigDict(frozen=True)

    id: str
    """The name by which answers, verdicts and labels refer to the task."""
    question: str | list[PromptMessage]
    """Text, or a conversation that ends with the user's message."""
    reference: str | None = None
    """An answer that is known to be good."""
    key_facts: tuple[str, ...] = ()
    """Facts that a good answer states."""
    relevant: tuple[str, ...] = ()
    """The ids or paths of the items that retrieval should find."""
    tags: tuple[str, ...] = ()
    """Names of subsets of the tasks, for which results are also given."""
    group: str | None = None
    """Tasks in the same group are not independent, and count as one."""
    columns: dict[str, Any] = {}
    """The file's other columns, which are template variables."""
    later_references: tuple[str, ...] = ()
    """The right answer to each of `later_turns`, or an empty text where none is given."""
    later_turns: tuple[str, ...] = ()
    """The user's turns that follow the question, as in MT-Bench."""
    files: tuple[Content, ...] = Field(default=(), exclude_if=operator.not_)
    """The pictures and PDFs that come with the question, each given as a path or as bytes."""
    has_user: bool = Field(default=False, exclude_if=operator.not_)
    """Whether a simulated user plays its `goal` and `persona`. The question may then be empty."""

    @model_validator(mode="after")
    def _with_the_files_in_its_question(self) -> Self:
        if not self.files and (found := files_in(self.question_text())):
            vars(self)["files"] = tuple(found)
        return self

    @property
    def goal(self) -> str:
        """What its simulated user wants, or an empty text."""
        return self._of_its_user("goal")

    @property
    def persona(self) -> str:
        """Who its simulated user is, or an empty text."""
        return self._of_its_user("persona")

    def _of_its_user(self, column: str) -> str:
        return as_text(self.columns.get(column, "")) if self.has_user else ""

    @property
    def subject(self) -> str:
        """What a list of tasks shows for it: its user's goal, or else the message to answer."""
        return self.goal or self.for_arms().text

    def with_every_reference(self) -> "Task":
        """Return the task with the references of all its turns as its one reference."""
        references = [self.reference, *self.later_references]
        lines = [f"Turn {number}: {text}" for number, text in enumerate(references, 1) if text]
        is_needed = any(self.later_references)
        return self.model_copy(update={"reference": "\n".join(lines)}) if is_needed else self

    def for_arms(self) -> Question:
        """Return what an arm may see of the task, which leaves out the reference and key facts."""
        asked = self.question
        messages = [PromptMessage(role="user", content=asked)] if isinstance(asked, str) else asked
        question = Question(self.id, messages, self.columns, self.files, len(messages) - 1)
        if not self.has_user:
            return question
        columns = {name: cell for name, cell in self.columns.items() if name not in ROLE_COLUMNS}
        return replace(question, columns=columns, session=Session(self.id))

    def question_text(self) -> str:
        """Return the question as text. Each turn of a conversation begins with its role.

        A mark holds the place of each file, so the same words about two pictures are two texts.
        """
        if not isinstance(text := self.question, str):
            text = "\n\n".join(f"{turn['role']}: {turn['content']}" for turn in text)
        if self.has_user:
            parts = {"goal": self.goal, "persona": self.persona, "first message": text}
            text = "\n".join(f"The user's {name}: {part}" for name, part in parts.items() if part)
        return f"{marks}\n{text}" if self.files and (marks := unplaced(self.files, text)) else text

    def error_in(self, answer: Answer, columns: Collection[str] = ()) -> str | None:
        """Return the system's error that stands in the place of this answer, or of a turn of it.

        `columns` are those that a check expects or a prompt shows, and so may hold such a text.
        """
        # An agent may report a tool's error and go on, so only what it says to the user counts.
        said = [answer.answer or ""] + [
            turn.content
            for turn, following in pairwise(answer.messages or ())
            if (turn.role, following.role) == ("assistant", "user")
        ]
        for text in filter(looks_like_an_error, said):
            asked = "\n".join([self.question_text(), *self.later_turns])
            if is_system_error(text, asked, self.reference, map(self.columns.get, columns)):
                return text
        return None

"""Fills users' prompt templates. Values are inserted once, and never read as templates."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

from synthesis.core.content import Content, unplaced
from synthesis.core.models import PromptMessage
from synthesis.core.quoting import enclose
from synthesis.core.templates import TemplateLimitError, compile_template, render

PLAIN_PROMPT = "{{ question }}"
CONTEXT_PROMPT = (
    "Answer the question from this context. Cite its sources as [id].\n\n{{ context }}\n\n"
    "Question: {{ question }}"
)
PROMPT_SUFFIXES = (".txt", ".md", ".j2", ".jinja", ".jinja2", ".prompt", ".tmpl", ".yaml", ".yml")
_MOST_WORDS_IN_A_FILE_NAME = 3
_PATH = re.compile(r"[\w.~:/\\-]*(\.[a-z]\w{0,7}|[/\\][\w-]+)", re.ASCII)


@dataclass
class Session:
    """The name under which the user's own system may remember one conversation."""

    id: str | None = field(default_factory=lambda: str(uuid4()))
    is_named_by_service: bool = False
    """Whether a service has put its own name for the conversation in the place of ours."""


@dataclass(frozen=True)
class Question:
    """The part of a task that an arm may see: no reference, and no key facts."""

    id: str
    messages: list[PromptMessage]
    """The conversation so far. The last message is the one to answer."""
    columns: Mapping[str, Any]
    files: Sequence[Content] = ()
    """The task's pictures and PDFs. A message may hold the place of some of them."""
    files_at: int | None = None
    """Which message the others come with, even once more turns follow. None is the last one."""
    session: Session | None = None
    """Only a conversation with a simulated user has one."""

    @property
    def text(self) -> str:
        return self.messages[-1]["content"]


def column_name(name: str) -> str:
    """Return a column's standard name: `key_facts` for `Key Facts`, `key-facts` or `keyFacts`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return re.sub(r"[\s_-]+", "_", spaced.strip()).casefold()


def variables(template: str) -> set[str]:
    """Return the columns that a template uses. Raises ValueError if it cannot be read."""
    return {column_name(name) for name in compile_template(template)[1]}


def looks_like_a_file(text: str) -> bool:
    """Say whether a setting that takes text or a path has the form of a path."""
    if "{" in text or "\n" in text:
        return False
    is_short = len(text.split()) <= _MOST_WORDS_IN_A_FILE_NAME
    return is_short and (text.lower().endswith(PROMPT_SUFFIXES) or bool(_PATH.fullmatch(text)))


def answer_prompt(
    question: Question, prompt: str, system: str | None, context: str | None = None
) -> list[PromptMessage]:
    """Return the messages that ask for an answer. Raises ValueError if a template does not fit."""
    values = {**question.columns, "id": question.id, "question": question.text}
    if question.files:
        values["files"] = unplaced(question.files, *(each["content"] for each in question.messages))
    if context is not None:
        values["context"] = enclose("context", context)
    messages = [*question.messages[:-1], PromptMessage(role="user", content=fill(prompt, values))]
    opening = [PromptMessage(role="system", content=fill(system, values))] if system else []
    if marks := unplaced(question.files, *(each["content"] for each in opening + messages)):
        at = len(messages) - 1 if question.files_at is None else question.files_at
        messages[at] = {**messages[at], "content": f"{marks}\n{messages[at]['content']}"}
    return opening + messages


def fill(source: str, values: Mapping[str, Any]) -> str:
    """Return a template filled with these values. Raises ValueError if it does not fit them."""
    template, names = compile_template(source)
    given = {name: values[column_name(name)] for name in names if column_name(name) in values}
    try:
        return render(template, given)
    except TemplateLimitError:
        raise
    except RecursionError:
        raise ValueError("the template calls itself without end") from None
    except Exception as error:  # a template is a small program, and can raise anything
        raise ValueError(f"{error} (it can use: {', '.join(values)})") from None
